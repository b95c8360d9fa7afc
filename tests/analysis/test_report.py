import copy
import json
import shutil
import sys
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix

from lstmix import LstmixError
from lstmix.analysis.baselines import baselines
from lstmix.analysis.explanation import WordWeights
from lstmix.analysis.metrics import Outcome, score
from lstmix.analysis.report import render_report
from lstmix.analysis.report.confusion import Pair, confusion
from lstmix.analysis.report.masking import MASK, Wording, masked, usual_wording
from lstmix.config.schema import TextConfig
from lstmix.data import dataset_from
from lstmix.export.conversion import export
from lstmix.model.classifier import Ensemble
from lstmix.model.folder import load_model
from lstmix.tasks.multi_label import MultiLabel
from lstmix.tasks.single_label import SingleLabel
from lstmix.tasks.statistics import score_intervals
from lstmix.text.words import WordTokenizer
from tests.api.test_calibrate import with_strays
from tests.api.test_per_label import with_weak_food
from tests.browser import DESKTOP, MARKUP, PHONE, SMALL_PHONE
from tests.toy import FILLER, TOPICS, multi_label_rows, relation_rows, toy_rows


@pytest.fixture
def report(call_cli, visit, tmp_path):
    """The report's page, and the scores that the same command printed."""

    def report(folder, texts, labels):
        data, file = tmp_path / "test.jsonl", tmp_path / "report.html"
        rows = zip(texts, labels, strict=True)
        data.write_text("".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in rows))
        result = call_cli("evaluate", folder, data, "--json", "--report", file, "--overwrite")
        assert result.returncode == 0, result.stderr
        return visit(file.as_uri()), json.loads(result.stdout)

    return report


def rendered(model, dataset, probabilities):
    outcome = Outcome.of(model.task, probabilities, dataset.labels)
    parts = outcome, score(outcome), baselines(model, dataset, probabilities), None
    return render_report(model, dataset, probabilities, *parts, model_name="m", data_name="d", warnings=[])


def drawn_plots(page):
    return page.evaluate("[...document.images].filter(image => image.naturalWidth).map(image => image.alt)")


@pytest.mark.parametrize(
    ("fixture", "make", "metric"),
    [
        ("classifier", toy_rows, "accuracy"),
        ("multi_label_classifier", multi_label_rows, "micro_f1"),
        ("relation_classifier", relation_rows, "official_f1"),
    ],
)
def test_the_report_has_every_part(request, report, tmp_path, fixture, make, metric):
    request.getfixturevalue(fixture).save(tmp_path / "model")
    texts, labels = make(60, seed=9)
    labels[0] = next(label for label in labels if label != labels[0])
    page, scores = report(tmp_path / "model", texts, labels)

    value, interval, _ = page.locator("#scores dl > div").first.locator("dd").all_inner_texts()
    low, high = (float(bound.rstrip("%")) / 100 for bound in interval.split(" to "))
    assert value == f"{scores[metric]:.1%}"
    assert low < scores[metric] <= high
    assert sorted(page.locator("#labels tbody th").all_inner_texts()) == sorted(scores["per_label"])
    hits = [round(row["recall"] * row["support"]) for row in scores["per_label"].values()]
    assert page.locator(".matrix td.for").all_inner_texts()[: len(hits)] == list(map(str, hits))
    assert drawn_plots(page) == ["Calibration", "Coverage", "Learning curve", "Losses"]
    assert all(page.locator("#scores dl .meaning").all_inner_texts())
    record = load_model(tmp_path / "model").record
    trained = " ".join(page.locator("#training #baselines").inner_text().split())
    assert record.summary.comparison.verdict in trained
    assert all(f"{name} {value:.1%}" in trained for name, value in record.summary.comparison.scores.items())
    assert ("is a blend" in page.locator("#training").inner_text()) == bool(record.calibration.linear)

    same_rows = page.locator("#scores #same-rows td").all_inner_texts()
    held = [value for value in scores["baselines"].values() if value is not None]
    assert same_rows == [f"{value:.1%}" for value in (scores[metric], *held)]

    places = page.locator("article .place").all_inner_texts()
    assert len(places) == min(round(60 * (1 - scores["accuracy"])), 20)
    assert places == sorted(places, key=lambda place: -float(place.split("%")[0].lstrip(">")))
    planted = page.locator("article").nth([place.endswith("line 1") for place in places].index(True))
    assert "".join(planted.locator(".word").all_inner_texts()) == texts[0].replace(" ", "")


def test_a_calibrated_models_report_leads_with_the_promise(classifier, report, tmp_path):
    copy.copy(classifier).calibrate(*with_strays(400, 5), 0.95, "other").save(tmp_path / "ruled")
    texts, labels = with_strays(80, 6)
    labels[0] = labels[1]
    page, scores = report(tmp_path / "ruled", texts, labels)

    def shares(*keys):
        return [f"{scores[key]:.1%}" for key in keys]

    first, second = (page.locator("section").nth(n).locator(".big").all_inner_texts() for n in (0, 1))
    assert first == shares("promised_precision", "answered", "precision")
    assert second[:2] == shares("accuracy", "macro_f1")
    assert sum(map(int, page.locator(".matrix tbody td").all_inner_texts())) == 80
    assert page.locator("article").count() == round(80 * scores["answered"] * (1 - scores["precision"])) > 0

    page, _ = report(tmp_path / "ruled", ["the a was"], ["food"])
    assert "answered no row" in page.locator("#promise").inner_text()


@pytest.mark.filterwarnings("ignore:The model will never give")
def test_a_promise_for_each_label_is_judged_for_each(classifier, report, tmp_path):
    copy.copy(classifier).calibrate(*toy_rows(200, 5), 0.9, per_label=True).save(tmp_path / "both")
    page, scores = report(tmp_path / "both", *with_weak_food(1_400, 6))
    assert scores["precision"] > 0.9
    assert "not kept on these rows for food." in page.locator("#promise").inner_text()
    seen = [f"{scores['per_label'][label]['precision']:.1%}" for label in ("food", "sport")]
    assert page.locator("#promise td:nth-of-type(2)").all_inner_texts() == seen

    copy.copy(classifier).calibrate(*with_weak_food(1_400, 5), 0.9, per_label=True).save(tmp_path / "one")
    page, _ = report(tmp_path / "one", *with_weak_food(100, 6))
    assert "is kept on these rows, for each label" in page.locator("#promise").inner_text()
    assert "never gives food" in page.locator("#promise").inner_text()


def test_a_mistake_has_the_users_id_as_text(classifier, model_folder, call_cli, visit, tmp_path):
    rows = pd.DataFrame({"ours": ["T-1", "T-2", MARKUP], "text": ["soup", "goal", "garlic soup"]})
    rows["label"] = [None, "sport", "sport"]
    rows.to_csv(tmp_path / "rows.csv", index=False)
    files = tmp_path / "command.html", tmp_path / "python.html"
    call_cli("evaluate", model_folder, tmp_path / "rows.csv", "--id-column", "ours", "--report", files[0])
    classifier.evaluate(rows["text"], rows["label"], ids=rows["ours"]).save_report(files[1])
    for file in files:
        assert f"ours {MARKUP} · " in visit(file.as_uri()).locator("article .place").inner_text()
    with pytest.raises(LstmixError, match="each of the 3 rows"):
        classifier.evaluate(rows["text"], rows["label"], ids=["T-1"])


def test_training_does_not_call_a_measured_accuracy_unmeasured(model_folder):
    model, dataset = load_model(model_folder), dataset_from(["soup"], ["food"])
    summary = replace(model.record.summary, comparison=None, unmeasured="The accuracy is unmeasured.")
    model.record = replace(model.record, summary=summary)
    assert b"unmeasured" not in rendered(model, dataset, model.probabilities(dataset.texts))


def test_the_file_has_no_word_that_the_model_lacks(model_folder):
    secrets = ["zyxwort@example.org", "4539 - 1488 - 0343 - 6467", "sk_live_qwzx", "flurbington"]
    model = load_model(model_folder)
    dataset = dataset_from([f"garlic soup {secret} dinner" for secret in secrets], ["sport"] * 4)
    html = rendered(model, dataset, model.probabilities(dataset.texts)).decode()
    mistakes = html.partition('<section id="mistakes">')[2]
    assert (mistakes.count(">garlic<"), mistakes.count(f">{MASK}<")) == (4, 4)
    assert all(f"{dataset.unit} {place}<" in mistakes for place in range(4))
    assert not any(part in mistakes for part in ["zyxwort", "example", "4539", "6467", "qwzx", "flurb"])


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("My card (the red one) isn't here!", "my card ( the red one ) isn't here !"),
        ("card 1999 - 2004 – 12 - 45, code 123 here", "card # code # here"),
        ("the key correct-horse-battery here", "the key # here"),
        ("the key horse.battery/red?one=correct", "the key #"),
        ("the key $%&*! here", "the key # here"),
        ("the key x k c d here", "the key # here"),
        ("Maria Baker, 12 Mill Street isn't here", "# isn't here"),
        ("我的 王芳 card", "我 的 # card"),
    ],
)
def test_no_secret_can_be_pieced_together_from_public_words(text, shown):
    tokenizer = WordTokenizer(None, TextConfig())
    tokens = tokenizer.split(text)
    tokenizer.ids = dict.fromkeys(tokens, 2)
    usual = Wording(tokenizer, ["my", "我", "的", "card", "code", "here", "isn't"], set(pairwise(tokens)))
    found = WordWeights("label", 0.5, tokens, [1.0] * len(tokens))
    result = masked(found, text, usual)
    assert " ".join(result.tokens) == shown.replace("#", MASK)
    assert sum(result.weights) == len(tokens)


def test_an_uncommon_word_shows_only_in_a_phrase_that_recurs(model_folder):
    model = load_model(model_folder)
    model.record, model.linear = replace(model.record, profile=None), None
    ticket = "spicy tennis oven league"
    usual = usual_wording(model, ["garlic soup today", "we garlic soup", ticket, f"really > {ticket}"])
    tokens = f"garlic soup {ticket} garlic".split()
    found = WordWeights("label", 0.5, tokens, [1.0] * len(tokens))
    assert masked(found, " ".join(tokens), usual).tokens == ["garlic", "soup", MASK]


def test_markup_shows_as_text(report, markup_folder):
    unknown = "<b/class=injected>lacking</b>"
    texts = [f"garlic soup {MARKUP['text']} \ud800", "tennis match", "pasta"]
    page, _ = report(markup_folder, texts, [MARKUP["sport"], MARKUP["sport"], unknown])
    labels = {MARKUP["food"], MARKUP["sport"], unknown}
    assert set(page.locator("#labels tbody th").all_inner_texts()) == labels
    assert {span.get_attribute("title") for span in page.locator(".matrix th span").all()} == labels
    assert page.locator("article .word").first.inner_text() in ("garlic", "pasta")
    assert unknown in page.locator(".warning").inner_text()


def test_one_right_row_and_no_history_still_make_a_report(report, model_folder, tmp_path):
    folder = shutil.copytree(model_folder, tmp_path / "model", ignore=shutil.ignore_patterns("history.jsonl"))
    page, _ = report(folder, ["garlic soup"], ["food"])
    assert drawn_plots(page) == ["Calibration", "Coverage"]
    assert "20.7% to 100.0%" in page.locator("#scores").inner_text()
    assert "every row right" in page.locator("#mistakes").inner_text()


def test_many_labels_and_long_texts_fit_the_page(report, model_folder):
    labels = ["food"] * 5 + [f"a rather long name for label number {n % 300}" for n in range(310)]
    text = " ".join(FILLER * 40 + TOPICS["sport"] + FILLER * 40)
    page, _ = report(model_folder, [text] * len(labels), labels)
    assert page.locator("#labels tbody tr").count() == 302
    assert page.locator(".matrix tbody tr").count() == 21
    assert page.locator("article").count() == 20
    words = page.locator("article").first.locator(".word").all_inner_texts()
    assert len(words) == 100
    assert "goal" in words
    assert "Counted 300 labels as missed" in page.locator(".warning").first.inner_text()
    page.set_viewport_size(SMALL_PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == SMALL_PHONE["width"]
    page.locator("#confusion .cue").wait_for()


def test_six_labels_fit_a_small_phone(report, model_folder):
    labels = ["food", "sport", "account", "billing", "delivery", "returns"]
    page, _ = report(model_folder, toy_rows(6)[0], labels)
    page.set_viewport_size(SMALL_PHONE)
    last_line = page.locator(".matrix tbody tr").last.locator("th, td")
    last_line.first.scroll_into_view_if_needed()
    assert all(map(is_in_sight, last_line.all()))
    assert page.locator("#confusion .cue").is_hidden()


def is_in_sight(cell):
    """Neither end of it is off the screen, scrolled out of its table, or under something else."""
    return cell.evaluate("""cell => {
        const { left, right, top, height } = cell.getBoundingClientRect();
        const ends = [left + 3, right - 3].map((x) => document.elementFromPoint(x, top + height / 2));
        return ends.every((found) => cell.contains(found));
    }""")


def test_the_worst_of_150_labels_and_their_confusions_are_easy_to_find(model_folder, visit, tmp_path):
    names = [f"a_rather_long_intent_name_{number}" for number in range(150)]
    # Label 148 is taken for 20 in 9 rows of its 12, label 147 for 21 in 8, and so on.
    swaps = [(148 - rank, 20 + rank, 9 - rank) for rank in range(9)]
    truth = np.repeat(np.arange(150), 12)
    given = truth.copy()
    for true, other, n_rows in swaps:
        given[12 * true : 12 * true + n_rows] = other
    model = load_model(model_folder)
    model.record = replace(model.record, labels=names, profile=None)
    model.linear = None
    model.contributions = lambda text: ([text], np.zeros((1, 150), np.float32))
    dataset = dataset_from(["soup"] * len(truth), [names[index] for index in truth])
    probabilities = np.eye(150, dtype=np.float32)[given]
    (tmp_path / "report.html").write_bytes(rendered(model, dataset, probabilities))
    page = visit((tmp_path / "report.html").as_uri())

    first = page.locator("#labels tbody tr").first.locator("th, td")
    assert first.all_inner_texts() == [names[148], "40.0%", "12", "100.0%", "25.0%", "3", f"{names[20]} (9)"]
    pairs = page.locator(".pairs tbody td")
    assert pairs.all_inner_texts() == [cell for a, b, n in swaps for cell in (names[a], names[b], str(n))]
    assert page.locator(".matrix td.against").all_inner_texts() == [str(n) for *_, n in swaps]

    for size in (PHONE, DESKTOP):
        page.set_viewport_size(size)
        page.get_by_role("link", name="Worst labels").click()
        assert all(map(is_in_sight, first.all()[:5]))
        page.get_by_role("link", name="Commonest confusions").click()
        assert all(map(is_in_sight, pairs.all()[:9]))
        last_line = page.locator(".matrix tbody tr").last.locator("th, td")
        last_line.last.scroll_into_view_if_needed()
        assert is_in_sight(last_line.first)
        assert is_in_sight(last_line.last)

    for heading, leader in [("Precision", 20), ("Given", 148), ("Given", 20), ("Label", 0), ("Label", 149)]:
        page.get_by_role("button", name=heading).click()
        assert first.first.inner_text() == names[leader]


def test_an_exported_ensemble_has_its_members_curves(model_folder):
    member, dataset = load_model(model_folder, whole=True), dataset_from(["soup", "goal"], ["food", "food"])
    record = replace(member.record, members=[0.5, 0.5])
    model = export(Ensemble(record, [], [member, member]), int8=False)
    assert b'alt="Learning curve"' in rendered(model, dataset, model.probabilities(dataset.texts))


@pytest.mark.parametrize(
    ("name", "message"),
    [("test.csv", "End its name with .html"), ("none/r.html", "no folder"), ("folder.html", "not a regular")],
)
def test_a_bad_path_is_refused_before_any_work(call_cli, tmp_path, name, message):
    (tmp_path / "folder.html").mkdir()
    result = call_cli("evaluate", tmp_path / "no-model", tmp_path / "test.csv", "--report", tmp_path / name)
    assert result.returncode == 2
    assert message in result.stderr


def test_a_missing_extra_exits_2(call_cli, tmp_path, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("lstmix.analysis.report")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "jinja2", None)
    result = call_cli("evaluate", tmp_path, tmp_path / "test.csv", "--report", tmp_path / "report.html")
    assert result.returncode == 2
    assert "lstmix[report]" in result.stderr


def noisy_outcome(n_rows, n_labels):
    rng = np.random.default_rng(0)
    truth = rng.integers(n_labels, size=n_rows)
    given = np.where(rng.random(n_rows) < 0.7, truth, rng.integers(n_labels, size=n_rows))
    return (
        Outcome.of(SingleLabel(list(range(n_labels))), np.eye(n_labels)[given], truth.tolist()),
        truth,
        given,
    )


@pytest.mark.parametrize("n_labels", [5, 50])
def test_the_matrix_is_scikit_learns_with_the_least_confused_labels_merged(n_labels):
    outcome, truth, given = noisy_outcome(1_000, n_labels)
    result = confusion(outcome)
    lines = {label: line for line, label in enumerate(result.labels)}
    merged = [[lines.get(label, n_labels) for label in column] for column in (truth, given)]
    assert all(pair.true in lines and pair.given in lines for pair in result.pairs)
    assert result.counts == confusion_matrix(*merged).tolist()
    assert result.pairs[0].n_rows == (confusion_matrix(truth, given) * (1 - np.eye(n_labels))).max()


def test_the_multi_label_matrix_pairs_misses_with_false_alarms():
    given = np.array([[1, 1], [0, 1], [0, 1], [0, 0], [1, 1], [0, 0]])
    result = confusion(
        Outcome.of(MultiLabel(["a", "b"]), given, [("a", "b"), ("a",), ("a",), ("b",), ("b",), ()])
    )
    assert result.counts == [[1, 2, 0], [0, 2, 1], [1, 0, 1]]
    assert result.pairs == [Pair("a", "b", 2), Pair("b", None, 1), Pair(None, "a", 1)]


def test_the_bootstrap_agrees_with_the_formula_where_there_is_one():
    outcome = noisy_outcome(1_000, 3)[0]
    intervals = score_intervals(outcome.task, outcome.chosen, outcome.targets, ("accuracy", "micro_f1"))
    assert intervals["micro_f1"] == pytest.approx(intervals["accuracy"], abs=0.005)


def test_missed_rare_labels_do_not_lift_the_macro_interval_off_its_score():
    truth = [0, 1] * 200 + list(range(2, 42))
    probabilities = np.eye(42, dtype=np.float32)[[label if label < 2 else 0 for label in truth]]
    outcome = Outcome.of(SingleLabel(list(range(42))), probabilities, truth)
    low, high = score_intervals(outcome.task, outcome.chosen, outcome.targets, ("macro_f1",))["macro_f1"]
    assert low < outcome.task.scores(outcome.chosen, outcome.targets)["macro_f1"] < high
