"""Problems by path or by name."""

import csv
import os
import tomllib
from pathlib import Path
from typing import Any

import numpy as np

from air_solver.errors import InputError
from air_solver.files.catalogue import EXAMPLES, example_file
from air_solver.hypotheses.model_class import ModelClass


def load(path: str | os.PathLike[str]) -> ModelClass:
    """The model class in a CSV table or a TOML file."""
    text = Path(path).read_text(encoding="utf-8-sig")
    if Path(path).suffix == ".toml":
        settings = tomllib.loads(text)
        return getattr(ModelClass, settings.pop("family"))(**settings)
    header, *rows = csv.reader(text.splitlines())
    cells = np.array(rows)
    if header[1:3] == ["action", "outcome"]:
        names = ("hypotheses", "actions", "outcomes")
        labels = {name: list(dict.fromkeys(cells[:, i].tolist())) for i, name in enumerate(names)}
        values = cells[:, 3:].astype(float).reshape(*map(len, labels.values()), 2)
        return ModelClass.categorical(values[..., 0], values[0, ..., 1], **labels)
    keywords: dict[str, Any] = {}
    if cells[-1, 0] == "payoff":
        keywords["payoff"], cells = cells[-1, 1:].astype(float), cells[:-1]
    if header[-1] == "prior":
        keywords["prior"], cells, header = cells[:, -1].astype(float), cells[:, :-1], header[:-1]
    means = cells[:, 1:].astype(float)
    return ModelClass.bernoulli(means, hypotheses=cells[:, 0], actions=header[1:], **keywords)


def example(name: str) -> ModelClass:
    """One of the built-in problems, which `air-solver examples` lists."""
    return load(example_file(name))


def open_problem(source: str, **options: Any) -> ModelClass:
    """A file or, where there is no such file, an example's name. `options` are `load`'s."""
    if Path(source).is_file():
        return load(source, **options)
    if source not in EXAMPLES:
        raise InputError(f'"{source}" is neither a file nor an example ({", ".join(EXAMPLES)}).')
    return load(example_file(source), **options)
