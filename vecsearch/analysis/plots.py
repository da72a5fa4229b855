"""Figures, written as PNG, SVG or PDF without a display."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from vecsearch.errors import LimitError, UsageError
from vecsearch.runtime.arrays import Array, Floats, Ints
from vecsearch.runtime.extras import require
from vecsearch.runtime.feedback import printable, progress
from vecsearch.runtime.outputs import check_outputs
from vecsearch.runtime.safe_files import StrPath, replacing

MOST_IN_HEAT_MAP = 1_000
_MOST_LABELS = 40


def check_plot(path: StrPath) -> None:
    """Fail now, and not after the work that the plot is to show."""
    if Path(path).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UsageError(f"A plot's name must end in .png, .svg or .pdf, unlike {path}.")
    require("matplotlib", "plot", "Plotting")
    check_outputs([path], [])


@contextmanager
def _axes(path: StrPath, size: tuple[float, float]) -> Iterator[Any]:
    check_plot(path)
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    # Without the first, a $ in a user's text would start a formula.
    settings = {"text.parse_math": False, "svg.fonttype": "none", "font.size": 9}
    with rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=size, layout="constrained")
        yield figure.subplots()
        with replacing(path) as draft:
            figure.savefig(draft, dpi=140, bbox_inches="tight")


def _short(text: str, width: int) -> str:
    text = printable(" ".join(text[: 4 * width].split()))
    return text if len(text) <= width else text[: width - 1] + "…"


def draw_heat_map(texts: Sequence[str], scores: Array, path: StrPath) -> None:
    count = len(texts)
    if count > MOST_IN_HEAT_MAP:
        raise LimitError(f"A heat map shows at most {MOST_IN_HEAT_MAP:,} texts.")
    side = min(2.5 + 0.42 * count, 11)
    with _axes(path, (side + 3.6, side)) as axes:
        image = axes.imshow(scores, cmap="Blues", vmin=min(0, scores.min()), vmax=1)
        axes.figure.colorbar(image, ax=axes, shrink=0.7, label="similarity")
        if count <= _MOST_LABELS:
            axes.set_xticks(range(count), range(1, count + 1))
            axes.set_yticks(range(count), [f"{_short(t, 48)}  {i}" for i, t in enumerate(texts, 1)])
        for (row, column), score in np.ndenumerate(scores if count <= 20 else []):
            colour = "white" if score > 0.6 else "black"
            axes.text(column, row, f"{score:z.2f}", ha="center", va="center", color=colour, size=8)


def draw_curve(
    points: Sequence[tuple[float, float | None, float]], suggested: float | None, path: StrPath
) -> None:
    if not points:
        raise UsageError("A curve needs yes-or-no labels, or `duplicates_from=` for graded ones.")
    thresholds, precision, recall = np.array(points, float).T
    with _axes(path, (7, 4.2)) as axes:
        axes.plot(thresholds, precision, label="precision")
        axes.plot(thresholds, recall, label="recall")
        if suggested is not None:
            axes.axvline(suggested, color="grey", linestyle="--", label=f"suggested: {suggested:g}")
        axes.set(xlabel="threshold", ylim=(0, 1.02), xlim=(thresholds[0], 1))
        axes.set_title("Deduplicating the labelled pairs")
        axes.grid(alpha=0.3)
        axes.legend()


def draw_map(points: Array, labels: Ints, names: Sequence[str], path: StrPath) -> None:
    with _axes(path, (11, 8)) as axes:
        from matplotlib import colormaps

        palette = np.array(colormaps["tab20"].colors)[[*range(0, 20, 2), *range(1, 20, 2)]]
        size = np.clip(20_000 / len(points), 8, 60)
        axes.scatter(*points.T, c=palette[labels % len(palette)], s=size, alpha=0.8, linewidths=0)
        placed: list[Array] = []
        extent = np.maximum(np.ptp(points, axis=0), 1e-9)
        for number in np.unique(labels)[:_MOST_LABELS].tolist():
            spot = _densest(points[labels == number])
            while any((np.abs(spot - other) / extent < (0.13, 0.032)).all() for other in placed):
                spot = spot - (0, 0.012 * extent[1])  # clear of the labels so far
            placed.append(spot)
            box = {
                "boxstyle": "round",
                "fc": "white",
                "ec": palette[number % len(palette)],
                "alpha": 0.88,
            }
            axes.text(
                *spot, _short(f"{number}: {names[number]}", 30), ha="center", va="center", bbox=box
            )
        axes.set_axis_off()
        axes.figure.set_layout_engine("none")
        axes.set_position((0.04, 0.02, 0.92, 0.96))


def flatten(vectors: Floats) -> Array:
    manifold = require("sklearn.manifold", "plot", "The map")
    if len(vectors) < 4 or not np.ptp(vectors, axis=0).any():  # too little for t-SNE
        return np.pad(vectors, ((0, 0), (0, 1)))[:, :2].astype(float)
    perplexity = min(30, (len(vectors) - 1) / 3)
    start = "pca" if vectors.shape[1] > 1 else "random"
    with progress("Drawing the map"):
        return manifold.TSNE(
            perplexity=perplexity, init=start, max_iter=600, random_state=0
        ).fit_transform(vectors)


def _densest(points: Array) -> Array:
    """Where to put a label: a cluster's mean can lie between its islands."""
    distances = np.linalg.norm(points[:300, None] - points[:300], axis=2)
    return points[np.quantile(distances, 0.3, axis=1).argmin()]
