"""The regime of a partial-monitoring game, from its cells and what its outcomes reveal."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from air_solver.analysis.complexity.cells import Cells
from air_solver.arrays import Array
from air_solver.errors import plain
from air_solver.hypotheses.base import expect
from air_solver.hypotheses.model_class import ModelClass

RATES = {"trivial": "0", "easy": "T^(1/2)", "hard": "T^(2/3)", "hopeless": "T"}

_REASONS = {
    "easy": "Every two neighbours, such as {} and {}, can be compared by playing only actions "
    "that are best where they tie.",
    "hard": "The neighbours {} and {} can be compared only by playing an action that is worse "
    "where they tie.",
    "hopeless": "No outcome of any action tells which of the neighbours {} and {} is better.",
}


@dataclass(frozen=True, repr=False)
class Classification:
    """A game's regime, and why.

    regime: "trivial", "easy", "hard" or "hopeless".
    pair: the neighbouring actions responsible; None for a trivial game.
    pareto, degenerate, dominated: the actions that are best on a full-dimensional set of mixtures,
        only on a thinner set, and nowhere.
    duplicates: the groups of actions with equal rewards.
    """

    regime: str
    pair: tuple[str, str] | None
    pareto: tuple[str, ...]
    degenerate: tuple[str, ...]
    dominated: tuple[str, ...]
    duplicates: tuple[tuple[str, ...], ...]

    @property
    def rate(self) -> str:
        """The order of the minimax regret after T rounds."""
        return RATES[self.regime]

    @property
    def reason(self) -> str:
        """One sentence that names the actions responsible."""
        if self.pair is None:
            return f'"{self.pareto[0]}" is best under every hypothesis.'
        return _REASONS[self.regime].format(*(f'"{action}"' for action in self.pair))

    def __repr__(self) -> str:
        rate = f"minimax regret of order {self.rate}"
        return f"<Classification: {self.regime}, {rate}. {plain(self.reason)}>"


def classify(models: ModelClass) -> Classification:
    """The regime of the game in which each round may bring any mixture of the hypotheses.

    A difference of two actions' rewards is observable from a set of actions if it is a linear
    combination of their outcome probabilities. The game is trivial if no two actions are
    neighbours, easy if each two are observable from their neighbourhood, hard if some need other
    actions, and hopeless if some are not observable at all.
    """
    cells = Cells(expect(models, ModelClass, "classify"))
    regime, pair = responsible_pair(cells, models.likelihood)
    labels = np.array(models.actions, dtype=object)
    groups = (tuple(labels[cells.first_duplicate == a]) for a in cells.distinct)
    return Classification(
        regime,
        None if pair is None else (labels[pair[0]], labels[pair[1]]),
        pareto=tuple(labels[cells.kinds == "pareto"]),
        degenerate=tuple(labels[cells.kinds == "degenerate"]),
        dominated=tuple(labels[cells.kinds == "dominated"]),
        duplicates=tuple(group for group in groups if len(group) > 1),
    )


def responsible_pair(cells: Cells, likelihood: Array) -> tuple[str, tuple[int, int] | None]:
    """The regime, and the neighbours that set it.

    Observability is cheap and adjacency a linear programme, so only suspects are tested.
    """
    pairs = list(itertools.combinations(cells.pareto, 2))
    hidden = _unexplained(cells.losses.T, likelihood).T
    limit = 4 * cells.tolerance  # a difference carries the rounding of both its terms

    def unobservable() -> Iterator[tuple[int, int]]:
        return ((a, b) for a, b in pairs if abs(hidden[a] - hidden[b]).max() > limit)

    def observable(a: int, b: int, actions: Array | list[int]) -> bool:
        difference = cells.losses[a] - cells.losses[b]
        return abs(_unexplained(difference, likelihood[:, actions])).max() <= limit

    def distant() -> Iterator[tuple[int, int]]:
        for a, b in pairs:
            if not (observable(a, b, [a, b]) or observable(a, b, cells.neighbourhood(a, b))):
                yield a, b

    suspects: dict[str, Iterable[tuple[int, int]]]
    suspects = {"hopeless": unobservable(), "hard": distant(), "easy": pairs}
    for regime, candidates in suspects.items():
        for a, b in candidates:
            if cells.boundary(a, b) is not None:
                return regime, (a, b)
    return "trivial", None


def _unexplained(vectors: Array, likelihood: Array) -> Array:
    """What is left of `vectors`, (N, ...), outside the span of the outcome probabilities."""
    signals = likelihood.reshape(len(likelihood), -1)
    sizes = signals.max(0)
    basis, strengths, _ = np.linalg.svd(signals[:, sizes > 0] / sizes[sizes > 0], False)
    basis = basis[:, strengths > 1e-12 * strengths[0]]
    return vectors - basis @ (basis.T @ vectors)
