"""Turns an encoder from transformers into the form that a saved model holds, where that can be done."""

import json
from collections.abc import Sequence
from typing import Any

from tokenizers import Tokenizer, normalizers

from lstmix.pretrained.bert_graph import bert_graph, is_plain_bert
from lstmix.pretrained.loading import Pretrained
from lstmix.pretrained.onnx_encoder import OnnxEncoder
from lstmix.pretrained.usage import Usage
from lstmix.text.invisibles import dropping_invisibles

_TABLE = "embeddings.word_embeddings.weight"


def can_convert(pretrained: Pretrained, usage: Usage) -> bool:
    has_usual_pooling = usage.poolings in (["mean"], ["cls"]) and (usage.pools_prompt or not usage.prompt)
    backend = getattr(pretrained.tokenizer, "backend_tokenizer", None)
    has_usual_pieces = backend is not None and type(backend.model).__name__ in ("WordPiece", "Unigram")
    return is_plain_bert(pretrained.model.config) and has_usual_pooling and has_usual_pieces


def converted(
    pretrained: Pretrained,
    usage: Usage,
    frame: tuple[list[int], list[int]],
    max_tokens: int,
    kept: Sequence[int] | None = None,
    *,
    keeps_end: bool,
) -> OnnxEncoder:
    """`frame` has the ids before and after every text. With `kept`, only the pieces of those ids remain."""
    weights = {name: weight.cpu().numpy() for name, weight in pretrained.model.state_dict().items()}
    tokenizer = json.loads(_blind_to_invisibles(pretrained.tokenizer.backend_tokenizer).to_str())
    before, after = frame
    if kept is not None:
        new_ids = {old: new for new, old in enumerate(kept)}
        weights[_TABLE] = weights[_TABLE][list(kept)]
        tokenizer["model"] = _pruned(tokenizer["model"], new_ids)
        before, after = ([new_ids[old] for old in ids] for ids in frame)
    tokenizer |= {
        "added_tokens": [],  # A user's "[SEP]" is only text.
        "padding": None,
        "truncation": {
            "direction": "Right",
            "max_length": max_tokens,
            "strategy": "LongestFirst",
            "stride": 0,
        },
        "post_processor": _template(before, after),
    }
    graph = bert_graph(
        weights, pretrained.model.config, pools_first=usage.poolings == ["cls"], n_positions=max_tokens
    )
    return OnnxEncoder(graph, json.dumps(tokenizer, ensure_ascii=False), keeps_end=keeps_end)


def _blind_to_invisibles(original: Tokenizer) -> Tokenizer:
    """An encoder's own rules drop only some invisible characters, and take the others for spaces or words."""
    tokenizer = Tokenizer.from_str(original.to_str())
    own = [tokenizer.normalizer] if tokenizer.normalizer else []
    tokenizer.normalizer = normalizers.Sequence([*dropping_invisibles(), *own])
    return tokenizer


def _pruned(model: dict[str, Any], new_ids: dict[int, int]) -> dict[str, Any]:
    if model["type"] == "Unigram":
        return model | {"vocab": [model["vocab"][old] for old in new_ids], "unk_id": new_ids[model["unk_id"]]}
    return model | {"vocab": {piece: new_ids[old] for piece, old in model["vocab"].items() if old in new_ids}}


def _template(before: list[int], after: list[int]) -> dict[str, Any]:
    """It puts the prompt in too, so that a caller in another language needs to know nothing of it."""
    ends = {"before": before, "after": after}
    pieces = [
        {"SpecialToken": {"id": "before", "type_id": 0}},
        {"Sequence": {"id": "A", "type_id": 0}},
        {"SpecialToken": {"id": "after", "type_id": 0}},
    ]
    special = {name: {"id": name, "ids": ids, "tokens": [name] * len(ids)} for name, ids in ends.items()}
    return {"type": "TemplateProcessing", "single": pieces, "pair": pieces, "special_tokens": special}
