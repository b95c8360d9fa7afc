import sys
import unicodedata

import pytest
import torch

from lstmix.config.schema import TextConfig
from lstmix.pretrained.encoder import Encoder
from lstmix.text.splitting import empty_backend
from lstmix.text.words import WordTokenizer

CONFIG = TextConfig(min_count=1)
TOKENIZER = WordTokenizer.fit(["the garlic café"], CONFIG)
# Unicode's format characters are invisible, but for these signs that stand around numbers or hieroglyphs.
SIGNS = ("ARABIC NUMBER", "ARABIC SIGN", "ARABIC FOOT", "ARABIC END", "ARABIC POUND", "ARABIC PIASTRE")
SIGNS += ("ARABIC DISPUTED", "SYRIAC", "KAITHI", "EGYPTIAN")
INVISIBLES = [
    *"\x00\x1b\x7f\x92\u034f\u115f\u3164\ufe0f\uffa0\U000e0100",
    *(
        character
        for character in map(chr, range(sys.maxunicode))
        if unicodedata.category(character) == "Cf" and not unicodedata.name(character).startswith(SIGNS)
    ),
]


def dressed(character):
    return "_the_ gar__lic cafe_\u0301".replace("_", character)


def test_no_invisible_character_changes_the_words():
    expected = TOKENIZER.encode(["the garlic café"]).sequences.ids.tolist()
    for character in INVISIBLES:
        text = dressed(character)
        assert TOKENIZER.backend.encode(text).ids == expected, ascii(character)
        assert TOKENIZER.encode([text[: text.index(" cafe")]]).sequences.ids.tolist() == expected[:2]
        assert TOKENIZER.split(f"gar{character}lic") == ["garlic"]


@pytest.mark.parametrize("text", ["می\u200cخواهم", "क्\u200dष", "അവന്\u200d", "👩\u200d💻", "❤\ufe0f\u200d🔥"])
def test_a_joiner_that_is_part_of_the_spelling_stays(text):
    assert "".join(TOKENIZER.split(text)) == text


def test_an_earlier_model_keeps_its_rules_until_it_is_trained_further():
    rules = empty_backend(CONFIG, drops_invisibles=False).to_str()
    text = "gar\xadlic so\u200bup a\x7fb"
    earlier = WordTokenizer.fit([text], CONFIG, splitting=rules)
    for word in text.split():
        assert earlier.encode([word]).sequences.ids.tolist() == earlier.backend.encode(word).ids
    assert earlier.split(text) == ["gar", "\xad", "lic", "so", "up", "a", "\x7f", "b"]
    assert earlier.with_words_of([], CONFIG).split(text) == ["garlic", "soup", "ab"]


def test_the_saved_encoder_reads_the_plain_text(encoder_folder):
    encoder = Encoder(str(encoder_folder), torch.device("cpu")).for_saving([], [])
    plain, *others = encoder.ids(["garlic", *(f"gar{character}lic" for character in INVISIBLES)])
    assert others == [plain] * len(INVISIBLES)


def test_a_text_is_cut_by_its_length_with_ligatures_spelled_out():
    tokenizer = WordTokenizer(None, TextConfig(max_tokens=10))
    assert 250 < len(" ".join(tokenizer.split("\ufdfa" * 320))) <= 320
    assert tokenizer.split("ﬁne " * 50) == ["fine"] * 50
