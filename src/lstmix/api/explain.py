"""Shows which words decided a text's label."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from lstmix.analysis.explanation import weigh_words
from lstmix.analysis.unknown_words import unknown_word_warnings
from lstmix.core.errors import LstmixError
from lstmix.core.messages import counted, listed, quoted
from lstmix.core.results import Result, html_text
from lstmix.data import Label, match_labels
from lstmix.data.examples import Examples
from lstmix.data.predictions import UNFAMILIAR
from lstmix.model.classifier import Classifier

# Blue and orange stay apart for colour-blind readers.
_FOR = "23,105,194"
_AGAINST = "224,115,29"
_UNFAMILIAR = "The text is unlike those that the model was trained on, so its answer may mean little."


@dataclass(frozen=True)
class Explanation(Result):
    """`tokens` are the words that the model read, and `weights` what each adds to the log-odds of `label`.

    `score` is the label's probability. A negative weight speaks against the label. `others` explains a
    multi-label model's further labels, and is `None` for any other model. The text is `unfamiliar` if it is
    unlike nearly all that the model saw.
    """

    label: Label
    score: float
    tokens: list[str]
    weights: list[float]
    others: list["Explanation"] | None = None
    unfamiliar: bool = False

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in super().to_dict().items() if key != UNFAMILIAR or value}

    def _html(self) -> str:
        largest = max(map(abs, self.weights)) or 1

        def marked(token: str, weight: float) -> str:
            colour = f"rgba({_FOR if weight > 0 else _AGAINST},{0.6 * abs(weight) / largest:.2f})"
            return f'<span title="{weight:+.2f}" style="background:{colour}">{html_text(token)}</span>'

        words = " ".join(map(marked, self.tokens, self.weights))
        own = f"<p><b>{html_text(self.label)}</b> {self.score:.1%}</p><p>{words}</p>"
        return own + "".join(other._html() for other in self.others or [])


def explain(model: Classifier, text: str, label: Label | None = None) -> Explanation:
    """Without `label`: the likeliest label, with any others that the model gives the text, best first."""
    return _explain(model, text, label)[0]


def explain_table(
    model: Classifier, examples: Examples, label: Label | None, show: Callable[[Explanation], None]
) -> list[str]:
    """Hands `show` each row's explanation, and returns the warnings about them all."""
    n_cut = 0
    n_unfamiliar = 0
    for _, texts in examples.batches(model.task.rows):
        for text in texts:
            explanation, is_cut, is_unfamiliar = _explain(model, text, label)
            show(explanation)
            n_cut += is_cut
            n_unfamiliar += is_unfamiliar
    warnings = examples.warnings + model.cut_warnings(n_cut)
    if n_unfamiliar:
        warnings.append(f"Found {counted(n_unfamiliar, 'text')} unlike those that the model was trained on.")
    return warnings


def _explain(model: Classifier, text: str, label: Label | None) -> tuple[Explanation, bool, bool]:
    """Also whether the text was cut, and whether it is unlike those that the model saw."""
    probabilities, (is_cut,), (is_unfamiliar,) = model.score([text])
    if label is None:
        chosen = model.chosen(probabilities)[0]
        best, *rest = np.argsort(-probabilities[0], kind="stable").tolist()
        columns = [best, *(column for column in rest if chosen[column])]
    else:
        columns = [_column(model.labels, label)]
    first, *more = weigh_words(model, text, probabilities[0], columns)
    others = None if model.task.is_exclusive else [Explanation(*each) for each in more]
    doubts = [_UNFAMILIAR] if is_unfamiliar else []
    if not model.knows_unfamiliar and text.strip():
        doubts = unknown_word_warnings(model.models[0], text)
    warnings = model.cut_warnings(int(is_cut)) + doubts
    return Explanation(*first, others, bool(is_unfamiliar), warnings=warnings), bool(is_cut), bool(doubts)


def _column(labels: list[Label], given: Label) -> int:
    (label,) = match_labels([given], labels)
    if label not in labels:
        raise LstmixError(f"The model has no label {quoted(given)}. Choose one of {listed(labels)}.")
    return labels.index(label)
