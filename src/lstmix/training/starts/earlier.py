"""A run that goes on from an earlier model."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from lstmix.config.loading import changes, flatten, updated
from lstmix.config.schema import Config
from lstmix.core.errors import LstmixError
from lstmix.core.messages import counted, listed, option
from lstmix.core.progress import Monitor
from lstmix.data import Dataset, labels_in, match_labels
from lstmix.data.class_numbers import with_numbers
from lstmix.model.classifier import Classifier, Model
from lstmix.model.record import Profile, Record
from lstmix.teachers.recall import recalled_rows
from lstmix.training.choices import PLAIN_CHOICES, encoder_choices, fetched, filled
from lstmix.training.corpus import task_of
from lstmix.training.profile import common_words, label_counts
from lstmix.training.starts.base import Start, with_summary
from lstmix.training.starts.growing import grown

_UNMEASURED = (
    "The model's accuracy is unmeasured: the one that it went on from may have seen any row that is held "
    "out. Compare the two on rows that neither has seen."
)
# What the earlier model's weights mean depends on these.
_FIXED = {
    *("text.lowercase", "text.split", "text.pieces", "text.entity_markers", "text.tags"),
    *("vectors.source", "vectors.width", "vectors.contextual"),
    *("network.pooling", "network.bidirectional", "network.hidden_width", "network.n_layers"),
    *("network.tag_width", "network.relu"),
}
_MADE_UP_SHARE = 0.15
# Data with fewer rows than this share of the earlier model's is taken to be an addition to them.
_WHOLE_SHARE = 0.8
_RECALLED_ROWS = 2_000
_LEAST_RECALLED_PER_LABEL = 5
_SAMPLE_TEXTS = 500


def continuable(earlier: Classifier, data: Dataset) -> Model:
    if not isinstance(earlier, Model) or earlier.record.export:
        kind = "an export" if earlier.record.export else "an ensemble"
        raise LstmixError(f"Training cannot go on from {kind}. Use a single model, as training wrote it.")
    if not data.texts:
        raise LstmixError("No row has a label. Check the label column, and label some rows.")
    if earlier.task.name != data.task:
        raise LstmixError(
            f"The earlier model is {earlier.task.name}, and this data is {data.task}. "
            "Give several labels as lists, and single ones bare, or train a new model."
        )
    return earlier


def continued_settings(
    config: Config, keys: Collection[str], earlier: Model, data: Dataset, monitor: Monitor
) -> Config:
    """The earlier model's recipe, settled, with `config`'s `keys` and whatever it changes of the defaults."""
    record = earlier.record
    was = dict(flatten(record.settings.to_dict()))
    given = changes(Config(), config)
    for key in sorted(_FIXED & given.keys()):
        if Path(str(given[key])).name != Path(str(was[key])).name:  # A model keeps only a file's name.
            raise LstmixError(
                f"{key} is {was[key]} in the earlier model, and cannot become {given[key]}. "
                "Leave it as it is, or train a new model."
            )
    named = {key: value for key, value in flatten(config.to_dict()) if key in keys}
    result = updated(record.settings, record.asked | named | given | {key: was[key] for key in _FIXED})
    if "teacher.encoder" not in given:
        result = updated(result, {"teacher.encoder": _earlier_encoder(record, monitor)})
    if result.vectors.has_encoder and result.teacher.encoder:
        choices = encoder_choices(result, data)
        choices["teacher.made_up_tokens"] = round(_MADE_UP_SHARE * choices["teacher.made_up_tokens"])
        result = filled(result, choices)
    # Rows that the earlier model may have learned from are no test.
    return filled(updated(result, {"training.dev_share": 0.0, "training.refit": False}), PLAIN_CHOICES)


def _earlier_encoder(record: Record, monitor: Monitor) -> str | None:
    if not (name := record.settings.teacher.encoder):
        return None
    if "/" in name:
        return fetched(name, monitor)
    monitor.warn(
        f"The earlier model learned from an encoder called {name}, and does not know where that is. "
        f"Training goes on without one, unless you pass {option('encoder')}."
    )
    return None


def from_earlier(
    data: Dataset, dev: Dataset | None, config: Config, earlier: Model, monitor: Monitor
) -> Start:
    """`config` is from `continued_settings`."""
    data = with_numbers(data, earlier.labels)
    dev = dev and with_numbers(dev, earlier.labels)
    data = replace(data, labels=match_labels(data.labels, earlier.labels))
    if data.declared:
        declared = [*earlier.labels, *match_labels(data.declared, earlier.labels)]
        data = replace(data, declared=list(dict.fromkeys(declared)))
    if earlier.record.rule:
        monitor.warn("The earlier model's promise does not carry over: the new one needs calibrating anew.")
    rows = _with_recalled(data, earlier, config, monitor)
    is_addition = rows is not data
    labels = task_of(rows, config).labels
    if new := [label for label in labels if label not in earlier.labels]:
        monitor.note(f"New labels: {listed(new)}.")
    texts = [*data.texts, *data.unlabeled]

    def finish(model: Model) -> Record:
        n_labeled = len(data.texts) + is_addition * earlier.record.summary.n_labeled
        record = with_summary(model.record, n_labeled=n_labeled)
        if dev:
            return record
        record = with_summary(record, unmeasured=_UNMEASURED)
        model = replace(model, record=_with_earlier_scales(record, model, earlier, data.texts))
        return replace(model.record, profile=_profile(model, earlier, texts, is_addition))

    return Start(rows, dev, config, replace(grown(earlier, texts, labels, config), checked=data), finish)


def _with_recalled(data: Dataset, earlier: Model, config: Config, monitor: Monitor) -> Dataset:
    """`data` itself, if it can stand for all that the earlier model learned."""
    present = {*labels_in(data.labels), *data.declared}
    absent = [label for label in earlier.labels if label not in present]
    n_before = earlier.record.summary.n_labeled
    if not absent and len(data.texts) >= _WHOLE_SHARE * n_before:
        return data
    lack = f"no row for {listed(absent)}" if absent else f"fewer rows than the earlier model's {n_before:,}"
    if earlier.task.has_entities:
        raise LstmixError(f"The data has {lack}, so the model would forget. Pass the earlier rows too.")
    monitor.warn(
        f"The data has {lack}. The model will recall some, but lose accuracy. Pass the earlier rows too."
    )
    n_per_label = max(min(n_before, _RECALLED_ROWS) // len(earlier.labels), _LEAST_RECALLED_PER_LABEL)
    texts, answers = recalled_rows(earlier, n_per_label, _sample(data.texts), config.training.seed)
    monitor.note(f"Recalled {counted(len(texts), 'row')}.")
    return replace(data, texts=data.texts + texts, labels=data.labels + answers)


def _with_earlier_scales(record: Record, model: Model, earlier: Model, texts: list[str]) -> Record:
    """With no rows to calibrate on, the network is made as sure as the earlier one, and is blended alike."""
    sample = _sample(texts)

    def spread(one: Model) -> float:
        logits = one.network.score(one.tokenizer.encode(sample).sequences)
        return max(float(np.std(logits)), 1e-6)

    before = earlier.record
    is_alike = bool(model.linear) == bool(earlier.linear)
    scales = {
        "network": before.calibration.network * spread(earlier) / spread(model),
        "linear": before.calibration.linear if is_alike else record.calibration.linear,
    }
    by_label = dict(zip(before.labels, before.thresholds or [], strict=False))
    thresholds = [by_label.get(label, 0.5) for label in record.labels] if by_label else None
    return replace(record, calibration=replace(before.calibration, **scales), thresholds=thresholds)


def _profile(model: Model, earlier: Model, texts: list[str], is_addition: bool) -> Profile | None:
    if not (before := earlier.record.profile):
        return None
    sequences = model.tokenizer.encode(texts).sequences
    n_rows, counts = label_counts(model, sequences)
    words = common_words(model, sequences)
    if is_addition:
        words = sorted({*words, *before.common_words})
        by_label = dict(zip(earlier.labels, before.label_counts, strict=True))
        counts = [count + by_label.get(label, 0) for label, count in zip(model.labels, counts, strict=True)]
        n_rows += before.rows
    # More training and more labels stretch familiarity. Texts that the earlier model knew show by how much.
    sample = _sample(texts)
    old, new = (one.task.familiarity(one.probabilities(sample)) for one in (earlier, model))
    is_known = old > max(before.least_familiar, 0)
    stretch = float(np.median(new[is_known] / old[is_known])) if is_known.any() else 1.0
    least = stretch * before.least_familiar
    return replace(before, rows=n_rows, label_counts=counts, common_words=words, least_familiar=least)


def _sample(texts: list[str]) -> list[str]:
    return texts[:: max(len(texts) // _SAMPLE_TEXTS, 1)]
