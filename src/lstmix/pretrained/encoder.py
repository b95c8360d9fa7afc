"""A pretrained Hugging Face encoder, frozen: how one is loaded, and one vector for each text."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F

from lstmix.core.arrays import Floats
from lstmix.core.errors import LstmixError, extra_needed
from lstmix.text.sequences import Sequences

MAX_TOKENS = 256
_MAX_CHARACTERS = 32 * MAX_TOKENS
_BATCH_TOKENS = 4_096


class Pretrained(NamedTuple):
    """`missing` names the parameters that the model's files lack, which are therefore random."""

    tokenizer: Any
    model: Any
    missing: set[str]

    @property
    def n_positions(self) -> int:
        """The most word pieces that the model reads at once, special tokens included."""
        declared = getattr(self.model.config, "max_position_embeddings", 0)
        # RoBERTa and its kin number their positions from after the padding id.
        n_unused = getattr(getattr(self.model, "embeddings", None), "padding_idx", -1) + 1
        return int(min(self.tokenizer.model_max_length, declared - n_unused if declared > 0 else MAX_TOKENS))


@contextmanager
def loading(name: str, device: torch.device) -> Iterator[Pretrained]:
    """Loads a model from the Hugging Face Hub, or a folder. No code that comes with a model is run.

    Try the model inside the block, where any failure becomes an `LstmixError`.
    """
    with extra_needed("encoder"):
        from transformers import AutoModel, AutoTokenizer
    source = _expanded(name)
    try:
        with _quiet(), torch.random.fork_rng(devices=[]):
            tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
            model, report = AutoModel.from_pretrained(
                source, trust_remote_code=False, output_loading_info=True
            )
        yield Pretrained(tokenizer, model.float().to(device), set(report["missing_keys"]))
    except Exception as error:  # What transformers raises depends on the model.
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise LstmixError(
            f"Cannot use the encoder {name!r}: {cause}. Check the name and the network connection, or "
            "try sentence-transformers/all-MiniLM-L6-v2."
        ) from error


class Encoder:
    """`name` is a model on the Hugging Face Hub, or a folder."""

    def __init__(self, name: str, device: torch.device) -> None:
        self._device = device
        with loading(name, device) as pretrained:
            self._tokenizer = pretrained.tokenizer
            self._model = pretrained.model
            self._limit = min(MAX_TOKENS, pretrained.n_positions)
            self.vectors(["A trial,", "so that a model that is no encoder fails before training starts."])

    @torch.no_grad()
    def vectors(self, texts: Sequence[str]) -> Floats:
        """[n_texts, width]: the mean of each text's last states, at unit length."""
        heads = [text[:_MAX_CHARACTERS].encode(errors="replace").decode().strip() or "." for text in texts]
        pieces = Sequences.of(self._tokenizer(heads, truncation=True, max_length=self._limit)["input_ids"])
        vectors = torch.empty(len(texts), self._model.config.hidden_size)
        for rows in pieces.batches(torch.arange(len(texts)).numpy(), _BATCH_TOKENS):
            ids = torch.from_numpy(pieces.padded(rows).T).to(self._device)
            mask = (torch.arange(ids.shape[1]) < torch.from_numpy(pieces.lengths[rows, None])).to(
                self._device
            )
            states = self._model(input_ids=ids, attention_mask=mask.long()).last_hidden_state
            vectors[rows] = F.normalize((states * mask.unsqueeze(2)).sum(1)).cpu()
        return vectors.numpy()


def _expanded(name: str) -> str:
    return str(Path(name).expanduser()) if name.startswith("~") else name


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
