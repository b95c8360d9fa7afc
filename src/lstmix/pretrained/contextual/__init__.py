"""Frozen contextual features of words, from ELMo or a Hugging Face encoder."""

from pathlib import Path

import torch

from lstmix.core.errors import LstmixError
from lstmix.pretrained.contextual.elmo import Elmo
from lstmix.pretrained.contextual.elmo_files import holds_elmo, read_elmo
from lstmix.pretrained.contextual.features import Features
from lstmix.pretrained.contextual.transformer import Transformer

__all__ = ["Features", "open_features"]


def open_features(source: str, device: torch.device, cache_bytes: int = 2_000_000_000) -> Features:
    """`source` is a folder with ELMo's options and weights, or a Hugging Face encoder's name or folder."""
    path = Path(source).expanduser()
    if path.is_file():
        raise LstmixError(f"{source} is a file. Give the folder that holds the model's files.")
    if not path.exists() and (path.is_absolute() or source.startswith(".")):
        raise LstmixError(f"There is no folder {source}. Give one that holds ELMo or a Hugging Face encoder.")
    reader = Elmo(*read_elmo(path), device) if holds_elmo(path) else Transformer(source, device)
    return Features(reader, device, cache_bytes)
