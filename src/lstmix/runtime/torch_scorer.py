"""A saved network, in PyTorch."""

from collections.abc import Mapping

import numpy as np
import torch

from lstmix.core.errors import LstmixError
from lstmix.model.destination import RECORD, TOKENIZER
from lstmix.model.record import Record
from lstmix.nn.hardware import choose_device
from lstmix.nn.network import Network
from lstmix.pretrained.contextual import Features, open_features


def load_network(
    record: Record, n_words: int, arrays: Mapping[str, np.ndarray], device: str, origin: str
) -> Network:
    settings, target, n_tags = (
        record.settings,
        choose_device(device),
        [len(tags) for tags in record.tags.values()],
    )
    features = _features(record, target, origin)
    # Built without memory, so that sizes which the weights do not bear out cost nothing.
    with torch.device("meta"):
        network = Network(
            settings.network, n_words, settings.vectors.width, len(record.labels), n_tags, features
        )
    shapes = {name: weight.shape for name, weight in network.named_parameters()}
    if {name: array.shape for name, array in arrays.items()} != shapes:
        raise ValueError(f"its arrays do not fit {RECORD} and {TOKENIZER}")
    network.load_state_dict(
        {name: torch.from_numpy(array).float() for name, array in arrays.items()}, assign=True
    )
    return network.to(target)


def _features(record: Record, device: torch.device, origin: str) -> Features | None:
    if not (source := record.settings.vectors.contextual):
        return None
    needs = f"The model {origin} needs the contextual features of {source}"
    advice = f"If they have moved, correct vectors.contextual in its {RECORD}."
    try:
        features = open_features(source, device, cache_bytes=0)
    except LstmixError as error:
        raise LstmixError(f"{needs}. {error} {advice}") from error
    if features.fingerprint != record.contextual:
        raise LstmixError(f"{needs}, and the weights there are not those that it learned from. {advice}")
    return features
