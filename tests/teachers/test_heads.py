"""The heads, beside scikit-learn's."""

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import normalize

from lstmix.tasks.multi_label import MultiLabel
from lstmix.tasks.single_label import SingleLabel
from lstmix.teachers.heads import Evidence, Method, choose_method, fit_head, with_self_training

TASK = SingleLabel([0, 1, 2])


def clusters(n_rows, noise, seed=0):
    """Vectors of two layers, their classes, and the classes' true centres."""
    centres = np.random.default_rng(0).normal(size=(3, 2, 20)).astype(np.float32)
    classes = np.arange(n_rows) % 3
    vectors = centres[classes] + noise * np.random.default_rng(seed + 1).normal(size=(n_rows, 2, 20))
    return vectors.astype(np.float32), classes, centres


def features(vectors):
    return np.hstack([normalize(layer - layer.mean(0)) for layer in vectors.swapaxes(0, 1)]) / 2**0.5


def ones(targets):
    return np.ones(len(targets), np.float32)


def evidence(vectors, classes, names):
    return Evidence(TASK, vectors, TASK.targets(classes.tolist()), ones(classes), names)


@pytest.mark.parametrize("n_rows", [30, 300], ids=["fewer rows than features", "more"])
def test_for_one_label_it_is_shrunken_discriminant_analysis(n_rows):
    vectors, classes, centres = clusters(n_rows, noise=3)
    ours = fit_head(evidence(vectors, classes, centres), Method(0.8, 0)).logits(vectors)
    reference = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.8).fit(features(vectors), classes)
    theirs = reference.decision_function(features(vectors))
    ours, theirs = (logits - logits.mean(1, keepdims=True) for logits in (ours, theirs))
    np.testing.assert_allclose(ours / ours.std(), theirs / theirs.std(), atol=1e-3)


def test_for_several_labels_it_is_logistic_regression():
    vectors, _, centres = clusters(300, noise=3)
    targets = vectors[:, 0, :3] + 3 * np.random.default_rng(9).normal(size=(300, 3)) > 0
    task = MultiLabel([0, 1, 2])
    ours = task.probabilities(
        fit_head(Evidence(task, vectors, targets, ones(targets), centres), Method(0.8, 0)).logits(vectors)
    )
    reference = OneVsRestClassifier(LogisticRegression(C=30)).fit(features(vectors), targets)
    np.testing.assert_allclose(ours, reference.predict_proba(features(vectors)), atol=0.03)


@pytest.mark.parametrize("task", [TASK, MultiLabel([0, 1, 2])])
def test_a_weight_counts_as_so_many_copies(task):
    vectors, classes, centres = clusters(90, noise=3)
    targets = TASK.targets(classes.tolist())
    counts = 1 + classes + np.arange(90) % 4
    copies = np.arange(90).repeat(counts)
    weighted = fit_head(Evidence(task, vectors, targets, counts.astype(np.float32), centres), Method(0.8, 3))
    copied = fit_head(Evidence(task, vectors[copies], targets[copies], ones(copies), centres), Method(0.8, 3))
    # The regression stops short of its optimum, at a place that depends on the processor's rounding.
    np.testing.assert_allclose(weighted.logits(vectors), copied.logits(vectors), atol=0.05)


def test_names_count_only_where_they_help():
    vectors, classes, centres = clusters(30, noise=3)
    assert choose_method(evidence(vectors, classes, centres), seed=0).method.name_rows
    assert not choose_method(evidence(vectors, classes, centres[[1, 2, 0]]), seed=0).method.name_rows


def test_unlabelled_texts_count_only_where_they_help():
    vectors, classes, centres = clusters(45, noise=3)
    labeled = evidence(vectors, classes, np.zeros_like(centres))
    plain = choose_method(labeled, seed=0)
    others, other_classes, _ = clusters(3_000, noise=3, seed=1)
    foreign = 3 * np.roll(clusters(1_500, noise=1, seed=2)[0], 1, axis=2)

    def error(unlabeled):
        given = labeled._replace(unlabeled=unlabeled)
        head = fit_head(given, with_self_training(plain, given, seed=0).method)
        return (head.logits(others[1_500:]).argmax(1) != other_classes[1_500:]).mean()

    assert error(others[:1_500]) < error(None) - 0.02
    assert error(foreign) == error(None)


def test_its_scores_are_calibrated():
    vectors, classes, centres = clusters(600, noise=4)
    rows = evidence(vectors, classes, centres)
    head = fit_head(rows, choose_method(rows, 0).method)
    new_vectors, new_classes, _ = clusters(3_000, noise=4, seed=1)
    scores = TASK.probabilities(head.logits(new_vectors))
    assert abs(scores.max(1).mean() - (scores.argmax(1) == new_classes).mean()) < 0.04


def test_a_correction_is_chosen_where_classes_spread_unequally():
    """A discriminant takes their spreads for equal, and so draws the border in the wrong place."""
    random = np.random.default_rng(0)
    classes = np.arange(3_000) % 3
    centres = clusters(3, noise=0)[2]
    noise = np.array([0.2, 1, 6])[classes, None, None] * random.normal(size=(3_000, 2, 20))
    vectors = (centres[classes] + noise).astype(np.float32)
    rows = evidence(vectors[:2_000], classes[:2_000], centres)
    method = choose_method(rows, seed=0).method

    def error(method):
        head = fit_head(rows, method)
        return (head.logits(vectors[2_000:]).argmax(1) != classes[2_000:]).mean()

    assert method.is_corrected
    assert error(method) < error(method._replace(is_corrected=False))
