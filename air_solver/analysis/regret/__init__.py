"""Exact regret over short horizons, and lower bounds at any."""
