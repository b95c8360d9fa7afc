"""The papers' experiments. A new one is a function that yields rows, and a place in `STUDIES`."""

from collections.abc import Iterator, Sequence
from typing import Any

from lstmix.config.request import Request, loss_weights
from lstmix.core.errors import LstmixError
from lstmix.core.messages import option, setting
from lstmix.experiments.grid import Setup, Study, Variant

_OBJECTIVES = ("ml", "at", "em", "vat", "mixed")
_RATES = (0.1, 0.2, 0.3, 0.4, 0.5)
_MIN_LABELED = 10

_NO_TEACHER = {"teacher.weight": 0.0, "teacher.final_weight": 0.0, "teacher.encoder": None}
# The linear model would hide much of what a change does to the network.
_ALONE = {"teacher.blend": False}
_ALONE_NOTE = "Scores are the network's alone, with no linear model blended in."
_ML_NOTE = (
    "The recipe's teacher, if it has one, helps only the rows that learn from unlabelled text. "
    "`ml` and `at` use that text only for the vocabulary and the word vectors."
)


def _objective(request: Request, name: str, *, unlabeled: bool = True) -> dict[str, Any]:
    """The losses in `name`. A row with none that needs unlabelled text has no teacher either."""
    weights = loss_weights(request, name)
    if unlabeled and name not in ("ml", "at"):
        return weights
    losses = ("at", "em", "vat") if name == "mixed" else name.split("+")
    placed = {f"objective.{loss}.on": "labeled" for loss in ("ml", *losses)}
    return weights | placed | _NO_TEACHER


def _same_length(setup: Setup, settings: dict[str, Any]) -> dict[str, Any]:
    """A run that sizes itself would give a larger network fewer steps."""
    if "training.steps" in setup.request.overrides or setup.settings.training.epochs:
        return settings
    return settings | {"training.steps": setup.sized(settings).steps}


def _counts(values: Sequence[float], least: int, most: int, what: str) -> list[int]:
    for value in values:
        if value != int(value) or not least <= value <= most:
            raise LstmixError(
                f"{option('values')} counts {what} here, so each is a whole number "
                f"from {least:,} to {most:,}, and not {value:.10g}."
            )
    return sorted(map(int, values))


def _training_strategy(setup: Setup) -> Iterator[Variant]:
    config = setup.settings
    width = config.network.hidden_width
    base = _ALONE | _objective(setup.request, "ml")
    batch_tokens = setup.sized(base).batch_tokens
    variations: dict[str, dict[str, Any]] = {
        "base": {},
        "extra-layer": {"network.n_layers": config.network.n_layers + 1},
        "random-vectors": {"vectors.source": "random"},
        "frozen-vectors": {"vectors.frozen": True},
        "no-word-dropout": {"network.unknown_word_prob": 0.0},
        "small-batches": {"training.batch_tokens": max(batch_tokens // 3, 1)},
        "half-width": {"network.hidden_width": max(width // 2, 1)},
        "double-width": {"network.hidden_width": 2 * width},
        "small-vocabulary": {"text.vocabulary_size": max(config.text.vocabulary_size * 3 // 8, 1)},
        "no-preprocessing": {"text.lowercase": False, "text.split": "whitespace"},
    }
    alike = _same_length(setup, base)
    for name, settings in variations.items():
        yield Variant(name, (base if name == "small-batches" else alike) | settings)


def _objectives(setup: Setup) -> Iterator[Variant]:
    for name in ("ml", "at"):
        yield Variant(name, _ALONE | _objective(setup.request, name))
    if setup.n_unlabeled:
        for name in ("em", "vat", "mixed"):
            yield Variant(f"{name}-labeled", _ALONE | _objective(setup.request, name, unlabeled=False))
        if setup.settings.teacher.has_weight:
            yield Variant("teacher", _ALONE | _objective(setup.request, "teacher"))
    for name in ("em", "vat", "em+vat", "mixed"):
        yield Variant(name, _ALONE | _objective(setup.request, name))


def _labeled_size(setup: Setup) -> Iterator[Variant]:
    halves = [size for shift in range(5) if (size := setup.n_labeled >> shift) >= 2 * _MIN_LABELED]
    sizes = _counts(setup.values, _MIN_LABELED, setup.n_labeled, "labelled rows") or halves[::-1]
    for name in _OBJECTIVES:
        for size in sizes or [setup.n_labeled]:
            yield Variant(name, _objective(setup.request, name), "labels", size, n_labeled=size)


def _unlabeled_size(setup: Setup) -> Iterator[Variant]:
    if not setup.n_unlabeled:
        raise LstmixError(
            f"This study varies the unlabelled text, and there is none. Pass {option('unlabeled', 'PATH')}."
        )
    quarters = [setup.n_unlabeled * quarter // 4 for quarter in range(5)]
    sizes = _counts(setup.values, 0, setup.n_unlabeled, "unlabelled texts") or quarters
    for name in _OBJECTIVES:
        for size in sizes:
            yield Variant(name, _objective(setup.request, name), "unlabeled", size, n_unlabeled=size)


def _model_size(setup: Setup) -> Iterator[Variant]:
    usual = [max(setup.settings.network.hidden_width * quarters // 4, 1) for quarters in (1, 2, 4, 8)]
    for name in _OBJECTIVES:
        settings = _same_length(setup, _ALONE | _objective(setup.request, name))
        for width in sorted(setup.values) or usual:
            yield Variant(name, settings | {"network.hidden_width": width}, "width", width)
        for n_layers in (1, 2, 3, 4):
            yield Variant(name, settings | {"network.n_layers": n_layers}, "layers", n_layers)


def _dropout(prob: float, share: float = 1.0) -> dict[str, Any]:
    return _ALONE | {"network.row_dropout_prob": prob, "network.row_dropout_share": share}


def _rates(setup: Setup) -> Sequence[float]:
    if odd := [value for value in setup.values if not 0 <= value < 1]:
        raise LstmixError(
            f"{option('values')} takes dropout rates here, from 0 to below 1, and not {odd[0]:g}."
        )
    return sorted(setup.values) or _RATES


def _embedding_dropout(setup: Setup) -> Iterator[Variant]:
    rates = _rates(setup)
    yield Variant("none", _dropout(0.0))
    yield from (Variant("word", _dropout(rate), "rate", rate) for rate in rates)
    yield from (Variant("partial", _dropout(1.0, rate), "rate", rate) for rate in rates)
    yield from (Variant("combined", _dropout(*[round(rate**0.5, 4)] * 2), "rate", rate) for rate in rates)


def _contextual(setup: Setup) -> Iterator[Variant]:
    if not setup.settings.vectors.contextual:
        raise LstmixError(
            f"This study needs contextual features. Pass {setting('vectors.contextual', 'SOURCE')}, "
            "with a folder that holds ELMo, or a Hugging Face encoder."
        )
    rates = _rates(setup)
    yield from (Variant("contextual", _dropout(rate), "rate", rate) for rate in rates)
    yield from (
        Variant("static", _dropout(rate) | {"vectors.contextual": None}, "rate", rate) for rate in rates
    )


STUDIES = {
    study.name: study
    for study in (
        Study(
            "training-strategy",
            "What does each part of the supervised recipe add?",
            _training_strategy,
            f"Every row trains with cross-entropy only. {_ALONE_NOTE}",
        ),
        Study(
            "objectives",
            "What does each loss add?",
            _objectives,
            f"Every row has cross-entropy too. {_ML_NOTE} So do the `-labeled` rows. {_ALONE_NOTE}",
            compared=_OBJECTIVES,
            ensembled=("ml", "at", "em", "vat"),
        ),
        Study(
            "labeled-size",
            "What do more labels buy?",
            _labeled_size,
            f"Rows whose labels are hidden join the unlabelled text. {_ML_NOTE}",
        ),
        Study(
            "unlabeled-size",
            "What does more unlabelled text buy?",
            _unlabeled_size,
            f"Each size has its own vocabulary and word vectors. {_ML_NOTE}",
        ),
        Study("model-size", "Does a larger network do better?", _model_size, f"{_ML_NOTE} {_ALONE_NOTE}"),
        Study(
            "embedding-dropout",
            "Which embedding dropout does best?",
            _embedding_dropout,
            f"The rate is the share of the embedding table that a batch loses. {_ALONE_NOTE}",
        ),
        Study(
            "contextual",
            "What do contextual features add?",
            _contextual,
            f"The rate is that of word-level embedding dropout. {_ALONE_NOTE}",
        ),
    )
}
