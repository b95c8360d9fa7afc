import pytest

from lstmix.data import ReadOptions
from lstmix.data.reading import read_unlabeled
from tests.memory import with_peak_memory


def read(*paths, max_characters=10**6, seed=0, **options):
    return read_unlabeled(paths, ReadOptions(**options), max_characters=max_characters, seed=seed)


def test_text_comes_from_every_kind_of_file(write):
    paths = [
        write("a.txt", "one\n\ntwo\n"),
        write("b.csv", "id,text,label\n1,three,x\n"),
        write("c.jsonl", '"four"\n'),
        write("d/1.txt", "five\nand more").parent,
    ]
    dataset = read(*paths)
    assert dataset.unlabeled == ["one", "two", "three", "four", "five\nand more"]
    assert dataset.warnings == [f"{paths[0]}: Skipped line 2: no text."]


@pytest.mark.parametrize(
    "lines",
    [
        ["Well, it works", "No, it does not", "Yes, thanks"],
        ['"Quoted" at the start', '"Never closed', "[note] {braces}"],
    ],
)
def test_prose_is_not_taken_for_a_table(write, lines):
    dataset = read(write("a.txt", "\n".join(lines)))
    assert (dataset.unlabeled, dataset.warnings) == (lines, [])


def test_a_table_that_is_read_as_lines_is_reported(write):
    path = write("a.txt", "id,note\n1,first\n2,second\n")
    assert "look like a table" in read(path).warnings[0]
    assert read(path, format="text").warnings == []
    assert read(path, text_columns=("note",)).unlabeled == ["first", "second"]


def test_too_much_text_is_sampled_evenly_without_being_loaded(write):
    path = write("a.txt", "".join(f"{number:0200}\n" for number in range(20_000)))
    dataset, peak = with_peak_memory(read, path, max_characters=60_000)
    numbers = list(map(int, dataset.unlabeled))
    assert peak < path.stat().st_size / 4
    assert numbers == sorted(numbers)
    assert 8_000 < sum(numbers) / len(numbers) < 12_000
    assert "300 of its 20,000" in dataset.warnings[0]
    assert read(path, max_characters=60_000) == dataset != read(path, max_characters=60_000, seed=1)


def test_a_named_label_column_is_never_taken_for_a_title(write):
    path = write("rows.csv", "subject,text\nsport,a late goal\n")
    options = ReadOptions(label_columns=("Subject",))
    assert read_unlabeled([path], options, max_characters=100, seed=0).unlabeled == ["a late goal"]


def test_a_first_line_that_may_be_a_header_is_reported(write):
    path = write("rows.txt", "review\na late goal\n")
    dataset = read(path)
    assert dataset.unlabeled == ["review", "a late goal"]
    assert 'format="csv"' in dataset.warnings[0]
