"""A Hugging Face encoder's states, averaged over each word's pieces."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from lstmix.pretrained.contextual.features import Words
from lstmix.pretrained.contextual.fingerprint import fingerprint
from lstmix.pretrained.loading import loading
from lstmix.text.sequences import Sequences

_MAX_LAYERS = 4
_BATCH_PIECES = 4_096


class Transformer:
    """Keeps up to four evenly spaced layers, from the embeddings to the last.

    A text with more pieces than the model has positions is read in consecutive windows.
    """

    def __init__(self, name: str, device: torch.device) -> None:
        self._device = device
        with loading(name, device) as pretrained, torch.no_grad():
            self._tokenizer = pretrained.tokenizer
            self._model = pretrained.model
            # The pooler is not used, and is random where a model was published without one.
            used = {key: weight for key, weight in self._model.named_parameters() if "pooler." not in key}
            self.fingerprint = fingerprint(used.values())

            trial = self._tokenizer("a trial", return_special_tokens_mask=True)
            ids = trial["input_ids"]
            inner = np.flatnonzero(np.equal(trial["special_tokens_mask"], 0))
            self._prefix, self._suffix = ids[: inner[0]], ids[inner[-1] + 1 :]
            self._window = pretrained.n_positions - len(self._prefix) - len(self._suffix)
            if self._window < 1:
                raise ValueError("it has no positions to spare for words")

            layers = self._all_layers(Sequences.of([ids]))
            self.n_layers = min(_MAX_LAYERS, len(layers))
            self.width = int(layers[-1].shape[2])
            self._layers: list[int] = (
                np.linspace(0, len(layers) - 1, self.n_layers).round().astype(int).tolist()
            )
            self.states([("a", "trial")])

    def states(self, texts: Sequence[Words]) -> list[Tensor]:
        """[n_words, n_layers, width] for each text. A word with no pieces gets zeros."""
        pieces = self._pieces([word for text in texts for word in text])
        windows = []
        for text in texts:
            ids = [piece for word in text for piece in pieces[word]]
            windows += [ids[start : start + self._window] for start in range(0, len(ids), self._window)]
        counts = torch.tensor([len(pieces[word]) for text in texts for word in text])
        means = torch.zeros(len(counts), self.n_layers, self.width)
        if windows:
            # Summed on the CPU, where the order of additions is fixed.
            owners = torch.repeat_interleave(counts)
            means.index_add_(0, owners, self._read(windows)).div_(counts.clamp(min=1)[:, None, None])
        return list(torch.split(means, [len(text) for text in texts]))

    def _pieces(self, words: list[str]) -> dict[str, list[int]]:
        words = list(dict.fromkeys(words))
        # The space makes byte-level tokenizers read a word as they would in running text.
        spaced = [f" {word}".encode(errors="replace").decode().rstrip() for word in words]
        encoded = self._tokenizer(spaced, add_special_tokens=False, split_special_tokens=True, verbose=False)
        return dict(zip(words, encoded["input_ids"], strict=True))

    def _read(self, windows: list[list[int]]) -> Tensor:
        """[n_pieces, n_layers, width] on the CPU: the windows end to end, without special tokens."""
        framed = Sequences.of([self._prefix + window + self._suffix for window in windows])
        states = {}
        first = len(self._prefix)
        for rows in framed.batches(np.arange(len(windows)), _BATCH_PIECES):
            layers = self._all_layers(framed.take(rows))
            kept = torch.stack([layers[layer] for layer in self._layers], 2).cpu()
            for row, window in zip(rows.tolist(), kept, strict=True):
                states[row] = window[first : first + len(windows[row])]
        return torch.cat([states[row] for row in range(len(windows))])

    def _all_layers(self, windows: Sequences) -> list[Tensor]:
        """[n_windows, longest, width] for the embeddings and for each layer."""
        ids = torch.from_numpy(windows.padded(np.arange(len(windows))).T).contiguous()
        mask = (torch.arange(ids.shape[1]) < torch.from_numpy(windows.lengths[:, None])).long()
        output = self._model(
            input_ids=ids.to(self._device), attention_mask=mask.to(self._device), output_hidden_states=True
        )
        return list(output.hidden_states)
