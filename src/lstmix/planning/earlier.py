"""What a run takes over from the earlier model that it goes on from: its labels and its settings."""

from dataclasses import replace
from pathlib import Path

from lstmix.config.dotted import flatten
from lstmix.config.request import Request
from lstmix.core.errors import LstmixError
from lstmix.core.messages import listed, option
from lstmix.corpus.inputs import TrainingData
from lstmix.data import Dataset, labels_in, match_labels
from lstmix.data.class_numbers import with_numbers
from lstmix.model.classifier import Model
from lstmix.model.overlap import share_among
from lstmix.model.record import Record
from lstmix.planning.decision import Decision

_LEAST_EARLIER_SHARE = 0.9
# What the earlier model's weights mean depends on these.
_FIXED = (
    *("text.lowercase", "text.split", "text.pieces", "text.entity_markers", "text.tags"),
    *("vectors.source", "vectors.width", "vectors.contextual"),
    *("network.pooling", "network.bidirectional", "network.hidden_width", "network.n_layers"),
    *("network.tag_width", "network.relu"),
)


def with_earlier_labels(inputs: TrainingData, earlier: Model) -> TrainingData:
    """Each label that the earlier model has is spelled as it is there."""
    data = with_numbers(inputs.data, earlier.labels)
    data = replace(data, labels=match_labels(data.labels, earlier.labels))
    if data.declared:
        declared = [*earlier.labels, *match_labels(data.declared, earlier.labels)]
        data = replace(data, declared=list(dict.fromkeys(declared)))
    guessed = tuple(with_numbers(source, earlier.labels) for source in inputs.guessed)
    return replace(
        inputs, data=data, dev=inputs.dev and with_numbers(inputs.dev, earlier.labels), guessed=guessed
    )


def check_holds_earlier_rows(data: Dataset, earlier: Model) -> None:
    """A model keeps none of its texts, and forgets what the data no longer shows it."""
    present = {*labels_in(data.labels), *data.declared}
    share = len(data.texts) / max(earlier.record.summary.n_labeled, 1)
    if len(earlier.seen):  # A model of format 1 has no fingerprints.
        share = share_among(earlier.seen, data.texts)
    if absent := [label for label in earlier.labels if label not in present]:
        lack = f"no row for {listed(absent)}"
    elif share < _LEAST_EARLIER_SHARE:
        lack = f"only {share:.0%} of the rows that the earlier model learned from"
    else:
        return
    raise LstmixError(
        f"The data has {lack}, so the model would forget. Pass the earlier rows too, or train a new model."
    )


def continued_request(request: Request, record: Record) -> tuple[Request, list[Decision]]:
    """What was asked of the earlier run, under what is asked now, and the choices that must be kept."""
    was = flatten(record.settings.to_dict())
    for key, value in request.overrides.items():
        if key in _FIXED and Path(str(value)).name != Path(str(was[key])).name:  # A model keeps only a name.
            raise LstmixError(
                f"{key} is {was[key]} in the earlier model, and cannot become {value}. "
                "Leave it as it is, or train a new model."
            )
    inherited = Request(record.request).with_settings({"teacher.encoder": "auto"})
    continued = inherited.with_settings(request.said).with_settings({key: was[key] for key in _FIXED})
    kept = [Decision("The run goes on from an earlier model, with its weights and its settings.", {})]
    for limit in ("max_steps", "time_budget"):
        if f"training.{limit}" not in request.said and (value := was[f"training.{limit}"]):
            kept.append(Decision(f"It keeps that run's limit of {option(limit, f'{value:g}')}.", {}))
    if "teacher.encoder" not in request.overrides:
        kept.append(_earlier_encoder(record.settings.teacher.encoder))
    return continued, kept


def _earlier_encoder(name: str | None) -> Decision:
    if not name or "/" in name:
        return Decision("Its encoder stays as it was.", {"teacher.encoder": name})
    reason = (
        f"It learned from an encoder called {name}, and does not know where that is. "
        f"Training goes on without one, unless you pass {option('encoder')}."
    )
    return Decision(reason, {"teacher.encoder": None})
