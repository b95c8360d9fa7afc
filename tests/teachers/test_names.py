"""Sorting texts by the labels' names."""

import numpy as np

from lstmix.teachers.names import sort_by_names


def test_texts_follow_the_names_and_not_their_form_in_a_lower_layer():
    random = np.random.default_rng(0)
    classes, forms = random.integers(3, size=(2, 300))
    meanings, shapes = random.normal(size=(2, 3, 20))
    top = meanings[classes] + random.normal(size=(300, 20))
    texts = np.stack([shapes[forms], top], axis=1).astype(np.float32)
    names = np.stack([shapes, meanings], axis=1).astype(np.float32)

    logits = sort_by_names(names, texts, texts[:0], np.empty((0, 3)))
    assert (logits.argmax(1) == classes).mean() > 0.95


def test_texts_follow_the_names_and_not_a_style_that_sets_them_further_apart():
    random = np.random.default_rng(0)
    classes, styles = random.integers(2, size=(2, 400))
    meaning, style = np.eye(40)[:2]
    signs = np.array([[-1], [1]])
    texts = signs[classes] * meaning + 3 * signs[styles] * style + 0.3 * random.normal(size=(400, 40))
    names = signs * (meaning + 0.3 * style)

    logits = sort_by_names(names[:, None], texts[:, None], texts[:0, None], np.empty((0, 2)))
    assert (logits.argmax(1) == classes).mean() > 0.95
