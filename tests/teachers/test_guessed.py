"""Labels that a program gave."""

import csv
import json

import numpy as np
import pytest
from safetensors.numpy import load_file
from scipy.special import log_softmax

import lstmix
from lstmix import LstmixError, RelationClassifier, TextClassifier
from lstmix.tasks.confusion import weigh_guesses
from lstmix.tasks.multi_label import MultiLabel
from lstmix.tasks.single_label import SingleLabel
from tests.toy import (
    BARELY_TRAINED,
    SMALL,
    TINY,
    TINY_FLAGS,
    TOPICS,
    multi_label_rows,
    relation_rows,
    sparse_rows,
    toy_rows,
    write_rows,
)

OTHER = {"sport": "food", "food": "sport"}
# To the tiny encoder these are unknown tokens, and no trusted row has them.
NEW_WORDS = {"sport": "zebra", "food": "quince"}
NEW_TEXTS = [f"the {word}" for word in NEW_WORDS.values()]


def with_new_words(n_rows):
    """Texts that the trusted rows can judge, and then some of which only a guess can tell."""
    texts, labels = toy_rows(n_rows, seed=1)
    new_labels = list(NEW_WORDS) * 20
    fillers = np.random.default_rng(0).choice(["the", "a", "was", "very", "we", "it"], (40, 3))
    new = [" ".join([*words, NEW_WORDS[label]]) for words, label in zip(fillers, new_labels, strict=True)]
    return texts + new, labels + new_labels


@pytest.mark.parametrize(
    "confusion",
    [
        [[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8]],
        [[0.45, 0.5, 0.05], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8]],
        [[0.6, 0.3, 0.1]] * 3,
    ],
    ids=["noisy", "one-sided", "random"],
)
def test_the_evidence_is_that_of_the_true_confusion_matrix(confusion):
    random = np.random.default_rng(0)
    logits = random.normal(0, 3, (20_000, 3)).astype(np.float32)
    classes = (logits + random.gumbel(size=logits.shape)).argmax(1)
    guesses = (np.log(confusion)[classes] + random.gumbel(size=logits.shape)).argmax(1)
    marks = np.eye(3, dtype=bool)[guesses]
    evidence = weigh_guesses(SingleLabel([0, 1, 2]), logits, marks, marks[:0], marks[:0]).evidence
    expected = log_softmax(np.log(confusion).T[guesses], axis=1)
    np.testing.assert_allclose(np.exp(log_softmax(evidence, axis=1)), np.exp(expected), atol=0.04)


def test_each_of_several_labels_is_believed_by_its_own_record():
    random = np.random.default_rng(0)
    logits = random.normal(0, 3, (20_000, 2)).astype(np.float32)
    guesses = (logits + random.logistic(size=logits.shape) > 0) ^ (random.random(logits.shape) < [0.1, 0.5])
    evidence = weigh_guesses(MultiLabel([0, 1]), logits, guesses, guesses[:0], guesses[:0]).evidence
    np.testing.assert_allclose(evidence, np.where(guesses, 1, -1) * [np.log(9), 0], atol=0.15)


def test_rows_with_both_labels_show_the_confusion_where_the_model_knows_nothing():
    marks = np.eye(2, dtype=bool)[np.arange(100) % 2]
    evidence = weigh_guesses(
        SingleLabel([0, 1]), np.zeros((100, 2), np.float32), marks, marks, ~marks
    ).evidence
    assert (evidence.argmax(1) == marks.argmin(1)).all()


@pytest.mark.parametrize(
    ("is_swapped", "form"), [(False, "<html><body><p>{}</p></body></html>"), (True, "{}")]
)
def test_guesses_teach_words_that_no_trusted_row_has(is_swapped, form):
    texts, labels = with_new_words(200)
    texts = list(map(form.format, texts))
    guesses = [OTHER[label] for label in labels] if is_swapped else labels
    model = TextClassifier(settings=TINY).fit(*toy_rows(60), guessed=(texts, guesses))
    assert model.predict(NEW_TEXTS).tolist() == list(NEW_WORDS)
    assert model.predict_proba(NEW_TEXTS).max(1).min() > 0.8
    assert (model.summary_["n_labeled"], model.summary_["comparison"]["rows"]) == (60, 6)


def test_random_guesses_do_no_harm(encoder_folder):
    texts, _ = toy_rows(400, seed=1)
    guesses = np.random.default_rng(0).choice(list(TOPICS), 400, p=[0.8, 0.2])
    model = TextClassifier(settings=SMALL | {"training.steps": 20}, encoder=encoder_folder)
    assert model.fit(*toy_rows(40), guessed=(texts, guesses)).score(*toy_rows(200, seed=2)) > 0.98


def test_guesses_that_the_trusted_rows_contradict_only_in_one_corner_are_not_believed():
    """The guesses agree wherever the model is sure, so their confusion matrix looks perfect."""
    texts, labels = toy_rows(100)
    texts += [f"{word} {filler}" for filler in ("today", "really", "good") for word in NEW_WORDS.values()]
    labels += list(NEW_WORDS) * 3
    more, true = with_new_words(400)
    guesses = true[:400] + [OTHER[label] for label in true[400:]]
    model = TextClassifier(settings=TINY).fit(texts, labels, guessed=(more, guesses))
    assert model.predict(NEW_TEXTS).tolist() == list(NEW_WORDS)


def test_a_trusted_label_wins_over_any_number_of_guesses():
    texts, labels = toy_rows(60)
    more, guesses = toy_rows(200, seed=1)
    model = TextClassifier(settings=TINY | {"training.dev_share": 0}).fit(
        [*texts, "zebra it", "a zebra"],
        [*labels, "sport", "sport"],
        unlabeled=["Zebra  it"] * 30,
        guessed=(more + ["zebra it"] * 30, guesses + ["food"] * 30),
    )
    assert model.predict(["zebra it"]) == ["sport"]


@pytest.mark.parametrize(
    ("kind", "make"), [(TextClassifier, multi_label_rows), (RelationClassifier, relation_rows)]
)
def test_other_tasks_gain_from_good_guesses(kind, make):
    texts, labels = make(400, seed=1)

    def score(**more):
        return kind(settings=TINY).fit(*make(40), **more).score(*make(200, seed=2))

    assert score(guessed=(texts, labels)) >= max(score(unlabeled=texts), 0.9)


def test_the_encoders_head_learns_from_them(encoder_folder, tmp_path):
    texts, labels = sparse_rows(6, seed=1)

    def head(**more):
        model = TextClassifier(settings=BARELY_TRAINED, encoder=encoder_folder)
        model.fit(*sparse_rows(24), dev=sparse_rows(100, seed=3), **more)
        model.save(tmp_path / "model", overwrite=True)
        return load_file(tmp_path / "model/model.safetensors")["head.weights"]

    def direction(weights):
        return weights / np.linalg.norm(weights)

    assert not np.allclose(direction(head(guessed=(texts, labels))), direction(head()), atol=0.01)


def test_made_up_labels_are_left_out_and_a_wrong_column_is_refused():
    texts, labels = toy_rows(40, seed=1)
    model = TextClassifier(settings=TINY, max_steps=2)
    with pytest.warns(lstmix.TrainingWarning, match="'I think it is food'.*1 text unlabelled"):
        model.fit(*toy_rows(40), guessed=(texts, ["I think it is food", *map(str.upper, labels[1:])]))
    assert model.summary_["n_unlabeled"] == 40
    with pytest.raises(LstmixError, match="No guessed label is one of"):
        model.fit(*toy_rows(40), guessed=(texts, range(40)))
    with pytest.raises(LstmixError, match="must be a pair"):
        model.fit(*toy_rows(40), guessed=texts)
    with pytest.raises(LstmixError, match="this run has none"):
        TextClassifier(settings=TINY | {"teacher.weight": 0}).fit(*toy_rows(40), guessed=(texts, labels))


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "xlsx", "parquet"])
@pytest.mark.parametrize("make", [toy_rows, multi_label_rows])
def test_a_file_of_predictions_is_read_by_its_guesses(
    suffix, make, classifier, multi_label_classifier, call_cli, tmp_path
):
    (classifier if make is toy_rows else multi_label_classifier).save(tmp_path / "old")
    traffic = tmp_path / "traffic.jsonl"
    traffic.write_text(
        "".join(json.dumps({"body": text, "label": "stale"}) + "\n" for text in make(30, 5)[0])
    )
    guessed = tmp_path / f"guessed.{suffix}"
    assert call_cli("predict", tmp_path / "old", traffic, "--output", guessed).returncode == 0
    data = write_rows(tmp_path / "rows.jsonl", make=make)
    plan = call_cli("train", data, "--label-column", "label", "--guessed", guessed, "--dry-run", *TINY_FLAGS)
    assert "believe 30 guessed labels" in plan.stdout, plan.stderr


def test_one_table_may_hold_both_kinds_of_label(call_cli, tmp_path):
    rows = [
        (text, label * (row < 20), label) for row, (text, label) in enumerate(zip(*toy_rows(50), strict=True))
    ]

    def plan(*header):
        table = tmp_path / "rows.csv"
        table.write_text("".join(f"{','.join(row)}\n" for row in [header, *rows]))
        return call_cli("train", table, "--guessed", table, "--dry-run", *TINY_FLAGS)

    assert "believe 50 guessed labels" in plan("text", "label", "predicted_label").stdout
    assert "so it adds nothing" in plan("text", "label", "llm").stderr


def test_audit_ranks_the_wrong_guesses_first():
    texts, labels = toy_rows(200, seed=1)
    guesses = [OTHER[label] if row % 10 == 3 else label for row, label in enumerate(labels)]
    found = lstmix.audit(*toy_rows(40), guessed=(texts, guesses), count=20)
    assert (found.checked, sorted(each.row for each in found.rows)) == (200, list(range(3, 200, 10)))


def test_only_the_guesses_that_a_person_reviewed_come_back_as_trusted(call_cli, tmp_path):
    data = write_rows(tmp_path / "rows.jsonl", 40)
    files = [write_rows(tmp_path / f"{seed}.jsonl", 30, seed) for seed in (1, 2)]
    sheet = tmp_path / "review.csv"
    result = call_cli("audit", data, "--guessed", files[0], "--guessed", files[1], "--count", 5, "-o", sheet)
    assert "of 60 rows" in result.stderr
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert all(row["given_label"] in TOPICS and ".jsonl:" in row["row"] for row in rows)
    rows[0]["label"] = rows[0]["given_label"]
    with sheet.open("w", newline="") as file:
        csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])
    assert json.loads(call_cli("inspect", data, sheet, "--json").stdout)["rows"] == 41


def test_a_guess_may_end_with_a_stop_and_its_text_can_prove_no_promise():
    texts, labels = toy_rows(100, seed=5)
    model = TextClassifier(settings=TINY, max_steps=20)
    model.fit(*toy_rows(40), guessed=(texts, [f"{label}." for label in labels]))
    with pytest.raises(LstmixError, match="trained or tuned on all of these rows"):
        model.calibrate(texts, labels, 0.8)
