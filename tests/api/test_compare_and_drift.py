import json
import math
import random
from pathlib import Path

import pytest

import lstmix
from tests.toy import FILLER, TINY, multi_label_rows, toy_rows, write_rows

WEATHER = ["rain", "snow", "wind", "cloud"]


def weather_texts(n_rows, seed=0):
    rng = random.Random(seed)
    return [" ".join(rng.choices(WEATHER, k=4) + rng.choices(FILLER, k=2)) for _ in range(n_rows)]


def with_weather(n_rows, seed=0):
    texts, labels = toy_rows(n_rows, seed)
    return texts + weather_texts(n_rows // 10, seed), labels + ["weather"] * (n_rows // 10)


@pytest.fixture(scope="module")
def wider():
    return lstmix.TextClassifier(settings=TINY).fit(*with_weather(200))


def test_compare_counts_by_hand_across_label_sets(classifier, wider, model_folder, call_cli, tmp_path):
    texts, labels = with_weather(100, 3)
    labels[0] = "food"  # Wrong for both.
    before = classifier.predict(texts) == labels
    after = wider.predict(texts) == labels
    result = lstmix.compare(classifier, wider, texts, labels)
    assert (result.old, result.new) == pytest.approx((before.mean(), after.mean()))
    assert (result.fixed, result.broken) == ((after & ~before).sum(), (before & ~after).sum())
    n_changed = result.fixed + result.broken
    tail = sum(math.comb(n_changed, n) for n in range(result.broken + 1)) / 2**n_changed
    assert result.p_value == pytest.approx(2 * tail)
    assert result.per_label["weather"] == {"old": 0, "new": 1, "support": 10, "fixed": 10, "broken": 0}
    assert result.warnings == ["Only the new model has 'weather'."]
    assert "The new model is better" in str(result)
    assert "worse" in str(lstmix.compare(wider, classifier, texts, labels))

    wider.save(tmp_path / "new")
    data = write_rows(tmp_path / "rows.jsonl", make=lambda *_: (texts, labels))
    printed = json.loads(call_cli("compare", model_folder, tmp_path / "new", data, "--json").stdout)
    assert all(printed[key] == getattr(result, key) for key in ("rows", "fixed", "p_value", "per_label"))
    assert "became 'weather'" in call_cli("compare", model_folder, tmp_path / "new", data).stdout


def test_a_model_is_no_different_from_itself(multi_label_classifier):
    result = lstmix.compare(multi_label_classifier, multi_label_classifier, *multi_label_rows(50, 3))
    assert (result.metric, result.fixed, result.broken, result.p_value) == ("micro_f1", 0, 0, 1)


def test_models_of_two_tasks_are_not_compared(classifier, multi_label_classifier):
    with pytest.raises(lstmix.LstmixError, match="single-label and the new one is multi-label"):
        lstmix.compare(classifier, multi_label_classifier, *toy_rows(10))


@pytest.fixture(scope="module")
def watched():
    return lstmix.TextClassifier(settings=TINY).fit(*toy_rows(2_000))


def test_the_same_traffic_has_not_drifted(watched, multi_label_classifier):
    assert not any(watched.drift(toy_rows(500, seed)[0]).drifted for seed in range(5, 15))
    assert not multi_label_classifier.drift(multi_label_rows(500, 5)[0]).drifted


def test_a_new_category_is_flagged_and_grouped(watched, call_cli, tmp_path):
    texts = toy_rows(800, 5)[0] + weather_texts(200)
    result = watched.drift(texts)
    assert result.drifted
    assert result.unfamiliar.share > 2 * result.unfamiliar.expected
    assert set(result.new_words) == set(WEATHER)
    assert set(result.groups[0].words) >= set(WEATHER)

    watched.save(tmp_path / "model")
    (tmp_path / "new.txt").write_text("\n".join(texts))
    assert (
        json.loads(call_cli("drift", tmp_path / "model", tmp_path / "new.txt", "--json").stdout)
        == result.to_dict()
    )
    assert "has moved" in call_cli("drift", tmp_path / "model", tmp_path / "new.txt").stdout


def test_a_change_in_the_labels_shares_is_flagged(watched):
    texts = toy_rows(1_000, 5)[0]
    result = watched.drift(texts[::2] + texts[1:200:2])
    assert result.drifted
    assert {shift.label: round(shift.share, 1) for shift in result.shifts} == {"sport": 0.8, "food": 0.2}


def test_an_older_model_says_what_it_lacks():
    folder = next(
        path.parent for path in (Path(__file__).parents[1] / "model/format_1").glob("*/config.json")
    )
    with pytest.raises(lstmix.LstmixError, match="lacks the statistics"):
        lstmix.load(folder).drift(["The <e1>goal</e1> of a <e2>match</e2>."])
