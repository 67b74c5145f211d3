"""The built-in examples."""

from importlib import resources
from pathlib import Path

from air_solver import checks

EXAMPLES = {
    "pricing": "Ten prices in dollars, under logistic demand curves",
    "headlines": "Click rates of five headlines, with a prior",
    "ratings": "Three-level ratings of films, as a long table",
    "dose-finding": "Find the dose nearest 25% toxicity; the reward is never seen",
    "apple-tasting": "An easy partial-monitoring game",
    "spam-filter": "A hard partial-monitoring game: information has to be bought",
    "feedback-graph": "Each action also shows its neighbours' rewards",
    "one-sparse": "Assortments, where binary search beats Thompson sampling",
    "two-arms": "A known arm against an unknown one",
}
"""What each example shows, by name."""


def example_file(name: str) -> Path:
    """Where an example is installed."""
    folder = Path(str(resources.files("air_solver.examples")))
    return next(folder.glob(f"{checks.choice(name, 'An example', EXAMPLES)}.*"))
