"""Every engine against the PyTorch network, on random models."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from lstmix.config.schema import NetworkConfig
from lstmix.kernel import native
from lstmix.nn.network import Network
from lstmix.runtime.array_scorer import ArrayScorer, check_shapes
from lstmix.runtime.engines import Compiled, Numpy, fastest_engine
from lstmix.text.sequences import Sequences

N_WORDS = 500
WIDTH = 7
N_LABELS = 3
ENGINES = [Numpy(), *map(Compiled, native.panel_widths()), fastest_engine(may_round=True)]
CONFIGS = st.builds(
    NetworkConfig,
    pooling=st.sampled_from(["max", "attention"]),
    bidirectional=st.booleans(),
    hidden_width=st.integers(1, 40),
    n_layers=st.integers(1, 3),
    relu=st.booleans(),
    tag_width=st.integers(1, 4),
)


def random_network(config, n_tags=()):
    network = Network(config, N_WORDS, WIDTH, N_LABELS, n_tags)
    generator = torch.Generator().manual_seed(0)
    for weight in network.parameters():
        weight.data.normal_(0, 0.3, generator=generator)
    return network


def random_texts(lengths, n_tags=()):
    random = np.random.default_rng(0)
    texts = Sequences.of([random.integers(N_WORDS, size=length).tolist() for length in lengths])
    ranges = [(-100, 101), (-100, 101), *((0, n + 1) for n in n_tags)]
    return replace(texts, tags=np.stack([random.integers(*each, len(texts.ids)) for each in ranges], 1))


@pytest.mark.parametrize("engine", ENGINES, ids=lambda e: str(vars(e)))
@given(CONFIGS, st.lists(st.integers(1, 20), max_size=15), st.sampled_from([[], [4, 2]]))
def test_logits_and_traces_equal_pytorchs(engine, config, lengths, n_tags):
    network = random_network(config, n_tags)
    check_shapes(config, network.arrays(), (N_WORDS, WIDTH), n_tags, N_LABELS)
    scorer = ArrayScorer(config, network.arrays(), engine)
    tolerance = 1e-3 if getattr(engine, "is_rounded", False) else 2e-5
    texts = random_texts(lengths, n_tags)
    np.testing.assert_allclose(scorer.score(texts), network.score(texts), atol=tolerance)
    text = random_texts([9], n_tags)
    for ours, theirs in zip(scorer.trace(text), network.trace(text), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=tolerance)


@pytest.mark.parametrize("pooling", ["max", "attention"])
def test_threads_batches_and_limits_on_memory_change_no_bit(pooling):
    config = NetworkConfig(pooling=pooling, hidden_width=64)
    engine = fastest_engine(may_round=True)
    arrays = random_network(config).arrays()
    # More tokens than one call may hold at this width, so they are scored in halves.
    texts = random_texts(range(1, 260))
    expected = ArrayScorer(config, arrays, engine).score(texts)

    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(ArrayScorer(config, arrays, engine).score, texts.chunks(1)))
    assert np.array_equal(np.concatenate(alone), expected)

    # So many words that their gates are not kept, and are worked out for each call.
    large = arrays | {"table": np.pad(arrays["table"], [(0, 200_000), (0, 0)])}
    assert np.array_equal(ArrayScorer(config, large, engine).score(texts), expected)
