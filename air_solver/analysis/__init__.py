"""Theorem checks, exact minimax regret, complexity curves and classification."""
