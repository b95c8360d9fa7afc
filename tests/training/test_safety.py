"""Calibration, the choice of weights, the verdict, the schedule and class weights."""

import numpy as np
import pytest

from lstmix import TextClassifier
from lstmix.config.schema import Config, TrainingConfig
from lstmix.tasks.scaling import fit_scale
from lstmix.tasks.single_label import SingleLabel
from lstmix.training.calibration import BlendPrior, calibrate
from lstmix.training.schedule import schedule_at
from lstmix.training.selection import Selection, has_collapsed
from lstmix.training.verdict import judge
from tests.toy import TINY, toy_rows

THREE, TWO = SingleLabel(["a", "b", "c"]), SingleLabel(["a", "b"])


def one_hot(indices, n_labels=2):
    return np.eye(n_labels, dtype=bool)[indices]


def honest_logits(n_rows):
    """Logits, and targets that are drawn from their softmax."""
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (n_rows, 3))
    return logits, one_hot((logits + random.gumbel(size=logits.shape)).argmax(1), 3)


@pytest.mark.parametrize("exaggeration", [0.2, 1, 5])
def test_calibration_undoes_an_exaggeration(exaggeration):
    logits, targets = honest_logits(5_000)
    scale = fit_scale(THREE, exaggeration * logits, targets, np.ones(5_000))
    assert scale * exaggeration == pytest.approx(1, abs=0.06)


def test_a_few_rows_that_are_all_right_do_not_make_a_model_certain():
    assert fit_scale(TWO, np.array([[1.0, -1.0]] * 10), one_hot([0] * 10), np.ones(10)) < 2


def test_the_blend_leans_on_the_path_that_knows_more():
    logits, targets = honest_logits(2_000)
    noise = np.random.default_rng(1).normal(0, 2, logits.shape)
    blend = calibrate(THREE, logits, noise, targets, np.ones(2_000), BlendPrior())
    assert blend.network > 10 * blend.linear


@pytest.mark.parametrize(("n_rows", "kept"), [(50, 3), (5_000, 2)])
def test_later_weights_are_kept_unless_they_are_clearly_worse(n_rows, kept):
    selection = Selection()
    for step, score in enumerate([0.7, 0.9, 0.88, 0.5], 1):
        selection.offer(step, score, n_rows, TrainingConfig())
    assert selection.kept_step == kept


@pytest.mark.parametrize(("counts", "collapsed"), [([50, 50], True), ([99, 1], False)])
def test_one_label_for_everything_is_a_collapse_unless_the_labels_are_like_that(counts, collapsed):
    assert has_collapsed(one_hot([0] * 100), one_hot(np.repeat([0, 1], counts))) == collapsed


@pytest.mark.parametrize(
    ("n_rows", "ours", "theirs", "verdict"),
    [
        (400, 10, 60, "is better than the linear"),
        (400, 60, 10, "is worse than the linear"),
        (400, 10, 12, "too few to rule out chance"),
        (400, 12, 10, "no better than the linear"),
        (20, 1, 3, "too few to tell"),
        (400, 200, 250, "no better than always"),
    ],
)
def test_the_verdict_follows_the_counts_of_mistakes(n_rows, ours, theirs, verdict):
    targets = np.arange(n_rows) % 2
    model, linear = (np.where(np.arange(n_rows) < n, 1 - targets, targets) for n in (ours, theirs))
    comparison, is_bad_news = judge(TWO, one_hot(model), one_hot(linear), one_hot(0), one_hot(targets))
    assert verdict in comparison.verdict
    assert is_bad_news == ("worse" in verdict or "always" in verdict)


def test_the_teacher_hands_over_to_the_unsupervised_losses_and_the_rate_ends_at_zero():
    start, end = schedule_at(Config(), 0, 0.0), schedule_at(Config(), 100, 1.0)
    assert (start.teacher_weight, start.ramp, end.ramp, end.learning_rate) == (1, 0, 1, 0)


def test_class_weights_give_a_contested_text_to_the_rare_label():
    texts = ["plain words"] * 160 + ["odd words"] * 40
    labels = ["common"] * 188 + ["rare"] * 12
    settings = TINY | {"training.dev_share": 0, "training.steps": 150}
    for class_weight, expected in ((None, "common"), ("balanced", "rare")):
        model = TextClassifier(class_weight=class_weight, settings=settings).fit(texts, labels)
        assert model.predict(["odd words"])[0] == expected


def test_training_on_noise_says_that_it_learned_nothing():
    texts, labels = toy_rows(400)
    labels = np.random.default_rng(0).choice(["a", "b"], len(labels), p=[0.8, 0.2])
    assert "no better" in TextClassifier(settings=TINY).fit(texts, labels).summary_["comparison"]["verdict"]
