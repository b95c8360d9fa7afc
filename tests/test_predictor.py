import json
import multiprocessing
import pickle
import shutil
import threading

import pytest

from lstmix import LstmixError, PredictionWarning, Predictor
from lstmix.runtime import word_gates
from tests.toy import multi_label_rows, relation_rows, toy_rows


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("classifier", toy_rows),
        ("multi_label_classifier", multi_label_rows),
        ("relation_classifier", relation_rows),
    ],
)
def test_it_answers_as_the_estimator_and_the_command_do_whatever_the_batch(
    request, call_cli, tmp_path, name, rows
):
    model = request.getfixturevalue(name)
    model.save(tmp_path)
    predictor = Predictor(tmp_path)
    texts = rows(30, seed=6)[0]
    alone = [predictor.classify([text], top_k=2)[0] for text in texts]

    assert predictor.labels == model.classes_.tolist()
    assert alone == model.classify(texts, top_k=2)
    assert alone * 100 == predictor.classify(texts * 100, top_k=2)  # Enough for several threads.
    printed = call_cli("predict", tmp_path, "--text", texts[0], "--top-k", 2).stdout
    assert json.loads(printed) == alone[0].to_dict()


def test_its_pickle_needs_no_folder(model_folder, tmp_path):
    content = pickle.dumps(Predictor(shutil.copytree(model_folder, tmp_path / "model")))
    shutil.rmtree(tmp_path / "model")
    assert pickle.loads(content).classify(["garlic soup"])[0].label == "food"


def test_odd_input_is_named(model_folder):
    predictor = Predictor(model_folder)
    assert predictor.classify([]) == []
    with pytest.warns(PredictionWarning, match="Blank text"):
        predictor.classify([None])
    with pytest.raises(LstmixError, match="must be a list"):
        predictor.classify("soup")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_that_is_forked_while_a_thread_meets_new_words_can_predict(model_folder):
    predictor = Predictor(model_folder)
    with word_gates._adding:
        child = multiprocessing.get_context("fork").Process(
            target=predictor.classify, args=[["soup"]], daemon=True
        )
        starter = threading.Thread(target=child.start)
        starter.start()
        starter.join(0.2)
    starter.join()
    child.join(60)
    assert child.exitcode == 0
