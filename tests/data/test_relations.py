"""Relations are recognised by their markers, and a row whose entities are unclear is named."""

import json
import pickle

import pytest

from lstmix import LstmixError
from lstmix.data import EntityPair, ReadOptions, as_texts, check_dataset, dataset_from, entity_pair
from lstmix.data.examples import open_examples
from lstmix.data.reading import read_dataset, read_unlabeled

GOOD = "<e1>Smoke</e1> rose from the <e2>fire</e2>."
RECORD = {
    "relation": "org:founded_by",
    "token": ["Ada", "founded", "Acme", "Corp"],
    "subj_start": 2,
    "subj_end": 3,
    "obj_start": 0,
    "obj_end": 0,
    "subj_type": "ORG",
    "obj_type": "PERSON",
    "stanford_pos": ["NNP", "VBD", "NNP", "NNP"],
    "stanford_ner": ["PERSON", "O", "ORG", "ORG"],
}


def unlabeled(path, task):
    return read_unlabeled([path], ReadOptions(), max_characters=10**6, seed=0, task=task).unlabeled


def batched(path, task):
    with open_examples(path, ReadOptions(), needs_labels=False) as examples:
        return [text for _, texts in examples.batches(task) for text in texts]


def test_markers_cut_a_text_into_five_pieces_in_either_order():
    pair = entity_pair("""<e2 type="PERSON">Ada</e2> founded <e1 type='ORG'>Acme Corp</e1>""")
    pieces = ["", "Ada", " founded ", "Acme Corp", ""]
    assert pair == EntityPair(pieces, range(3, 4), range(1, 2), ("ORG", "PERSON"), None, None)
    assert entity_pair(GOOD).types == (None, None)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("plain", "no <e1> or </e1> or <e2> or </e2>"),
        ("<e1>a</e1> <e2>b", "no </e2>"),
        ("<e1>a</e1> <e2>b</e2> <e1>c</e1>", "more than one <e1>"),
        ("<e1> </e1> <e2>b</e2>", "an empty <e1>"),
        ("<e1>a <e2>b</e1> c</e2>", "overlap"),
        ("<e2>a <e1>b</e1></e2>", "overlap"),
        ("</e1>a<e1> <e2>b</e2>", "</e1> before <e1>"),
    ],
)
@pytest.mark.parametrize("label", ["x", ""])
def test_a_bad_row_is_named_whether_labelled_or_not(read, text, problem, label):
    with pytest.raises(LstmixError, match=rf"a\.csv, row 3: .*{problem}"):
        read("a.csv", f"text,label\n{GOOD},x\n{text},{label}\n")
    with pytest.raises(LstmixError, match=rf"texts\[1\]: .*{problem}"):
        dataset_from([GOOD, text], ["x", label])


def test_other_texts_in_memory_are_checked():
    with pytest.raises(LstmixError, match=r"unlabeled\[2\]"):
        dataset_from([GOOD], ["x"], [GOOD, "", "plain"])
    with pytest.raises(LstmixError, match=r"texts\[0\]"):
        as_texts(["plain"], task="relation")


@pytest.mark.parametrize("reader", [unlabeled, batched])
def test_unlabelled_rows_are_checked_only_for_relations(write, reader):
    path = write("a.txt", f"{GOOD}\n<e1>half\n")
    assert len(reader(path, "single-label")) == len(reader(path, None)) == 2
    with pytest.raises(LstmixError, match="line 2"):
        reader(path, "relation")


def test_the_task_follows_from_the_data_unless_it_is_given(write):
    path = write("a.csv", f"sentence,relation\n{GOOD},cause\n")
    assert read_dataset(path, ReadOptions()).task == "relation"
    assert read_dataset(path, ReadOptions(), "single-label").task == "single-label"
    with pytest.raises(LstmixError, match="row 2"):
        read_dataset(write("b.csv", "text,label\nplain,x\n"), ReadOptions(), "relation")


def test_a_stray_marker_is_text():
    dataset = dataset_from(["one", "two", "error <e1>"], ["a", "b", "a"])
    assert dataset.task == "single-label"
    assert "markers such as <e1> in item 2" in check_dataset(dataset)[0]


def test_a_relation_is_not_a_list():
    with pytest.raises(LstmixError, match=r"labels\[0\]: .*one relation"):
        dataset_from([GOOD], [["a", "b"]])


def test_semeval_files(read):
    quoting = 'He said "<e1>rain</e1>", then <e2>floods</e2>'
    lines = [
        f'1\t"{GOOD}"',
        "Cause-Effect(e2,e1)",
        "Comment: a, b",
        "",
        f'2\t"{quoting}"',
        "Cause-Effect(e1,e2)",
    ]
    dataset = read("TRAIN.TXT", "\r\n".join(lines))
    assert (dataset.task, dataset.texts, dataset.labels) == ("relation", [GOOD, quoting], lines[1::4])
    assert "separator" not in "".join(check_dataset(dataset))
    bare = read("TEST.txt", "\n".join(lines[::4]))
    assert (bare.task, bare.unlabeled) == ("relation", [GOOD, quoting])
    with pytest.raises(LstmixError, match=r"line 5: .*out of place"):
        read("a.txt", "\n".join([*lines[:4], f"2 {GOOD}"]))


@pytest.mark.parametrize(("name", "content"), [("a.json", [RECORD]), ("a.jsonl", RECORD)])
def test_tacred_texts_keep_their_tags_on_every_path(write, name, content):
    path = write(name, json.dumps(content))
    dataset = read_dataset(path, ReadOptions())
    assert (dataset.task, dataset.labels) == ("relation", ["org:founded_by"])
    assert dataset.texts == ['<e2 type="PERSON">Ada</e2> founded <e1 type="ORG">Acme Corp</e1>']
    tags = RECORD["stanford_pos"], RECORD["stanford_ner"]
    expected = EntityPair(RECORD["token"], range(2, 4), range(1), ("ORG", "PERSON"), *tags)
    for texts in (
        dataset.texts,
        pickle.loads(pickle.dumps(dataset.texts)),
        dataset_from(dataset.texts, dataset.labels).texts,
        unlabeled(path, "relation"),
        batched(path, "relation"),
    ):
        assert entity_pair(texts[0]) == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"subj_end": 4}, "subj_end 4 is out of range for 4 tokens"),
        ({"obj_start": -1}, "out of range"),
        ({"obj_end": None}, "out of range"),
        ({"obj_end": 2}, "overlap"),
        ({"token": ["", "a", "b", "c"]}, "empty entity"),
        ({"token": "Ada"}, "list of strings"),
        ({"stanford_pos": ["NNP"]}, "1 tags for 4 tokens"),
    ],
)
def test_a_bad_tacred_record_is_named(read, change, message):
    with pytest.raises(LstmixError, match=f"record 2: .*{message}"):
        read("a.json", json.dumps([RECORD, RECORD | change]))
