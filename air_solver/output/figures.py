"""What every plot shares: a figure with no global state, labels as typed, and saving."""

import io
import os
import re
from pathlib import Path
from typing import Any

from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from air_solver.errors import InputError
from air_solver.output.whole import FilePath as FilePath
from air_solver.output.whole import whole_file

COLOURS = ("#0072B2", "#009E73", "#D55E00", "#CC79A7", "#7F7F7F", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's palette, which colour-blind readers can tell apart, with grey for its yellow."""

LONGEST_LABEL = 48


class Plot(Figure):
    """A Matplotlib figure that a notebook shows without pyplot."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=110)
        return image.getvalue()


def panels(rows: int, columns: int, size: tuple[float, float]) -> tuple[Plot, list[Any]]:
    """A figure of `size` inches, and its axes in reading order."""
    figure = Plot(figsize=size, layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False).flat)
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def literal(label: str) -> str:
    """A label that Matplotlib draws as typed, on one line that fits."""
    label = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", label)
    if len(label) > LONGEST_LABEL:
        label = label[: LONGEST_LABEL - 1] + "…"
    # A legend leaves out any label that starts with an underscore.
    return re.sub("^_", " _", label.replace("$", r"\$"))


def require_image_path(path: FilePath) -> None:
    if Path(path).suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise InputError(f"Cannot save a plot as {os.fspath(path)}; end it in .png, .pdf or .svg.")


def finish(figure: Plot, path: FilePath | None) -> Plot:
    """Save the figure, if there is a path, in the format that the path's ending names."""
    if path is not None:
        require_image_path(path)
        with whole_file(path) as draft:
            figure.savefig(draft, dpi=200)
    return figure
