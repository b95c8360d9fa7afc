"""Loads a Hugging Face transformer, and refuses one that would give meaningless states."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import torch

from lstmix.core.errors import LstmixError
from lstmix.core.progress import Monitor
from lstmix.pretrained.hub import local_copy

_USUAL_POSITIONS = 256
# A load changes the process's logging and random state for a while, so loads take turns.
_turn = threading.Lock()


class Pretrained(NamedTuple):
    tokenizer: Any
    model: Any
    folder: Path

    @property
    def n_positions(self) -> int:
        """The most word pieces that the model reads at once, special tokens included."""
        declared = getattr(self.model.config, "max_position_embeddings", 0)
        # RoBERTa and its kin number their positions from after the padding id.
        n_unused = getattr(getattr(self.model, "embeddings", None), "padding_idx", -1) + 1
        return int(
            min(self.tokenizer.model_max_length, declared - n_unused if declared > 0 else _USUAL_POSITIONS)
        )


@contextmanager
def loading(name: str, device: torch.device, monitor: Monitor | None = None) -> Iterator[Pretrained]:
    """`name` is on the Hugging Face Hub, or a folder. No code in it is run.

    Try the model inside the block, where any failure becomes an `LstmixError`.
    """
    with _turn:
        from transformers import AutoModel, AutoTokenizer

    folder = local_copy(name, monitor or Monitor())
    try:
        with _turn, _quiet(), torch.random.fork_rng(devices=[]):
            tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            model, report = AutoModel.from_pretrained(
                folder, trust_remote_code=False, output_loading_info=True
            )
        _check(tokenizer, report["missing_keys"])
        if hasattr(model, "decoder"):  # As T5 has.
            model = model.get_encoder()
        yield Pretrained(tokenizer, model.float().to(device), folder)
    except Exception as error:  # What transformers raises depends on the model.
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise LstmixError(
            f"Cannot use the encoder {name!r}: {cause}. Check its files, or "
            "try sentence-transformers/all-MiniLM-L6-v2."
        ) from error


def _check(tokenizer: Any, missing: list[str]) -> None:
    """transformers fills in missing weights at random, and a missing vocabulary with an empty one."""
    # Neither part is used, and many models are published without them.
    if needed := [key for key in missing if "pooler." not in key and not key.startswith("decoder.")]:
        raise ValueError(f"its files lack {len(needed)} weights, such as {min(needed)}")
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise ValueError("it has no tokenizer")


@contextmanager
def _quiet() -> Iterator[None]:
    from transformers.utils import logging

    level = logging.get_verbosity()
    has_bars = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if has_bars:
            logging.enable_progress_bar()
