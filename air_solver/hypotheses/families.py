"""The standard families, which users reach as builders: `ModelClass.bernoulli(...)`.

Each passes further keywords (`hypotheses`, `actions`, `outcomes`, `prior`) to the constructor.
"""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from air_solver.errors import InputError
from air_solver.hypotheses import checks
from air_solver.hypotheses.checks import Array, Axis

if TYPE_CHECKING:
    from air_solver.hypotheses.model_class import ModelClass


def bernoulli(
    cls: type[ModelClass],
    means: ArrayLike,
    *,
    payoff: ArrayLike | None = None,
    rewards: ArrayLike | None = None,
    **keywords: Any,
) -> ModelClass:
    """Each action succeeds (outcome 1) with the probability in `means`, (N, K).

    A DataFrame's index and columns label the hypotheses and actions.
    A success pays `payoff`: one number, or one per action; by default 1. Give `rewards`, (N, K),
    instead where the reward is not what is observed, as in dose finding.
    """
    means, axes = _success_table(means, "means", keywords)
    keywords.setdefault("outcomes", ("failure", "success"))
    likelihood = np.stack([1 - means, means], axis=-1)
    if rewards is not None:
        if payoff is not None:
            raise InputError("Give payoff or rewards, not both.")
        return cls(likelihood, rewards, **keywords)
    payoff = 1.0 if payoff is None else payoff
    payoff = [payoff] * means.shape[1] if np.isscalar(payoff) else payoff  # type: ignore[assignment]
    pays = checks.finite(payoff, "payoff", axes[1:])
    payoffs = np.column_stack([np.zeros_like(pays), pays])
    return cls(likelihood, means * pays, payoffs=payoffs, **keywords)


def categorical(
    cls: type[ModelClass], likelihood: ArrayLike, payoffs: ArrayLike, **keywords: Any
) -> ModelClass:
    """Outcomes drawn from `likelihood`, (N, K, O), that pay `payoffs`, (O,) or (K, O)."""
    likelihood = checks.as_array(likelihood, "likelihood", "hypothesis", "action", "outcome")
    axes = _axes(likelihood.shape, keywords)
    likelihood = checks.distributions(likelihood, "likelihood", axes)
    per_outcome = np.asarray(payoffs, dtype=object).ndim == 1
    table = checks.finite(payoffs, "payoffs", axes[2:] if per_outcome else axes[1:])
    table = np.broadcast_to(table, likelihood.shape[1:])
    return cls(likelihood, mean_payoffs(likelihood, table), payoffs=table, **keywords)


def linear(
    cls: type[ModelClass], features: ArrayLike, parameters: ArrayLike, **keywords: Any
) -> ModelClass:
    """Bernoulli means `parameters @ features.T`, from (K, d) features and (N, d) parameters."""
    features = checks.as_array(features, "features", "action", "dimension")
    parameters = checks.as_array(parameters, "parameters", "hypothesis", "dimension")
    if features.shape[1] != parameters.shape[1]:
        raise InputError(
            f"features have {features.shape[1]} dimensions, but parameters have "
            f"{parameters.shape[1]}."
        )
    means = parameters @ features.T
    clipped = means.clip(0, 1)  # a product that is 1 on paper may round to just above it
    return bernoulli(cls, np.where(abs(means - clipped) < 1e-12, clipped, means), **keywords)


def pricing(
    cls: type[ModelClass], prices: ArrayLike, demand: ArrayLike, cost: float = 0.0, **keywords: Any
) -> ModelClass:
    """`demand`, (N, K), is the chance of a sale at each of K `prices`. It earns price - cost."""
    prices = checks.as_array(prices, "prices", "action")
    columns = checks.as_array(demand, "demand", "hypothesis", "action").shape[1]
    if columns != len(prices):
        raise InputError(f"demand has {columns} columns for {len(prices)} prices.")
    keywords.setdefault("actions", [f"{price:.12g}" for price in prices])
    keywords.setdefault("outcomes", ("no sale", "sale"))
    demand, _ = _success_table(demand, "demand", keywords)
    return bernoulli(cls, demand, payoff=prices - checks.finite(cost, "cost", []), **keywords)


def partial_monitoring(
    cls: type[ModelClass], loss: ArrayLike, feedback: ArrayLike, **keywords: Any
) -> ModelClass:
    """A game from its loss and feedback matrices, both actions × states.

    Each state is a hypothesis, each feedback symbol an outcome, and the reward is minus the loss.
    """
    loss = checks.as_array(loss, "loss", "action", "hypothesis")
    loss = checks.finite(loss, "loss", _axes(loss.shape[::-1], keywords)[::-1])
    symbols = np.asarray(feedback, dtype=object)
    if symbols.shape != loss.shape:
        raise InputError(
            f"feedback must have the shape of loss, {loss.shape}, not {symbols.shape}."
        )
    names = symbols.astype(str)
    outcomes = list(dict.fromkeys(names.ravel().tolist()))
    checks.require_memory(24.0 * loss.size * len(outcomes), "This partial-monitoring game")
    keywords.setdefault("outcomes", outcomes)
    return cls(names.T[:, :, None] == np.array(outcomes), 0 - loss.T, **keywords)


def feedback_graph(
    cls: type[ModelClass], graph: ArrayLike, means: ArrayLike | None = None, **keywords: Any
) -> ModelClass:
    """Bernoulli arms where playing a shows the reward of every b with `graph[a, b]` = 1.

    An action shows its own reward only if it has a loop. `means` is (N, K); by default the class
    holds all 2^K vectors of zeros and ones, which is the adversarial problem of the literature.
    An outcome spells the rewards seen, in the order of the actions and padded with zeros: "010".
    """
    graph = checks.as_array(graph, "graph", "action", "action")
    count = len(graph)
    action = checks.labelled(keywords.get("actions"), count, "action")
    graph = checks.shaped(graph, "graph", [action, action])
    checks.refuse_where(~np.isin(graph, (0, 1)), graph, "graph", [action] * 2, "{} is not 0 or 1")
    width = int(graph.sum(1).max())
    keywords["actions"] = action.labels
    if means is None:
        _require_room(count, count, width, f"A feedback graph on {count} actions")
        means = _bit_vectors(count)
        keywords.setdefault("hypotheses", _spell(means))
    means, _ = _success_table(means, "means", keywords)
    _require_room(np.log2(len(means)), count, width, f"A graph that shows {width} rewards at once")
    patterns = _bit_vectors(width)
    likelihood = np.ones((len(means), count, len(patterns)))
    for a, row in enumerate(graph):
        seen = np.pad(means[:, row > 0], [(0, 0), (0, width - int(row.sum()))])
        for mean, bit in zip(seen.T, patterns.T, strict=True):
            likelihood[:, a] *= np.where(bit, mean[:, None], 1 - mean[:, None])
    keywords.setdefault("outcomes", _spell(patterns) if width else ["nothing"])
    return cls(likelihood, means, **keywords)


def one_sparse(cls: type[ModelClass], dimension: int, **keywords: Any) -> ModelClass:
    """The assortment problem: one of `dimension` products is wanted, and any set may be offered.

    The outcome says whether the set held that product; if so it pays 1 / (the size of the set).
    """
    dimension = checks.whole(dimension, "dimension")
    _require_room(dimension, dimension, 1, f"The one-sparse problem in {dimension} dimensions")
    sets = _bit_vectors(dimension)[1:]
    keywords.setdefault("actions", ["+".join(map(str, np.flatnonzero(row))) for row in sets])
    return bernoulli(cls, sets.T, payoff=1 / sets.sum(1), **keywords)


def two_arms(cls: type[ModelClass], **keywords: Any) -> ModelClass:
    """A known arm with mean 1/2, and an unknown one with mean 1/4 or 3/4."""
    labels = {"hypotheses": ("low", "high"), "actions": ("known", "unknown")}
    return bernoulli(cls, [[0.5, 0.25], [0.5, 0.75]], **(labels | keywords))


def mean_payoffs(likelihood: Array, payoffs: Array) -> Array:
    """(N, K) means of (K, O) payoffs under an (N, K, O) likelihood."""
    return np.einsum("mao,ao->ma", likelihood, payoffs)


def _axes(shape: tuple[int, ...], keywords: dict[str, Any]) -> list[Axis]:
    """The labelled axes. They are put back in `keywords`, in case they came as iterators."""
    names = {"hypotheses": "hypothesis", "actions": "action", "outcomes": "outcome"}
    axes = []
    for (name, noun), count in zip(names.items(), shape, strict=False):
        axes.append(checks.labelled(keywords.get(name), count, noun))
        keywords[name] = axes[-1].labels
    return axes


def _success_table(
    values: ArrayLike, name: str, keywords: dict[str, Any]
) -> tuple[Array, list[Axis]]:
    """A checked (N, K) table and its axes. A DataFrame lends the labels that were not given."""
    table = checks.as_array(values, name, "hypothesis", "action", copy=None)
    for keyword, index in zip(("hypotheses", "actions"), getattr(values, "axes", ()), strict=False):
        if index.is_unique:
            keywords.setdefault(keyword, index)
    axes = _axes(table.shape, keywords)
    checks.require_probabilities(table, name, axes)
    return table, axes


def _require_room(bits: float, count: int, more_bits: int, what: str) -> None:
    """Check memory for a few arrays of 2^bits × count × 2^more_bits numbers."""
    checks.require_memory(32 * count * 2.0 ** min(bits + more_bits, 200), what)


def _bit_vectors(length: int) -> Array:
    return np.array(list(itertools.product((0.0, 1.0), repeat=length)))


def _spell(vectors: Array) -> list[str]:
    return ["".join(str(int(bit)) for bit in vector) for vector in vectors]
