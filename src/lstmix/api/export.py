"""Writes a model as ONNX, and checks the export against it."""

from dataclasses import dataclass
from pathlib import Path

from lstmix.config.schema import RowKind
from lstmix.core.errors import LstmixError
from lstmix.core.messages import either, option
from lstmix.core.results import Result
from lstmix.data import ReadOptions
from lstmix.data.reading import read_unlabeled
from lstmix.export import conversion
from lstmix.model.classifier import Classifier
from lstmix.model.destination import ENCODER, GRAPH, HEAD_GRAPH, WEIGHTS, check_destination
from lstmix.model.folder import check_beside, model_files, save_model

_MAX_CHECKED_CHARACTERS = 5_000_000
_USUAL_AGREEMENT = 0.98


@dataclass(frozen=True)
class Export(Result):
    """Of the `texts` tried, `agreement` is the share with the source's labels.

    `difference` is the largest change in any score. The bytes are those of the weights.
    """

    texts: int
    agreement: float
    difference: float
    bytes: int
    source_bytes: int


def export(
    model: Classifier, out: Path, *, int8: bool, overwrite: bool, check: list[str] | None = None
) -> Export:
    """The two are compared on the texts of `check`, or else on made-up ones."""
    if int8 and model.rule:
        raise LstmixError(
            "This model's promised precision was proved for its own weights, and not for rounded ones. "
            f"Leave out {option('int8', True)}, or export the model from before `calibrate`, and "
            "calibrate that export."
        )
    check_beside(model, out)
    check_destination(out, overwrite=overwrite)
    exported = conversion.export(model, int8=int8)
    texts = check or conversion.trial_texts(model)
    agreement = conversion.agreement(model, exported, texts)
    save_model(exported, out, overwrite=overwrite)

    warnings = []
    if model.record.members:
        warnings.append(
            "Each member has its own graph and tokenizer. Outside lstmix, average their probabilities, "
            "with the weights that config.json has as members."
        )
    if agreement.labels < _USUAL_AGREEMENT:
        advice = f"Export without {option('int8', True)}"
        if not check:
            advice = f"Pass {either(command='--check FILE', python='check=texts')} to compare on real texts"
        warnings.append(f"Rounding changed more than {1 - _USUAL_AGREEMENT:.0%} of the labels. {advice}.")
    return Export(len(texts), *agreement, _weight_bytes(exported), _weight_bytes(model), warnings=warnings)


def read_check_texts(path: Path, options: ReadOptions, task: RowKind) -> list[str]:
    sample = read_unlabeled([path], options, max_characters=_MAX_CHECKED_CHARACTERS, seed=0, task=task)
    if not sample.unlabeled:
        raise LstmixError(f"{path} holds no text to compare the models on. Check the text column.")
    return sample.unlabeled


def _weight_bytes(model: Classifier) -> int:
    names = (WEIGHTS, GRAPH, ENCODER, HEAD_GRAPH)
    return sum(len(content) for name, content in model_files(model) if Path(name).name in names)
