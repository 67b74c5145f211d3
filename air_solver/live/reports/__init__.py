"""Which action won: tests and intervals that hold however often one looks."""
