from pathlib import Path

import numpy as np
import pytest

from lstmix.config.dotted import as_toml
from lstmix.config.files import preset_names
from lstmix.config.request import build_request
from lstmix.data import dataset_from
from tests.runs import recipe_for, trained
from tests.toy import multi_label_rows, relation_rows, toy_rows


@pytest.mark.parametrize("name", preset_names())
def test_every_preset_trains(name):
    small = {"network.hidden_width": 6, "vectors.width": 6, "vectors.epochs": 1, "training.max_steps": 3}
    make = multi_label_rows if name.startswith(("liu", "lstm-reg")) else toy_rows
    make = relation_rows if build_request(name).spelled_out["network.pooling"] == "attention" else make
    model = trained(
        dataset_from(*make(40), make(20, seed=1)[0]),
        preset=name,
        settings=small | {"text.tags": "given"},
        encoder="none",
    )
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
    said = build_request(f"sachan-{name}").said
    assert (said["training.batch_tokens"], said["text.vocabulary_size"], said["objective.epsilon"]) == row
    assert (said["network.hidden_width"], said["vectors.width"], said["training.epochs"]) == (512, 300, 50)


@pytest.mark.parametrize("name", preset_names())
def test_a_preset_is_listed_documented_and_printed_as_a_config_file(call_cli, tmp_path, name):
    assert name in [line.split()[0] for line in call_cli("presets").stdout.splitlines()]
    assert f"`{name}`" in (Path(__file__).parents[2] / "docs/presets.md").read_text(encoding="utf-8")
    (tmp_path / "preset.toml").write_text(call_cli("presets", name).stdout)
    assert build_request("liu-aapd", tmp_path / "preset.toml").spelled_out == build_request(name).spelled_out


def test_an_unknown_preset_gets_the_list(call_cli):
    result = call_cli("presets", "../config")
    assert result.returncode == 2
    assert "sachan-elec" in result.stderr


@pytest.mark.parametrize(("objective", "terms"), [("at", "ml at"), ("mixed", "ml at em vat"), (None, "ml")])
def test_an_objective_switches_on_the_losses_that_a_preset_lacks(objective, terms):
    recipe = recipe_for(dataset_from(*toy_rows(10)), preset="lstm-reg-reuters", objective=objective)
    assert list(recipe.settings.objective.losses) == terms.split()


@pytest.mark.parametrize("objective", [None, "ml", "vat", "mixed"])
def test_a_preset_in_a_file_takes_an_objective_as_the_preset_does(objective, tmp_path):
    file = tmp_path / "my.toml"
    file.write_text(as_toml(build_request("liu-reuters").spelled_out))
    expected = build_request("liu-reuters", objective=objective)
    assert build_request(file=file, objective=objective).spelled_out == expected.spelled_out
