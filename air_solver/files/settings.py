"""TOML and npz files: the name of a family, and the arguments of its builder."""

import inspect
import re
import tomllib
from pathlib import Path
from typing import Any

import numpy as np

from air_solver import checks
from air_solver.errors import InputError
from air_solver.files import source
from air_solver.files.tables import cells
from air_solver.hypotheses.base import Models
from air_solver.hypotheses.catalogue import CLASSES, describe_class
from air_solver.hypotheses.contextual import Contextual
from air_solver.hypotheses.model_class import ModelClass
from air_solver.labels import labelled, listed

_BUILDERS = [name for name, x in vars(ModelClass).items() if isinstance(x, classmethod)]
FAMILIES: dict[str, Any] = {name: getattr(ModelClass, name) for name in _BUILDERS} | CLASSES

_IMPLIED_BY = {
    "loss": "partial_monitoring",
    "graph": "feedback_graph",
    "demand": "pricing",
    "means": "bernoulli",
    "likelihood": "finite",
}
_SHARED_KEYS = ("hypotheses", "actions", "outcomes", "prior")
_LABEL_KEYS = ("hypotheses", "actions", "outcomes", "contexts")
_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(rf"(?:^|[{{,])[ \t]*+\[{{0,2}}(?:{_PART}\.){{24}}", re.MULTILINE)


def read_toml(path: Path, encoding: str | None) -> Any:
    """The class that a TOML file describes."""
    data = source.read_bytes(path, "TOML")
    encoding = encoding or source.text_encoding(data)
    with source.decoding(path, encoding):
        text = data.decode(encoding).removeprefix("\ufeff")
    # A class needs no dotted key, and the parser's memory grows with the square of a key's dots.
    if deep := _DEEP_KEY.search(text):
        line = text.count("\n", 0, deep.start()) + 1
        raise InputError(
            f"{path}, line {line}: a key has dozens of parts; a class's keys have one."
        )
    with source.unreadable_as(path, "valid TOML"):
        settings = tomllib.loads(text)
    return _build(path, settings)


def read_npz(path: Path) -> Any:
    """The class whose arrays an npz file holds. An array of objects is refused, never unpickled."""
    archive = source.read_archive(path, "npz")
    what = "an npz file of numbers and strings"
    with source.unreadable_as(path, what), np.load(archive, allow_pickle=False) as arrays:
        settings = {name: _unpacked(name, arrays[name]) for name in arrays}
    return _build(path, settings)


def _unpacked(name: str, array: Any) -> Any:
    if array.dtype.kind == "S":
        array = np.strings.decode(array, "utf-8")
    return array.tolist() if array.ndim == 0 or name.endswith(_LABEL_KEYS) else array


def _build(path: Path, written: dict[str, Any]) -> Any:
    settings = {_word(key): value for key, value in written.items()}
    with source.blaming(path):
        if len(settings) < len(written):
            raise InputError("a key is there twice, in different spellings.")
        settings.pop("description", None)
        implied = next((name for key, name in _IMPLIED_BY.items() if key in settings), "")
        family = _word(str(settings.pop("family", implied)))
        if family == "contextual":
            return _build_contextual(path, settings)
        builder = FAMILIES[checks.choice(family, "family", FAMILIES)]
        _check_keys(family, builder, settings)
        return builder(**settings)


def _build_contextual(path: Path, settings: dict[str, Any]) -> Contextual:
    """A key such as "0.rewards" belongs to the class of the context at that position."""
    contexts, weights = settings.pop("contexts", None), settings.pop("weights", None)
    labels = labelled(contexts, len(listed(contexts, "contexts")), "context").labels
    members: dict[str, Any] = {str(c): {} for c in range(len(labels))}
    for key, value in settings.items():
        position, _, name = key.partition(".")
        if position not in members or not name:
            raise InputError(f'the key "{key}" must start with a context\'s position: "0.means".')
        members[position][name] = value
    classes = (_build(Path(x), own) for x, own in zip(labels, members.values(), strict=True))
    return Contextual(dict(zip(labels, classes, strict=True)), weights)


def _word(text: str) -> str:
    return cells.heading(text.replace("-", " ")).replace(" ", "_")


def _check_keys(family: str, builder: Any, settings: dict[str, Any]) -> None:
    parameters = inspect.signature(builder).parameters.values()
    own = [one for one in parameters if one.kind is not one.VAR_KEYWORD]
    known = [one.name for one in own] + list(_SHARED_KEYS if len(own) < len(parameters) else ())
    for key, value in settings.items():
        if key not in known:
            raise InputError(f'the family {family} has no key "{key}"; it has {", ".join(known)}.')
        if isinstance(value, dict):
            raise InputError(f"{key} must be a value or a list, not a table.")
    for one in own:
        if one.default is one.empty and one.name not in settings:
            raise InputError(f'the family {family} needs the key "{one.name}".')


def write_toml(models: Models, path: Path) -> None:
    import tomli_w

    settings = describe_class(models)
    source.require_cells(path.name, sum(map(np.size, settings.values())))
    lists = {key: x.tolist() if isinstance(x, np.ndarray) else x for key, x in settings.items()}
    with path.open("wb") as file:
        tomli_w.dump(lists, file)


def write_npz(models: Models, path: Path) -> None:
    with path.open("wb") as file:
        np.savez(file, **describe_class(models))
