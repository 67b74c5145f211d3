"""The standard families, which users reach as builders: `ModelClass.bernoulli(...)`.

Each passes further keywords (`hypotheses`, `actions`, `outcomes`, `prior`) to the constructor.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from air_solver import checks
from air_solver.arrays import Array
from air_solver.errors import InputError
from air_solver.hypotheses.arms import broadcast
from air_solver.labels import Axis, aligned, dimensions, labelled, own_labels

if TYPE_CHECKING:
    from air_solver.hypotheses.model_class import ModelClass


MOST_PRODUCTS = 16
"""The one-sparse problem has an action for each set of products."""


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
    pays = broadcast(1.0 if payoff is None else payoff, "payoff", axes[1:])
    payoffs = np.column_stack([np.zeros_like(pays), pays])
    return cls(likelihood, means * pays, payoffs=payoffs, **keywords)


def categorical(
    cls: type[ModelClass], likelihood: ArrayLike, payoffs: ArrayLike, **keywords: Any
) -> ModelClass:
    """Outcomes drawn from `likelihood`, (N, K, O), that pay `payoffs`, (O,) or (K, O)."""
    likelihood, axes = _table(likelihood, "likelihood", keywords, *_KEYWORDS)
    likelihood = checks.distributions(likelihood, "likelihood", axes)
    per_outcome = dimensions(payoffs) == 1
    table = checks.finite(payoffs, "payoffs", axes[2:] if per_outcome else axes[1:])
    table = np.broadcast_to(table, likelihood.shape[1:])
    return cls(likelihood, mean_payoffs(likelihood, table), payoffs=table, **keywords)


def linear(
    cls: type[ModelClass], features: ArrayLike, parameters: ArrayLike, **keywords: Any
) -> ModelClass:
    """Bernoulli means `parameters @ features.T`, from (K, d) features and (N, d) parameters."""
    features, (_, dimension) = _table(features, "features", keywords, "action", "dimension")
    parameters = _matched(parameters, "parameters", keywords, dimension)
    means = parameters @ features.T
    clipped = means.clip(0, 1)  # a product that is 1 on paper may round to just above it
    return bernoulli(cls, np.where(abs(means - clipped) < 1e-12, clipped, means), **keywords)


def pricing(
    cls: type[ModelClass], prices: ArrayLike, demand: ArrayLike, cost: float = 0.0, **keywords: Any
) -> ModelClass:
    """`demand`, (N, K), is the chance of a sale at each of K `prices`. It earns price - cost."""
    headings = [*own_labels(demand), None][1]
    if not set(own_labels(prices)[0] or ()).isdisjoint(headings or ()):
        prices, _ = _table(prices, "prices", keywords, "action")
    prices = checks.as_array(prices, "prices", "action")
    keywords.setdefault("actions", [f"{price:.12g}" for price in prices])
    keywords.setdefault("outcomes", ("no sale", "sale"))
    actions = labelled(keywords["actions"], len(prices), "action")
    keywords["actions"], by_price = actions.labels, [f"{price:.12g}" for price in prices]
    if headings and set(map(str, headings)).isdisjoint(actions.labels):
        # Headings with no figure in them say nothing of the prices, so they go by position.
        figures = any(map(str.isdigit, "".join(map(str, headings))))
        actions = labelled(by_price if figures else headings, len(prices), "action")
    demand = _matched(demand, "demand", keywords, actions)
    demand, _ = _success_table(demand, "demand", keywords)
    return bernoulli(cls, demand, payoff=prices - checks.finite(cost, "cost", []), **keywords)


def partial_monitoring(
    cls: type[ModelClass], loss: ArrayLike, feedback: ArrayLike, **keywords: Any
) -> ModelClass:
    """A game from its loss and feedback matrices, both actions × states.

    Each state is a hypothesis, each feedback symbol an outcome, and the reward is minus the loss.
    """
    loss, axes = _table(loss, "loss", keywords, "action", "hypothesis")
    loss = checks.finite(loss, "loss", axes)
    symbols = np.asarray(aligned(feedback, "feedback", axes), dtype=object)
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
    action = _table(graph, "graph", keywords, "action", "action shown")[1][0]
    graph, count = checks.shaped(graph, "graph", [action, action]), len(action.labels)
    checks.refuse_where(~np.isin(graph, (0, 1)), graph, "graph", [action] * 2, "{} is not 0 or 1")
    width = int(graph.sum(1).max())
    if means is None:
        _require_room(count, count, width, f"A feedback graph on {count} actions")
        means = _bit_vectors(count)
        keywords.setdefault("hypotheses", _spell(means))
    means = _matched(means, "means", keywords, action)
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
    dimension = checks.whole(dimension, "dimension", most=MOST_PRODUCTS)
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


_KEYWORDS = {"hypothesis": "hypotheses", "action": "actions", "outcome": "outcomes"}


def _table(
    values: Any, name: str, keywords: dict[str, Any], *nouns: str
) -> tuple[Array, list[Axis]]:
    """`checks.table`, with the labels taken from `keywords` and put back there."""
    given = {noun: keywords.get(_KEYWORDS.get(noun, "")) for noun in nouns}
    table, axes = checks.table(values, name, **given)
    keywords |= {_KEYWORDS[axis.noun]: axis.labels for axis in axes if axis.noun in _KEYWORDS}
    return table, axes


def _matched(values: Any, name: str, keywords: dict[str, Any], columns: Axis) -> Array:
    """A row per hypothesis, with columns that another argument has already named."""
    given = {"hypothesis": keywords.get("hypotheses"), columns.noun: columns}
    table, axes = checks.table(values, name, **given)
    keywords["hypotheses"] = axes[0].labels
    return table


def _success_table(
    values: ArrayLike, name: str, keywords: dict[str, Any]
) -> tuple[Array, list[Axis]]:
    table, axes = _table(values, name, keywords, "hypothesis", "action")
    checks.require_probabilities(table, name, axes)
    return table, axes


def _require_room(bits: float, count: int, more_bits: int, what: str) -> None:
    """Check memory for a few arrays of 2^bits × count × 2^more_bits numbers."""
    checks.require_memory(32 * count * 2.0 ** min(bits + more_bits, 200), what)


def _bit_vectors(length: int) -> Array:
    return (np.arange(2**length)[:, None] >> np.arange(length)[::-1] & 1).astype(float)


def _spell(vectors: Array) -> list[str]:
    return [row.tobytes().decode() for row in vectors.astype(np.uint8) + ord("0")]
