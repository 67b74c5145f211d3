"""`python -m air_solver` is the `air-solver` command."""

from air_solver.cli import main

main(prog_name="air-solver")
