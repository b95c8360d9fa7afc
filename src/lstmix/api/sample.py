"""The rows that a promise rests on: a random sample of the traffic, which the model was not trained on."""

import random
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import NamedTuple

from lstmix.api.evaluate import check_test_data
from lstmix.core.errors import LstmixError
from lstmix.core.messages import check_range, counted, listed, option, quoted
from lstmix.data import Dataset, Label, ReadOptions, labels_in, limits
from lstmix.data.checks import duplicate_key
from lstmix.data.class_numbers import with_numbers
from lstmix.data.examples import open_examples
from lstmix.data.labels import label_key
from lstmix.data.merged_file import write_merged
from lstmix.data.merging import MergedTable, read_merged
from lstmix.data.reading import dataset_of
from lstmix.data.worksheets import READABLE
from lstmix.data.writing import check_output_path
from lstmix.model.classifier import Classifier, Model
from lstmix.model.overlap import are_complete, are_seen, merged, share_among, share_seen
from lstmix.text.cleaning import readable_texts

_USUAL_COPIES = 0.1
# Short texts recur by chance.
_USUAL_OVERLAP = 0.01


class Sample(NamedTuple):
    """`reject_label` is as the rows spell it. `left_out` says how many were training rows, if any were."""

    data: Dataset
    reject_label: Label | None
    left_out: str
    warnings: list[str]


def draw_sample(
    model: Classifier | None,
    paths: Sequence[Path],
    options: ReadOptions,
    count: int,
    output: Path,
    *,
    rest: Path | None = None,
    overwrite: bool = False,
) -> tuple[int, list[str]]:
    """Writes `count` random rows to label, as `merge` would write them. Returns how many, and any warnings.

    Copies and labelled rows are drawn like any other, as the traffic has them too. The `model` only offers
    its labels: its guesses would sway the person who judges it. `rest` gets the other rows, to train on.
    """
    check_range("count", count, 1, limits.MAX_SUGGESTIONS)
    check_output_path(output, *paths, overwrite=overwrite)
    if rest:
        check_output_path(rest, *paths, overwrite=overwrite, name="rest")
        if rest.resolve() == output.resolve():
            raise LstmixError(f"The sample and the other rows cannot both be written to {rest}.")
    table = read_merged(paths, options, needs_labels=False)
    _check_stands_for_traffic(table, model)
    rows = random.Random(0).sample(table.rows, len(table.rows))[:count]
    drawn = set(rows)
    others = [row for row in table.rows if row not in drawn]
    if rest and not others:
        raise LstmixError(f"The sample would take all {counted(len(rows), 'row')}. Lower {option('count')}.")
    columns = table.columns
    if readable := readable_texts([row.text for row in rows]):
        columns = [READABLE, *columns]
        for row, text in zip(rows, readable, strict=True):
            row.cells[READABLE] = text
    choices = model.labels if model else []
    losses = write_merged(
        table._replace(rows=rows, columns=columns), output, overwrite=overwrite, choices=choices
    )
    if rest:
        losses += write_merged(table._replace(rows=others), rest, overwrite=overwrite)
    shortfall = [f"There are only {counted(len(rows), 'row')} to draw."] if len(rows) < count else []
    return len(rows), table.data.warnings + shortfall + losses


def _check_stands_for_traffic(table: MergedTable, model: Classifier | None) -> None:
    if table.has_selection:
        raise LstmixError(
            "Some of these rows were picked by `suggest` or `audit`, so they do not stand for the traffic. "
            "Draw the sample from an export."
        )
    if model and any(_has_learned_from(each, table.data.all_texts) for each in model.models):
        raise LstmixError(
            "The model was trained on these rows, so they would flatter it. Draw the sample from a later "
            f"export. Or draw it with no model and with {option('rest')}, and train on that file."
        )


def _has_learned_from(model: Model, texts: list[str]) -> bool:
    """A model knows only its labelled texts. Where most of those are, its unlabelled ones will be too."""
    summary = model.record.summary
    could_matter = summary.n_labeled + summary.n_unlabeled > _USUAL_OVERLAP * len(texts)
    return could_matter and share_among(model.seen, texts) > 0.5


def read_sample(model: Classifier, path: Path, options: ReadOptions) -> Dataset:
    with open_examples(path, options, needs_labels=True) as examples:
        if examples.is_selection:
            raise LstmixError(
                f"{path} is a worksheet, whose rows were picked by `suggest` or `audit`. A promise holds "
                "only if its rows are a random sample of the traffic. Draw one with `suggest --random`."
            )
        return dataset_of(examples, model.task.rows)


def sample_of(model: Classifier, data: Dataset, reject_label: Label | None, path: Path | None) -> Sample:
    unseen = _unseen(with_numbers(data, model.labels), model)
    n_seen = len(data.texts) - len(unseen.texts)
    left_out = f"Left out {counted(n_seen, 'row')} that the model was trained or tuned on." if n_seen else ""
    warnings = ([left_out] if left_out else []) + _sample_warnings(unseen)
    reject_label = _as_in(unseen, reject_label)
    labels = [label for label in unseen.labels if label != reject_label]
    in_scope = replace(unseen, labels=labels or unseen.labels, unlabeled=[])
    return Sample(unseen, reject_label, left_out, warnings + check_test_data(in_scope, model, path))


def _unseen(data: Dataset, model: Classifier) -> Dataset:
    """A model does better on the rows that it learned from, or was chosen on, than it will again."""
    advice = "which can prove nothing about new texts. Label a random sample that it has not seen."
    seen = merged(part for each in model.models for part in (each.seen, each.dev_seen))
    is_seen = are_seen(seen, data.texts)
    if not is_seen.any():
        return data
    if is_seen.all():
        raise LstmixError(f"The model was trained or tuned on all of these rows, {advice}")
    # A large model can tell how many of the rows it saw, but not which.
    if not are_complete(seen) and (share := share_seen(seen, data.texts)) > _USUAL_OVERLAP:
        raise LstmixError(f"The model was trained or tuned on about {share:.0%} of these rows, {advice}")
    return replace(
        data,
        texts=list(compress(data.texts, ~is_seen)),
        labels=list(compress(data.labels, ~is_seen)),
        places=list(compress(data.places, ~is_seen)),
    )


def _sample_warnings(data: Dataset) -> list[str]:
    warnings = []
    if data.unlabeled:
        warnings.append(
            f"Left out {counted(len(data.unlabeled), 'row')} with no label, so the promise does not cover "
            f"such texts. If they fit no class, label them so, and pass {option('reject_label')}."
        )
    n_copies = len(data.texts) - len(set(map(duplicate_key, data.texts)))
    if n_copies > _USUAL_COPIES * len(data.texts):
        warnings.append(
            f"{counted(n_copies, 'row')} repeat another's text. The promise takes it that new texts do too."
        )
    return warnings


def _as_in(data: Dataset, reject_label: Label | None) -> Label | None:
    """As the rows spell it."""
    if reject_label is None:
        return None
    by_key = {label_key(label): label for label in labels_in(data.labels)}
    if label_key(reject_label) not in by_key:
        raise LstmixError(
            f"No row has the label {quoted(reject_label)}. Check {option('reject_label')}: "
            f"the rows have {listed(by_key.values())}."
        )
    return by_key[label_key(reject_label)]
