"""The settings that a run comes to, for each kind of data and each preset.

`resolved.json` has, for each case, those that differ from its `usual` ones. A change to a recipe or to the
sizing shows here as a change to that file.
"""

import json
from pathlib import Path

import pytest

from lstmix.config.dotted import flatten
from lstmix.config.files import preset_names
from lstmix.corpus.inputs import TrainingData
from lstmix.data import dataset_from
from lstmix.planning.sizing import size_run
from lstmix.pretrained.defaults import ENGLISH, MULTILINGUAL
from lstmix.pretrained.encoder import Encoder
from lstmix.pretrained.encodings import Encodings
from lstmix.training.pipeline import prepare
from lstmix.training.run import Run
from tests.runs import CPU, recipe_for
from tests.toy import german_rows, long_rows, many_class_rows, multi_label_rows, relation_rows, toy_rows

EXPECTED = json.loads((Path(__file__).parent / "resolved.json").read_text())

# The data, and what the user asks for.
KINDS = {
    "few labels": (lambda: dataset_from(*toy_rows(90)), {}),
    "few labels, unlabelled text": (lambda: dataset_from(*toy_rows(90), toy_rows(3_000, 1)[0]), {}),
    "few labels, a large corpus": (lambda: dataset_from(*long_rows(200), long_rows(2_000, 1)[0]), {}),
    "few labels, a dev set": (lambda: dataset_from(*toy_rows(90)), {}),
    "many labels": (lambda: dataset_from(*toy_rows(5_000)), {}),
    "many classes": (lambda: dataset_from(*many_class_rows(400)), {}),
    "ample labelled text": (lambda: dataset_from(*long_rows(11_000)), {}),
    "German": (lambda: dataset_from(*german_rows(500)), {}),
    "multi-label": (lambda: dataset_from(*multi_label_rows(300)), {}),
    "relations": (lambda: dataset_from(*relation_rows(300)), {}),
    "no encoder": (lambda: dataset_from(*toy_rows(90)), {"encoder": "none"}),
    "no encoder, a large corpus": (lambda: dataset_from(*long_rows(2_100)), {"encoder": "none"}),
    "word2vec": (lambda: dataset_from(*toy_rows(90), toy_rows(300, 1)[0]), {"vectors": "word2vec"}),
    "a short budget": (lambda: dataset_from(*toy_rows(90)), {"time_budget": "20s"}),
    "a long budget": (lambda: dataset_from(*toy_rows(90)), {"time_budget": "10m"}),
    "cross-entropy alone": (lambda: dataset_from(*toy_rows(90), toy_rows(300, 1)[0]), {"objective": "ml"}),
}


def preset_case(name):
    make = toy_rows
    if name.startswith(("liu", "lstm-reg")):
        make = multi_label_rows
    elif "semeval" in name or "tacred" in name:
        make = relation_rows
    # One preset names a spaCy pipeline, which is a large download.
    asked = {"preset": name, "settings": {"text.tags": "given"}}
    return lambda: dataset_from(*make(300), make(100, 1)[0]), asked


CASES = KINDS | {name: preset_case(name) for name in preset_names() if name != "default"}


def resolved(name, encoder_folder):
    """The tiny encoder stands in for the default one, whose name is kept."""
    make, asked = CASES[name]
    data = make()
    dev = dataset_from(*toy_rows(30, 2)) if "dev set" in name else None
    recipe = recipe_for(data, dev, **asked)
    tiny = Encodings(Encoder(str(encoder_folder), CPU))
    _, corpus = prepare(
        TrainingData(data, dev), [], recipe, Run(CPU, encoders={ENGLISH: tiny, MULTILINGUAL: tiny})
    )
    settings = flatten(size_run(corpus.extent, recipe).settings.to_json())
    del settings["training.precision"], settings["objective.xi"]  # They follow the processor.
    return settings


@pytest.mark.parametrize("name", CASES)
def test_a_run_comes_to_the_recorded_settings(name, encoder_folder):
    expected = EXPECTED["usual"] | EXPECTED["cases"][name]
    # Rounding decides which of two equally near words a made-up text gets, and so its length in pieces.
    near = {key: pytest.approx(expected[key], rel=0.02) for key in ("training.steps", "training.eval_every")}
    assert resolved(name, encoder_folder) == expected | near
