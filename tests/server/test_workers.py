from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Event, current_thread

import pytest

from lstmix.api.classify import classify
from lstmix.model.classifier import Ensemble
from lstmix.model.folder import load_model
from tests.server.conftest import serving_here
from tests.toy import sparse_rows


def body_for(path, text):
    return {"texts": [text]} if path == "/predict" else {"text": text}


@pytest.mark.parametrize("is_ensemble", [False, True])
@pytest.mark.parametrize("path", ["/predict", "/explain"])
def test_a_sure_text_is_answered_while_the_encoder_is_busy(paired_folders, path, is_ensemble):
    model = load_model(paired_folders["single-label"])
    encoder = model.second_opinion.encoder
    texts = sparse_rows(100, seed=6)[0]
    is_unsure = model.is_unsure(model.small().probabilities(texts))
    sure, unsure = texts[is_unsure.argmin()], texts[is_unsure.argmax()]
    if is_ensemble:
        model = Ensemble(replace(model.record, members=[0.5, 0.5]), [], [model, model])
    expected = [each.to_dict() for each in classify(model, [sure, unsure])[0]]
    entered, released = Event(), Event()
    vectors = encoder.vectors

    def held_up(texts):
        entered.set()
        assert released.wait(60)
        return vectors(texts)

    encoder.vectors = held_up
    with serving_here(model) as server, ThreadPoolExecutor(1) as pool:
        slow = pool.submit(server.ask, path, body_for(path, unsure))
        try:
            assert entered.wait(60)
            assert server.ask("/predict", {"texts": [sure]})[1]["predictions"] == expected[:1]
            assert server.ask("/explain", {"text": sure})[0] == 200
            assert not slow.done()
        finally:
            released.set()
        assert slow.result()[0] == 200
        assert server.ask("/predict", {"texts": [sure, unsure]})[1]["predictions"] == expected


def test_only_a_short_request_is_answered_in_the_servers_own_thread(model_folder):
    model = load_model(model_folder)
    score = model.score
    is_on_a_worker = []

    def noting_the_thread(texts):
        is_on_a_worker.append(current_thread().name.startswith("ThreadPoolExecutor"))
        return score(texts)

    model.score = noting_the_thread
    with serving_here(model) as server:
        for texts in (["garlic soup"], ["garlic soup " * 20_000]):
            assert server.ask("/predict", {"texts": texts})[0] == 200
    assert is_on_a_worker == [False, True]
