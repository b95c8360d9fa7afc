"""A saved network in PyTorch, for a GPU or for contextual features.

`nn.network.Network` is itself a scorer.
"""

import torch

from lstmix.config.schema import Config
from lstmix.core.arrays import Arrays
from lstmix.core.errors import LstmixError
from lstmix.core.messages import option
from lstmix.nn.hardware import choose_device
from lstmix.nn.network import Network
from lstmix.pretrained.contextual import open_features
from lstmix.pretrained.contextual.features import Features
from lstmix.text.tokenizer import Tokenizer


def load_network(
    settings: Config,
    tokenizer: Tokenizer,
    n_labels: int,
    arrays: Arrays,
    features: Features | None,
) -> Network:
    n_words = max(tokenizer.ids.values()) + 1
    n_tags = [len(tags) for tags in tokenizer.tags.values()]
    # Built without memory, so that sizes which the weights do not bear out cost nothing.
    with torch.device("meta"):
        network = Network(settings.network, n_words, settings.vectors.width, n_labels, n_tags, features)
    shapes = {name: weight.shape for name, weight in network.named_parameters()}
    if {name: array.shape for name, array in arrays.items()} != shapes:
        raise ValueError("its arrays do not fit config.json and tokenizer.json")
    network.load_state_dict(
        {name: torch.from_numpy(array).float() for name, array in arrays.items()}, assign=True
    )
    return network


def moved(network: Network, device: str) -> Network:
    target = choose_device(device)
    try:
        return network.to(target)
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        raise LstmixError(
            f"The model is sound, but the {target.type} device cannot take it: {cause} "
            f"Use {option('device', 'cpu')}."
        ) from error


def load_features(settings: Config, fingerprint: str | None, device: str, origin: str) -> Features | None:
    """The contextual features that the model `origin` learned from, if any."""
    if not (source := settings.vectors.contextual):
        return None
    target = choose_device(device)
    needs = f"The model {origin} needs the contextual features of {source}"
    advice = "If they have moved, correct vectors.contextual in its config.json."
    try:
        features = open_features(source, target, cache_bytes=0)
    except LstmixError as error:
        raise LstmixError(f"{needs}. {error} {advice}") from error
    if features.fingerprint != fingerprint:
        raise LstmixError(f"{needs}, and the weights there are not those that it learned from. {advice}")
    return features
