"""`air-solver solve`: one saddle point, with its certificate."""

from typing import Any

import click
import numpy as np

from air_solver import checks
from air_solver.cli.common import (
    json_option,
    likeliest,
    problem_argument,
    say,
    show_json,
    show_table,
)
from air_solver.cli.compile import compile_aside
from air_solver.errors import InputError
from air_solver.games.air import AIR, MAIR
from air_solver.games.dec import DEC, DIVERGENCES
from air_solver.games.problem import Problem
from air_solver.games.solution import Solution
from air_solver.hypotheses.model_class import ModelClass
from air_solver.solvers import solve as solving
from air_solver.solvers.conic import Conic
from air_solver.solvers.mirror.descent import MirrorDescent
from air_solver.solvers.newton import Newton

_SOLVERS = {
    "newton": Newton(),
    "mirror": MirrorDescent(),
    "clarabel": Conic("CLARABEL"),
    "ecos": Conic("ECOS"),
}
_GAMES = ("adversarial", "stochastic", "mair", "dec")
_SHOWN = 12  # rows of a table; the JSON has them all


@click.command()
@problem_argument()
@click.option(
    "--game",
    type=click.Choice(_GAMES, case_sensitive=False),
    help="AIR in either environment, MAIR or the DEC.  [default: adversarial; dec with --gamma]",
)
@click.option("--eta", type=float, help="The learning rate.  [default: 0.1 / reward range]")
@click.option("--gamma", type=float, help="The DEC's weight on divergence, or 1 / eta.")
@click.option(
    "--divergence", type=click.Choice(DIVERGENCES), help="The DEC's.  [default: hellinger]"
)
@click.option(
    "--reference", metavar="HYPOTHESIS", help="The DEC's.  [default: the prior's mixture]"
)
@click.option("--allow", metavar="ACTION", multiple=True, help="Keep only these actions; repeat.")
@click.option("--floor", default=0.0, help="The least probability of each action.")
@click.option("--solver", type=click.Choice(list(_SOLVERS)), default="newton", show_default=True)
@click.option("--tol", type=float, help="The widest bracket to accept, in reward units.")
@json_option
def solve(
    models: ModelClass, solver: str, tol: float | None, as_json: bool, **options: Any
) -> None:
    """Solve one round's game on PROBLEM, and certify its value."""
    compile_aside("certify")
    problem = _pose(models, **options)
    solution = solving.solve(problem, _SOLVERS[solver], tol)
    if as_json:
        show_json(_document(solution))
    else:
        _show(solution)


def _pose(
    models: ModelClass,
    game: str | None,
    eta: float | None,
    gamma: float | None,
    divergence: str | None,
    reference: str | None,
    allow: tuple[str, ...],
    floor: float,
) -> Problem:
    limits: dict[str, Any] = {"allowed": allow or None, "floor": floor}
    if eta is not None and gamma is not None:
        raise InputError("Give --eta or --gamma, not both: each is 1 over the other.")
    for_dec = divergence is not None or reference is not None
    game = game or ("dec" if for_dec or gamma is not None else "adversarial")
    if gamma is None:
        eta = 0.1 / models.reward_range if eta is None else checks.positive(eta, "eta")
        gamma = 1 / eta
    if game == "dec":
        return DEC(models, gamma, reference, divergence or "hellinger", **limits)
    if for_dec:
        raise InputError("--divergence and --reference belong to --game dec.")
    eta = eta or 1 / checks.positive(gamma, "gamma")
    if game == "mair":
        return MAIR(models, eta, **limits)
    return AIR(models, eta, game, **limits)


def _document(solution: Solution) -> dict[str, Any]:
    problem = solution.problem
    names = ("environment", "eta", "gamma", "divergence")
    return {
        "problem": type(problem).__name__,
        **{name: getattr(problem, name) for name in names if hasattr(problem, name)},
        **{name: getattr(solution, name) for name in ("value", "lower", "upper", "gap", "steps")},
        "policy": dict(zip(problem.models.actions, solution.policy, strict=True)),
        "belief": solution.worst_case(),
    }


def _show(solution: Solution) -> None:
    say(repr(solution.problem), style="bold")
    say(
        f"Value {solution.value:.6g}, certified to lie in "
        f"[{solution.lower:.9g}, {solution.upper:.9g}] (gap {solution.gap:.1e})."
    )
    if isinstance(solution.problem, DEC) and solution.upper < 0:
        say(
            "It is negative because every hypothesis is easily told from this reference. "
            "`air-solver curve` gives the DEC over mixtures of them, at the worst reference."
        )
    if not isinstance(solution.problem, DEC) and solution.problem.models.has_prior:
        say("The class's prior does not enter this game, whose reference is even.")
    actions, policy = solution.problem.models.actions, solution.policy
    played = [a for a in likeliest(policy) if len(policy) <= _SHOWN or policy[a] >= 5e-5]
    show_table(["action", "probability"], [(actions[a], f"{policy[a]:.4f}") for a in played])
    if len(played) < len(policy):
        rest = np.delete(policy, played).sum()
        say(f"The other {len(policy) - len(played):,} actions have probability {rest:.4f} in all.")
    pairs = [pair for pair in solution.worst_case() if pair["probability"] >= 5e-5]
    if pairs:
        more = f", heaviest {_SHOWN} of {len(pairs):,}" if pairs[_SHOWN:] else ""
        say(f"The adversary's belief{more}:")
        rows = [
            [x if isinstance(x, str) else f"{x:.4f}" for x in pair.values()]
            for pair in pairs[:_SHOWN]
        ]
        labels = sum(isinstance(x, str) for x in pairs[0].values())
        show_table(list(pairs[0]), rows, text_columns=labels)
