"""Writes a study's tables and plots from the runs that are done."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from lstmix.config.request import Request
from lstmix.core.outputs import write_output
from lstmix.experiments.comparison import RunOutputs, disagreements, ensemble_of
from lstmix.experiments.grid import Study, Variant
from lstmix.experiments.plots import plot_confidence, plot_scores, plot_training
from lstmix.experiments.results import Line, RunResult
from lstmix.experiments.runs import Runs
from lstmix.experiments.tables import markdown_table, write_csv
from lstmix.model.card import literal
from lstmix.tasks.base import metric_name

_TRANSDUCTIVE = "The runs are transductive: the test texts, without their labels, are unlabelled text."
_EXAMPLES_PER_ROW = 2
_EXAMPLE_CHARACTERS = 400


def write_report(
    out: Path, study: Study, rows: Sequence[Variant], seeds: Sequence[int], runs: Runs, *, plots: bool
) -> list[Line]:
    """Returns the table's lines, of which there must be one. Without `plots`, only the table is renewed."""
    paths = [[runs.path(row, seed) for seed in seeds] for row in rows]
    results = ([RunResult.load(path) for path in each if path.exists()] for each in paths)
    lines = [Line(row, done) for row, done in zip(rows, results, strict=True) if done]
    compared = {seed: _predictions(study, rows, seed, runs) for seed in seeds}
    ensemble, weights = _ensemble(study, compared, runs)
    lines += ensemble
    data = runs.inputs.data
    sections = [
        f"# {study.question}",
        f"`lstmix study {study.name}` on {len(data.texts):,} labelled, {len(data.unlabeled):,} "
        f"unlabelled and {len(runs.test.texts):,} test texts. Scores are percentages: the mean and the "
        f"standard deviation over seeds. {study.note}",
        *[_TRANSDUCTIVE] * runs.inputs.data.is_transductive,
        markdown_table([shown(line) for line in lines]),
        *gains(lines),
        *["![Test scores](scores.png)", "![Dev score and loss during training](training.png)"] * plots,
        *weights,
        *(_compare(out, max(compared.items(), key=lambda item: len(item[1])), runs) if plots else []),
    ]
    write_csv(out / "results.csv", [_summary(line, runs.request) for line in lines])
    write_csv(out / "runs.csv", [_run(line.row, result) for line in lines for result in line.results])
    write_output(out / "results.md", ("\n\n".join(sections) + "\n").encode())
    if plots:
        plot_scores(out / "scores.png", study.question, lines)
        plot_training(out / "training.png", lines)
    return lines


def shown(line: Line) -> dict[str, str]:
    """A line of the table, for people."""

    def percent(mean: float | None, spread: float | None) -> str:
        return (
            "" if mean is None else f"{100 * mean:.2f}" + ("" if spread is None else f" ± {100 * spread:.2f}")
        )

    metric = metric_name(line.results[0].metric)
    seconds = fmean(result.seconds for result in line.results)
    steps = fmean(result.steps for result in line.results)
    return {
        "Row": line.row.name,
        f"{metric} on dev": percent(*line.dev),
        f"{metric} on test{', transductive' * line.results[0].is_transductive}": percent(*line.test),
        "Seeds": str(len(line.results)),
        "Steps": f"{steps:,.0f}" if steps else "",
        "Seconds": f"{seconds:,.0f}" if steps else "",
    }


def gains(lines: Sequence[Line]) -> Iterator[str]:
    """What the last step of each curve over the number of labels was worth."""
    for series in dict.fromkeys(line.row.series for line in lines if line.row.n_labeled):
        if len(curve := [line for line in lines if line.row.series == series]) > 1:
            before, after = curve[-2:]
            gain = 100 * ((after.test[0] or 0) - (before.test[0] or 0))
            yield (
                f"Going from {before.row.n_labeled:,} to {after.row.n_labeled:,} labels changed the test "
                f"score of `{series}` by {gain:+.2f} points."
            )


def _summary(line: Line, request: Request) -> dict[str, Any]:
    row = line.row
    results = line.results
    return {
        "row": row.name,
        "series": row.series,
        "axis": row.axis,
        "x": row.x,
        "metric": results[0].metric,
        "seeds": len(results),
        **dict(zip(("dev_mean", "dev_std", "test_mean", "test_std"), (*line.dev, *line.test), strict=True)),
        "seconds": fmean(result.seconds for result in results),
        **({"transductive": True} if results[0].is_transductive else {}),
        "settings": " ".join(f"{key}={value}" for key, value in row.differences(request).items()),
    }


def _run(row: Variant, result: RunResult) -> dict[str, Any]:
    return {
        "row": row.name,
        "seed": result.seed,
        f"dev_{result.metric}": result.dev,
        **{f"test_{name}": value for name, value in result.test.items()},
        "steps": result.steps,
        "seconds": result.seconds,
        **({"transductive": True} if result.is_transductive else {}),
    }


def _predictions(study: Study, rows: Sequence[Variant], seed: int, runs: Runs) -> dict[str, RunOutputs]:
    loaded = {row.name: RunOutputs.load(runs.path(row, seed)) for row in rows if row.name in study.compared}
    return {name: predictions for name, predictions in loaded.items() if predictions}


def _ensemble(
    study: Study, compared: dict[int, dict[str, RunOutputs]], runs: Runs
) -> tuple[list[Line], list[str]]:
    """Its line and its section, for the seeds that have all of its members and some dev rows."""
    results = []
    table = []
    for seed, done in compared.items():
        members = [done[name] for name in study.ensembled if name in done]
        if members and len(members) == len(study.ensembled) and len(members[0].arrays["dev"]):
            result, weights = ensemble_of(members, runs.test, seed)
            results.append(result.model_copy(update={"is_transductive": runs.inputs.data.is_transductive}))
            named = zip(study.ensembled, weights, strict=True)
            table.append({"Seed": str(seed)} | {name: f"{weight:.2f}" for name, weight in named})
    if not results:
        return [], []
    caution = "They were chosen on the dev rows, which flatters the ensemble's dev score."
    return [Line(Variant("ensemble"), results)], ["## The ensemble's weights", caution, markdown_table(table)]


def _compare(out: Path, fullest: tuple[int, dict[str, RunOutputs]], runs: Runs) -> list[str]:
    """Writes the histograms and the disagreements of one seed's runs, and returns their sections."""
    seed, done = fullest
    if not done:
        return []
    plot_confidence(out / "confidence.png", {name: run.confidence(runs.test) for name, run in done.items()})
    sections = ["## Confidence", f"![Histograms of confidence under seed {seed}](confidence.png)"]
    if len(done) < 2:
        return sections
    rows = list(disagreements(done, runs.test))
    write_csv(out / "disagreements.csv", rows)
    alone = {name: [row for row in rows if row["right"] == name] for name in done}
    examples = [
        {"Only right": name, "Label": literal(row["label"]), "Text": literal(_shortened(row["text"]))}
        for name, own in alone.items()
        for row in sorted(own, key=lambda row: len(row["text"]))[:_EXAMPLES_PER_ROW]
    ]
    counts = ", ".join(f"`{name}` {len(own):,}" for name, own in alone.items())
    return [
        *sections,
        "## Disagreements",
        f"Under seed {seed}, the objectives differ on {len(rows):,} of the test texts, which are in "
        f"`disagreements.csv`. The number that just one gets right: {counts}.",
        *(["The shortest of those:", markdown_table(examples)] if examples else []),
    ]


def _shortened(text: str) -> str:
    return text[:_EXAMPLE_CHARACTERS] + "…" * (len(text) > _EXAMPLE_CHARACTERS)
