"""A pretrained Hugging Face encoder, frozen, as a source of one vector for each text."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import torch
import torch.nn.functional as F

from lstmix.errors import LstmixError
from lstmix.text.sequences import Floats, Sequences

MAX_TOKENS = 256
_MAX_CHARACTERS = 32 * MAX_TOKENS
_BATCH_TOKENS = 4_096


class Encoder:
    """`name` is a model on the Hugging Face Hub, or a folder. No code that comes with a model is run."""

    def __init__(self, name: str, device: torch.device) -> None:
        try:
            from transformers import AutoModel, AutoTokenizer
        except ImportError:
            raise LstmixError("--encoder needs an extra. Install it: pip install 'lstmix[encoder]'") from None
        self.name = source = str(Path(name).expanduser()) if name.startswith("~") else name
        try:
            with _quiet():
                self._tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
                self._model = AutoModel.from_pretrained(source, trust_remote_code=False).float().to(device)
            self._device = device
            self.vectors(["A trial,", "so that a model that is no encoder fails before training starts."])
        except Exception as error:  # What transformers raises depends on the model.
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            raise LstmixError(
                f"Cannot use the encoder {name!r}: {cause}. Check the name and the network connection, or "
                "try sentence-transformers/all-MiniLM-L6-v2."
            ) from error

    @torch.no_grad()
    def vectors(self, texts: Sequence[str]) -> Floats:
        """[n_texts, width]: the mean of each text's last states, at unit length."""
        heads = [text[:_MAX_CHARACTERS].encode(errors="replace").decode().strip() or "." for text in texts]
        n_positions = getattr(self._model.config, "max_position_embeddings", MAX_TOKENS)
        limit = min(MAX_TOKENS, self._tokenizer.model_max_length, n_positions)
        pieces = Sequences.of(self._tokenizer(heads, truncation=True, max_length=limit)["input_ids"])
        vectors = torch.empty(len(texts), self._model.config.hidden_size)
        for rows in pieces.batches(torch.arange(len(texts)).numpy(), _BATCH_TOKENS):
            ids = torch.from_numpy(pieces.padded(rows).T).to(self._device)
            mask = (torch.arange(ids.shape[1]) < torch.from_numpy(pieces.lengths[rows, None])).to(
                self._device
            )
            states = self._model(input_ids=ids, attention_mask=mask.long()).last_hidden_state
            vectors[rows] = F.normalize((states * mask.unsqueeze(2)).sum(1)).cpu()
        return vectors.numpy()


@contextmanager
def _quiet() -> Iterator[None]:
    from transformers.utils import logging

    level, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if has_bars:
            logging.enable_progress_bar()
