"""Labels texts: a list of them, or a table of any size."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from lstmix.core.arrays import Floats
from lstmix.core.messages import Place, check_range, located
from lstmix.core.results import Result
from lstmix.data.predictions import BLANK_TEXT, Prediction
from lstmix.model.classifier import Classifier, Scored

if TYPE_CHECKING:
    from lstmix.data.examples import Examples
    from lstmix.data.writing import Output, Write


@dataclass(frozen=True)
class Classification(Result):
    """How many rows a table had, and how many of them got no label."""

    rows: int
    abstained: int


def classify(
    model: Classifier, texts: Sequence[str], *, top_k: int | None = None, min_confidence: float | None = None
) -> tuple[list[Prediction], list[str]]:
    """Each text's prediction, which has that text's own warnings, and the warnings about them all."""
    if top_k is not None:
        check_range("top_k", top_k, 1)
    check_range("min_confidence", min_confidence or 0, 0, 1)
    scored = model.score(texts)
    predictions = _predictions(model, scored, top_k or 0, min_confidence or 0)
    warnings = _warnings(model, texts, scored)
    for row in range(len(texts)) if warnings else ():
        if not texts[row].strip():
            predictions[row].warnings.append("The text is blank, so the prediction means nothing.")
        predictions[row].warnings.extend(model.cut_warnings(int(scored.is_cut[row])))
    return predictions, warnings


def probabilities_of(model: Classifier, texts: Sequence[str]) -> tuple[Floats, list[str]]:
    """[n_texts, n_labels], and the warnings about the texts."""
    scored = model.score(texts)
    return scored.probabilities, _warnings(model, texts, scored)


def output_for(
    model: Classifier,
    examples: "Examples",
    *,
    top_k: int | None = None,
    min_confidence: float = 0.0,
    keep_columns: Sequence[str] = (),
) -> "Output":
    """The columns of a table's predictions. With `keep_columns`, only those of the input's are written."""
    from lstmix.data.columns import find_columns
    from lstmix.data.writing import Output

    return Output(
        examples.table,
        model.labels,
        top_k and min(top_k, len(model.labels)),
        is_multi_label=not model.task.is_exclusive,
        may_abstain=bool(min_confidence or model.rule),
        marks_unfamiliar=model.knows_unfamiliar,
        kept=find_columns(examples.table, examples.source, keep_columns, "keep_column") or None,
    )


def classify_table(
    model: Classifier,
    examples: "Examples",
    write: "Write",
    *,
    top_k: int | None = None,
    min_confidence: float = 0.0,
) -> Classification:
    """Hands `write` each batch of rows with its predictions, so memory does not grow with the table."""
    n_rows = n_abstained = n_cut = 0
    for rows, texts in examples.batches(model.task.rows):
        scored = model.score(texts)
        predictions = _predictions(model, scored, top_k or 0, min_confidence)
        write(rows, predictions)
        n_rows += len(rows)
        n_abstained += sum(not prediction.labels for prediction in predictions)
        n_cut += int(scored.is_cut.sum())
    return Classification(n_rows, n_abstained, warnings=examples.warnings + model.cut_warnings(n_cut))


def _predictions(model: Classifier, scored: Scored, top_k: int, min_confidence: float) -> list[Prediction]:
    predictions = model.predictions(scored.probabilities, top_k, min_confidence)
    for row in scored.is_unfamiliar.nonzero()[0].tolist():
        predictions[row] = replace(predictions[row], unfamiliar=True)
    return predictions


def _warnings(model: Classifier, texts: Sequence[str], scored: Scored) -> list[str]:
    blank: list[Place] = [index for index, text in enumerate(texts) if text.isspace() or not text]
    warnings = [BLANK_TEXT.format(located(blank, "item"))] if blank else []
    return warnings + model.cut_warnings(scored.is_cut.tolist().count(True))
