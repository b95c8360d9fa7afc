"""Shows which words decided a text's label."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lstmix.analysis.explanation import weigh_words
from lstmix.core.errors import LstmixError
from lstmix.core.messages import listed, quoted
from lstmix.core.results import Result, html_text
from lstmix.data import Label, match_labels
from lstmix.data.examples import Examples
from lstmix.model.classifier import Classifier

# Blue and orange stay apart for colour-blind readers.
_FOR = "23,105,194"
_AGAINST = "224,115,29"


@dataclass(frozen=True)
class Explanation(Result):
    """`tokens` are the words that the model read, and `weights` what each adds to the log-odds of `label`.

    `score` is the label's probability. A negative weight speaks against the label. `others` explains a
    multi-label model's further labels, and is `None` for any other model.
    """

    label: Label
    score: float
    tokens: list[str]
    weights: list[float]
    others: list["Explanation"] | None = None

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
    for _, texts in examples.batches(model.task.name):
        for text in texts:
            explanation, is_cut = _explain(model, text, label)
            show(explanation)
            n_cut += is_cut
    return examples.warnings + model.cut_warnings(n_cut)


def _explain(model: Classifier, text: str, label: Label | None) -> tuple[Explanation, bool]:
    probabilities, (is_cut,) = model.score([text])
    if label is None:
        chosen = model.chosen(probabilities)[0]
        best, *rest = np.argsort(-probabilities[0], kind="stable").tolist()
        columns = [best, *(column for column in rest if chosen[column])]
    else:
        columns = [_column(model.labels, label)]
    first, *more = weigh_words(model, text, probabilities[0], columns)
    others = None if model.task.is_exclusive else [Explanation(*each) for each in more]
    return Explanation(*first, others, warnings=model.cut_warnings(int(is_cut))), bool(is_cut)


def _column(labels: list[Label], given: Label) -> int:
    (label,) = match_labels([given], labels)
    if label not in labels:
        raise LstmixError(f"The model has no label {quoted(given)}. Choose one of {listed(labels)}.")
    return labels.index(label)
