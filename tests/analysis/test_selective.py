import numpy as np
import pytest

from lstmix.analysis.selective import label_thresholds, lowest_threshold, rows_needed, shared_threshold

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
    assert lowest_threshold(np.arange(59.0), np.ones(59, bool), 0.95, RISK) == (0, 59, 0)
    assert 59 <= rows_needed(np.arange(20.0), np.ones(20, bool), 0.95, RISK) <= 66


def test_an_error_among_the_surest_rows_does_not_end_the_search():
    right = np.arange(1_000) < 995
    assert lowest_threshold(np.arange(1_000.0), right, 0.97, RISK).n_answered == 1_000


def test_rows_that_are_equally_sure_stay_together():
    right = np.arange(200) < 100
    assert lowest_threshold(np.zeros(200), right, 0.9, RISK) is None


def test_no_number_of_rows_helps_a_poor_model():
    assert rows_needed(np.arange(100.0), np.arange(100) % 2 == 0, 0.9, RISK) is None


@pytest.mark.parametrize(
    "error_rates",
    [[0.101] * 8, [0.0] * 4 + [0.101] * 4],
    ids=["every label just too weak", "flawless labels hand their risk on"],
)
def test_the_risk_is_that_any_label_misses(error_rates):
    random = np.random.default_rng(0)
    error_rates = np.array(error_rates)
    guesses = np.repeat(np.arange(8), 100)
    n_missed = 0
    for _ in range(500):
        right = random.random(800) >= error_rates[guesses]
        cuts = label_thresholds(random.random(800), right, guesses, 0.9, 0.2)
        n_missed += any(error_rates[label] > 0.1 for label in cuts)
    assert 0 < n_missed <= 0.2 * 500


def test_each_label_comes_near_its_own_best_threshold():
    random = np.random.default_rng(0)
    guesses = random.integers(3, size=60_000)
    certainty = random.random(60_000)
    right = random.random(60_000) >= np.choose(guesses, [0.01, 0.3 * (1 - certainty), 0.15])
    cuts = label_thresholds(certainty, right, guesses, 0.9, RISK)
    assert cuts.keys() == {0, 1}
    assert cuts[0].n_answered == np.sum(guesses == 0)
    assert 1 / 3 < cuts[1].threshold < 0.42


def test_rare_and_flawless_labels_cost_the_others_no_risk():
    # 29 right answers prove 90% only with the whole risk.
    guesses = np.repeat(np.arange(40), [5] * 37 + [29] * 3)
    cuts = label_thresholds(np.arange(272.0), np.ones(272, bool), guesses, 0.9, RISK)
    assert cuts.keys() == {37, 38, 39}


@pytest.mark.parametrize(("n_wrong", "expected"), [(0, 900), (30, None)])
def test_one_threshold_for_all_labels_must_have_passed_for_each(n_wrong, expected):
    # Label 0 is only seen from 900 up, which is where label 1 makes its mistakes.
    certainty = np.r_[900:1_000, 0:1_000, 900:1_000].astype(float)
    guesses = np.repeat([0, 1], [100, 1_100])
    right = np.arange(1_200) < 1_200 - n_wrong
    cuts = label_thresholds(certainty, right, guesses, 0.9, RISK)
    assert [cuts[label].threshold for label in (0, 1)] == [900, 0]
    assert shared_threshold(cuts.values()) == expected
