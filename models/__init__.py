"""Example problem files, installed as `air_solver.examples`. Their figures are invented."""
