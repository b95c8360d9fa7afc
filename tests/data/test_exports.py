"""What labelling tools and other libraries write gives the labels that people chose, and no others."""

import json

import pandas as pd
import pytest
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

import lstmix
from lstmix import LstmixError
from lstmix.data import ReadOptions, dataset_from
from lstmix.data.examples import open_examples
from lstmix.data.reading import read_dataset
from tests.data.advice import followed, readings


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def rows(dataset):
    return dict(zip(dataset.texts, dataset.labels, strict=True)), dataset.unlabeled


def annotation(*labels, question="kind", **more):
    result = {"from_name": question, "to_name": "note", "type": "choices", "value": {"choices": labels}}
    return {"result": [result], **more}


def tasks(**annotations):
    return json.dumps([{"data": {"note": text}, "annotations": each} for text, each in annotations.items()])


def test_label_studio_tasks(read):
    content = tasks(
        plain=[annotation("a")],
        waiting=[],
        skipped=[annotation("a", was_cancelled=True)],
        redone=[annotation("b", updated_at="2024-02"), annotation("a", updated_at="2024-01")],
        reviewed=[annotation("b", ground_truth=True), annotation("a", updated_at="2024-01")],
    )
    dataset = read("a.json", content)
    assert rows(dataset) == ({"plain": "a", "redone": "b", "reviewed": "b"}, ["waiting", "skipped"])
    assert "Annotations differ in 2 records (4, 5)" in dataset.warnings[0]


def test_label_studio_labels_are_the_annotations_and_not_what_was_imported_or_predicted(read):
    task = {"data": {"text": "x", "label": "old"}, "predictions": [annotation("guess")]}
    content = json.dumps([task | {"annotations": [annotation("a", "b", question="label")]}])
    assert read("a.json", content).labels == [("a", "b")]


def test_label_studio_with_two_questions_says_which_it_read(write):
    results = annotation("a")["result"] + annotation("sad", question="mood")["result"]
    before, after = followed(write("a.json", tasks(x=[{"result": results}])), "not from 'mood'")
    assert (before.labels, after.labels) == ({"a": 1}, {"sad": 1})


def test_damaged_label_studio_annotations_name_their_record(read):
    with pytest.raises(LstmixError, match=r"record 2: .*not a list of Label Studio's annotations"):
        read("a.json", tasks(x=[annotation("a")], y=["a"]))


@pytest.mark.parametrize("name", ["min.json", "a.csv"])
@pytest.mark.parametrize(
    ("cell", "answer"),
    [
        ({"choices": ["a", "b"]}, ("a", "b")),
        ([{"taxonomy": [["a", "x"], ["b"]]}], ("a > x", "b")),
    ],
)
def test_label_studio_flat_exports(read, name, cell, answer):
    cell = json.dumps(cell) if name == "a.csv" else cell
    frame = pd.DataFrame({"text": ["one", "two", "three"], "pick": [cell, "b", None]})
    frame = frame.assign(id=[7, 8, 9], annotator=1, annotation_id=[4, 5, 6], lead_time=2.5)
    content = frame.to_csv(index=False) if name == "a.csv" else frame.to_json(orient="records")
    assert rows(read(name, content)) == ({"one": answer, "two": ("b",)}, ["three"])


PRODIGY = lines(*({"text": each, "label": "a", "answer": each} for each in ["accept", "reject", "ignore"]))


def test_prodigy_gives_a_label_only_where_it_was_accepted(read):
    dataset = read("a.jsonl", PRODIGY)
    assert rows(dataset) == ({"accept": "a"}, ["reject", "ignore"])
    assert "2 lines (2, 3)" in dataset.warnings[0]


def test_prodigy_with_one_label_can_learn_accept_against_reject(write):
    _, after = followed(write("a.jsonl", PRODIGY), "accept against reject")
    assert (after.labels, after.unlabeled) == ({"accept": 1, "reject": 1}, 1)


def test_prodigy_beside_another_file_is_read_the_same(write):
    found = lstmix.inspect(write("a.csv", "text,label\nx,b\n"), write("a.jsonl", PRODIGY))
    assert (found.labels, found.unlabeled) == ({"a": 1, "b": 1}, 2)


def test_a_label_typed_in_a_worksheet_counts_though_prodigy_rejected_another(read):
    assert read("a.csv", "row,text,label,answer,lstmix_label_columns\n2,x,b,reject,[]\n").labels == ["b"]


def test_rows_to_predict_keep_their_cells_and_give_no_warning_about_labels(write):
    with open_examples(write("a.jsonl", PRODIGY), ReadOptions(), needs_labels=False) as examples:
        ((cells, _),) = examples.batches()
    assert ([row[1] for row in cells], examples.warnings) == (["a", "a", "a"], [])


@pytest.mark.parametrize(
    ("style", "expected"),
    [("single", ({"one": "b"}, ["none", "bad"])), ("multiple", ({"one": ("b",), "none": ()}, ["bad"]))],
)
def test_prodigy_choices(read, style, expected):
    task = {"options": [{"id": 0, "text": "a"}, {"id": 1, "text": "b"}], "config": {"choice_style": style}}
    content = lines(
        task | {"text": "one", "accept": [1], "answer": "accept"},
        task | {"text": "none", "accept": [], "answer": "accept"},
        task | {"text": "bad", "accept": [0], "answer": "reject"},
    )
    assert rows(read("a.jsonl", content)) == expected


def test_an_ordinary_column_of_answers_is_not_prodigy(read):
    assert read("a.csv", "text,answer,label\nx,reject,a\ny,Paris,b\n").labels == ["a", "b"]


def doc_bin(cats):
    docs = [Doc(Vocab(), [text], [False]) for text in cats]
    for doc in docs:
        doc.cats = cats[doc.text]
    return DocBin(docs=docs).to_bytes()


CATS = {
    "a.jsonl": lambda cats: lines(*({"text": text, "cats": each} for text, each in cats.items())),
    "pairs.json": lambda cats: json.dumps([[text, {"cats": each}] for text, each in cats.items()]),
    "a.spacy": doc_bin,
}


@pytest.mark.parametrize("name", CATS)
@pytest.mark.parametrize(
    ("x", "y", "labels"),
    [
        ({"a": 1.0, "b": 0.0}, {"a": False, "b": True}, {"x": "a", "y": "b"}),
        ({"a": 1, "b": 1}, {"a": 0, "b": 0}, {"x": ("a", "b"), "y": ()}),
        ({"a": 1}, {"a": 0}, {"x": "a", "y": "not a"}),
    ],
)
def test_spacy_cats(read, name, x, y, labels):
    dataset = read(name, CATS[name]({"x": x, "y": y, "z": {}}))
    assert (rows(dataset), dataset.warnings) == ((labels, ["z"]), [])


def test_spacy_cats_that_are_scores_or_partial_are_reported(read):
    dataset = read("a.jsonl", CATS["a.jsonl"]({"x": {"a": 0.9, "b": 0.1}, "y": {"a": 0}}))
    assert rows(dataset) == ({"x": "a"}, ["y"])
    assert ["Scores other than" in dataset.warnings[0], "ruled out" in dataset.warnings[1]] == [True, True]


def doccano(*answers):
    return lines(*({"text": f"text {index}", "label": each} for index, each in enumerate(answers)))


@pytest.mark.parametrize(("first", "task"), [(["a"], "single-label"), (["a", "b"], "multi-label")])
def test_a_half_done_export_names_the_options_that_read_it(write, first, task):
    after, before = readings(write("a.jsonl", doccano(first, ["b"], *[[]] * 8)), "not labelled yet")
    assert (before.rows, before.empty) == (10, 8)
    assert (after.rows, after.unlabeled, after.task) == (2, 8, task)


def test_texts_with_no_labels_among_the_others_are_no_cause_for_warning(read):
    assert read("a.jsonl", doccano(*[[], ["a", "b"]] * 8)).warnings == []


def test_a_single_label_model_is_scored_on_the_rows_that_are_done(write):
    dataset = read_dataset(write("a.jsonl", doccano(["a"], [])), ReadOptions(), "single-label")
    assert rows(dataset) == ({"text 0": "a"}, ["text 1"])
    assert "empty list of labels in line 2" in dataset.warnings[0]


def test_half_done_lists_in_memory_are_reported():
    texts = list("abcdefgh")
    assert "give None" in dataset_from(texts, [["a"], ["b"], *[[]] * 6]).warnings[0]
    dataset = dataset_from(texts, [["a"], ["b"], *[None] * 6])
    assert (len(dataset.unlabeled), dataset.warnings) == (6, [])


@pytest.mark.parametrize("between", [", ", ",", " , ", ";", "|"])
def test_fasttext_labels_with_a_mark_between_them(read, between):
    dataset = read("a.txt", f"__label__a{between}__label__b one, two\n__label__a, three\n")
    assert rows(dataset) == ({"one, two": ("a", "b"), "three": ("a",)}, [])


@pytest.mark.parametrize("gap", ["\t", " "])
def test_a_quoted_fasttext_text_may_span_lines(read, gap):
    content = f'__label__a{gap}"one\n\nsaid ""two"""\n__label__b{gap}"open\nloose\n__label__a{gap}closed"\n'
    dataset = read("a.tsv", content)
    assert rows(dataset) == ({'one\n\nsaid "two"': "a", '"open': "b", 'closed"': "a"}, ["loose"])
    assert dataset.places == [1, 4, 6]


@pytest.mark.parametrize("start", ["__label__{} ", "{}\t"])
def test_a_lone_carriage_return_ends_a_line_only_where_all_do(read, start):
    first, second = start.format(1), start.format(2)
    dataset = read("a.txt", f"{first}one\rtwo\n{second}three\n{first}four\n")
    assert rows(dataset) == ({"one\rtwo": "1", "three": "2", "four": "1"}, [])
    assert read("a.txt", f"{first}one\r{second}three\r{first}four\r").labels == ["1", "2", "1"]
