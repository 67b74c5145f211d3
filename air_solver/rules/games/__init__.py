"""A round's game on each kind of class: pose it, solve it, and give its scores."""
