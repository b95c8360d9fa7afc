"""A run's sizes and schedule, worked out by hand from `docs/method.md`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lstmix.config.schema import Config
from lstmix.corpus.corpus import Extent
from lstmix.data import dataset_from
from lstmix.planning.estimate import expected_seconds
from lstmix.planning.sizing import size_run
from lstmix.training.schedule import schedule_at
from tests.runs import recipe_for
from tests.toy import toy_rows


def extent_of(n_labeled, n_unlabeled=0, length=10, n_classes=2, n_folds=0):
    return Extent(
        np.full(n_labeled, length), n_classes, n_unlabeled_tokens=n_unlabeled * length, n_folds=n_folds
    )


def plan_of(extent, settings=None):
    data = dataset_from(*toy_rows(10), ["a text"] if extent.n_unlabeled_tokens else None)
    return size_run(
        extent, recipe_for(data, settings={"training.refit": False} | (settings or {}), encoder="none")
    )


def plan(n_labeled, n_unlabeled=0, length=10, settings=None):
    """The sizes for texts of one length."""
    return plan_of(extent_of(n_labeled, n_unlabeled, length), settings).settings.training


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
    assert plan_of(extent_of(n_tokens // 1_000, length=1_000)).settings.vectors.epochs == passes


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
    schedule = schedule_at(Config(), step=0, progress=progress)
    assert schedule.ramp == pytest.approx(ramp)
    assert schedule.teacher_weight == pytest.approx(1 - ramp)


def test_the_estimate_counts_the_linear_model_of_many_classes():
    def seconds(n_classes, **settings):
        extent = extent_of(15_000, n_classes=n_classes)
        return sum(expected_seconds(plan_of(extent, {"training.max_steps": 1, **settings}), extent, []))

    assert seconds(1_500) > 60 > 15 > seconds(2)
    assert seconds(1_500, **{"teacher.blend": False}) < 15


def refitted(n_steps, n_folds, limit):
    settings = {"training.refit": True, "training.steps": n_steps, "training.max_steps": limit}
    return plan_of(extent_of(100, n_folds=n_folds), settings).steps


@pytest.mark.parametrize(
    ("limit", "expected"),
    [
        pytest.param(None, (4_000, 2, 600, 1_200), id="each part has 30%"),
        pytest.param(100_000, (4_000, 2, 600, 1_200), id="a limit that is not reached"),
        pytest.param(3_200, (2_000, 2, 300, 600), id="all shrink alike"),
        pytest.param(520, (400, 0, 0, 120), id="folds that would be too short go"),
    ],
)
def test_a_refit_shares_the_limit_on_steps(limit, expected):
    assert refitted(4_000, 2, limit) == expected


@given(n_steps=st.integers(1, 5_000), n_folds=st.integers(0, 4), limit=st.integers(2, 8_000))
def test_any_limit_is_kept_and_leaves_steps_for_the_refit(n_steps, n_folds, limit):
    steps = refitted(n_steps, n_folds, limit)
    assert steps.total <= limit
    assert 1 <= steps.main <= n_steps
    assert steps.finish >= 1
    assert steps.fold >= 1 or not steps.n_folds
