"""Compiling with Numba. Every use of its private parts is in this folder."""
