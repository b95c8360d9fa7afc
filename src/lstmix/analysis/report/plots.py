"""The report's plots, as SVG. They hold only numbers and our own words, never a user's text."""

import base64
import io
from collections.abc import Mapping, Sequence, Sized
from typing import Any, cast

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from lstmix.analysis.metrics import Outcome
from lstmix.core.arrays import Bools
from lstmix.model.record import Comparison
from lstmix.tasks.base import metric_name
from lstmix.tasks.statistics import wilson_interval

History = Sequence[Mapping[str, Any]]

_N_BINS = 10
_N_POINTS = 200
_MAX_MARKERS = 30
_QUIET = "#5b6776"
_LINE = "#dde2e8"
_STYLE = {
    "axes.edgecolor": _LINE,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.labelcolor": _QUIET,
    "axes.prop_cycle": "cycler(color=['1769c2', 'e0731d', '1f9d74', '9457c9', 'c93f66', '5b6776'])",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "figure.constrained_layout.use": True,
    "figure.figsize": (4.8, 3.3),
    "grid.color": "#edf0f3",
    "legend.frameon": False,
    "lines.markersize": 4.5,
    "svg.hashsalt": "lstmix",  # So that the same evaluation gives the same file.
    "xtick.color": _LINE,
    "xtick.labelcolor": _QUIET,
    "ytick.color": _LINE,
    "ytick.labelcolor": _QUIET,
}
_LOSSES = {
    "ml": "Cross-entropy",
    "at": "Adversarial",
    "em": "Entropy",
    "vat": "Virtual adversarial",
    "teacher": "Teacher",
    "dev_loss": "Held-out",
}


def plots(
    outcome: Outcome, answered: Bools, histories: Sequence[History], comparison: Comparison | None
) -> dict[str, str]:
    """A data URL for each plot that there is something to draw in. An ensemble has several `histories`."""
    confidence = outcome.confidence[answered]
    is_right = outcome.right[answered]
    with matplotlib.style.context(["default", _STYLE]):
        figures = {
            "dev": _dev_scores(histories, outcome.task.metric, comparison),
            "losses": _losses(histories),
        }
        if answered.any():
            figures["calibration"] = _calibration(confidence, is_right)
            figures["coverage"] = _coverage(confidence, is_right, len(answered))
        return {name: _data_url(axes) for name, axes in figures.items() if axes.lines}


def _calibration(confidence: np.ndarray, is_right: Bools) -> Axes:
    axes = _axes("Confidence", "Rows right")
    order = np.argsort(confidence, kind="stable")
    bins = np.array_split(order, min(max(len(order) // 20, 1), _N_BINS))
    claimed = np.array([confidence[rows].mean() for rows in bins])
    right = np.array([is_right[rows].mean() for rows in bins])
    low, high = np.array([wilson_interval(int(is_right[rows].sum()), len(rows)) for rows in bins]).T
    least = max(min(claimed.min(), low.min()) - 0.05, 0)
    axes.plot([least, 1], [least, 1], "--", color=_QUIET, linewidth=1, label="Perfectly calibrated")
    axes.vlines(claimed, low, high, "C0", alpha=0.4)
    axes.plot(claimed, right, "o-", label="This model")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    _add_legend(axes)
    return axes


def _coverage(confidence: np.ndarray, is_right: Bools, n_rows: int) -> Axes:
    axes = _axes("Rows answered, surest first", "Rows right, of those")
    order = np.argsort(-confidence, kind="stable")
    # No threshold can part rows of equal confidence.
    ends = np.flatnonzero(np.append(np.diff(confidence[order]), 1)) + 1
    counts = np.unique(ends[np.searchsorted(ends, np.linspace(0.02, 1, _N_POINTS) * len(order))])
    right = is_right[order].cumsum()[counts - 1] / counts
    axes.plot(counts / n_rows, right, marker=_marker(counts))
    axes.set_xlim(0, 1.02)
    axes.set_ylim(max(right.min() - 0.05, -0.005), 1.005)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return axes


def _dev_scores(histories: Sequence[History], metric: str, comparison: Comparison | None) -> Axes:
    names = {f"dev_{key}": metric_name(key) for key in (metric, "macro_f1")}
    axes = _curves(histories, names, "Held-out score")
    if comparison and axes.lines:
        # Where the linear part does most of the work, the network's curve ends far below the model's score.
        name = f"Finished model: {comparison.model:.1%}"
        axes.axhline(comparison.model, linestyle="--", color=_QUIET, linewidth=1, label=name)
    _add_legend(axes)
    low, high = axes.get_ylim()  # A margin keeps the noise of a flat curve from filling the plot.
    axes.set_ylim(max(low - 0.05, -0.005), min(high + 0.05, 1.005))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return axes


def _losses(histories: Sequence[History]) -> Axes:
    axes = _curves(histories, _LOSSES, "Loss")
    _add_legend(axes)
    axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
    return axes


def _curves(histories: Sequence[History], names: Mapping[str, str], title: str) -> Axes:
    """A colour for each key of `names`, and a line of that colour for each history."""
    axes = _axes("Step", title)
    for number, (key, name) in enumerate(names.items()):
        for history in histories:
            if points := [(line["step"], line[key]) for line in history if key in line]:
                axes.plot(*zip(*points, strict=True), f"C{number}", marker=_marker(points), label=name)
    axes.set_xlim(left=0)
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))
    return axes


def _add_legend(axes: Axes) -> None:
    """Above the plot, where it covers nothing. Lines that share a name share an entry."""
    if legend := {str(line.get_label()): line for line in axes.lines}:
        axes.legend(
            legend.values(),
            legend.keys(),
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=3,
            fontsize=9,
            columnspacing=1,
            handlelength=1.2,
            borderaxespad=0.2,
        )


def _axes(across: str, up: str) -> Axes:
    return Figure().add_subplot(xlabel=across, ylabel=up)


def _marker(points: Sized) -> str:
    return "o" if len(points) <= _MAX_MARKERS else ""


def _data_url(axes: Axes) -> str:
    svg = io.BytesIO()
    cast(Figure, axes.figure).savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
