"""Each job, with a model that has a second opinion and marks unfamiliar texts."""

import json

import numpy as np
import pandas as pd
import pytest

import lstmix
from lstmix import LstmixError, load
from lstmix.api.explain import explain
from lstmix.model.folder import load_model
from lstmix.model.occlusion import occlusion_effects
from tests.server.conftest import serving_here
from tests.test_export import graph_alone
from tests.toy import FILLER, multi_label_rows, sparse_rows

ROWS = {"single-label": sparse_rows, "multi-label": multi_label_rows}
STRANGE = "whisk four eggs into flour"


@pytest.fixture(scope="module")
def calibrated(paired_folders):
    return load(paired_folders["single-label"]).calibrate(*sparse_rows(400, seed=4), precision=0.7)


def precision_of(model, texts, labels):
    predictions = model.predictions(model.probabilities(texts))
    pairs = zip(predictions, labels, strict=True)
    return np.mean([each.label == label for each, label in pairs if each.labels])


def test_the_pair_and_the_small_model_each_keep_the_promise_by_their_own_rule(calibrated, tmp_path):
    calibrated.export(tmp_path, check=[STRANGE])
    model = load_model(tmp_path)
    texts, labels = sparse_rows(400, seed=5)
    assert precision_of(model, texts, labels) >= 0.7
    assert precision_of(model.small(), texts, labels) >= 0.7

    record = json.loads((tmp_path / "config.json").read_text())
    assert 0 < record["rule"]["answered"] < record["second_opinion"]["rule"]["answered"]
    assert calibrated.calibration_ == record["second_opinion"]["rule"]
    assert f"answered {model.rule.answered:.1%}" in (tmp_path / "README.md").read_text()
    assert calibrated.evaluate(texts, labels).answered == pytest.approx(model.rule.answered, abs=0.1)
    with pytest.raises(LstmixError, match="rounded"):
        calibrated.export(tmp_path / "int8", int8=True)


def test_under_a_promise_all_but_the_surest_texts_get_a_second_opinion(calibrated, paired_folders, tmp_path):
    calibrated.save(tmp_path)
    source = load_model(paired_folders["single-label"])
    texts, _ = sparse_rows(200, seed=5)
    alone = source.small().probabilities(texts)
    is_doubtful = alone.max(1) < 0.99
    assert not source.is_unsure(alone)[is_doubtful].all()
    assert (load_model(tmp_path).probabilities(texts) != alone).any(1)[is_doubtful].all()


def test_a_small_model_that_cannot_keep_the_promise_answers_nothing(paired_folders, tmp_path):
    model = load(paired_folders["single-label"])
    small = load_model(paired_folders["single-label"]).small()
    texts, labels = sparse_rows(400, seed=4)
    guesses = [each.label for each in small.predictions(small.probabilities(texts))]
    missed = [
        (text, label) for text, label, guess in zip(texts, labels, guesses, strict=True) if guess != label
    ]
    model.calibrate(*zip(*missed, strict=True), precision=0.7).save(tmp_path)

    saved = load_model(tmp_path)
    assert saved.answered(saved.probabilities(texts)).any()
    assert not saved.small().answered(small.probabilities(texts)).any()
    assert saved.record.rule.answered == 0


@pytest.mark.parametrize("task", ROWS)
def test_an_exports_first_graph_is_the_small_model_and_the_export_is_the_pair(paired_folders, task, tmp_path):
    source = load_model(paired_folders[task])
    texts = ["", STRANGE, "the zzz soup qqq", *ROWS[task](30, seed=2)[0]]
    result = load(paired_folders[task]).export(tmp_path / "export", check=texts)
    assert (result.agreement, result.difference < 1e-5) == (1, True)

    (_, probabilities), _ = graph_alone(tmp_path / "export", source, texts)
    np.testing.assert_allclose(probabilities, source.small().probabilities(texts), atol=1e-5)
    exported = load(tmp_path / "export")
    np.testing.assert_allclose(exported.predict_proba(texts), source.probabilities(texts), atol=1e-5)
    exported.save(tmp_path / "again")
    for path in (tmp_path / "export").iterdir():
        assert (tmp_path / "again" / path.name).read_bytes() == path.read_bytes()


def without(words, place):
    return " ".join(words[:place] + words[place + 1 :])


@pytest.mark.parametrize("task", ROWS)
def test_where_the_encoder_overturned_the_answer_the_top_word_matters_as_occlusions_does(
    paired_folders, task
):
    model = load_model(paired_folders[task])
    texts = ROWS[task](120, seed=6)[0]
    gained = model.chosen(model.probabilities(texts))
    gained &= ~model.small().chosen(model.small().probabilities(texts))
    drops = {"explain": [], "small model": [], "occlusion": []}
    for row, column in zip(*np.nonzero(gained), strict=True):
        found = explain(model, texts[row], model.labels[column])
        shorter = [without(found.tokens, place) for place in range(len(found.tokens))]
        lost = found.score - model.probabilities(shorter)[:, column]
        drops["explain"].append(lost[np.argmax(found.weights)])
        drops["small model"].append(lost[np.argmax(explain(model.small(), texts[row], found.label).weights)])
        drops["occlusion"].append(lost.max())
    assert len(drops["explain"]) >= 10
    assert np.mean(drops["explain"]) > 0.85 * np.mean(drops["occlusion"]) > np.mean(drops["small model"])


def test_a_text_with_no_second_opinion_is_explained_by_the_small_model(paired_folders):
    model = load_model(paired_folders["single-label"])
    texts = sparse_rows(100, seed=6)[0]
    sure = texts[model.is_unsure(model.small().probabilities(texts)).argmin()]
    assert explain(model, sure).weights == explain(model.small(), sure).weights


class WordCounter:
    """Stands for a second opinion that reads 120 words, and counts "soup" for food."""

    keeps_end = False

    def __init__(self):
        self.encoder = self
        self.n_passes = 0

    def ids(self, texts):
        return [["start", *text.split()[:120], "end"] for text in texts]

    def logits(self, texts, cache):
        self.n_passes += len(texts)
        return np.array([[ids.count("soup"), 0] for ids in self.ids(texts)], np.float32)


def test_a_long_text_takes_a_bounded_number_of_passes_which_still_find_its_words():
    words = FILLER * 40
    words[7] = words[119] = words[300] = "soup"
    second = WordCounter()
    effects = occlusion_effects(second, words, None)
    assert np.flatnonzero(effects[:, 0]).tolist() == [7, 119]
    assert effects[[7, 119], 0].tolist() == [1, 1]
    assert second.n_passes < 50


def predicted(call_cli, *arguments):
    result = call_cli("predict", *arguments)
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize("task", ROWS)
def test_the_server_gives_the_commands_answers_and_the_pairs_thresholds(paired_folders, task, call_cli):
    model = load_model(paired_folders[task])
    texts = [STRANGE, *ROWS[task](20, seed=2)[0]]
    rows = predicted(call_cli, paired_folders[task], *(f"--text={text}" for text in texts))
    marks = [row.get("unfamiliar") for row in rows]
    assert (marks[0], set(marks)) == (True, {True, None})
    with serving_here(model) as server:
        assert server.ask("/predict", {"texts": texts})[1]["predictions"] == rows
        assert [server.ask("/explain", {"text": text})[1].get("unfamiliar") for text in texts] == marks
        assert server.ask("/model")[1]["thresholds"] == model.record.second_opinion.thresholds
        schemas = server.ask("/openapi.json")[1]["components"]["schemas"]
    for name in ("OneLabel", "SeveralLabels", "Explanation"):
        assert "unfamiliar" in schemas[name]["properties"]


@pytest.mark.parametrize(
    ("suffix", "read"), [("csv", pd.read_csv), ("xlsx", pd.read_excel), ("parquet", pd.read_parquet)]
)
def test_a_table_marks_unfamiliar_texts_in_its_last_column(model_folder, call_cli, tmp_path, suffix, read):
    (tmp_path / "in.csv").write_text(f"text,unfamiliar\n{STRANGE},a\ngarlic soup and spicy pasta salad,b\n")
    predicted(call_cli, model_folder, tmp_path / "in.csv", "--output", tmp_path / f"out.{suffix}")
    table = read(tmp_path / f"out.{suffix}")
    assert list(table) == ["text", "input_unfamiliar", "predicted_label", "predicted_score", "unfamiliar"]
    assert (table["unfamiliar"].dtype, table["unfamiliar"].tolist()) == (bool, [True, False])


def test_the_mark_is_not_read_back_as_a_label_but_a_users_column_of_that_name_is(
    model_folder, call_cli, tmp_path
):
    rows = f"{STRANGE},1,0\ngarlic soup and spicy pasta salad,0,1\n"
    (tmp_path / "in.csv").write_text(f"text,cake,soup\n{rows}")
    predicted(call_cli, model_folder, tmp_path / "in.csv", "--output", tmp_path / "out.csv")
    assert set(lstmix.inspect(tmp_path / "out.csv").labels) == {"cake", "soup"}
    (tmp_path / "own.csv").write_text(f"text,cake,unfamiliar\n{rows}")
    assert set(lstmix.inspect(tmp_path / "own.csv").labels) == {"cake", "unfamiliar"}


def test_drift_counts_the_texts_that_predict_marks(paired_folders):
    model = load(paired_folders["single-label"])
    texts = [STRANGE] * 60 + sparse_rows(60, seed=2)[0]
    found = model.drift(texts)
    assert found.drifted
    assert found.unfamiliar.share == np.mean([each.unfamiliar for each in model.classify(texts)]) >= 0.5


def test_suggest_picks_what_the_pair_is_unsure_of(paired_folders):
    model = load(paired_folders["single-label"])
    pool = sorted(set(sparse_rows(40, seed=2)[0]))
    margins = np.ptp(model.predict_proba(pool), axis=1)
    assert (np.diff(margins[model.suggest(pool, len(pool))]) >= -1e-6).all()
