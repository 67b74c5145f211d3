"""The errors that users meet."""

from typing import Any


class InputError(ValueError):
    """Bad input. The message says what is wrong and where; nothing has been changed."""


class ConvergenceError(RuntimeError):
    """A solve ended above its tolerance. `solution` is the best found, with a valid bracket."""

    def __init__(self, message: str, solution: Any = None) -> None:
        super().__init__(message)
        self.solution = solution
