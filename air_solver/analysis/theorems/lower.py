"""Statements about the minimax regret: the minimax theorem, and the bounds below it."""

import functools
import math
from collections.abc import Callable

import numpy as np

from air_solver.analysis.complexity.references import best_effort
from air_solver.analysis.regret.lower_bounds import regret_lower_bound
from air_solver.analysis.regret.minimax import bayes_regret, minimax_regret
from air_solver.analysis.theorems.setting import Setting
from air_solver.analysis.theorems.statement import NotApplicable, Sides, Statement, claim
from air_solver.games.dec import DEC

SIXTH = 2.9
"""phi(x) = x / (e^x - 1) is at least 1/6 up to this x."""


def _at_horizon(setting: Setting, left: float, right: float) -> Sides:
    allowance = 2 * setting.rounding * setting.horizon
    return Sides(left, right, note=f"T = {setting.horizon}", allowance=allowance)


@claim("The minimax regret = the Bayes regret of the least favourable prior", "Theorem 8", "=")
def minimax_is_bayes(setting: Setting) -> Sides:
    """The worst case of one randomised rule, against the best rule for one prior."""
    best = bayes_regret(setting.models, setting.horizon, setting.minimax.prior)
    return _at_horizon(setting, setting.minimax.upper, best)


@claim("Over sequences, the minimax regret = the Bayes regret of the worst prior", "Theorem 8", "=")
def minimax_over_sequences(setting: Setting) -> Sides:
    quick = int(math.log(20_000) / math.log(max(setting.models.likelihood.size, 2)))
    found = minimax_regret(setting.models, max(min(quick, setting.horizon), 1), "adversarial")
    allowance = 100 * setting.rounding * found.horizon
    return Sides(found.upper, found.lower, note=f"T = {found.horizon}", allowance=allowance)


def lower_bound(setting: Setting, method: str) -> Sides:
    exact = setting.minimax.lower
    bound = regret_lower_bound(setting.models, setting.horizon, method=method)
    return _at_horizon(setting, bound.value, exact)


def sixth_of_dec(setting: Setting) -> Sides:
    """At the least gamma allowed, with the mean hypothesis as the reference."""
    models, horizon = setting.models, setting.horizon
    reference = models.likelihood.mean(0)
    if np.any((models.likelihood == 0) & (reference > 0)):
        raise NotApplicable("the divergence from the mean hypothesis is infinite")
    gamma = horizon * (models.gaps.max() or 1) / SIXTH
    dec = best_effort(DEC(models, gamma, reference=reference, divergence="kl")).lower
    return _at_horizon(setting, setting.constants["dec"] * horizon * dec, setting.minimax.lower)


def _below_minimax(bound: str, compute: Callable[[Setting], Sides]) -> Statement:
    return Statement(f"{bound} <= the minimax regret", "Theorem 12, corrected", compute)


LOWER_BOUNDS = [
    _below_minimax("For gamma >= T B / 2.9, T DEC / 6 with the KL divergence", sixth_of_dec),
    _below_minimax("T phi(T B / gamma) DEC", functools.partial(lower_bound, method="dec")),
    _below_minimax("The sharp lower bound", functools.partial(lower_bound, method="sharp")),
]
