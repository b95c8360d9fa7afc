import json
from itertools import product

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import accuracy_score, f1_score, log_loss

from lstmix import TextClassifier, load
from lstmix.experiments.weights import choose_weights
from lstmix.tasks.multi_label import MultiLabel
from lstmix.tasks.single_label import SingleLabel
from tests.toy import TINY, multi_label_rows, toy_rows, write_rows


@pytest.mark.parametrize("seed", range(2))
def test_weights_match_a_plain_grid_search(seed):
    random = np.random.default_rng(seed)
    truth = random.integers(3, size=80)
    targets = np.eye(3, dtype=bool)[truth]
    members = [softmax(skill * targets + random.normal(size=(80, 3)), 1) for skill in (1.2, 1.0, 0.2)]

    def merit(weights):
        mixed = sum(weight * member for weight, member in zip(weights, members, strict=True))
        return accuracy_score(truth, mixed.argmax(1)), -log_loss(truth, mixed)

    grid = [(a / 20, b / 20, (20 - a - b) / 20) for a, b in product(range(21), repeat=2) if a + b <= 20]
    expected = max([*grid, (1 / 3,) * 3], key=merit)
    assert choose_weights([SingleLabel([0, 1, 2])] * 3, members, targets) == pytest.approx(expected)


def test_multi_label_weights_also_mix_the_thresholds():
    random = np.random.default_rng(0)
    targets = random.random((100, 4)) < 0.3
    first, second = (expit(2 * targets - 1 + random.normal(size=targets.shape)) for _ in range(2))

    def f1(weight):
        return f1_score(targets, weight * (first - 0.4) + (1 - weight) * (second - 0.6) >= 0, average="micro")

    tasks = [MultiLabel([0, 1, 2, 3], [threshold] * 4) for threshold in (0.4, 0.6)]
    assert f1(choose_weights(tasks, [first, second], targets)[0]) == max(f1(n / 20) for n in range(21))


def test_many_models_can_be_weighed():
    targets = np.eye(2, dtype=bool)
    members = [np.array([[0.0, 1.0], [1.0, 0.0]])] * 31 + [np.array([[0.6, 0.4], [0.4, 0.6]])]
    assert choose_weights([SingleLabel([0, 1])] * 32, members, targets).tolist() == [0] * 31 + [1]


@pytest.fixture(scope="module", params=[toy_rows, multi_label_rows])
def members(request, tmp_path_factory):
    """Two models, each of which has seen only half of the words, and dev rows that need both."""
    folder, make = tmp_path_factory.mktemp("members"), request.param
    for half in (0, 1):
        texts, labels = make(100, seed=half)
        texts = [" ".join(word for word in text.split() if len(word) % 2 == half) or "a" for text in texts]
        model = TextClassifier(settings=TINY, vectors="random", objective="ml", device="cpu")
        model.fit(texts, labels).save(folder / str(half))
    return folder / "0", folder / "1", "--dev", write_rows(folder / "dev.jsonl", 100, seed=5, make=make)


def test_an_ensemble_is_a_model_like_any_other(call_cli, members, tmp_path):
    out, texts = tmp_path / "both", ["the goal was very good", "soup and bread today", "spicy tennis"]
    assert call_cli("ensemble", *members, "--out", out).returncode == 0
    record = json.loads((out / "config.json").read_text())
    assert len(record["members"]) == 2
    each = [load(out / f"member-{number}").predict_proba(texts) for number in (1, 2)]
    assert sorted(map(np.ndarray.tolist, each)) == sorted(
        load(path).predict_proba(texts).tolist() for path in members[:2]
    )
    expected = np.average(each, 0, record["members"])
    assert load(out).predict_proba(texts) == pytest.approx(expected, abs=1e-6)

    def dev_score(model):
        return json.loads(call_cli("evaluate", model, members[-1], "--json").stdout)["micro_f1"]

    assert dev_score(out) == pytest.approx(record["summary"]["comparison"]["model"])
    assert dev_score(out) > max(map(dev_score, members[:2]))
    assert call_cli("predict", out, "--text", texts[0]).returncode == 0
    assert "goal" in call_cli("explain", out, "--text", texts[0]).stdout
    assert call_cli("export", out, "--out", tmp_path / "onnx").returncode == 0
    load(out).save(tmp_path / "copy")
    assert call_cli("ensemble", out, *members[2:], "--out", out, "--overwrite").returncode == 0
    for name in ("onnx", "copy", "both"):
        assert load(tmp_path / name).predict_proba(texts) == pytest.approx(expected, abs=1e-3)
    mixed = call_cli("ensemble", tmp_path / "onnx", *members, "--out", tmp_path / "mixed")
    assert "not exported alike" in mixed.stderr


def test_dev_rows_that_no_member_could_get_right_are_left_out_with_a_warning(call_cli, members, tmp_path):
    first, second, _, dev = members
    odd = '{"text": "rain again", "label": "weather"}\n{"text": "no label here"}\n'
    (tmp_path / "odd.jsonl").write_text(dev.read_text() + odd)
    result = call_cli("ensemble", first, second, "--dev", tmp_path / "odd.jsonl", "--out", tmp_path / "out")
    warnings = " ".join(result.stderr.split())
    assert "training lacks ('weather'), and 1 dev row with no other" in warnings
    assert "1 dev row with no label" in warnings
    record = json.loads((tmp_path / "out" / "config.json").read_text())
    assert record["summary"]["comparison"]["rows"] == len(dev.read_text().splitlines())


def test_mistakes_are_named_and_write_nothing(call_cli, members, tmp_path):
    first, second, _, dev = members
    other = TextClassifier(settings=TINY, vectors="random", objective="ml", max_steps=2, device="cpu")
    other.fit(toy_rows(20)[0], ["x", "y"] * 10).save(tmp_path / "other")
    (tmp_path / "odd.jsonl").write_text('{"text": "a goal", "label": "weather"}\n')
    for arguments, message in [
        ([first, first, "--dev", dev], "2 to 32 different models"),
        ([first, tmp_path / "other", "--dev", dev], "Train them on the same labels"),
        ([first, second, "--dev", tmp_path / "odd.jsonl"], "No dev row has one of the training labels"),
    ]:
        result = call_cli("ensemble", *arguments, "--out", tmp_path / "out")
        assert result.returncode == 2
        assert message in result.stderr
        assert not (tmp_path / "out").exists()
    assert "--overwrite" in call_cli("ensemble", *members, "--out", first).stderr
