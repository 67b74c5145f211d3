"""Compiling with Numba. Every use of its private parts is in this folder."""

from air_solver.compiling import progress as progress
