"""Ensembles, searches and studies come out the same from `lstmix.api` and from the command."""

import csv
import time

import pytest

from lstmix import load
from lstmix.api.ensemble import ensemble
from lstmix.api.inputs import training_data_from
from lstmix.api.study import find_study, plan_study, study
from lstmix.api.tune import tune
from lstmix.config.request import build_request
from lstmix.core.progress import Monitor
from lstmix.data import ReadOptions, dataset_from
from tests.toy import NETWORK_ALONE, as_flags, multi_label_rows, relation_rows, toy_rows, write_rows

SETTINGS = NETWORK_ALONE | {"training.steps": 3, "training.dev_share": 0.25, "training.seed": 5}
REQUEST = build_request(settings=SETTINGS)
FLAGS = [*as_flags(SETTINGS), "--device", "cpu"]

pytestmark = pytest.mark.parametrize("make_rows", [toy_rows, multi_label_rows, relation_rows])


def inputs_from(make_rows):
    return training_data_from(dataset_from(*make_rows(48)), None, None, REQUEST, Monitor())


def untimed_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return [{key: row[key] for key in row if "seconds" not in key} for row in csv.DictReader(file)]


def answers(folder, make_rows):
    return load(folder, device="cpu").classify(make_rows(10, seed=3)[0], top_k=2)


def test_ensemble(make_rows, command, tmp_path):
    data = write_rows(tmp_path / "train.jsonl", 48, make=make_rows)
    dev = write_rows(tmp_path / "dev.jsonl", 40, seed=2, make=make_rows)
    models = [tmp_path / "first", tmp_path / "second"]
    for seed, folder in enumerate(models):
        command("train", data, "--out", folder, *FLAGS, "--seed", seed)

    said = command("ensemble", *models, "--dev", dev, "--out", tmp_path / "command", "--device", "cpu").stdout
    out = tmp_path / "python"
    result = ensemble(models, dev, ReadOptions(), out, overwrite=False, device="cpu", monitor=Monitor())

    assert answers(out, make_rows) == answers(tmp_path / "command", make_rows)
    assert len(result.offered) == 2
    for member in result.offered:
        assert f"{member.weight:.2f} {member.score:.2%}" in " ".join(said.split())


def test_tune(make_rows, command, tmp_path):
    data = write_rows(tmp_path / "train.jsonl", 48, make=make_rows)
    said = command("tune", data, "--out", tmp_path / "command", "--trials", 2, *FLAGS).stdout
    findings = tune(
        inputs_from(make_rows),
        REQUEST,
        tmp_path / "python",
        seconds=3_600,
        started=time.monotonic(),
        max_trials=2,
        fixed=SETTINGS,
        device="cpu",
        monitor=Monitor(),
    )
    assert findings.n_trials == 2
    assert untimed_rows(tmp_path / "python/trials.csv") == untimed_rows(tmp_path / "command/trials.csv")
    assert answers(findings.model, make_rows) == answers(tmp_path / "command/model", make_rows)
    assert f"Best trial  {findings.best:7.2%}" in said


def test_study(make_rows, command, tmp_path):
    data = write_rows(tmp_path / "train.jsonl", 48, make=make_rows)
    test = write_rows(tmp_path / "test.jsonl", 40, seed=2, make=make_rows)
    grid = ["--only", "base,half-width", "--seeds", 1]
    command("study", "training-strategy", data, "--test", test, "--out", tmp_path / "command", *grid, *FLAGS)

    chosen = find_study("training-strategy")
    plan = plan_study(chosen, inputs_from(make_rows), REQUEST, only=["base", "half-width"])
    test_set = dataset_from(*make_rows(40, seed=2))
    table = study(plan, test_set, tmp_path / "python", seeds=1, device="cpu", monitor=Monitor())

    assert [row["Row"] for row in table.rows] == ["base", "half-width"]
    assert untimed_rows(tmp_path / "python/results.csv") == untimed_rows(tmp_path / "command/results.csv")
