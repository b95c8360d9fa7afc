"""All that is needed to resume a run that an earlier release began.

It goes on under today's rules, but with the vocabulary that it began with: its tables' rows are those words'.
"""

import re
from collections import Counter
from typing import Any

import numpy as np

from lstmix.config.request import CHOICES, DEFAULTS
from lstmix.config.schema import Config, VectorsConfig
from lstmix.corpus.building import fit_tokenizer, spare_words
from lstmix.data import Dataset
from lstmix.model.record import EARLIER_MIN_COUNT
from lstmix.text.sequences import UNKNOWN_ID
from lstmix.text.splitting import empty_backend
from lstmix.text.tokenizer import Tokenizer

CHECKPOINT_VERSION = 3
# Format 1 wrote its drafts as NAME.new. Format 2 kept the teachers' work in one file, which is done again.
LEFTOVERS = ("*.new", "teachers.safetensors")

_FORMAT_1_PRIVATE = re.compile(r"\S@\S|\d(?:[-_./]?\d){4}")
# Marks a file whose rows have been renumbered already.
_RENUMBERED = "migration/renumbered"


def earlier_splitting(config: Config) -> str:
    """Formats 1 and 2 read invisible characters as they stood."""
    return str(empty_backend(config.text, drops_invisibles=False).to_str())


def upgraded_description(run: dict[str, Any]) -> dict[str, Any]:
    """Of a run, a study or a search. See `describe_run`."""
    if run["format_version"] >= CHECKPOINT_VERSION:
        return run
    # Format 1 lacks the choices that it did not have to make: it read whole words, and never refitted.
    settings = {key: DEFAULTS[key] for key in CHOICES} | run["settings"]
    if VectorsConfig(source=settings["vectors.source"]).file:  # They stored a width that the file overruled.
        del settings["vectors.width"]
    # They kept words by their counts, unasked, and the checkpoint's rows are those words'.
    kept = {"text.min_count": settings["text.min_count"]}
    if settings["text.min_count"] == EARLIER_MIN_COUNT:
        del settings["text.min_count"]
    if run["data"].get("earlier model"):  # Such runs had no cross-validation.
        del settings["training.refit"]
    # A model's hash has changed, and they did not note which choices were the user's.
    data = {name: digest for name, digest in run["data"].items() if name != "earlier model"}
    return run | {"settings": settings, "data": data, "given": [], "kept": kept}


def renumbered(arrays: dict[str, np.ndarray], data: Dataset, config: Config) -> dict[str, np.ndarray]:
    """A file of format 1, with its tables' rows in the order of format 2's vocabulary.

    A checkpoint holds no vocabulary, and that release's still had the groups of digits in card numbers.
    """
    if _RENUMBERED in arrays:
        return arrays
    tokenizer = fit_tokenizer(data, config, splitting=earlier_splitting(config))
    old_ids = {token: index for index, token in enumerate(_format_1_vocabulary(tokenizer, data, config))}
    rows = [old_ids.get(token, UNKNOWN_ID) for token in tokenizer.vocabulary]
    tables = {
        name: array[rows]
        for name, array in arrays.items()
        if name.endswith("table") and len(array) == len(old_ids)
    }
    return arrays | tables | {_RENUMBERED: np.ones(1)}


def _format_1_vocabulary(tokenizer: Tokenizer, data: Dataset, config: Config) -> list[str]:
    counts = Counter(word for text in data.all_texts for word in tokenizer.split(tokenizer.plain_text(text)))
    common = sorted(word for word, count in counts.items() if count >= (config.text.min_count or 1))
    spare = [
        word for word in map(tokenizer.normalize, spare_words(config)) if tokenizer.split(word) == [word]
    ]
    words = sorted(dict.fromkeys([*common, *spare]), key=lambda word: -counts[word])
    public = [word for word in words if not _FORMAT_1_PRIVATE.search(word)]
    return [*tokenizer.vocabulary[: tokenizer.n_special], *public[: config.text.vocabulary_size]]
