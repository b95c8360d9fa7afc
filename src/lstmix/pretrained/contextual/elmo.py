"""ELMo (Peters et al. 2018, https://arxiv.org/abs/1802.05365), for inference only."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pack_sequence, unpack_sequence

from lstmix.pretrained.contextual.elmo_files import Options, cell_name
from lstmix.pretrained.contextual.features import Words
from lstmix.pretrained.contextual.fingerprint import fingerprint

# Characters 0 to 255 are UTF-8 bytes. No padding word is ever embedded, so ids need no shift by one.
_TEXT_START, _TEXT_END, _WORD_START, _WORD_END, _FILLER = range(256, 261)
_BATCH_WORDS = 256


class Elmo:
    """Layer 0 is a word's own vector, twice; each later one is [forward; backward].

    Every text starts from a zero state, where the original carries its state from batch to batch.
    """

    def __init__(self, options: Options, weights: dict[str, Tensor], device: torch.device) -> None:
        self.n_layers = options.lstm.n_layers + 1
        self.width = 2 * options.lstm.projection_dim
        self.fingerprint = fingerprint(weights.values(), options.model_dump_json())
        self._cnn = options.char_cnn
        self._lstm = options.lstm
        self._device = device
        self._weights = {name: weight.to(device) for name, weight in weights.items()}

    def states(self, texts: Sequence[Words]) -> list[Tensor]:
        """[n_words, n_layers, width] for each text."""
        rows = {word: row for row, word in enumerate(dict.fromkeys(w for text in texts for w in text), 2)}
        spellings = [[_TEXT_START], [_TEXT_END], *(word.encode(errors="ignore") for word in rows)]
        characters = torch.tensor([self._framed(spelling) for spelling in spellings], device=self._device)
        table = torch.cat([self._word_vectors(part) for part in torch.split(characters, _BATCH_WORDS)])
        vectors = [table[[0, *(rows[word] for word in text), 1]] for text in texts]
        forward = self._stack(vectors, 0)
        backward = self._stack([text.flip(0) for text in vectors], 1)
        return [torch.cat([f, b.flip(0)], 2)[1:-1] for f, b in zip(forward, backward, strict=True)]

    def _framed(self, spelling: Sequence[int]) -> list[int]:
        room = self._cnn.max_characters_per_token - 2
        return [_WORD_START, *spelling[:room], _WORD_END, *[_FILLER] * (room - len(spelling))]

    def _word_vectors(self, characters: Tensor) -> Tensor:
        """[n_words, n_characters] -> [n_words, projection]."""
        weights = self._weights
        pooled = []
        embedded = weights["char_embed"][characters]
        for index, (width, _) in enumerate(self._cnn.filters):
            # A product, because cuDNN's convolutions round to TF32 by default.
            windows = embedded.unfold(1, width, 1).transpose(2, 3).flatten(2)
            responses = windows @ weights[f"CNN/W_cnn_{index}"].flatten(0, 2)
            pooled.append(responses.amax(1) + weights[f"CNN/b_cnn_{index}"])
        x = (torch.relu if self._cnn.activation == "relu" else torch.tanh)(torch.cat(pooled, 1))
        for index in range(self._cnn.n_highway):
            # Despite its name, "carry" gates the transformed branch.
            gate = self._affine(x, f"CNN_high_{index}", "carry").sigmoid()
            x = torch.lerp(x, self._affine(x, f"CNN_high_{index}", "transform").relu(), gate)
        return self._affine(x, "CNN_proj", "proj")

    def _affine(self, x: Tensor, group: str, name: str) -> Tensor:
        return torch.addmm(self._weights[f"{group}/b_{name}"], x, self._weights[f"{group}/W_{name}"])

    def _stack(self, vectors: list[Tensor], direction: int) -> list[Tensor]:
        """[n_steps, projection] -> [n_steps, n_layers, projection] for each text. Packing skips padding."""
        packed = pack_sequence(vectors, enforce_sorted=False)
        layers = [packed.data]
        for layer in range(self._lstm.n_layers):
            outputs = self._layer(layers[-1], packed.batch_sizes.tolist(), cell_name(direction, layer))
            layers.append(outputs + layers[-1] if layer and self._lstm.use_skip_connections else outputs)
        return unpack_sequence(packed._replace(data=torch.stack(layers, 1)))

    def _layer(self, inputs: Tensor, batch_sizes: list[int], name: str) -> Tensor:
        """Packed [n_tokens, projection] -> the same shape."""
        weight, bias, projection = (self._weights[f"{name}/{part}"] for part in ("W_0", "B", "W_P_0"))
        c, h = (inputs.new_zeros(batch_sizes[0], width) for width in projection.shape)
        outputs = []
        for x in torch.split(inputs, batch_sizes):
            # TensorFlow's order of gates, and its 1 added to the forget gate.
            i, j, f, o = torch.addmm(bias, torch.cat([x, h[: len(x)]], 1), weight).chunk(4, 1)
            c = _clipped((f + 1).sigmoid() * c[: len(x)] + i.sigmoid() * j.tanh(), self._lstm.cell_clip)
            h = _clipped((o.sigmoid() * c.tanh()) @ projection, self._lstm.proj_clip)
            outputs.append(h)
        return torch.cat(outputs)


def _clipped(x: Tensor, limit: float | None) -> Tensor:
    return x if limit is None else x.clamp(-limit, limit)
