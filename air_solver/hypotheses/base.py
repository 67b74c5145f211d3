"""What every class of hypotheses is: immutable, and determined by its constructor's arguments."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np


class Frozen(ABC):
    actions: tuple[str, ...]

    @abstractmethod
    def arguments(self) -> dict[str, Any]:
        """The constructor's arguments: `type(models)(**models.arguments()) == models`."""

    def replace(self, **changes: Any) -> Self:
        """A copy with some of the constructor's arguments changed."""
        return type(self)(**(self.arguments() | changes))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)):
            return NotImplemented
        return all(
            ours == theirs if isinstance(ours, tuple) else np.array_equal(ours, theirs)
            for ours, theirs in zip(
                self.arguments().values(), other.arguments().values(), strict=True
            )
        )

    def __hash__(self) -> int:
        return hash(self.actions)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable; use .replace({name}=...).")

    def __setstate__(self, fields: dict[str, Any]) -> None:
        """Freeze the arrays, in a copy sent to a worker too."""
        vars(self).update(fields)
        for value in fields.values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False
