import gzip
import zipfile

import numpy as np
import pytest

from lstmix import LstmixError, TextClassifier
from lstmix.config.schema import TextConfig
from lstmix.pretrained.vector_files import first_words, read_vectors
from lstmix.text.word2vec import train_word2vec
from lstmix.text.words import WordTokenizer
from tests.toy import TINY, TOPICS, toy_rows

TOKENIZER = WordTokenizer.fit(["goal soup oven"], TextConfig(min_count=1))
IN_FILE = {"Goal": [9, 9, 9], "goal": [1, 2, 3], "Soup": [0.5, -1, 0], "zebra": [7, 7, 7]}


@pytest.fixture
def gensim():
    return pytest.importorskip("gensim.models", reason="gensim has no build for Python 3.14")


def found_in(path):
    vectors, found = read_vectors(path, TOKENIZER)
    return {TOKENIZER.vocabulary[index]: vectors[index].tolist() for index in np.flatnonzero(found)}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("v.vec", {}),
        ("v.vec.gz", {}),
        ("glove.txt", {"write_header": False}),
        ("v.bin", {"binary": True}),
        ("v.bin.gz", {"binary": True}),
    ],
)
def test_files_that_gensim_writes(gensim, tmp_path, name, options):
    written = gensim.KeyedVectors(3)
    written.add_vectors(list(IN_FILE), list(IN_FILE.values()))
    written.save_word2vec_format(str(tmp_path / name), **options)
    assert found_in(tmp_path / name) == {"goal": [1, 2, 3], "soup": [0.5, -1, 0]}
    assert first_words(tmp_path / name, 3) == ["Goal", "goal", "Soup"]


@pytest.mark.parametrize("name", ["model.bin", "model.bin.gz"])
@pytest.mark.parametrize("min_n", [1, 3])
def test_a_fasttext_model_also_gives_words_that_it_never_saw(gensim, tmp_path, name, min_n):
    model = gensim.FastText([["goal", "süß"]] * 5, vector_size=4, bucket=50, min_n=min_n, workers=1)
    gensim.fasttext.save_facebook_model(model, str(tmp_path / "model.bin"))
    (tmp_path / "model.bin.gz").write_bytes(gzip.compress((tmp_path / "model.bin").read_bytes()))
    tokenizer = WordTokenizer.fit(["goal süß oven щи 😀"], TextConfig(min_count=1))
    vectors, _ = read_vectors(tmp_path / name, tokenizer)
    np.testing.assert_allclose(vectors[2:], model.wv[tokenizer.vocabulary[2:]], atol=1e-6)
    assert sorted(first_words(tmp_path / name, 9)) == ["goal", "süß"]


def test_a_zip_of_one_file_is_read_and_one_of_several_lists_them(tmp_path):
    with zipfile.ZipFile(tmp_path / "glove.zip", "w") as archive:
        archive.writestr("glove.2d.txt", "goal 1 2\n")
    assert found_in(tmp_path / "glove.zip") == {"goal": [1, 2]}
    with zipfile.ZipFile(tmp_path / "glove.zip", "a") as archive:
        archive.writestr("glove.1d.txt", "goal 1\n")
    with pytest.raises(LstmixError, match=r"glove\.2d\.txt.*glove\.1d\.txt.*unzip"):
        found_in(tmp_path / "glove.zip")


def test_a_bom_windows_line_ends_and_words_with_spaces(tmp_path):
    (tmp_path / "v.txt").write_bytes(b"\xef\xbb\xbfgoal 1 2\r\n. . . 3 4\r\n\r\nsoup 5 6 \r\n")
    assert found_in(tmp_path / "v.txt") == {"goal": [1, 2], "soup": [5, 6]}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("v.vec", b"3 2\ngoal 1 2\n", "declares 3 words"),
        ("v.bin", b"99999999999 300\n", "limit"),
        ("v.vec", b"1 99999\n", "99,999 wide"),
        ("v.txt", b"goal 1 2\nsoup 1\n", "word 2 has fewer"),
        ("v.txt", b"goal 1 nan\n", "not finite"),
        ("v.gz", gzip.compress(b"goal 1 2\n" * 99, mtime=0)[:-12], "Cannot read"),
    ],
)
def test_a_damaged_file_is_named_with_its_fault(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(LstmixError, match=cause):
        found_in(tmp_path / name)


def test_training_reports_the_share_found_and_keeps_the_path_private(tmp_path):
    (tmp_path / "v.txt").write_text("goal 1 2\nsoup 2 1\n")
    model = TextClassifier(vectors=tmp_path / "v.txt", settings=TINY, max_steps=2).fit(*toy_rows(120))
    assert any("6.2% of the vocabulary" in warning for warning in model.warnings_)
    model.save(tmp_path / "model")
    assert tmp_path.name not in (tmp_path / "model/config.json").read_text()


@pytest.mark.parametrize("extend", [True, False])
def test_a_file_with_none_of_the_datas_words_is_refused(tmp_path, extend):
    (tmp_path / "v.txt").write_text("zebra 1 2\n")
    model = TextClassifier(vectors=tmp_path / "v.txt", settings=TINY | {"vectors.extend": extend})
    with pytest.raises(LstmixError, match="none of the data's words"):
        model.fit(*toy_rows(120))


def test_spare_words_fill_the_vocabulary_and_those_in_the_text_come_first():
    spare = ["Zebra", "zebra", "well-known", "a@b", "oven", "goal", "yak", "gnu"]
    tokenizer = WordTokenizer.fit(
        ["goal goal soup oven"], TextConfig(min_count=2, vocabulary_size=4), spare=spare
    )
    assert tokenizer.vocabulary[2:] == ["goal", "oven", "zebra", "yak"]


def test_a_model_reads_words_that_only_the_file_has(tmp_path):
    sides = {"sport": "1 -1", "food": "-1 1"}
    lines = [f"{word} {sides[topic]}" for topic, words in TOPICS.items() for word in words]
    (tmp_path / "v.txt").write_text("\n".join([*lines, "javelin 1 -1", "risotto -1 1"]))
    settings, unseen = TINY | {"vectors.frozen": True}, ["javelin javelin", "risotto risotto"]
    model = TextClassifier(vectors=tmp_path / "v.txt", settings=settings).fit(*toy_rows(120))
    assert list(model.predict(unseen)) == ["sport", "food"]
    model.set_params(settings=settings | {"vectors.extend": False}).fit(*toy_rows(120))
    assert np.array_equal(*model.predict_proba(unseen))


def test_word2vec_puts_a_topics_words_together():
    texts = toy_rows(3_000)[0]
    tokenizer = WordTokenizer.fit(texts, TextConfig(min_count=2))
    corpus, words = tokenizer.encode(texts)[0], tokenizer.vocabulary
    vectors, _ = train_word2vec(corpus, len(words), width=16, windows=(4, 15), epochs=50, seed=0)
    rows = vectors[[words.index(word) for topic in TOPICS.values() for word in topic]]
    distances = np.linalg.norm(rows[:, None] - rows, axis=2) + 1e9 * np.eye(20)
    assert (distances.argmin(1) // 10 == np.arange(20) // 10).all()


def test_a_fasttext_model_that_is_cut_short_or_supervised_is_refused(gensim, tmp_path):
    path = tmp_path / "model.bin"
    gensim.fasttext.save_facebook_model(
        gensim.FastText([["goal", "soup"]] * 5, vector_size=4, bucket=50, workers=1), str(path)
    )
    whole = path.read_bytes()
    for content in (
        whole[:20],
        whole[: whole.index(b"goal") + 2],
        whole[:400],
        whole[:36] + b"\3" + whole[37:],
    ):
        path.write_bytes(content)
        with pytest.raises(LstmixError, match="Cannot read word vectors"):
            found_in(path)
