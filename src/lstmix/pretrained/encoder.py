"""A pretrained sentence encoder, frozen: a vector for a text, and for a run of its word pieces."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F

from lstmix.core.arrays import Floats
from lstmix.core.progress import Monitor
from lstmix.pretrained.conversion import can_convert, converted
from lstmix.pretrained.loading import loading
from lstmix.pretrained.onnx_encoder import OnnxEncoder, readable
from lstmix.pretrained.usage import Usage
from lstmix.text.cutting import both_ends
from lstmix.text.pieces import CONTINUATION, bare
from lstmix.text.privacy import recurring
from lstmix.text.sequences import Sequences

MAX_TOKENS = 128
# An encoder with more pieces than this is saved with those alone that its texts are likely to have.
_MAX_SAVED_PIECES = 60_000
# Letters below this are Latin.
_LAST_LATIN = "\u024f"
_BATCH_TOKENS = 2_048
# How SentencePiece and byte-level vocabularies mark the start of a word.
_WORD_STARTS = ("\u2581", "\u0120")


class Encoder:
    """`name` is a model on the Hugging Face Hub, or a folder. `OnnxEncoder` explains `keeps_end`."""

    def __init__(
        self,
        name: str,
        device: torch.device,
        monitor: Monitor | None = None,
        *,
        bf16: bool = False,
        keeps_end: bool = False,
    ) -> None:
        self._device = device
        self._bf16 = bf16
        self._keeps_end = keeps_end
        with loading(name, device, monitor) as pretrained:
            self._pretrained = pretrained
            self._tokenizer = pretrained.tokenizer
            self._model = pretrained.model
            self._usage = Usage.read(name, pretrained)
            self.max_tokens = min(MAX_TOKENS, pretrained.n_positions, self._usage.max_tokens or MAX_TOKENS)
            trial = self.vectors(["A trial,", "so that a model that is no encoder fails before training."])
            if not np.isfinite(trial).all():
                raise ValueError("it gives numbers that are not finite")

    def vectors(self, texts: Sequence[str]) -> Floats:
        """[n_texts, width], at unit length."""
        prompt = self._usage.prompt
        prompted = [prompt + (readable(text, keeps_end=self._keeps_end).strip() or ".") for text in texts]
        cut = {} if self._keeps_end else {"truncation": True, "max_length": self.max_tokens}
        rows = self._tokenizer(prompted, verbose=False, **cut)["input_ids"]
        pieces = Sequences.of([both_ends(ids, self.max_tokens) for ids in rows])
        n_skipped = 0
        if prompt and not self._usage.pools_prompt:
            n_skipped = len(self._frame[0]) + len(self._tokenizer.tokenize(prompt.strip()))
        return F.normalize(self._pooled(pieces, n_skipped)).numpy()

    def layers(self, texts: Sequence[str]) -> Floats:
        """[n_texts, n_layers, width]: what a head reads, just as a saved model will compute it."""
        return self._int8.vectors(texts) if self._int8 else self.vectors(texts)[:, None]

    def for_saving(self, texts: Sequence[str], words: Collection[str]) -> OnnxEncoder | None:
        """`None` if it cannot be converted. A large one keeps only `words`, and what recurs in `texts`."""
        if not self._int8 or len(self._tokenizer) <= _MAX_SAVED_PIECES:
            return self._int8
        before, after = self._frame_with_prompt
        read = Sequences.of([ids[len(before) : len(ids) - len(after)] for ids in self._int8.ids(texts)])
        spellings = self._tokenizer.convert_ids_to_tokens(list(range(len(self._tokenizer))))
        # The pieces of a single conversation would stand out in the list, and could spell its secret.
        kept = set(recurring(read.ids, np.arange(len(read.ids)), read, spellings).tolist())
        kept.update(self._tokenizer.all_special_ids, before, after)
        for piece, index in self.pieces.items():
            is_letter = len(bare(piece)) == 1 and bare(piece) <= _LAST_LATIN
            if is_letter or piece.lower() in words:
                kept.add(index)
        return self._converted(sorted(kept))

    @cached_property
    def _int8(self) -> OnnxEncoder | None:
        return self._converted() if can_convert(self._pretrained, self._usage) else None

    def _converted(self, kept: Sequence[int] | None = None) -> OnnxEncoder:
        frame = self._frame_with_prompt
        return converted(
            self._pretrained, self._usage, frame, self.max_tokens, kept, keeps_end=self._keeps_end
        )

    @property
    def _frame_with_prompt(self) -> tuple[list[int], list[int]]:
        before, after = self._frame
        return before + self._tokenizer(self._usage.prompt.strip(), add_special_tokens=False)[
            "input_ids"
        ], after

    @cached_property
    def pieces(self) -> dict[str, int]:
        """The id of each word piece, commonest first, spelled as WordPiece does: "play", "##ing"."""
        special = set(self._tokenizer.all_special_tokens)
        ids = {token: index for token, index in self._tokenizer.get_vocab().items() if token not in special}
        tokens = sorted(ids, key=ids.__getitem__)
        n_starts = sum(token.startswith(_WORD_STARTS) for token in tokens)
        if n_starts <= sum(token.startswith(CONTINUATION) for token in tokens):
            return {token: ids[token] for token in tokens}
        spell = self._tokenizer.convert_tokens_to_string
        return {
            CONTINUATION * (not token.startswith(_WORD_STARTS)) + spell([token]).strip(): ids[token]
            for token in tokens
        }

    @torch.no_grad()
    def embeddings(self, runs: Sequences, report: Callable[[float], None], *, is_quick: bool) -> list[Floats]:
        """Tables [n_runs, width] for runs of piece ids: the inputs, and the outputs unless `is_quick`."""
        table = self._model.get_input_embeddings().weight
        ids = torch.from_numpy(runs.ids).long().to(table.device)
        starts = torch.from_numpy(runs.starts).to(table.device)
        given = F.embedding_bag(ids, table, starts, mode="mean").cpu().numpy()
        if is_quick or self._usage.is_e5:  # E5's outputs for lone words add nothing.
            return [given]
        before, after = self._frame
        room = self.max_tokens - len(before) - len(after)
        framed = Sequences.of([[*before, *run[:room], *after] for run in runs])
        return [given, self._pooled(framed, report=report).numpy()]

    @cached_property
    def _frame(self) -> tuple[list[int], list[int]]:
        """The special ids before and after a text."""
        whole = self._tokenizer("a")["input_ids"]
        inner = self._tokenizer("a", add_special_tokens=False)["input_ids"]
        start = whole.index(inner[0])
        return whole[:start], whole[start + len(inner) :]

    @torch.no_grad()
    def _pooled(
        self, pieces: Sequences, n_skipped: int = 0, report: Callable[[float], None] = lambda _: None
    ) -> torch.Tensor:
        batches = pieces.batches(np.arange(len(pieces)), _BATCH_TOKENS)
        parts = []
        for number, rows in enumerate(batches):
            report(number / len(batches))
            ids = torch.from_numpy(pieces.padded(rows).T).to(self._device)
            places = torch.arange(ids.shape[1], device=self._device)
            mask = places < torch.from_numpy(pieces.lengths[rows, None]).to(self._device)
            with torch.autocast(self._device.type, torch.bfloat16, enabled=self._bf16):
                states = self._model(input_ids=ids, attention_mask=mask.long()).last_hidden_state
            parts.append(self._usage.pooled(states.float(), mask & (places >= n_skipped)).cpu())
        return torch.cat(parts)[np.argsort(np.concatenate(batches))]
