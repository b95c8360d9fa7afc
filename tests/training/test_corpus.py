import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lstmix.config.schema import Config, TrainingConfig
from lstmix.core.progress import Monitor
from lstmix.corpus.batches import epoch
from lstmix.corpus.building import build_corpus
from lstmix.corpus.held_out import split_dev
from lstmix.data import dataset_from
from lstmix.text.sequences import Sequences
from tests.toy import toy_rows


def labeled(texts, targets):
    return texts, np.eye(4, dtype=bool)[targets]


@given(
    st.lists(st.tuples(st.integers(0, 40), st.integers(0, 3)), min_size=1, max_size=120), st.integers(0, 9)
)
def test_the_split_keeps_copies_together_and_every_label_in_training(rows, seed):
    texts = [f"Text {number}" if row % 2 else f" text  {number}" for row, (number, _) in enumerate(rows)]
    numbers, targets = np.array(rows).T
    held_out = split_dev(*labeled(texts, targets), TrainingConfig(dev_share=0.3, seed=seed))
    assert not set(numbers[held_out]) & set(numbers[~held_out])
    assert set(targets[~held_out]) == set(targets)


def test_the_split_is_stratified():
    targets = np.repeat([0, 1, 2], [900, 80, 20])
    held_out = split_dev(*labeled([str(row) for row in range(1000)], targets), TrainingConfig(dev_share=0.1))
    assert np.bincount(targets[held_out]).tolist() == [90, 8, 2]


def test_a_dev_set_adds_no_words_and_its_faults_are_reported():
    (texts, labels), monitor = toy_rows(40), Monitor()
    dev = dataset_from([texts[0], "zebra zebra zebra", "soup"], [labels[0], "food", "music"])
    corpus = build_corpus(dataset_from(texts, labels), dev, Config(), monitor)
    assert "zebra" not in corpus.tokenizer.vocabulary
    assert (len(corpus.dev), len(corpus.all_labeled)) == (2, 40)
    assert any("music" in warning for warning in monitor.warnings)
    assert any("also has the text of 1 dev row" in warning for warning in monitor.warnings)


@pytest.mark.parametrize("budget", [1, 30, 1000])
@given(lengths=st.lists(st.integers(1, 50), min_size=1, max_size=200))
def test_an_epoch_has_every_row_once_within_the_token_budget(budget, lengths):
    texts = Sequences.of([[2] * length for length in lengths])
    batches = epoch(texts.lengths, budget, np.random.default_rng(0))
    assert sorted(np.concatenate(batches)) == list(range(len(lengths)))
    assert all(len(rows) == 1 or texts.padded(rows).size <= budget for rows in batches)
