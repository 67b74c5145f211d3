"""Checks that turn users' arguments into clean values, or say what is wrong and where."""

import functools
import math
import numbers
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from air_solver.compiling import Array as Array
from air_solver.errors import InputError

Key: TypeAlias = int | str
"""A position or a label."""

SUM_TOLERANCE = 1e-6
"""How far from 1 a distribution may sum before it is refused and not rescaled."""

SMALL_MEMORY = 2**28
"""Bytes that any machine is taken to have."""


class Distinct(tuple[str, ...]):
    """Labels that `labelled` has checked. They are not checked again, and are found at once."""

    @functools.cached_property
    def positions(self) -> dict[str, int]:
        return {label: i for i, label in enumerate(self)}

    def __contains__(self, key: object) -> bool:
        return isinstance(key, str) and key in self.positions


class Axis(NamedTuple):
    """What runs along one axis of an array, for messages: ("action", its labels)."""

    noun: str
    labels: Sequence[str]


def place(axes: Sequence[Axis], position: Iterable[int]) -> str:
    """A cell in words: 'hypothesis "bargain", action "24"'."""
    return ", ".join(f'{x.noun} "{x.labels[i]}"' for x, i in zip(axes, position, strict=False))


def refuse_where(bad: Array, values: Array, name: str, axes: Sequence[Axis], fault: str) -> None:
    """Raise for the first cell at which `bad` is true."""
    if bad.any():
        position = np.unravel_index(bad.argmax(), bad.shape)
        where = ", ".join(filter(None, [name, place(axes, map(int, position))]))
        raise InputError(f"{where}: {fault.format(f'{values[position]:.10g}')}.")


def as_array(values: ArrayLike, name: str, *nouns: str, copy: bool | None = True) -> Array:
    """A contiguous float array with one non-empty axis per noun; fresh unless `copy` is None."""
    layout = " × ".join(nouns)
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        array = np.array(values, dtype=np.float64, order="C", copy=copy)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of real numbers, {layout}: {error}") from None
    if array.size == 0:
        raise InputError(f"{name} is empty; it needs at least one entry ({layout}).")
    if array.ndim != len(nouns):
        raise InputError(f"{name} must be {layout}, but has shape {array.shape}.")
    return array


def finite(values: ArrayLike, name: str, axes: Sequence[Axis]) -> Array:
    """An array of finite numbers, shaped as `axes` says."""
    array = shaped(values, name, axes)
    refuse_where(~np.isfinite(array), array, name, axes, "{} is not a finite number")
    return array


def shaped(values: ArrayLike, name: str, axes: Sequence[Axis]) -> Array:
    """An array with one entry per label along each of `axes`."""
    array = as_array(values, name, *(axis.noun for axis in axes))
    expected = tuple(len(axis.labels) for axis in axes)
    if array.shape != expected:
        layout = " × ".join(axis.noun for axis in axes)
        raise InputError(f"{name} must have shape {expected} ({layout}), not {array.shape}.")
    return array


def require_probabilities(array: Array, name: str, axes: Sequence[Axis], most: float = 1) -> None:
    """Refuse any entry outside [0, most]."""
    if not (array.min() >= 0 and array.max() <= most):
        valid = (array >= 0) & (array <= most)
        refuse_where(~valid, array, name, axes, "{} is not a probability")


def distributions(values: ArrayLike, name: str, axes: Sequence[Axis]) -> Array:
    """An array whose last axis sums to 1."""
    array = shaped(values, name, axes)
    require_probabilities(array, name, axes, most=1 + SUM_TOLERANCE)
    total = (array.reshape(-1, array.shape[-1]) @ np.ones(array.shape[-1])).reshape(
        array.shape[:-1]
    )
    # Rows that are right to rounding stay as they are, so that checking twice changes nothing.
    if max(total.max() - 1, 1 - total.min()) > 1e-14:
        error = np.abs(total - 1)
        refuse_where(error > SUM_TOLERANCE, total, name, axes, "the probabilities sum to {}, not 1")
        array /= np.where(error > 1e-14, total, 1)[..., None]
    return array


def weights(values: ArrayLike, name: str, axis: Axis) -> Array:
    """Non-negative weights, rescaled to sum to 1."""
    array = finite(values, name, [axis])
    refuse_where(array < 0, array, name, [axis], "the weight {} is negative")
    if not array.any():
        raise InputError(f"{name} is zero everywhere; give some {axis.noun} a positive weight.")
    return array if abs(array.sum() - 1) < 1e-14 else array / array.sum()


def labelled(labels: Iterable[object] | None, count: int, noun: str) -> Axis:
    """`count` distinct strings; by default the positions, from "0"."""
    if labels is None:
        return Axis(noun, Distinct(map(repr, range(count))))
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        raise InputError(f"The {noun} labels must be a list, not {labels!r}.")
    if isinstance(labels, Distinct) and len(labels) == count:
        return Axis(noun, labels)
    names = Distinct(map(str, labels))
    if len(names) != count:
        raise InputError(f"Expected {count} {noun} labels, but got {len(names)}.")
    if len(set(names)) < count:
        repeated = Counter(names).most_common(1)[0][0]
        raise InputError(f'The {noun} label "{repeated}" is used twice; labels must be distinct.')
    return Axis(noun, names)


def position(key: object, axis: Axis) -> int:
    """Where a label stands. An int is always a position."""
    noun, labels = axis
    if isinstance(key, numbers.Integral | np.bool_):
        if 0 <= int(key) < len(labels):
            return int(key)
        advice = f': write "{key}"' if str(key) in labels else ""
        raise InputError(
            f"There is no {noun} at position {key}; positions run from 0 to {len(labels) - 1}. "
            f"An int is a position, and a label is a string{advice}."
        )
    if isinstance(key, str) and key in labels:
        return labels.positions[key] if isinstance(labels, Distinct) else labels.index(key)
    known = ", ".join(f'"{label}"' for label in labels[:12]) + (", ..." if labels[12:] else "")
    shown = f'"{key}"' if isinstance(key, str) else repr(key)
    raise InputError(f"There is no {noun} {shown}; choose from {known}.")


def allowed_mask(allowed: Iterable[Key] | None, actions: Axis) -> Array:
    """Which actions may be played, from labels, positions or one bool per action."""
    count = len(actions.labels)
    if allowed is None:
        return np.ones(count, dtype=np.bool_)
    keys = [allowed] if isinstance(allowed, str | numbers.Number) else list(allowed)
    mask = np.zeros(count, dtype=np.bool_)
    if keys and all(isinstance(key, bool | np.bool_) for key in keys):
        if len(keys) != count:
            raise InputError(f"allowed has {len(keys)} flags for {count} actions.")
        mask[:] = keys
    else:
        mask[[position(key, actions) for key in keys]] = True
    if not mask.any():
        raise InputError("allowed is empty; allow at least one action.")
    return mask


def positive(value: Any, name: str) -> float:
    """A finite float above zero."""
    if isinstance(value, bool) or not (
        isinstance(value, numbers.Real) and 0 < float(value) < math.inf
    ):
        raise InputError(f"{name} must be a positive, finite number, not {value!r}.")
    return float(value)


def whole(value: Any, name: str, least: int = 1) -> int:
    """An int of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def choice(value: Any, name: str, options: Iterable[str]) -> str:
    """One of a few words."""
    if not (isinstance(value, str) and value in options):
        known = ", ".join(f'"{option}"' for option in options)
        raise InputError(f"{name} must be one of {known}, not {value!r}.")
    return value


def require_memory(size: float, what: str) -> None:
    """Refuse work that needs `size` bytes if that is over half of the machine's memory."""
    if size <= SMALL_MEMORY:
        return
    import psutil

    limit = psutil.virtual_memory().total / 2
    if size > limit:
        need = f"about {size / 2**30:,.1f}" if size < 1e6 * 2**30 else "over a million"
        raise InputError(
            f"{what} needs {need} GiB; "
            f"the limit is {limit / 2**30:,.1f} GiB, half of this machine's memory."
        )
