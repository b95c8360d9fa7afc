"""Settles the choices that a recipe leaves to the data: the encoder, word pieces, and how labels are split.

A settled recipe settles to itself, so a checkpoint and a model can record one.
"""

from collections.abc import Mapping
from typing import Any

from lstmix.config.loading import changes, flatten, updated
from lstmix.config.schema import Config
from lstmix.core.errors import LstmixError
from lstmix.core.messages import duration, option
from lstmix.core.progress import Monitor
from lstmix.data import Dataset, labels_in
from lstmix.pretrained.defaults import ENGLISH, MULTILINGUAL, default_encoder
from lstmix.pretrained.hub import local_copy
from lstmix.tasks import TASKS
from lstmix.training.budget import LEAST_BUDGETS
from lstmix.training.corpus import DEV_SHARE

# The open choices, as they fall with whole words, no encoder, and one set of held-out rows.
PLAIN_CHOICES = {
    "teacher.encoder": None,
    "teacher.final_weight": 0.0,
    "teacher.made_up_tokens": 0,
    "text.pieces": False,
    "vectors.source": "word2vec",
    "vectors.width": 128,
    "vectors.scale": 1.0,
    "network.hidden_width": 64,
    "training.dev_share": DEV_SHARE,
    "training.refit": False,
}
_WHOLE_WORD_SETTINGS = {
    "text.lowercase",
    "text.split",
    "text.min_count",
    "text.vocabulary_size",
    "vectors.windows",
    "vectors.epochs",
    "vectors.extend",
    "vectors.contextual",
}

# With less text than this, word2vec learns little, and many of a new text's words are unknown.
_LARGE_CHARACTERS = 1_500_000
# With no encoder to say what pieces mean, whole words catch up sooner.
_SPELLED_CHARACTERS = 1_000_000
# Adam's steps do not grow with the weights, so smaller vectors move further from where they start. That pays
# only with a great deal of labelled text.
_AMPLE_LABELED_CHARACTERS = 10_000_000
_SMALL_SCALE = 0.25
_FEW_LABELS = 2_000
# More classes than this need a wider network to tell them apart.
_MANY_CLASSES = 32
_FEW_LABELS_DEV_SHARE = 0.2
# Made-up texts fill in for the real ones that a small corpus lacks, but can only vary it so much.
_WANTED_TOKENS = 350_000
_MADE_UP_TOKENS_PER_REAL = 2
_MAX_VARIATIONS = 40
_CHARACTERS_PER_TOKEN = 5


def settled(config: Config, data: Dataset, dev: Dataset | None, monitor: Monitor) -> Config:
    """May download the default encoder."""
    texts = [*data.texts, *data.unlabeled]
    is_large = data.n_characters >= _LARGE_CHARACTERS
    needs_words = _needs_whole_words(config)
    if config.teacher.encoder == "auto" and not needs_words:
        config = updated(config, {"teacher.encoder": _affordable(default_encoder(texts), config, monitor)})
    config = filled(config, {"teacher.encoder": None})

    if config.teacher.encoder and not needs_words:
        source = "encoder+word2vec" if is_large else "encoder"
        config = filled(config, {"vectors.source": source})
    if config.vectors.has_encoder:
        config = filled(config, encoder_choices(config, data))
    elif not needs_words and data.n_characters < _SPELLED_CHARACTERS:
        config = filled(config, {"text.pieces": True})

    vectors = config.vectors
    is_ours = vectors.source == "auto" or vectors.has_word2vec
    is_standard = is_ours and vectors.standardize and not vectors.frozen
    if is_standard and sum(map(len, data.texts)) >= _AMPLE_LABELED_CHARACTERS:
        config = filled(config, {"vectors.scale": _SMALL_SCALE})

    is_split_open = dev is None and config.training.dev_share is None
    # A refit would take more steps than `max_steps` allows.
    if is_split_open and len(data.texts) <= _FEW_LABELS and not config.training.max_steps:
        config = filled(config, {"training.dev_share": _FEW_LABELS_DEV_SHARE, "training.refit": True})
    return filled(config, PLAIN_CHOICES)


def as_begun(config: Config, earlier: Mapping[str, Any]) -> Config:
    """`config` with the choices of an `earlier` sitting that would not fall the same way again."""
    if earlier and "text.pieces" not in earlier:  # The first release had none to make.
        return filled(config, PLAIN_CHOICES)
    was_default = earlier.get("teacher.encoder", "") in (None, ENGLISH, MULTILINGUAL)
    return filled(config, {"teacher.encoder": earlier["teacher.encoder"]}) if was_default else config


def filled(config: Config, values: Mapping[str, Any]) -> Config:
    """`config` with `values` in place of the choices that it leaves open."""
    own = dict(flatten(config.to_dict()))
    defaults = dict(flatten(Config().to_dict()))
    still_open = [key for key in PLAIN_CHOICES if own[key] == defaults[key]]
    return updated(config, {key: values[key] for key in still_open if key in values})


def _needs_whole_words(config: Config) -> bool:
    if config.vectors.has_encoder:
        return False
    is_changed = not _WHOLE_WORD_SETTINGS.isdisjoint(changes(Config(), config))
    return is_changed or config.vectors.source != "auto" or config.text.pieces is False


def _affordable(name: str, config: Config, monitor: Monitor) -> str | None:
    least = LEAST_BUDGETS[name]
    if (config.training.time_budget or least) >= least:
        return fetched(name, monitor)
    monitor.note(
        f"The time budget leaves no time for the encoder, which needs one of {duration(least)} or more."
    )
    return None


def fetched(name: str, monitor: Monitor) -> str | None:
    """`name`, or `None` with a warning if that encoder cannot be had."""
    try:
        local_copy(name, monitor)
    except LstmixError as error:
        monitor.warn(
            f"{error} Training goes on without it, and is likely to be less accurate. "
            f"Pass {option('encoder', 'none')} to skip the attempt."
        )
        return None
    return name


def encoder_choices(config: Config, data: Dataset) -> dict[str, Any]:
    if not config.teacher.encoder:
        raise LstmixError(
            f"The word vectors are to come from an encoder, and there is none. Name one with "
            f"{option('encoder')}, or pass {option('vectors', 'word2vec')}."
        )
    n_characters = data.n_characters
    n_tokens = n_characters // _CHARACTERS_PER_TOKEN
    n_made_up = min(max(_WANTED_TOKENS - _MADE_UP_TOKENS_PER_REAL * n_tokens, 0), _MAX_VARIATIONS * n_tokens)
    can_make_up = config.teacher.weight and not TASKS[data.task].has_entities
    is_small = n_characters < _LARGE_CHARACTERS
    n_labels = max(len(set(labels_in(data.labels))), len(data.declared))
    return {
        "text.pieces": True,
        "vectors.width": config.vectors.n_columns,
        "network.hidden_width": 128 if is_small and n_labels > _MANY_CLASSES else 64,
        "teacher.made_up_tokens": n_made_up if can_make_up and is_small else 0,
        # Only a large corpus gives the losses that need no label enough to outgrow the teacher.
        "teacher.final_weight": config.teacher.weight if is_small else 0.0,
    }
