"""The model card: a folder's README, for whoever is handed the model."""

import re

from lstmix.model.record import TRANSDUCTIVE, Record
from lstmix.text.privacy import FORM_LETTER_TEXTS

_RECURRING_WORDS = (
    "The model spells out only the words, parts of words and pairs of words that are public, or that several "
    "of its training texts have, names included. A passage that is quoted or copied counts once, unless "
    f"{FORM_LETTER_TEXTS} texts have it. Its weights can still tell which public words the texts had."
)
_RARE_WORDS = (
    "The model spells out words and pairs of words that may come from a single training text, such as names, "
    "passwords and parts of card numbers. Share it only with those who may read that text. "
    "A new model that is trained with no preset, earlier model or `text.min_count` leaves them out."
)


def model_card(record: Record) -> str:
    summary = record.summary
    network = record.settings.network
    kind = "BiLSTM" if network.bidirectional else "LSTM"
    blend = ", blended with a linear model of words and word pairs" if record.calibration.linear else ""
    lines = [
        "# Text classifier",
        "",
        f"A {record.task} {kind} with {network.hidden_width} units in each direction{blend}, trained by "
        f"lstmix {record.lstmix_version} on {summary.n_labeled:,} labelled and {summary.n_unlabeled:,} "
        f"unlabelled texts. It reads up to {record.settings.text.max_tokens:,} tokens of a text. "
        "`config.json` has every setting, and `history.jsonl` the learning curve.",
        "",
        _encoder_paragraph(record),
        "",
        "```",
        'lstmix predict THIS_FOLDER --text "..."',
        "```",
        "",
    ]
    if summary.transductive:
        lines += [TRANSDUCTIVE, ""]
    if record.members:
        weights = ", ".join(f"{weight:.2f}" for weight in record.members)
        lines += [
            f"That describes `member-1`. This model is an ensemble: it averages the probabilities of the "
            f"models in its `member-N` folders, with the weights {weights}.",
            "",
        ]
    if record.contextual:
        lines += [
            f"It needs the contextual features of {literal(str(record.settings.vectors.contextual))}.",
            "",
        ]
    if record.tags:
        source = record.settings.text.tags
        origin = "given with each text" if source == "given" else f"from spaCy's {literal(str(source))}"
        lines += [f"It needs part-of-speech and entity tags {origin}.", ""]
    if scores := summary.comparison:
        lines += [f"## {scores.title}", "", "| | Score |", "|---|---|"]
        lines += [f"| {name} | {value:.1%} |" for name, value in scores.scores.items()]
        lines += [
            "",
            f"{scores.verdict} These rows also guided training, so expect a little less on new text. "
            f"{scores.uncertainty}".strip(),
            "",
        ]
    if summary.unmeasured:
        lines += [summary.unmeasured, ""]
    if rule := (record.second_opinion or record).rule:
        scope = ", for each label" if rule.label_thresholds else ""
        lines += [
            "## When it answers",
            "",
            f"It answered {rule.answered:.1%} of the {rule.rows:,} rows that it was calibrated on, and gave "
            f"the others no label. With {rule.confidence:.0%} confidence, at least {100 * rule.precision:g}% "
            f"of its answers are right on texts like those{scope}.",
            "",
        ]
        if withheld := rule.withheld(record.labels):
            lines += [f"It never gives {', '.join(literal(str(label)) for label in withheld)}.", ""]
    lines += ["## Labels", "", *(f"- {literal(str(label))}" for label in record.labels), ""]
    lines += ["## Before you share it", "", _RARE_WORDS if record.shows_rare_words else _RECURRING_WORDS]
    return "\n".join(lines) + "\n"


def _encoder_paragraph(record: Record) -> str:
    name = record.settings.teacher.encoder
    if record.members and record.second_opinion:
        return "It holds a pretrained encoder for second opinions. Each member's card says more."
    if not name:
        return "No pretrained encoder taught it, and it holds none."
    if not (record.second_opinion and (second := record.summary.second_opinion)):
        return f"It was trained with the encoder {literal(name)}, which it does not hold or need."
    return (
        f"That is its small model. It also holds the encoder {literal(name)}, in int8, whose licence "
        "therefore applies to it. The encoder gives a second opinion where the small model is unsure, as on "
        f"{second.share:.0%} of the held-out rows. Without it, the held-out score would be "
        f"{second.small_score:.1%}."
    ) + (" Now that it is calibrated, it asks for more." if record.second_opinion.rule else "")


def literal(text: str) -> str:
    """Markdown that shows `text` and does nothing else."""
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", " ".join(text.split()))
