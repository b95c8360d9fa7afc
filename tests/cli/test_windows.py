"""What differs on Windows, imitated: its pipes' encoding, its shell's quotes and its lack of wildcards."""

import io
import json
import os
import sys
from types import SimpleNamespace

import pytest

from lstmix.cli import main
from lstmix.core.messages import command_terms, for_shell, option, setting
from tests.toy import TINY_FLAGS, write_rows


@pytest.fixture
def windows(monkeypatch, tmp_path):
    for module in ("lstmix.cli.windows", "lstmix.core.messages"):
        monkeypatch.setattr(f"{module}.sys", SimpleNamespace(platform="win32"))
    # Typer asks `os`, itself or through Click.
    for module in {"typer.core", "click.core"} & sys.modules.keys():
        monkeypatch.setattr(f"{module}.os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.chdir(tmp_path)


# Python gives a pipe the first with PYTHONIOENCODING, and on Windows the second without it.
@pytest.mark.parametrize("errors", ["strict", "surrogateescape"])
def test_a_cp1252_pipe_gets_escapes_for_what_it_lacks(errors, tmp_path, monkeypatch):
    (data := tmp_path / "rows.csv").write_text("text,label\na,miłość\nb,体育\nc,café\n", encoding="utf-8")
    pipe = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(pipe, "cp1252", errors))
    monkeypatch.setattr(sys, "argv", ["lstmix", "inspect", str(data)])
    with pytest.raises(SystemExit, match="0"):
        main()
    for label in (rb"mi\u0142o\u015b\u0107", rb"\u4f53\u80b2", b"caf\xe9"):
        assert label in pipe.getvalue()


@pytest.mark.usefixtures("windows")
@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        (r"C:\models\żółć-1", r"C:\models\żółć-1"),
        (r"my models\a", r'"my models\a"'),
        ("R&D", '"R&D"'),
        (";", '";"'),
        ("", '""'),
        ("my models\\", r'"my models\\"'),
        ('a"b', r'"a\"b"'),
    ],
)
def test_words_are_quoted_for_cmd(word, quoted):
    assert for_shell(word) == quoted


@pytest.mark.usefixtures("windows")
def test_advice_is_quoted_for_cmd():
    with command_terms():
        assert option("label_separator", "|") == '--label-separator "|"'
        assert setting("labels.negative", "no link") == '--set "labels.negative=no link"'


@pytest.mark.usefixtures("windows")
def test_wildcards_name_files_to_train_on_and_the_next_command_suits_cmd(call_cli, tmp_path):
    for seed in (1, 2):
        write_rows(tmp_path / f"rows[{seed}].jsonl", 20, seed)
    result = call_cli("train", "rows[?].jsonl", "--out", "my model", *TINY_FLAGS, "--max-steps", 1)
    assert "40 labelled" in result.stderr
    assert 'lstmix predict "my model" --text "' in result.stdout


@pytest.mark.usefixtures("windows")
def test_texts_are_not_expanded_and_paths_are(call_cli, model_folder, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(model_folder.parent))
    monkeypatch.setenv("PRICE", "cheap")
    (tmp_path / "a-file").touch()
    texts = ["*", "$PRICE", "~"]
    flags = [word for text in texts for word in ("--text", text)]
    assert call_cli("predict", f"~/{model_folder.name}", *flags, "-o", "out.jsonl").returncode == 0
    assert [json.loads(line)["text"] for line in (tmp_path / "out.jsonl").read_text().splitlines()] == texts
