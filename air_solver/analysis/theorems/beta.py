"""The integrals behind IDS on Beta-Bernoulli arms."""

import numpy as np

from air_solver.analysis.inputs import TooLargeError
from air_solver.analysis.theorems.setting import Setting
from air_solver.analysis.theorems.statement import NotApplicable, Sides, claim
from air_solver.arrays import Array
from air_solver.hypotheses.arms import IndependentArms

_DRAWS = 4_000_000


def conditional_mean(prior: Array, arm: int, best: int, as_printed: bool = False) -> float:
    """E[mu_arm | A* = best] for another arm, from (K, 2) Beta parameters. With s the best arm:

        int f_s(x) (int_0^x y f_arm(y) dy) prod over the other arms of F_b(x) dx / P(A* = s)

    As printed, x stands outside the inner integral in place of y.
    """
    from scipy.integrate import quad_vec
    from scipy.special import betainc, betaincinv

    others = np.delete(prior, [arm, best], axis=0)
    successes, failures = prior[arm]

    def integrands(level: float) -> Array:
        x = betaincinv(*prior[best], level)
        below = betainc(successes, failures, x)
        partial_mean = successes / (successes + failures) * betainc(successes + 1, failures, x)
        others_below = betainc(*others.T, x).prod()
        return np.array([x * below if as_printed else partial_mean, below]) * others_below

    weighted, chance = quad_vec(integrands, 0, 1)[0]
    return float(weighted / chance)


@claim(
    "On Beta arms, E[mu_a | A* = s] = its integral over the best arm's rate",
    "Section 4.2, corrected",
    "=",
)
def conditional_means(setting: Setting) -> Sides:
    """The integral against draws from the prior, for the two arms that are most often best."""
    arms = setting.of_kind(IndependentArms, "two or more IndependentArms")
    if setting.actions < 2:
        raise NotApplicable("it needs two or more IndependentArms")
    size = max(_DRAWS // setting.actions, 1), setting.actions
    rates = setting.generator().beta(arms.beta_prior[:, 0], arms.beta_prior[:, 1], size)
    winners = rates.argmax(1)
    arm, best = np.argsort(np.bincount(winners, minlength=setting.actions))[-2:]
    seen = rates[winners == best, arm]
    if len(seen) < 30:
        raise TooLargeError("too few draws from the prior share a best arm")
    return Sides(
        float(seen.mean()),
        conditional_mean(arms.beta_prior, arm, best),
        "simulation",
        f'a = "{arms.actions[arm]}", s = "{arms.actions[best]}"',
        float(seen.std(ddof=1) / np.sqrt(len(seen))),
    )
