import numpy as np
import pytest

import air_solver as air


@pytest.fixture(scope="session")
def tiny_game():
    """Draws a class with 2 or 3 of everything: bandits, hidden rewards, or noise-free signals."""

    def draw(seed):
        rng = np.random.default_rng(seed)
        count, actions, outcomes = rng.integers(2, 4, size=3)
        rewards = rng.uniform(size=(count, actions))
        if seed % 3 == 0:
            return air.ModelClass.bernoulli(rewards)
        if seed % 3 == 1:
            return air.ModelClass(rng.dirichlet(np.ones(outcomes), (count, actions)), rewards)
        return air.ModelClass(np.eye(outcomes)[rng.integers(outcomes, size=rewards.shape)], rewards)

    return draw


@pytest.fixture(scope="session")
def textbook_games():
    """Standard games by name, each with its regime."""
    game, graph = air.ModelClass.partial_monitoring, air.ModelClass.feedback_graph
    price, value = np.indices((3, 3))
    return {
        "one clear winner": (game([[0, 0], [1, 2]], [[0, 0], [0, 0]]), "trivial"),
        "apple tasting": (game([[0, 1], [1, 0]], [["a", "b"], ["-", "-"]]), "easy"),
        "two-armed bandit": (graph(np.eye(2)), "easy"),
        "spam filter": (game([[0, 1], [1, 0], [1, 1]], [[0, 0], [0, 0], [1, 2]]), "hard"),
        "dynamic pricing": (
            game(np.where(price <= value, value - price, 1), price <= value),
            "hard",
        ),
        "blind pennies": (game([[0, 1], [1, 0]], [[0, 0], [0, 0]]), "hopeless"),
    }
