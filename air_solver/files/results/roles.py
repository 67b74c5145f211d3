"""What each column of a table of results is, going by the headings that people use."""

import re
from collections.abc import Mapping

from air_solver import checks
from air_solver.errors import InputError
from air_solver.files.tables import cells
from air_solver.files.tables.header import NAME_HEADINGS, SIZE_HEADINGS
from air_solver.files.tables.table import Table

PRICE_HEADINGS = ("price", "price point", "price shown", "bid")
PERIOD_HEADINGS: tuple[str, ...] = ("year", "month", "week", "date", "day", "period", "batch")
PERIOD_HEADINGS += ("datetime", "timestamp", "time", "hour", "round")
"""From the coarsest. A table may have several."""

_ACTIONS = (
    "arm variant variation treatment group bucket cell condition headline option version "
    "creative offer design"
)
_SUCCESSES = (
    "successes success conversions conversion converted bought purchased purchase purchases "
    "sales sale sold orders ordered buyers clicks click clicked opens opened signups subscribed "
    "enrolments enrollments enrolled accepted wins yes"
)
SUCCESS_HEADINGS = {*_SUCCESSES.split(), "sign ups", "signed up"}
ROLES: dict[str, list[set[str]]] = {
    "id": [{"id", "decision", "decision id"}],
    "key": [{"key"}],
    "action": [{"action"}, {*_ACTIONS.split(), *PRICE_HEADINGS, "subject line"}],
    "outcome": [
        {"outcome", "result"},
        SUCCESS_HEADINGS,
        {"reward", "response", "rating", "revenue"},
    ],
    "visitors": [set(SIZE_HEADINGS)],
    "failures": [{"failures", "non conversions", "no", "losses"}],
    "count": [{"count", "counts", "frequency", "freq"}],
    "context": [{"context", "contexts"}, {"segment"}],
    "period": [{*PERIOD_HEADINGS, "created at"}],
    "status": [{"status"}],
}
"""For each role, its headings in order of precedence."""

KNOWN = frozenset().union(*ROLES["id"], *ROLES["action"], *ROLES["outcome"][:2]) - {"yes"}

_BEFORE = r"(# ?|(no\.?|number|num|n|total|unique|daily|is|has|did|test|ab|a/b|experiment) )(of )?"
_AFTER = r" ?\(.*\)|\?| (name|label|id|count|eur|usd|gbp)"
_WRAPPED = re.compile(rf"(?:{_BEFORE})?(?P<core>.+?)(?:{_AFTER})?")
_ALL = frozenset().union(*(names for tiers in ROLES.values() for names in tiers))


def core_of(key: str) -> str:
    """A heading without its trimmings: "Number of Conversions" and "price ($)"."""
    key = key.replace("-", " ")
    found = _WRAPPED.fullmatch(key)
    return key if key in _ALL or not found or found["core"] in ("key", "id") else found["core"]


def find_roles(table: Table, headings: Mapping[str, str] | None) -> dict[str, list[int]]:
    """The candidates for each role. `headings` names the column of a role outright."""
    if not isinstance(headings, Mapping | None):
        raise InputError('headings must map roles to columns, like {"action": "Banner"}.')
    named = {
        checks.choice(role, "A role", ROLES): [table.column(name)]
        for role, name in (headings or {}).items()
    }
    cores = {j: core_of(table.keys[j]) for j in table.columns if [j] not in named.values()}
    found: dict[str, list[int]] = {}
    for role, tiers in ROLES.items():
        matches = ([j for j, core in cores.items() if core in names] for names in tiers)
        found[role] = next(filter(None, matches), [])
    ranks = {name: rank for rank, name in enumerate(PERIOD_HEADINGS)}
    found["period"].sort(key=lambda j: ranks.get(cores[j], ranks["timestamp"]))
    return found | named


def looks_like_results(table: Table) -> bool:
    """Whether its headings are those of a log, where hypotheses or rates were expected."""
    found = find_roles(table, None)
    if not (found["action"] and found["outcome"]) or NAME_HEADINGS.intersection(table.keys):
        return False
    return not any(cells.is_fraction(row[found["outcome"][0]]) for row in table.sample)
