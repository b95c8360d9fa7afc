"""Jobs that overlap in threads leave the process as it was. Barriers force the worst order."""

import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from scipy import sparse

from lstmix import TextClassifier
from lstmix.core.progress import Monitor, Stage
from lstmix.linear.svm import Svm
from lstmix.nn.parallel import cores_for_workers, run_all
from lstmix.pretrained.loading import loading
from lstmix.tasks.single_label import SingleLabel
from tests.toy import TINY, toy_rows

PATIENCE = 120


def in_new_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


@pytest.fixture
def two_torch_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


@pytest.mark.usefixtures("two_torch_threads")
def test_a_job_narrows_only_its_own_thread_and_the_workers():
    with cores_for_workers():
        assert torch.get_num_threads() == 1
        assert run_all([torch.get_num_threads] * 2) == [1, 1]
        assert in_new_thread(torch.get_num_threads) == 2
    assert torch.get_num_threads() == 2


@pytest.mark.usefixtures("two_torch_threads")
def test_overlapping_fits_leave_the_filters_and_the_thread_count(monkeypatch):
    def fit():
        return TextClassifier(settings=TINY, max_steps=1, device="cpu").fit(*toy_rows(20))

    first_is_in, second_is_in, first_is_done = (threading.Event() for _ in range(3))

    def wait_for_the_other(monitor, stage, share):
        if stage != Stage.TRAINING:
            return
        with warnings.catch_warnings():  # As scikit-learn does whenever it checks an array.
            warnings.simplefilter("error", np.exceptions.ComplexWarning)
            if threading.current_thread().name.startswith("first"):
                first_is_in.set()
                assert second_is_in.wait(PATIENCE)
            else:
                second_is_in.set()
                assert first_is_done.wait(PATIENCE)

    fit()  # The first one imports modules, which add filters of their own.
    filters = list(warnings.filters)
    monkeypatch.setattr(Monitor, "progress", wait_for_the_other)
    with ThreadPoolExecutor(1, "first") as pool:
        first = pool.submit(fit)
        first.add_done_callback(lambda _: first_is_done.set())
        assert first_is_in.wait(PATIENCE)
        in_new_thread(fit)
        first.result()
    assert warnings.filters == filters
    assert in_new_thread(torch.get_num_threads) == 2


def test_linear_models_fitted_at_once_equal_one_fitted_alone():
    features = sparse.random(2_000, 300, 0.05, "csr", random_state=0)
    targets = np.eye(5, dtype=bool)[np.arange(2_000) % 5]
    svm = Svm(SingleLabel(list(range(5))), seed=0)
    alone = svm.fit(features, targets, np.ones(2_000))[0]
    with ThreadPoolExecutor(4) as pool:
        for weights, _ in pool.map(svm.fit, [features] * 8, [targets] * 8, np.ones((8, 2_000))):
            assert np.array_equal(weights, alone)


def test_encoders_loaded_at_once_leave_transformers_logging(encoder_folder):
    from transformers.utils import logging

    def load(_):
        with loading(str(encoder_folder), torch.device("cpu")):
            pass

    load(0)  # The first one imports modules, for which the others would wait.
    before = logging.get_verbosity(), logging.is_progress_bar_enabled()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(load, range(8)))
    assert (logging.get_verbosity(), logging.is_progress_bar_enabled()) == before
