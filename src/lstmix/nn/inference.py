"""A network's logits for many texts."""

import numpy as np
import torch

from lstmix.nn.batch import Batch
from lstmix.nn.network import MaxPoolNetwork
from lstmix.nn.parallel import cores_for_workers
from lstmix.text.sequences import Floats, Sequences

_BATCH_TOKENS = {"cpu": 8_000}
_ACCELERATOR_BATCH_TOKENS = 64_000


@torch.no_grad()
def network_logits(network: MaxPoolNetwork, texts: Sequences) -> Floats:
    """[n_texts, n_labels], in the texts' order, in fp32 and without dropout."""
    device = network.table.device
    logits = np.empty((len(texts), len(network.output_bias)), np.float32)
    batch_tokens = _BATCH_TOKENS.get(device.type, _ACCELERATOR_BATCH_TOKENS)
    with cores_for_workers():
        for rows in texts.batches(np.arange(len(texts)), batch_tokens):
            logits[rows] = network(Batch.of(texts, rows, device)).cpu().numpy()
    return logits
