"""A broad class of demand curves, for users who have no hypotheses of their own."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from air_solver import checks
from air_solver.arrays import Array
from air_solver.errors import InputError
from air_solver.hypotheses.families import pricing

if TYPE_CHECKING:
    from air_solver.hypotheses.model_class import ModelClass

MOST_PRICES = 200
CLIFFS = 0.002
"""The share of the prior on the curves that fall at once from all to nothing."""


def demand_curves(
    cls: type[ModelClass], prices: ArrayLike, cost: float = 0.0, curves: int = 2000, **keywords: Any
) -> ModelClass:
    """Chances of a sale that never rise with the price, from about 1 in 1,000 to nearly 1.

    It has so many smooth `curves`, spread evenly over their level, their steepness, their bend and
    a little roughness. It also has the cliffs, of which every falling curve is a mixture: so the
    certificate of an adversarial rule covers any demand that does not rise with the price.
    """
    prices = checks.as_array(prices, "prices", "action")
    if not (prices.min() > 0 and np.isfinite(prices).all() and 1 < len(prices) <= MOST_PRICES):
        raise InputError(f"prices must be 2 to {MOST_PRICES} positive, finite numbers.")
    count, ranks = checks.whole(curves, "curves", most=100_000), prices.argsort().argsort()
    smooth = _smooth_curves(np.log(np.sort(prices)), count)
    cliffs = np.tri(len(prices) + 1, len(prices), -1).clip(1e-6, 1 - 1e-6)
    names = [f"curve {i + 1}" for i in range(count)]
    keywords.setdefault("hypotheses", names + [f"cliff {i}" for i in range(len(cliffs))])
    keywords.setdefault(
        "prior", [(1 - CLIFFS) / count] * count + [CLIFFS / len(cliffs)] * len(cliffs)
    )
    return pricing(cls, prices, np.vstack([smooth, cliffs])[:, ranks], cost, **keywords)


def _smooth_curves(log_prices: Array, count: int) -> Array:
    """The odds of a sale fall with an elasticity that changes steadily along the prices."""
    steps, span = np.diff(log_prices), np.ptp(log_prices) + 1e-9
    level, steepness, bend, *roughness = _spread(count, len(steps) + 3).T[:, :, None]
    places = (steps.cumsum() - steps / 2) / span - 0.5
    elasticity = np.exp(-0.9 + 2.7 * steepness + (3.5 * bend - 0.75) * places)
    falls = (steps * elasticity * (0.6 + 0.8 * np.hstack(roughness))).cumsum(1)
    logits = -np.pad(falls, [(0, 0), (1, 0)])
    logits += -6 + 8 * level - (logits.mean(1, keepdims=True) / 2).clip(-3)
    return 1 / (1 + np.exp(-logits.clip(-13)))


def _spread(count: int, dimensions: int) -> Array:
    """Points that fill the unit cube evenly, and are the same on every machine."""
    primes = [n for n in range(2, 1300) if all(n % d for d in range(2, int(n**0.5) + 1))]
    return (np.arange(1, count + 1)[:, None] * np.sqrt(primes[:dimensions]) + 0.5) % 1
