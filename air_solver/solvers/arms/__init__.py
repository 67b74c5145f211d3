"""The interior-point method on independent arms."""
