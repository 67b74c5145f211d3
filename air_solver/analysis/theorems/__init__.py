"""Numerical checks of the results behind the rules, and counterexamples to the false ones."""
