"""Shows which words decided a text's label."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lstmix.analysis.explanation import weigh_words
from lstmix.core.errors import LstmixError
from lstmix.core.messages import counted, listed, quoted
from lstmix.core.results import Result, html_text
from lstmix.data import Label, match_labels
from lstmix.data.examples import Examples
from lstmix.model.classifier import Classifier, Model
from lstmix.text.sequences import UNKNOWN_ID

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
    n_unknown = 0
    for _, texts in examples.batches(model.task.rows):
        for text in texts:
            explanation, is_cut, is_unknown = _explain(model, text, label)
            show(explanation)
            n_cut += is_cut
            n_unknown += is_unknown
    warnings = examples.warnings + model.cut_warnings(n_cut)
    if n_unknown:
        warnings.append(f"The model does not know most of the words of {counted(n_unknown, 'text')}.")
    return warnings


def _explain(model: Classifier, text: str, label: Label | None) -> tuple[Explanation, bool, bool]:
    """Also whether the text was cut, and whether most of its words are unknown."""
    probabilities, (is_cut,), _ = model.score([text])
    if label is None:
        chosen = model.chosen(probabilities)[0]
        best, *rest = np.argsort(-probabilities[0], kind="stable").tolist()
        columns = [best, *(column for column in rest if chosen[column])]
    else:
        columns = [_column(model.labels, label)]
    first, *more = weigh_words(model, text, probabilities[0], columns)
    others = None if model.task.is_exclusive else [Explanation(*each) for each in more]
    unknown = _unknown_warnings(model.models[0], text) if text.strip() else []
    explanation = Explanation(*first, others, warnings=model.cut_warnings(int(is_cut)) + unknown)
    return explanation, bool(is_cut), bool(unknown)


def _unknown_warnings(model: Model, text: str) -> list[str]:
    """A warning if most words are unknown: the score may then be high, and rest on a "!" alone."""
    words, owners = model.tokenizer.words(text)
    ids = model.tokenizer.encode([text]).sequences.ids
    is_unknown = ids == UNKNOWN_ID
    # The other special tokens are entities' markers and masks.
    read = set(owners[is_unknown | (ids >= model.tokenizer.n_special)].tolist())
    # Signs count only in a text that has nothing else.
    places = {place for place in read if any(map(str.isalnum, words[place]))} or read
    unknown = places & (set(owners[is_unknown].tolist()) | _in_foreign_script(model, words))
    if 2 * len(unknown) <= len(places):
        return []
    examples = listed(dict.fromkeys(words[place] for place in sorted(unknown)))
    return [f"The model does not know most of the text's words ({examples}), so its answer may mean little."]


def _in_foreign_script(model: Model, words: list[str]) -> set[int]:
    """Word pieces from an encoder can spell scripts that training never saw."""
    profile = model.record.profile
    if not (profile and model.record.settings.text.pieces):
        return set()
    usual = _scripts("".join(profile.common_words))
    return {place for place, word in enumerate(words) if usual and _scripts(word) - usual}


def _scripts(text: str) -> set[str]:
    """Such as LATIN, CYRILLIC or CJK: the first word of a letter's Unicode name."""
    return {unicodedata.name(letter, "").partition(" ")[0] for letter in set(text) if letter.isalpha()}


def _column(labels: list[Label], given: Label) -> int:
    (label,) = match_labels([given], labels)
    if label not in labels:
        raise LstmixError(f"The model has no label {quoted(given)}. Choose one of {listed(labels)}.")
    return labels.index(label)
