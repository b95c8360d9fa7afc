"""A run's sizes and schedule, worked out by hand from `docs/method.md`."""

import numpy as np
import pytest

from lstmix.config.loading import build_config
from lstmix.text.sequences import Sequences
from lstmix.text.texts import Labeled, Texts
from lstmix.training.corpus import Corpus
from lstmix.training.plan import make_plan
from lstmix.training.schedule import schedule_at


def plan(n_labeled, n_unlabeled=0, length=10, settings=None, n_classes=2):
    """The plan for texts of one length. It needs nothing of them but their sizes."""

    def sequences(n_texts):
        return Sequences(np.ones(n_texts * length, np.int8), np.full(n_texts, length))

    train = Labeled([""] * n_labeled, sequences(n_labeled), np.zeros((n_labeled, n_classes), bool))
    unlabeled = Texts([""] * n_unlabeled, sequences(n_unlabeled))
    corpus = Corpus(None, None, train, None, unlabeled, dev_is_ours=False)
    return make_plan(build_config(settings=settings, encoder="none"), corpus)


@pytest.mark.parametrize(("length", "batch_tokens"), [(10, 32 * 10), (100, 32 * 100), (200, 4_000)])
def test_a_batch_has_32_texts_and_at_most_4000_tokens(length, batch_tokens):
    assert plan(1_000, length=length).batch_tokens == batch_tokens


@pytest.mark.parametrize(
    ("n_labeled", "n_unlabeled", "steps", "labeled_rate"),
    [
        pytest.param(1_600, 0, 20 * 1_600 / 32, 1.0, id="20 passes over the labelled rows"),
        pytest.param(160, 0, 300, 1.0, id="at least 300 steps"),
        pytest.param(800, 6_400, 5 * 6_400 / 32, 0.5, id="5 passes over the unlabelled text"),
        pytest.param(160, 6_400, 5 * 6_400 / 32, 0.25, id="labels in at least one step of four"),
    ],
)
def test_the_length_of_a_run(n_labeled, n_unlabeled, steps, labeled_rate):
    sized = plan(n_labeled, n_unlabeled)
    assert sized.steps == steps
    assert sized.labeled_rate == labeled_rate
    assert sized.unlabeled_rate == 1


def test_beyond_the_ceiling_more_rows_bring_no_more_steps():
    twenty_passes = 20 * 10_000 * 200 / 4_000
    assert plan(10_000, length=200).steps == plan(20_000, length=200).steps < twenty_passes


def test_with_very_many_labels_the_unlabelled_text_has_one_step_of_four():
    sized = plan(20_000, 1_000, length=200)
    assert sized.labeled_rate == 1
    assert sized.unlabeled_rate == 0.25


@pytest.mark.parametrize(("n_tokens", "passes"), [(100_000, 25), (10_000_000, 7), (30_000_000, 150 / 30)])
def test_word2vec_takes_25_to_7_passes_and_at_most_150_million_tokens(n_tokens, passes):
    assert plan(n_tokens // 1_000, length=1_000).word2vec_epochs == passes


@pytest.mark.parametrize(
    ("settings", "steps", "eval_every"),
    [
        ({"training.steps": 200}, 200, 200 / 20),
        ({"training.max_steps": 100}, 100, 100 / 20),
        ({"training.max_steps": 5_000}, 1_000, 1_000 / 20),
        ({"training.epochs": 3}, 3 * 1_600 / 32, 1_600 / 32),
    ],
    ids=str,
)
def test_a_length_that_is_asked_for(settings, steps, eval_every):
    sized = plan(1_600, settings=settings)
    assert sized.steps == steps
    assert sized.eval_every == eval_every


@pytest.mark.parametrize(("progress", "ramp"), [(0, 0), (0.2, 0), (0.25, 0.25), (0.4, 1), (1, 1)])
def test_after_a_fifth_of_the_run_the_teacher_gives_way_to_entropy_and_vat(progress, ramp):
    schedule = schedule_at(build_config(), step=0, progress=progress)
    assert schedule.ramp == pytest.approx(ramp)
    assert schedule.teacher_weight == pytest.approx(1 - ramp)


def test_the_estimate_counts_the_linear_model_of_many_classes():
    def seconds(n_classes, **settings):
        return plan(15_000, settings={"training.max_steps": 1, **settings}, n_classes=n_classes).cpu_seconds

    assert seconds(1_500) > 60 > 15 > seconds(2)
    assert seconds(1_500, **{"teacher.blend": False}) < 15
