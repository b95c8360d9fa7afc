from pathlib import Path

import numpy as np
import pytest

from lstmix.config.loading import as_toml, build_config, flatten, preset_names
from lstmix.data import dataset_from
from lstmix.objective.mixed import terms_of
from lstmix.training.pipeline import train
from tests.toy import multi_label_rows, relation_rows, toy_rows


@pytest.mark.parametrize("name", preset_names())
def test_every_preset_trains(name):
    small = {"network.hidden_width": 6, "vectors.width": 6, "vectors.epochs": 1, "training.max_steps": 3}
    config = build_config(name, None, small | {"text.tags": "given"})
    make = multi_label_rows if name.startswith(("liu", "lstm-reg")) else toy_rows
    make = relation_rows if config.network.pooling == "attention" else make
    model = train(dataset_from(*make(40), make(20, seed=1)[0]), None, config, device="cpu")
    assert model.record.summary.n_steps == 3
    assert np.isfinite(model.probabilities(make(5, seed=2)[0])).all()


@pytest.mark.parametrize(
    ("name", "row"),
    {
        "acl-imdb": (3_000, 80_000, 5),
        "elec": (2_000, 40_000, 2),
        "ag-news": (2_000, 75_000, 1),
        "dbpedia": (7_500, 50_000, 1),
        "rcv1": (2_000, 100_000, 2),
        "large-imdb": (15_000, 150_000, 5),
        "arxiv": (8_000, 100_000, 1),
    }.items(),
)
def test_sachans_presets_have_the_values_of_table_2(name, row):
    config = build_config(f"sachan-{name}")
    assert (config.training.batch_tokens, config.text.vocabulary_size, config.objective.epsilon) == row
    assert (config.network.hidden_width, config.vectors.width, config.training.epochs) == (512, 300, 50)


@pytest.mark.parametrize("name", preset_names())
def test_a_preset_is_listed_documented_and_printed_as_a_config_file(call_cli, tmp_path, name):
    assert name in [line.split()[0] for line in call_cli("presets").stdout.splitlines()]
    assert f"`{name}`" in (Path(__file__).parents[2] / "docs/presets.md").read_text(encoding="utf-8")
    (tmp_path / "preset.toml").write_text(call_cli("presets", name).stdout)
    assert build_config("liu-aapd", tmp_path / "preset.toml") == build_config(name)


def test_an_unknown_preset_gets_the_list(call_cli):
    result = call_cli("presets", "../config")
    assert result.returncode == 2
    assert "sachan-elec" in result.stderr


@pytest.mark.parametrize(("objective", "terms"), [("at", "ml at"), ("mixed", "ml at em vat"), (None, "ml")])
def test_an_objective_switches_on_the_losses_that_a_preset_lacks(objective, terms):
    assert list(terms_of(build_config("lstm-reg-reuters", objective=objective).objective)) == terms.split()


@pytest.mark.parametrize("objective", [None, "ml", "vat", "mixed"])
def test_a_preset_in_a_file_takes_an_objective_as_the_preset_does(objective, tmp_path):
    file = tmp_path / "my.toml"
    file.write_text(as_toml(dict(flatten(build_config("liu-reuters").to_json()))))
    assert build_config(file=file, objective=objective) == build_config("liu-reuters", objective=objective)
