import pytest
from hypothesis import given
from hypothesis import strategies as st

from lstmix.config.schema import TextConfig
from lstmix.text.sequences import PAD_ID, UNKNOWN_ID
from lstmix.text.words import WordTokenizer


def tokens(text, **settings):
    tokenizer = WordTokenizer.fit([text], TextConfig(min_count=1, **settings))
    return [tokenizer.vocabulary[index] for index in tokenizer.encode([text])[0].ids]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don’t STOP, now!", "don't stop , now !"),
        ("good<br /><br />bad&nbsp;one", "good bad one"),
        ("3 < 4 and b > a", "3 < 4 and b > a"),
        ("line\r\nbreak\u00a0here", "line break here"),
        ("Cafe\u0301 ＡＢＣ", "café abc"),
        ("很好吃 すし", "很 好 吃 す し"),
        ("यह अच्छा है", "यह अच्छा है"),
        ("Очень хорошо مرحبا", "очень хорошо مرحبا"),
        ("nice😀😀", "nice 😀 😀"),
    ],
)
def test_words(text, expected):
    assert tokens(text) == expected.split()


def test_splitting_and_case_are_settings():
    assert tokens("Don't-go, A", split="sachan") == ["don", "'", "t-go", ",", "a"]
    assert tokens("Don't-go, A", split="whitespace", lowercase=False) == ["Don't-go,", "A"]


@pytest.mark.parametrize("split", ["words", "sachan", "hedwig", "whitespace"])
def test_addresses_and_long_numbers_stay_out_of_the_vocabulary(split):
    text = "write to first.last@example.com or 4111111111111111 in 2024"
    words = WordTokenizer.fit([text], TextConfig(min_count=1, split=split)).vocabulary
    assert {"write", "2024"} <= set(words)
    assert not any(part in word for word in words for part in ("first", "last", "example", "4111"))


TOKENIZER = WordTokenizer.fit(["a b c d"], TextConfig(min_count=1, max_tokens=5))


@given(st.lists(st.text(st.characters()) | st.text("abc \n[]pad"), max_size=8))
def test_any_text_gets_a_bounded_row_of_its_own(texts):
    together, _ = TOKENIZER.encode(texts)
    assert len(together) == len(texts)
    for text, ids in zip(texts, together, strict=True):
        assert 1 <= len(ids) <= 5
        assert PAD_ID not in ids
        assert ids.tolist() == TOKENIZER.encode([text])[0].ids.tolist()


def test_blank_text_is_one_unknown_token_and_cuts_are_counted():
    texts, is_cut = TOKENIZER.encode([" ", "a " * 5, "a " * 6, "a " * 2_000_000])
    assert texts.ids[0] == UNKNOWN_ID
    assert texts.lengths.tolist() == [1, 5, 5, 5]
    assert is_cut.tolist() == [False, False, True, True]


@pytest.mark.parametrize("split", ["words", "sachan", "hedwig", "whitespace"])
@pytest.mark.parametrize("lowercase", [True, False])
@given(
    st.lists(
        st.text(st.characters(max_codepoint=127), max_size=6)
        | st.sampled_from(["<BR />", "&nbsp;", "a'b", " ", "<a x>"])
    )
)
def test_the_ascii_shortcut_gives_the_ids_of_tokenizer_json(split, lowercase, parts):
    text = "".join(parts) + " x"
    tokenizer = WordTokenizer.fit([text], TextConfig(split=split, lowercase=lowercase, min_count=1))
    assert tokenizer.encode([text])[0].ids.tolist() == tokenizer.backend.encode(text).ids


def test_a_saved_tokenizer_keeps_its_own_rules():
    saved = WordTokenizer.fit(["a-b a-b"], TextConfig(min_count=2, split="whitespace")).to_json()
    assert WordTokenizer(saved, TextConfig(min_count=2)).split("a-b") == ["a-b"]


def test_numbers_that_are_written_in_groups_stay_out_too():
    text = "card 4111 1111 2222 3333, call +44 (20) 7946-0958 or 06.12.34.56.78 by 24 May 2024"
    words = WordTokenizer.fit([text], TextConfig(min_count=1)).vocabulary
    assert sorted(filter(str.isdigit, words)) == ["2024", "24"]
