"""A study's plots. They use no pyplot, and so neither a display nor any global state."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from lstmix.core.arrays import Bools
from lstmix.core.files import write_file
from lstmix.experiments.results import Line
from lstmix.tasks.base import metric_name

_AXES = {
    "labels": "Labelled rows",
    "unlabeled": "Unlabelled texts",
    "width": "LSTM units in each direction",
    "layers": "LSTM layers",
    "rate": "Dropout rate",
}
_LOGARITHMIC = ("labels", "width")
_MARKERS = "osD^v"


def plot_scores(path: Path, title: str, lines: Sequence[Line]) -> None:
    """Curves if the rows have an axis, and otherwise a point for each row."""
    names = list(dict.fromkeys(line.row.axis for line in lines if line.row.axis))
    figure, panels = _figure(title, max(len(names), 1))
    label = f"{metric_name(lines[0].results[0].metric)} on test (mean and standard deviation)"
    for name, axes in zip(names, panels, strict=False):
        _curves(axes, name, [line for line in lines if line.row.axis in (name, None)])
    if names:
        panels[0].set_ylabel(label)
        _legend(figure, panels[0])
    else:
        _points(panels[0], lines)
        panels[0].set_xlabel(label)
    _save(figure, path)


def _points(axes: Axes, lines: Sequence[Line]) -> None:
    for place, line in enumerate(lines):
        mean, spread = line.test
        axes.errorbar(mean or 0, place, xerr=spread, fmt="o", color="C0", capsize=3)
    axes.set_yticks(range(len(lines)), [line.row.name for line in lines])
    axes.set_ylim(len(lines) - 0.5, -0.5)
    axes.xaxis.set_major_formatter(PercentFormatter(1))


def _curves(axes: Axes, name: str, lines: Sequence[Line]) -> None:
    for index, (series, points) in enumerate(_by_series(lines).items()):
        means, spreads = np.array([line.test for line in points], float).T
        if points[0].row.axis:
            places = [line.row.x or 0 for line in points]
            marker = _MARKERS[index % len(_MARKERS)]
            axes.errorbar(places, means, spreads, marker=marker, capsize=3, label=series)
        else:
            axes.axhline(means[0], color="gray", linestyle="--", label=series)
            axes.axhspan(means[0] - spreads[0], means[0] + spreads[0], color="gray", alpha=0.12)
    ticks = sorted({line.row.x for line in lines if line.row.x is not None})
    axes.set(xscale="log" if name in _LOGARITHMIC else "linear", xlabel=_AXES.get(name, name))
    axes.set_xticks(ticks, [f"{tick:,.10g}" for tick in ticks])
    axes.minorticks_off()
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def plot_training(path: Path, lines: Sequence[Line]) -> None:
    """The dev score and the cross-entropy along each row's first run. A series of points gets a column."""
    lines = [line for line in lines if line.results[0].history]
    groups = _by_series(lines) if any(line.row.axis for line in lines) else {"": list(lines)}
    metric = lines[0].results[0].metric
    figure = Figure((max(3.6 * len(groups), 8), 7), layout="constrained")
    figure.suptitle(f"Training, under seed {lines[0].results[0].seed}")
    panels = figure.subplots(2, len(groups), sharex="col", sharey="row", squeeze=False)
    for (top, bottom), (series, group) in zip(panels.T, groups.items(), strict=True):
        for line in group:
            history = line.results[0].history
            name = line.row.name.rpartition("/")[2]
            for axes, key in ((top, f"dev_{metric}"), (bottom, "ml")):
                values = [entry.get(key, np.nan) for entry in history]
                axes.plot([entry["step"] for entry in history], values, marker=".", label=name)
        top.set_title(series)
        top.yaxis.set_major_formatter(PercentFormatter(1))
        bottom.set_xlabel("Step")
        bottom.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        bottom.legend(fontsize="small", ncols=1 + (len(group) > 5), loc="upper right")
    panels[0, 0].set_ylabel(f"{metric_name(metric)} on dev")
    panels[1, 0].set_ylabel("Cross-entropy on the training batches")
    _save(figure, path)


def plot_confidence(path: Path, rows: Mapping[str, tuple[np.ndarray, Bools]]) -> None:
    """`rows` has each prediction's confidence, and whether it was right."""
    figure, panels = _figure("Confidence on test, before calibration", 2)
    edges = np.linspace(0.5 * all(values.min() >= 0.5 for values, _ in rows.values()), 1, 11)
    for axes, title, wanted in zip(panels, ("Right", "Wrong"), (True, False), strict=True):
        parts = [values[right == wanted].clip(edges[0], 1) for values, right in rows.values()]
        shares = [np.full(len(part), 1 / max(len(part), 1)) for part in parts]
        axes.hist(parts, edges.tolist(), weights=shares, label=list(rows))
        axes.set(title=f"{title} predictions", xlabel="Probability of the prediction", xticks=edges[::2])
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    panels[0].set_ylabel("Share of those predictions")
    _legend(figure, panels[0])
    _save(figure, path)


def _by_series(lines: Sequence[Line]) -> dict[str, list[Line]]:
    groups: dict[str, list[Line]] = {}
    for line in lines:
        groups.setdefault(line.row.series, []).append(line)
    return groups


def _figure(title: str, n_panels: int) -> tuple[Figure, list[Axes]]:
    figure = Figure((3.5 + 3.5 * n_panels, 4.5), layout="constrained")
    figure.suptitle(title)
    return figure, list(figure.subplots(1, n_panels, sharey=True, squeeze=False)[0])


def _legend(figure: Figure, axes: Axes) -> None:
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)


def _save(figure: Figure, path: Path) -> None:
    for axes in figure.axes:
        axes.grid(alpha=0.25)
        axes.set_axisbelow(True)
        axes.spines[["top", "right"]].set_visible(False)
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=110)
    write_file(path, content.getvalue())
