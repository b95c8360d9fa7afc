"""What Python is handed in memory means what the command reads from a file."""

import csv

import pandas as pd
import polars as pl
import pytest

import lstmix
from lstmix import LstmixError, TextClassifier, TrainingWarning
from tests.toy import TINY, TINY_FLAGS, as_flags, multi_label_rows, toy_rows, write_rows

TEXTS, LABELS = toy_rows(40)
# Some rows lack a title, and others a body.
COLUMNS = {
    "title": [text if row % 5 else None for row, text in enumerate(TEXTS)],
    "body": [text if row % 5 != 1 else None for row, text in enumerate(toy_rows(40, seed=1)[0])],
}
BOTH_COLUMNS = ["--text-column", "title", "--text-column", "body"]
FRAMES = {
    "pandas": pd.DataFrame,
    "pandas with NA": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "polars": pl.DataFrame,
}


@pytest.fixture(params=FRAMES)
def frame_of(request):
    return FRAMES[request.param]


@pytest.fixture
def table(tmp_path):
    with (tmp_path / "rows.csv").open("w", newline="") as file:
        csv.writer(file).writerows([[*COLUMNS, "label"], *zip(*COLUMNS.values(), LABELS, strict=True)])
    return tmp_path / "rows.csv"


def quick(settings=TINY):
    return TextClassifier(settings=settings, max_steps=2, device="cpu")


def has_weights_of(model, folder):
    model.save(folder.with_name("python"))
    saved = folder.with_name("python") / "model.safetensors"
    return saved.read_bytes() == (folder / "model.safetensors").read_bytes()


def test_a_frame_trains_as_repeated_text_columns_do(frame_of, table, command, tmp_path):
    out = tmp_path / "command"
    command("train", table, *BOTH_COLUMNS, "--out", out, *TINY_FLAGS, "--max-steps", 2, "--device", "cpu")
    assert has_weights_of(quick().fit(frame_of(COLUMNS), LABELS), out)


def test_a_frame_is_classified_as_repeated_text_columns_are(
    frame_of, table, classifier, model_folder, printed
):
    predictions = classifier.classify(frame_of(COLUMNS))
    lines = printed("predict", model_folder, table, *BOTH_COLUMNS, "--device", "cpu")
    assert [prediction.to_dict() for prediction in predictions] == lines


def test_columns_are_joined_in_order_and_a_missing_cell_adds_nothing(frame_of, classifier):
    frame = frame_of({"title": ["late goal", None, "soup"], "body": ["the coach", "bread", None]})
    assert classifier.classify(frame) == classifier.classify(["late goal the coach", "bread", "soup"])


@pytest.mark.parametrize("job", ["fit", "evaluate", "audit"])
def test_a_frame_that_includes_the_labels_is_refused(job, frame_of, classifier):
    frame = frame_of(COLUMNS | {"topic": [None, *LABELS[1:]]})
    call = {"fit": quick().fit, "evaluate": classifier.evaluate, "audit": lstmix.audit}[job]
    with pytest.raises(LstmixError, match="'topic' of texts holds the labels"):
        call(frame, frame["topic"])


@pytest.mark.parametrize("frame_of", [pd.DataFrame, pl.DataFrame])
def test_a_frame_that_includes_lists_of_labels_is_refused(frame_of):
    texts, labels = multi_label_rows(20)
    with pytest.raises(LstmixError):
        quick().fit(frame_of({"text": texts, "topics": labels}), labels)


def test_the_limit_on_unlabelled_text_holds_in_python_too(command, tmp_path):
    settings = TINY | {"text.unlabeled_characters": 1_000}
    more = toy_rows(200, seed=1)[0]
    with pytest.warns(TrainingWarning, match="over 1,000 characters"):
        model = quick(settings).fit(TEXTS, LABELS, unlabeled=more)
    assert 0 < model.summary_["n_unlabeled"] <= 1_000 / min(map(len, more))

    (tmp_path / "more.txt").write_text("\n".join(more))
    inputs = [write_rows(tmp_path / "rows.jsonl", 40), "--unlabeled", tmp_path / "more.txt"]
    out = tmp_path / "command"
    command("train", *inputs, "--out", out, *as_flags(settings), "--max-steps", 2, "--device", "cpu")
    assert has_weights_of(model, out)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda model: model.classify(TEXTS, top_k=0), "top_k must be 1 or more, and not 0"),
        (lambda model: model.classify(TEXTS, min_confidence=2), "min_confidence must be from 0 to 1"),
        (lambda model: model.classify(TEXTS, min_confidence=-0.1), "min_confidence must be from 0 to 1"),
        (lambda model: model.classify(TEXTS, min_confidence=float("nan")), "min_confidence must be"),
        (lambda model: model.suggest(TEXTS, count=0), "count must be from 1 to"),
        (lambda model: model.neighbors("soup", count=0), "count must be 1 or more"),
        (lambda model: lstmix.audit(TEXTS, LABELS, count=0), "count must be 1 or more"),
        (lambda model: lstmix.audit(TEXTS, LABELS, seed=-1), "seed must be from 0 to"),
        (lambda model: model.explain(TEXTS), "explain takes one text"),
        (lambda model: model.explain("soup", "music"), "no label 'music'"),
        (lambda model: model.evaluate(TEXTS, ["music"] * 40), "are not the model's"),
        (lambda model: quick().fit(TEXTS, LABELS, dev=TEXTS), "dev must be a pair"),
    ],
)
def test_a_bad_argument_is_named(classifier, mistake, message):
    with pytest.raises(LstmixError, match=message):
        mistake(classifier)
