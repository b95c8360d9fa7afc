import copy
import json
from pathlib import Path

import pytest

from lstmix import load
from tests.api.test_per_label import with_weak_food
from tests.programs import needs, output_of
from tests.toy import multi_label_rows, sparse_rows, toy_rows

SCRIPT = Path(__file__).parents[1] / "examples/node/predict.js"
ODD_TEXTS = ["", "the", "Soups, GOALS & ｇａｒｌｉｃ<br />很好 😀", "write to a@example.com", "soup " * 1_200]
# Their ends differ from their starts.
ODD_TEXTS += ["the " * n + "soup goal" for n in (100, 1_200, 9_000)]

pytestmark = needs("node")


def assert_same_answers(model, texts, folder, *, int8):
    model.export(folder, int8=int8, check=texts)
    answers = list(map(json.loads, output_of("node", SCRIPT, folder, *texts).splitlines()))
    for answer, prediction in zip(answers, load(folder).classify(texts), strict=True):
        assert answer.pop("unfamiliar", False) == prediction.unfamiliar
        labels, scores = answer.values()
        assert labels == prediction.answer[0]
        assert scores == pytest.approx(prediction.answer[1], abs=2e-3 if int8 else 1e-5)
    return answers


@pytest.mark.parametrize("int8", [False, True])
def test_a_model_of_word_pieces_gives_pythons_answers(int8, tmp_path):
    model = load(Path(__file__).parent / "model/format_2/single-label")
    assert_same_answers(model, ODD_TEXTS + toy_rows(20)[0], tmp_path, int8=int8)


def test_several_labels_follow_their_thresholds(multi_label_classifier, tmp_path):
    assert_same_answers(multi_label_classifier, ODD_TEXTS + multi_label_rows(30)[0], tmp_path, int8=False)


def test_a_calibrated_model_leaves_the_same_texts_to_a_person(classifier, tmp_path):
    model = copy.deepcopy(classifier).calibrate(*toy_rows(200, seed=8), precision=0.9)
    answers = assert_same_answers(model, ODD_TEXTS + toy_rows(30)[0], tmp_path, int8=False)
    assert {answer["label"] for answer in answers} == {None, "food", "sport"}


@pytest.mark.filterwarnings("ignore:The model will never give")
def test_each_label_follows_its_own_threshold(classifier, tmp_path):
    model = copy.copy(classifier).calibrate(*with_weak_food(1_400, 5), precision=0.9, per_label=True)
    answers = assert_same_answers(model, ODD_TEXTS + toy_rows(30)[0], tmp_path, int8=False)
    assert {answer["label"] for answer in answers} == {None, "sport"}


@pytest.mark.parametrize("task", ["single-label", "multi-label"])
def test_unsure_texts_get_the_same_second_opinions(paired_folders, task, tmp_path):
    model = load(paired_folders[task])
    if task == "single-label":
        model.calibrate(*sparse_rows(400, seed=4), precision=0.7)
    texts = ODD_TEXTS + sparse_rows(30, seed=2)[0] + multi_label_rows(30, seed=2)[0]
    assert_same_answers(model, texts, tmp_path, int8=False)
