import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lstmix.config.schema import TextConfig
from lstmix.text.augmentation import Augmented
from lstmix.text.entities import EntityTokenizer
from lstmix.text.pieces import borrowed_pieces, respelled
from lstmix.text.sequences import UNKNOWN_ID
from lstmix.text.words import WordTokenizer
from tests.toy import toy_rows

CONFIG = TextConfig(min_count=2, pieces=True, max_tokens=12)
PIECES = ["play", "##ing", "##s", "a", "##a", "b", "##b", "ab", "##ab"]
TOKENIZER = WordTokenizer.fit(["the the team"], CONFIG, spare=PIECES)


def tokens(tokenizer, text):
    return [tokenizer.vocabulary[index] for index in tokenizer.encode([text]).sequences.ids]


def test_an_unknown_word_is_read_in_pieces_and_shown_whole():
    assert tokens(TOKENIZER, "The playings xyz") == ["the", "play", "##ing", "##s", "[ unknown ]"]
    words, owners = TOKENIZER.words("The playings xyz")
    assert words == ["the", "playings", "xyz"]
    assert owners.tolist() == [0, 1, 1, 1, 2]


@given(st.text("ab #xé", max_size=60))
def test_the_ids_are_those_of_tokenizer_json_and_each_has_a_word(text):
    ids = TOKENIZER.encode([text]).sequences.ids.tolist()
    assert ids == (TOKENIZER.backend.encode(text).ids[:12] or [UNKNOWN_ID])
    words, owners = TOKENIZER.words(text)
    assert len(owners) == len(ids)
    assert set(owners) == set(range(len(words)))


def test_an_entity_in_pieces_is_one_word_at_distance_zero():
    text = "the <e1>playings</e1> the <e2>the</e2>"
    tokenizer = EntityTokenizer.fit([text], CONFIG, spare=PIECES)
    sequences = tokenizer.encode([text]).sequences
    words, owners = tokenizer.words(text)
    assert words == ["the", "<e1>", "playings", "</e1>", "the", "<e2>", "the", "</e2>"]
    assert sequences.distances[owners == 2, 0].tolist() == [0, 0, 0]


def test_with_no_encoder_the_corpus_gives_the_pieces_and_keeps_its_secrets():
    tokenizer = WordTokenizer.fit(["Regierung Krise 4111111111111111 4111 2111 jo@example.com"], CONFIG)
    assert tokens(tokenizer, "regierungskrise") == ["regierung", "##s", "##krise"]
    assert not any(part in token for token in tokenizer.vocabulary for part in ("111", "exam"))


def test_an_encoders_pieces_are_respelled_and_the_first_spelling_stands():
    pieces = {"Haus": 0, "haus": 1, "##Tür": 2, "##12": 3, "[unused0]": 4, "##字": 5}
    assert respelled(pieces, TOKENIZER.split) == {"haus": 0, "##tür": 2, "字": 5}


def test_a_large_vocabulary_is_cut_to_the_corpus_language():
    # These leave room for two more of the 28,000 pieces that may be borrowed.
    numbers = [str(number) for number in range(27_998)]
    borrowed = borrowed_pieces(["дом", "haus", "kyllä", "##ung", *numbers], ["hausordnung", *numbers])
    assert borrowed == ["haus", "##ung", *numbers]


def test_augmented_texts_follow_the_seed_and_can_leave_out_a_held_out_text():
    real = [*toy_rows(30)[0], "1 2 3 4 5 6 7 8"]
    tokenizer = WordTokenizer.fit(real, TextConfig(min_count=2))
    table = np.random.default_rng(0).normal(size=(len(tokenizer.vocabulary), 4)).astype(np.float32)
    augmented = Augmented.of(real, 2_000, tokenizer, table, seed=1)
    assert augmented.texts.raw == Augmented.of(real, 2_000, tokenizer, table, seed=1).texts.raw
    assert 2_000 <= len(augmented.texts.sequences.ids) < 2_020
    assert len(set(augmented.texts.raw) - set(real)) > 0.9 * len(augmented.texts)

    def has_digits(texts):
        return any(letter.isdigit() for text in texts.raw for letter in text)

    assert has_digits(augmented.texts)
    assert not has_digits(augmented.apart_from(real[-1:]))


def test_augmented_chinese_has_no_spaces():
    real = ["我的包裹还没有到。", "我想退款"]
    tokenizer = WordTokenizer.fit(real, TextConfig(min_count=1))
    table = np.eye(len(tokenizer.vocabulary), dtype=np.float32)
    assert " " not in "".join(Augmented.of(real, 100, tokenizer, table, seed=0).texts.raw)
