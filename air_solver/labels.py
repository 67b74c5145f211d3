"""Labels: what a name or a number stands for, and input that carries labels of its own."""

import functools
import numbers
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from air_solver.arrays import Array
from air_solver.errors import InputError

Key: TypeAlias = int | str
"""A label, or a number: a position, or the label that spells it."""

_NUMBER = re.compile(r"[-+]?(0|[1-9]\d{0,17})(\.\d+)?")
_ANSWERS = {
    **dict.fromkeys(("failure", "no sale", "no", "n", "false", "0"), False),
    **dict.fromkeys(("success", "sale", "yes", "y", "true", "1"), True),
}


class Distinct(tuple[str, ...]):
    """Labels that `labelled` has checked. They are not checked again, and are found at once."""

    @functools.cached_property
    def positions(self) -> dict[str, int]:
        return {label: i for i, label in enumerate(self)}

    @functools.cached_property
    def spelling(self) -> dict[float, int]:
        """The position of the label that spells each number; "4" goes before "4.0"."""
        numeric = sorted(filter(_NUMBER.fullmatch, self), key=len, reverse=True)
        return {float(label): self.positions[label] for label in numeric}

    def __contains__(self, key: object) -> bool:
        return isinstance(key, str) and key in self.positions


class Axis(NamedTuple):
    """What runs along one axis of an array: ("action", its labels)."""

    noun: str
    labels: Sequence[str]

    @property
    def unnamed(self) -> bool:
        """Whether the labels are only the positions."""
        return all(str(label) == str(i) for i, label in enumerate(self.labels))


def labelled(labels: Iterable[object] | None, count: int, noun: str) -> Axis:
    """`count` distinct strings; by default the positions, from "0"."""
    if labels is None:
        return Axis(noun, Distinct(map(repr, range(count))))
    if isinstance(labels, Distinct) and len(labels) == count:
        return Axis(noun, labels)
    names = Distinct(map(str, listed(labels, f"The {noun} labels")))
    if len(names) != count:
        raise InputError(f"Expected {count} {noun} labels, but got {len(names)}.")
    if len(set(names)) < count:
        repeated = Counter(names).most_common(1)[0][0]
        raise InputError(f'The {noun} label "{repeated}" is used twice; labels must be distinct.')
    return Axis(noun, names)


def listed(items: Any, name: str) -> tuple[Any, ...]:
    """A list's items. A set has no order, and a dict would lose its values."""
    if isinstance(items, str | Mapping | set | frozenset) or not np.iterable(items):
        shown = repr(items) if isinstance(items, str) else f"a {type(items).__name__}"
        raise InputError(f"{name} must be a list, not {shown}.")
    return tuple(items.tolist() if isinstance(items, np.ndarray) else items)


def position_of(key: object, axis: Axis) -> int:
    """Where a label stands. An int may be a position or spell a label, but not disagree on it."""
    noun, labels = axis.noun, _distinct(axis)
    if isinstance(key, str) and key in labels:
        return labels.positions[key]
    if isinstance(key, numbers.Real) and not isinstance(key, bool):
        spelled = labels.spelling.get(key)  # type: ignore[call-overload]
        if isinstance(key, numbers.Integral) and 0 <= int(key) < len(labels):
            if spelled in (None, key):
                return int(key)
            raise InputError(
                f'{key} may mean the {noun} "{labels[spelled]}", or the one at position {key}, '
                f'which is "{labels[int(key)]}". Write the label as a string: '
                f'"{labels[spelled]}" for the first, or "{labels[int(key)]}" for the second.'
            )
        if spelled is not None:
            return spelled
    known = choices(labels)
    if isinstance(key, numbers.Integral) and not isinstance(key, bool):
        known += f", or the positions 0 to {len(labels) - 1}"
    raise InputError(f"There is no {noun} {shown(key)}; choose from {known}.")


def choices(labels: Sequence[str]) -> str:
    return ", ".join(f'"{label}"' for label in labels[:12]) + (", ..." if labels[12:] else "")


def _distinct(axis: Axis) -> Distinct:
    return axis.labels if isinstance(axis.labels, Distinct) else Distinct(map(str, axis.labels))


def shown(value: object) -> str:
    """A user's value in a message, however large it is."""
    if isinstance(value, int) and value.bit_length() > 100:
        return f"a number of about {round(value.bit_length() * 0.30103):,} digits"
    text = f'"{value}"' if isinstance(value, str) else repr(value)
    return text if len(text) <= 200 else f"{text[:200]}..."


def answer(text: str) -> bool | None:
    """Whether a word says yes or no; None if it says neither."""
    return _ANSWERS.get(text.casefold())


def success_of(outcomes: Sequence[str]) -> int | None:
    """The position of the success, if there are two outcomes and their labels say which it is."""
    answers = [answer(label) for label in outcomes[:3]]
    return answers.index(True) if answers in ([False, True], [True, False]) else None


def outcome_position(key: object, axis: Axis) -> int:
    """As `position_of`. With two outcomes, True and 1.0 are the success, or else the second."""
    if len(axis.labels) == 2 and isinstance(key, bool | np.bool_ | float | np.floating):
        success = success_of(axis.labels)
        if key in (0, 1) and success is not None:
            return success if key else 1 - success
        key = int(key) if key in (0, 1) else key
    return position_of(key, axis)


def allowed_mask(allowed: Any, actions: Axis) -> Array:
    """Which actions may be played: from their keys, or from a bool each, in order or by label."""
    count = len(actions.labels)
    if allowed is None:
        return np.ones(count, dtype=np.bool_)
    single = isinstance(allowed, str) or not np.iterable(allowed)
    keys = (
        [allowed] if single else list(allowed.values() if isinstance(allowed, Mapping) else allowed)
    )
    flags = bool(keys) and all(isinstance(key, bool | np.bool_) for key in keys)
    bits = all(isinstance(key, numbers.Real) and key in (0, 1) for key in keys)
    mask = np.zeros(count, dtype=np.bool_)
    if isinstance(allowed, Mapping) and not (flags or bits):
        raise InputError("allowed by label must hold True or False for each action.")
    if flags or (own_labels(allowed)[0] is not None and bits and len(keys) > 1):
        if len(keys := aligned(allowed, "allowed", [actions], keys)) != count:
            raise InputError(f"allowed has {len(keys)} flags for {count} actions.")
        mask[:] = keys
    elif bits and len(keys) == count and any(keys) and not isinstance(allowed, Set | range):
        if count > 1:
            raise InputError(
                "allowed holds a 0 or a 1 for each action, so it may be a mask or a list of "
                "positions. For a mask write True and False; for actions, their labels as strings."
            )
        mask[0] = True
    else:
        mask[[position_of(key, actions) for key in keys]] = True
    if not mask.any():
        raise InputError("allowed is empty; allow at least one action.")
    return mask


def _is_pandas(values: Any) -> bool:
    return hasattr(values, "iloc")


def dimensions(values: Any) -> int:
    """How many axes an array, or lists or dicts within one another, have."""
    if hasattr(values, "ndim"):
        return values.ndim
    if isinstance(values, str) or not hasattr(values, "__len__"):
        return 0
    return 1 + dimensions(_first(values))


def _first(values: Any) -> Any:
    return next(iter(values.values() if isinstance(values, Mapping) else values), None)


def own_labels(values: Any) -> list[list[Any] | None]:
    """What labels each axis of the input itself, with None for nothing. The list ends in None."""
    if _is_pandas(values):
        owned = (None if np.array_equal(x, np.arange(len(x))) else list(x) for x in values.axes)
        return [*owned, None]
    if isinstance(values, Mapping | list | tuple):
        return [list(values) if isinstance(values, Mapping) else None, *own_labels(_first(values))]
    return [None]


def aligned(values: Any, name: str, axes: Sequence[Axis], items: Any = None) -> Any:
    """The input in the order of `axes`, where it has labels. `items` are its values, if known.

    An axis with no labels takes the input as it comes.
    """
    if not axes or isinstance(values, np.ndarray):
        return values if items is None else items
    if _is_pandas(values):
        array = values.to_numpy()
        for number, (keys, axis) in enumerate(zip(own_labels(values), axes, strict=False)):
            if keys is not None and axis.labels:
                array = array.take(_order(keys, name, axis, positions=False), number)
        return array
    if isinstance(values, Mapping):
        items = list(values.values())
        order = _order(list(values), name, axes[0], positions=True) if axes[0].labels else None
        values = items if order is None else [items[i] for i in order]
    elif items is not None:
        return items
    if axes[1:] and isinstance(values, list | tuple):
        return [aligned(item, name, axes[1:]) for item in values]
    return values


def _order(keys: Sequence[object], name: str, axis: Axis, positions: bool) -> list[int]:
    """Where each of the axis's labels is among `keys`.

    A dict's ints may be `positions`. Those of a pandas index are left over from sorting as often.
    """
    labels = _distinct(axis)
    found: dict[int, int] = {}
    advice = " It is matched by label; to go by position, pass a plain list or array."
    for i, key in enumerate(keys):
        text = str(key)
        try:
            if positions and isinstance(key, numbers.Integral):
                place = position_of(key, Axis(axis.noun, labels))
            elif text not in labels and _NUMBER.fullmatch(text) and float(text) in labels.spelling:
                place = labels.spelling[float(text)]
            else:
                place = position_of(text, Axis(axis.noun, labels))
        except InputError as error:
            raise InputError(f"{name}: {error}{advice}") from None
        if found.setdefault(place, i) != i:
            raise InputError(f'{name} names the {axis.noun} "{labels[place]}" twice.{advice}')
    if len(found) < len(labels):
        missing = next(label for place, label in enumerate(labels) if place not in found)
        raise InputError(f'{name} has nothing for the {axis.noun} "{missing}".')
    return [found[place] for place in range(len(labels))]


def sparse(values: Any, name: str, axis: Axis) -> Any:
    """Numbers along an axis. A dict may leave out those that are 0."""
    if not isinstance(values, Mapping):
        return values
    try:
        found = {position_of(key, axis): value for key, value in values.items()}
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    if len(found) < len(values):
        raise InputError(f"{name} names the same {axis.noun} twice.")
    return [found.get(i, 0.0) for i in range(len(axis.labels))]


def as_plain(value: Any, name: str) -> Any:
    """A setting as numbers and strings, in tuples and dicts, so that it can be stored."""
    if _is_pandas(value) and value.ndim == 1 and own_labels(value)[0] is not None:
        value = {str(key): item for key, item in value.items()}
    if isinstance(value, Mapping):
        if not all(isinstance(key, str) for key in value):
            raise InputError(f"{name} has a key that is not a string; write labels as strings.")
        return {key: as_plain(item, name) for key, item in value.items()}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return tuple(as_plain(item, name) for item in value)
    if not isinstance(value, str | int | float):
        raise InputError(f"{name} must hold labels or numbers, not {shown(value)}.")
    return value
