"""The errors that users meet."""

import re
from typing import Any

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: object) -> str:
    """Text with its control characters spelled out, so that a label cannot drive a terminal."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(text))


class InputError(ValueError):
    """Bad input. The message says what is wrong and where; nothing has been changed."""

    def __init__(self, message: str) -> None:
        super().__init__(plain(message))


class ConvergenceError(RuntimeError):
    """A solve ended above its tolerance. `solution` is the best found, with a valid bracket."""

    def __init__(self, message: str, solution: Any = None) -> None:
        super().__init__(message)
        self.solution = solution
