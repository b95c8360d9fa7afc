import os
import re
from pathlib import Path

import pytest

from lstmix import LstmixError
from lstmix.tasks.relation_scores import official_scores, usual_negative

SAMPLES = Path(os.environ.get("LSTMIX_DATA", "missing"), "semeval2010_task8/scorer_samples")


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="LSTMIX_DATA does not hold the SemEval scorer's samples")
@pytest.mark.parametrize("number", [1, 2, 3, 5])
def test_the_official_scorers_samples(number):
    key, answers = (
        dict(line.split() for line in (SAMPLES / f"{name}{number}.txt").read_text().splitlines())
        for name in ("answer_key", "proposed_answer")
    )
    report = (SAMPLES / f"result_scores{number}.txt").read_text().rpartition("MACRO-averaged")[2]
    scores = official_scores(list(key.values()), [answers.get(row) for row in key], "Other")
    assert [f"{100 * score:.2f}" for score in scores[:3]] == re.findall(r"([\d.]+)%", report)[:3]
    assert scores.average == "macro"


def test_a_semeval_case():
    rows = [
        ("Cause(e1,e2)", "Cause(e1,e2)"),
        ("Cause(e2,e1)", "Cause(e1,e2)"),
        ("Cause(e2,e1)", None),
        ("Cause(e2,e1)", "Absent(e1,e2)"),
        ("Part(e2,e1)", "Part(e2,e1)"),
        ("Other", "Part(e1,e2)"),
        ("Other", "Part(e2,e1)"),
        ("Other", "Other"),
    ]
    # Cause has P = 1/2, R = 1/4, F1 = 1/3. Part has P = 1/3, R = 1, F1 = 1/2. Absent is not in the key.
    assert official_scores(*zip(*rows, strict=True), "Other") == pytest.approx(
        (5 / 12, 5 / 8, 5 / 12, "macro")
    )


def test_a_tacred_case():
    rows = [
        ("per:age", "per:age"),
        ("per:title", "per:title"),
        ("per:title", "per:age"),
        ("org:founded", "no_relation"),
        ("org:founded", None),
        ("no_relation", "per:title"),
        ("no_relation", "no_relation"),
    ]
    # Two are right, of four claimed and five true relations.
    scores = official_scores(*zip(*rows, strict=True), "no_relation")
    assert scores == pytest.approx((2 / 4, 2 / 5, 4 / 9, "micro"))


@pytest.mark.parametrize(
    ("truth", "predicted", "negative", "expected"),
    [
        ([0, 1, 1], [0, 1, 0], 0, (1, 1 / 2, 2 / 3)),
        ([0, 1], [0, 0], None, (1 / 2, 1 / 2, 1 / 2)),
        (["A(e1,e2)", "b"], ["A(e1,e2)", None], None, (1, 1 / 2, 2 / 3)),
        (["Other"], ["A(e1,e2)"], "Other", (0, 0, 0)),
        ([], [], None, (0, 0, 0)),
    ],
)
def test_other_labels_get_the_micro_average(truth, predicted, negative, expected):
    assert official_scores(truth, predicted, negative) == pytest.approx((*expected, "micro"))


def test_unequal_lengths_are_refused():
    with pytest.raises(LstmixError, match="2 true labels but 1 predictions"):
        official_scores(["a", "b"], ["a"], None)


@pytest.mark.parametrize("name", ["Other", "no_relation", "No Relation", "NA", "n/a", "NONE"])
def test_a_usual_negative_is_found(name):
    assert usual_negative(["mother", name, 3]) == name


def test_the_plainest_negative_wins_and_none_is_invented():
    assert usual_negative(["other", "no_relation", "none"]) == "no_relation"
    assert usual_negative(["per:other_family", 0]) is None


def test_a_prediction_cannot_change_the_kind_of_average():
    truth, labels = ["A(e1,e2)", "Other"], ["A(e1,e2)", "Synonym", "Other"]
    averages = {official_scores(truth, ["A(e1,e2)", guess], "Other", labels).average for guess in labels}
    assert averages == {"micro"}
