import json

import pytest
from typer.testing import CliRunner

from lstmix.cli import build_app

MESSY = """\
Survey export
id;Text;Label
1;a late goal;sport
2;a late goal;sport
3;a late goal;food
4;;food
5;fresh pasta with basil;Food
6;no label yet;
"""


@pytest.fixture
def inspect(tmp_path):
    def inspect(content, *args):
        (tmp_path / "a.csv").write_text(content, encoding="utf-8")
        result = CliRunner().invoke(
            build_app(), ["inspect", str(tmp_path / "a.csv"), *args], catch_exceptions=False
        )
        assert result.exit_code == 0
        return result.stdout

    return inspect


def test_json_gives_the_figures_and_the_warnings(inspect):
    summary = json.loads(inspect(MESSY, "--json"))
    warnings = "\n".join(summary.pop("warnings"))
    assert summary == {
        "format": "CSV with semicolons; text from 'Text', labels from 'Label'",
        "task": "single-label",
        "rows": 5,
        "unlabeled": 1,
        "empty": 0,
        "labels": {"food": 3, "sport": 2},
        "words": {"min": 0, "median": 3, "p95": 4, "max": 4},
        "duplicates": 1,
        "conflicts": 1,
        "blank": 1,
        "mail": 0,
        "cut": 0,
    }
    for problem in [
        "above the header",
        "'Food' as 'food'",
        "Blank",
        "Duplicate",
        "Conflicting",
        "Fewer than",
    ]:
        assert problem in warnings


def test_the_report_shows_columns_shares_and_warnings(inspect):
    report = " ".join(inspect(MESSY).split())
    for part in ["text from 'Text'", "5 labelled, 1 unlabelled", "food 3 60.0%", "Blank text in row 6"]:
        assert part in report


def test_mail_and_long_texts_are_counted_with_or_without_a_label(inspect):
    quotation = "> an earlier mail\n" * 500
    rows = [
        "<p>a goal</p>,sport",
        f'"a soup\n\n{quotation}",',
        "goal " * 1_001 + ",",
        "soup " * 1_000 + ",food",
    ]
    table = "\n".join(["text,label", *rows])
    summary = json.loads(inspect(table, "--json"))
    assert (summary["mail"], summary["cut"]) == (2, 1)
    assert "Cut 1 text too long" in " ".join(inspect(table).split())


def test_labels_are_neither_markup_nor_terminal_codes(inspect):
    report = inspect("a,b\none,[/bold]\ntwo,\x1b[2Jx\n", "--text-column", "a", "--label-column", "2")
    assert "[/bold]" in report
    assert "\x1b" not in report


@pytest.mark.parametrize(
    ("content", "args"),
    [
        ("text,label\none,a|b\ntwo,b\nthree,[]\nfour,\n", ["--label-separator", "|"]),
        (
            "text,a,b,c\none,1,1,1\ntwo,0,1,1\nthree,0,0,1\nfour,,,1\n",
            ["--label-column=a", "--label-column=b"],
        ),
    ],
)
def test_each_of_several_labels_is_counted(inspect, content, args):
    summary = json.loads(inspect(content, "--json", *args))
    assert (summary["task"], summary["labels"]) == ("multi-label", {"b": 2, "a": 1})
    assert (summary["rows"], summary["empty"], summary["unlabeled"]) == (3, 1, 1)
    assert "3 labelled (1 as having no labels), 1 unlabelled" in inspect(content, *args)


def test_data_with_no_labels_is_described(inspect):
    assert "No row has a label" in inspect("text,label\nsome text,\n")


def test_an_export_with_no_column_of_labels_is_described(inspect):
    summary = json.loads(inspect("id,subject,body\n1,Late,<p>Where is it?</p>\n2,Bill,Too high\n", "--json"))
    assert (summary["rows"], summary["unlabeled"], summary["mail"], summary["words"]["max"]) == (0, 2, 1, 4)
    assert "--label-column" in summary["warnings"][0]


def test_standard_input_is_read_and_a_mistake_exits_2(run_cli):
    assert json.loads(run_cli("inspect", "-", "--json", stdin=MESSY).stdout)["rows"] == 5
    result = run_cli("inspect", "-", stdin="text,stars\ngood,5\n")
    assert (result.returncode, result.stdout) == (2, "")
    assert "--label-column" in result.stderr
    assert "Traceback" not in result.stderr
