"""Posteriors: how each kind conditions on outcomes, and ranks the actions."""
