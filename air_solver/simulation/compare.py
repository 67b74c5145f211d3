"""`compare`: several rules against several truths, on common random numbers."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from air_solver.errors import InputError
from air_solver.hypotheses.base import Models, expect
from air_solver.labels import Key, listed
from air_solver.rules.catalogue import playable
from air_solver.rules.contexts import player_of
from air_solver.rules.rule import Rule, as_rule
from air_solver.simulation.comparison import Comparison
from air_solver.simulation.reacting import Truth, as_environment
from air_solver.simulation.runs import Runs
from air_solver.simulation.simulate import DEFAULT_HORIZON, as_seed, plan_study, run_study
from air_solver.simulation.truths import Switch
from air_solver.simulation.workers import Progress

DEFAULT_RULES = ("guarded", "ams", "ams-stochastic", "ids", "thompson", "uniform")
DEFAULT_RUNS = 30
DEFAULT_TRUTHS = (None, Switch())


def compare(
    rules: Iterable[Rule] | Mapping[str, Rule] | Models | None = None,
    models: Models | None = None,
    truth: Truth | Iterable[Truth] | Mapping[str, Truth] = DEFAULT_TRUTHS,
    horizon: int | None = None,
    runs: int = DEFAULT_RUNS,
    seed: int | None = 0,
    *,
    delay: int = 0,
    batch: int = 1,
    contexts: Iterable[Key] | None = None,
    n_jobs: int = 1,
    summary: bool = True,
    progress: Progress | None = None,
) -> Comparison:
    """Simulate every rule against every truth. In run i all rules meet the same truth and noise.

    rules: a list, or a dict from labels. `compare(models)` takes Guarded, both AMS variants, IDS,
        Thompson and Uniform, or as many of them as can play on the class.
    truth: one, a list, or a dict from labels; by default a fixed and a switching draw from the
        prior.

    The other arguments are those of `simulate`.
    """
    if isinstance(rules, Models):
        if models is not None:
            raise InputError("compare takes the rules first, and then the models.")
        rules, models = None, rules
    models = expect(models, Models, "compare")
    named_rules = _labelled(default_rules(models) if rules is None else rules, "rules", as_rule)
    truths = _labelled(truth, "truth", as_environment)
    order = None if contexts is None else listed(contexts, "contexts, one per round,")
    if horizon is None:
        lengths = [len(order or ()), *(t.on(models).rounds for t in truths.values())]
        horizon = min(filter(None, lengths), default=DEFAULT_HORIZON)
    seed = as_seed(seed)
    studies = {
        (rule_name, truth_name): plan_study(
            rule, models, environment, horizon, seed, delay, batch, order, summary=summary
        )
        for truth_name, environment in truths.items()
        for rule_name, rule in named_rules.items()
    }
    # Whatever would be refused is refused before the first long simulation.
    for study in studies.values():
        study.require_room(runs, copies=len(studies))
        study.worlds()
    for rule in named_rules.values():
        player_of(rule, models).start(models)
    results: dict[tuple[str, str], Runs] = {}

    def overall(done: int, total: int) -> object:
        return progress and progress(len(results) * total + done, len(studies) * total)

    for key, study in studies.items():
        results[key] = run_study(study, runs, n_jobs, progress and overall)
    return Comparison(results)


def default_rules(models: Models) -> list[Rule]:
    return playable(DEFAULT_RULES, models)


def _labelled(given: Any, name: str, check: Any) -> dict[str, Any]:
    """Rules or truths by label. Those that share a name are told apart by their settings."""
    if isinstance(given, Mapping):
        items, labels = list(map(check, given.values())), list(map(str, given))
    else:
        several = isinstance(given, Iterable) and not isinstance(given, str)
        items = list(map(check, given if several else [given]))
        names = Counter(item.name for item in items)
        labels = [item.name if names[item.name] == 1 else _settings(item) for item in items]
    if not items:
        raise InputError(f"{name} is empty; give at least one.")
    if len(set(labels)) < len(labels):
        labels = [f"{label} #{i}" for i, label in enumerate(labels, 1)]
    return dict(zip(labels, items, strict=True))


def _settings(item: Any) -> str:
    fields = getattr(item, "__dataclass_fields__", {})
    values = {name: getattr(item, name) for name in fields}
    changed = [f"{name}={x}" for name, x in values.items() if x != fields[name].default]
    return ", ".join([item.name, *changed])
