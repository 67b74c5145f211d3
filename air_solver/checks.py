"""Checks that turn users' arguments into clean values, or say what is wrong and where."""

import numbers
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from air_solver import labels
from air_solver.arrays import Array
from air_solver.errors import InputError
from air_solver.labels import Axis, labelled

REAL = int | float | np.integer | np.floating | Fraction

SUM_TOLERANCE = 1e-6
"""How far from 1 a distribution may sum before it is refused and not rescaled."""

SMALL_MEMORY = 2**28
"""Bytes that any machine is taken to have."""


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
    except (TypeError, ValueError, OverflowError) as error:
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
    array = as_array(labels.aligned(values, name, axes), name, *(axis.noun for axis in axes))
    _require_shape(array, name, axes)
    return array


def _require_shape(array: Array, name: str, axes: Sequence[Axis]) -> None:
    expected = tuple(len(axis.labels) for axis in axes)
    if array.shape != expected:
        layout = " × ".join(axis.noun for axis in axes)
        raise InputError(f"{name} must have shape {expected} ({layout}), not {array.shape}.")


def require_probabilities(array: Array, name: str, axes: Sequence[Axis], most: float = 1) -> None:
    """Refuse any entry outside [0, most]."""
    if not (array.min() >= 0 and array.max() <= most):
        valid = (array >= 0) & (array <= most)
        refuse_where(~valid, array, name, axes, "{} is not a probability")


def distributions(values: ArrayLike, name: str, axes: Sequence[Axis]) -> Array:
    """An array whose last axis sums to 1."""
    array = shaped(values, name, axes)
    require_probabilities(array, name, axes, most=1 + SUM_TOLERANCE)
    *rows, width = array.shape
    total = (array.reshape(-1, width) @ np.ones(width)).reshape(rows)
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
    if array.max() > 1e200:  # their sum could overflow
        array /= array.max()
    return array if abs(array.sum() - 1) < 1e-14 else array / array.sum()


def floor(values: Any, axis: Axis) -> Array:
    """The least probability of each action: one number for all, or one each."""
    if not labels.dimensions(values):
        values = np.full(len(axis.labels), fraction(values, "floor"))
    array = finite(labels.sparse(values, "floor", axis), "floor", [axis])
    require_probabilities(array, "floor", [axis])
    if array.sum() > 1 + 1e-12:
        raise InputError(
            f"floor adds up to {array.sum():.10g} over the {len(array):,} actions; the most is 1."
        )
    return array


def fraction(value: Any, name: str) -> float:
    """A float from 0 to 1."""
    if isinstance(value, bool) or not (isinstance(value, REAL) and 0 <= value <= 1):
        raise InputError(f"{name} must be a number from 0 to 1, not {labels.shown(value)}.")
    return float(value)


def proper_fraction(value: Any, name: str) -> float:
    """A `fraction` that is neither 0 nor 1."""
    if not 0 < fraction(value, name) < 1:
        raise InputError(f"{name} must lie strictly between 0 and 1, not {value!r}.")
    return float(value)


def table(values: Any, name: str, **given: Any) -> tuple[Array, list[Axis]]:
    """The array that defines some axes, and those axes. `given` has each one's labels, or None.

    The input lends labels that are not given, and is put in the order of those that are. Given
    labels that share nothing with its own rename it, unless they come as an `Axis`.
    """
    owned = labels.own_labels(values) + [None] * len(given)
    reading = []
    for (noun, names), own in zip(given.items(), owned, strict=False):
        if not isinstance(names, Axis | labels.Distinct | None):
            given[noun] = names = labels.listed(names, f"The {noun} labels")
        if own is not None and not isinstance(names, Axis):
            unique = len(set(map(str, own))) == len(own)
            if names is None or set(map(str, names)).isdisjoint(map(str, own)):
                given[noun] = own if names is None and unique else names
                names = own if unique else None
        if own is None or names is None:
            reading.append(Axis(noun, ()))
        else:
            reading.append(names if isinstance(names, Axis) else labelled(names, len(names), noun))
    if any(axis.labels for axis in reading) or hasattr(values, "iloc"):
        values = labels.aligned(values, name, reading)
    array = as_array(values, name, *given, copy=None)
    axes = [
        names if isinstance(names, Axis) else labelled(names, count, noun)
        for (noun, names), count in zip(given.items(), array.shape, strict=True)
    ]
    _require_shape(array, name, axes)
    return array, axes


def positive(value: Any, name: str) -> float:
    """A finite float above zero."""
    if isinstance(value, bool) or not (isinstance(value, REAL) and 0 < value < 1e308):
        raise InputError(f"{name} must be a positive, finite number, not {labels.shown(value)}.")
    return float(value)


def whole(value: Any, name: str, least: int = 1, most: int = 2**62) -> int:
    """An int from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise InputError(
            f"{name} must be a whole number of at least {least}, not {labels.shown(value)}."
        )
    if int(value) > most:
        raise InputError(f"{name} is {labels.shown(int(value))}; the limit is {most:,}.")
    return int(value)


def outcome(told: Any, axis: Axis, fractions: bool = False) -> float:
    """An outcome's position, an int; or a float, for a reward or a fraction of a success."""
    if fractions and isinstance(told, REAL) and told not in (0, 1):
        return fraction(told, "the outcome")
    if axis.labels:
        return labels.outcome_position(told, axis)
    if not isinstance(told, REAL) or not -1e100 < told < 1e100:  # sums of squares must be finite
        raise InputError(
            f"the outcome must be the reward, a finite number, not {labels.shown(told)}."
        )
    return float(told)


def choice(value: Any, name: str, options: Iterable[str]) -> str:
    """One of a few words."""
    if not (isinstance(value, str) and value in options):
        known = ", ".join(f'"{option}"' for option in options)
        raise InputError(f"{name} must be one of {known}, not {labels.shown(value)}.")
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
