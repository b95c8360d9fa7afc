import json
import shutil
import sys
from pathlib import Path

import pytest
import torch
from safetensors.numpy import load_file, save_file

from lstmix import LstmixError, TextClassifier, load
from lstmix.model.record import Record
from tests.programs import output_of
from tests.toy import TINY, toy_rows


@pytest.fixture
def folder(model_folder, tmp_path):
    return shutil.copytree(model_folder, tmp_path / "model")


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "tokenizer.json"])
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_truncated_file_is_named(folder, name, share):
    content = (folder / name).read_bytes()
    (folder / name).write_bytes(content[: int(share * len(content))])
    with pytest.raises(LstmixError, match=f"damaged or incomplete: {name}"):
        load(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda record: record.update(format_version=99, novelty=1), "format 99.*Upgrade"),
        (lambda record: record.pop("lstmix_version"), "another program's"),
        (lambda record: record.update(labels=["food", "music", "sport"], profile=None), "do not fit"),
        (lambda record: record["labels"].append("music"), "one count for each label"),
        (lambda record: record["settings"]["network"].update(hidden_width=4_096, n_layers=8), "do not fit"),
        (lambda record: record["settings"]["network"].update(hidden_width=10**9), "hidden_width"),
    ],
)
def test_a_record_that_does_not_fit_is_refused(folder, change, message):
    record = json.loads((folder / "config.json").read_text())
    change(record)
    (folder / "config.json").write_text(json.dumps(record))
    with pytest.raises(LstmixError, match=message):
        load(folder)


def test_a_loaded_model_saves_whole(folder, tmp_path):
    load(folder).save(tmp_path / "copy")
    for path in folder.iterdir():
        assert (tmp_path / "copy" / path.name).read_bytes() == path.read_bytes()


def test_a_label_stays_text_in_the_model_card(tmp_path):
    texts, labels = toy_rows(20)
    labels = ["<b>[x](y)\n# z" if label == "food" else label for label in labels]
    TextClassifier(settings=TINY, max_steps=1).fit(texts, labels).save(tmp_path)
    assert r"- \<b\>\[x\]\(y\) \# z" in (tmp_path / "README.md").read_text().splitlines()


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json", "initial_vectors.safetensors"])
def test_one_changed_bit_is_noticed(folder, name):
    content = bytearray((folder / name).read_bytes())
    content[-5] ^= 1
    (folder / name).write_bytes(content)
    with pytest.raises(LstmixError, match=f"{name}: it has changed"):
        load(folder)


@pytest.mark.parametrize("part", ["network", "linear"])
def test_zeroed_weights_are_noticed_in_a_format_with_no_checksums(tmp_path, part):
    folder = shutil.copytree(Path(__file__).parent / "format_1/single-label", tmp_path / "model")
    arrays = load_file(folder / "model.safetensors")
    zeroed = {name: array * (not name.startswith(part)) for name, array in arrays.items()}
    save_file(zeroed, folder / "model.safetensors")
    with pytest.raises(LstmixError, match="damaged"):
        load(folder)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_no_score_is_ever_nan(folder):
    record = json.loads((folder / "config.json").read_text())
    record["calibration"]["network"] = 1e300
    (folder / "config.json").write_text(json.dumps(record))
    with pytest.raises(LstmixError, match="not numbers"):
        load(folder).predict(["soup"])


def test_a_full_device_is_not_blamed_on_the_model(folder, monkeypatch):
    def refuse(*_):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    monkeypatch.setattr("lstmix.runtime.torch_scorer.choose_device", torch.device)
    monkeypatch.setattr(torch.nn.Module, "to", refuse)
    with pytest.raises(LstmixError, match=r"model is sound.*out of memory.*cpu"):
        load(folder, device="cuda")


@pytest.mark.parametrize("name", ["classifier", "multi_label_classifier", "relation_classifier"])
def test_an_unchanged_record_is_what_checking_it_gives(request, name):
    record = request.getfixturevalue(name)._model.record
    fields = json.loads(json.dumps(record.to_json()))
    assert Record.trusted(fields) == Record.checked(fields) == record


def test_a_predictor_imports_nothing_that_is_slow_to_start(folder):
    code = "import sys, lstmix; lstmix.Predictor(sys.argv[1]).classify(['soup']); print(*sys.modules)"
    imported = set(output_of(sys.executable, "-c", code, folder).split())
    assert "numpy" in imported
    assert not imported & {"filelock", "pyarrow", "pydantic", "rich", "scipy", "torch"}
