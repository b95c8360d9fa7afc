import numpy as np
import pytest

from lstmix.analysis.selective import lowest_threshold, rows_needed

RISK = 0.05


@pytest.mark.parametrize(
    "error_rate",
    [lambda certainty: 0.3 * (1 - certainty), lambda certainty: np.full_like(certainty, 0.105)],
    ids=["falling", "just too high everywhere"],
)
def test_the_promise_is_missed_no_more_often_than_the_risk(error_rate):
    random = np.random.default_rng(0)
    n_missed = 0
    for _ in range(1_000):
        certainty = random.random(400)
        right = random.random(400) >= error_rate(certainty)
        if cut := lowest_threshold(certainty, right, 0.9, RISK):
            n_missed += error_rate(np.linspace(cut.threshold, 1, 100)).mean() > 0.1
    assert n_missed <= RISK * 1_000


def test_plenty_of_rows_come_near_the_best_threshold():
    random = np.random.default_rng(0)
    certainty = random.random(50_000)
    right = random.random(50_000) >= 0.3 * (1 - certainty)
    assert 1 / 3 < lowest_threshold(certainty, right, 0.9, RISK).threshold < 0.38


def test_flawless_rows_pass_from_the_rule_of_three():
    assert lowest_threshold(np.arange(58.0), np.ones(58, bool), 0.95, RISK) is None
    assert lowest_threshold(np.arange(59.0), np.ones(59, bool), 0.95, RISK) == (0, 59)
    assert 59 <= rows_needed(np.arange(20.0), np.ones(20, bool), 0.95, RISK) <= 66


def test_an_error_among_the_surest_rows_does_not_end_the_search():
    right = np.arange(1_000) < 995
    assert lowest_threshold(np.arange(1_000.0), right, 0.97, RISK).n_answered == 1_000


def test_rows_that_are_equally_sure_stay_together():
    right = np.arange(200) < 100
    assert lowest_threshold(np.zeros(200), right, 0.9, RISK) is None


def test_no_number_of_rows_helps_a_poor_model():
    assert rows_needed(np.arange(100.0), np.arange(100) % 2 == 0, 0.9, RISK) is None
