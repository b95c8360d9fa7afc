"""How a sentence encoder is meant to be used, from the files that sentence-transformers saves with it.

That library would read them itself, but is slow to import.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor

from lstmix.pretrained.loading import Pretrained

_POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
# The E5 models ask for this in their model cards, and not in their files.
_E5_PROMPT = "query: "
_E5_NAME = re.compile(r"\be5\b", re.IGNORECASE)
_E5_CARD = b'Each input text should start with "query: "'
# How the embedding of [CLS] begins in the default English encoder. A copy that is saved anew has no card.
E5_SIGNATURE = [-0.0020961761474609375, -0.0177154541015625, 0.06719970703125, -0.09014892578125]


@dataclass(frozen=True)
class Usage:
    """A plain transformer has none of the files, and gets the mean of its states with no prompt."""

    poolings: list[str]
    prompt: str
    pools_prompt: bool
    max_tokens: int | None
    is_e5: bool

    @classmethod
    def read(cls, name: str, pretrained: Pretrained) -> Self:
        folder = pretrained.folder
        pooling = _settings(folder / "1_Pooling" / "config.json")
        modes = pooling.get("pooling_mode") or [
            mode for flag, mode in _POOLING_FLAGS.items() if pooling.get(flag)
        ]
        model = _settings(folder / "config_sentence_transformers.json")
        prompts = {key.lower(): value for key, value in (model.get("prompts") or {}).items()}
        default = str(model.get("default_prompt_name")).lower()
        is_e5 = _is_e5(name, pretrained)
        return cls(
            poolings=[modes] if isinstance(modes, str) else modes or ["mean"],
            prompt=prompts.get("classification") or prompts.get(default) or _E5_PROMPT * is_e5,
            pools_prompt=pooling.get("include_prompt", True),
            max_tokens=_settings(folder / "sentence_bert_config.json").get("max_seq_length"),
            is_e5=is_e5,
        )

    def pooled(self, states: Tensor, mask: Tensor) -> Tensor:
        """From `states` [n_texts, n_tokens, width], of which `mask` marks those that count."""
        return torch.cat([_pooled(mode, states, mask.unsqueeze(2)) for mode in self.poolings], 1)


def _is_e5(name: str, pretrained: Pretrained) -> bool:
    """A name on the Hub is its author's. A folder may be called anything, so only what it holds counts."""
    if pretrained.folder != Path(name).expanduser() and _E5_NAME.search(Path(name).name):
        return True
    card = pretrained.folder / "README.md"
    if card.exists() and _E5_CARD in card.read_bytes():
        return True
    embedding = pretrained.model.get_input_embeddings().weight[pretrained.tokenizer.cls_token_id or 0]
    return bool(embedding[: len(E5_SIGNATURE)].tolist() == E5_SIGNATURE)


def _pooled(mode: str, states: Tensor, mask: Tensor) -> Tensor:
    places = mask * torch.arange(1, states.shape[1] + 1, device=states.device).view(1, -1, 1)
    match mode:
        case "cls":
            return states[:, 0]
        case "mean":
            return (states * mask).sum(1) / mask.sum(1)
        case "mean_sqrt_len_tokens":
            return (states * mask).sum(1) / mask.sum(1).sqrt()
        case "weightedmean":
            return (states * places).sum(1) / places.sum(1)
        case "max":
            return states.masked_fill(~mask, -torch.inf).amax(1)
        case "lasttoken":
            return states.take_along_dim(places.argmax(1, keepdim=True), 1)[:, 0]
    raise ValueError(f"it pools by {mode!r}, which lstmix does not know")


def _settings(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes())) if path.exists() else {}
