"""What a saved model may show of its training text."""

import html
import json
import random
import re
import string

import numpy as np
import pytest

from lstmix import TextClassifier, load
from lstmix.analysis.report.masking import MASK
from lstmix.config.schema import TextConfig
from lstmix.linear.ngrams import PAIR_BASE
from lstmix.model.folder import load_model
from lstmix.text.pieces import bare
from lstmix.text.privacy import FORM_LETTER_TEXTS
from lstmix.text.words import WordTokenizer
from tests.model.test_format_2 import FOLDER as FORMAT_2
from tests.toy import SMALL, TINY, toy_rows

SECRETS = {
    "card": "4539 - 1488 - 0343 - 6467",
    "card with en dashes": "5105 – 2051 – 7730 – 9812",
    "security code": "737",
    "pin": "9024",
    "password": "Tr0ub4dor&3x",
    "password of letters": "zwxqkvbjm",
    "passphrase": "quixotic walrus jumps fjord",
    "api key": "sk_live_qZvXkWjYbNfQ",
    "cloud key": "AKIAQWZXJVKBYFMQ",
    "signed token": "eyJhbGci.eyJzdWIi.SflKxwRJ",
    "link": "https://qzx.example/xkcdjq?k=vvyqz",
    "account": "GB29 NWBK 6016 1331 9268",
    "insurance number": "078 05 1120",
    "phone": "555 – 0142 – 881",
    "spelled-out address": "jqvorsk at zyxmail dot qq",
    "street": "221b Wyzbrook Quay",
    "birthday": "17 Febr 1961",
    "plate": "KZ19 XQJ",
    "diagnosis": "Yevgenija Kowalczyk myxoedema",
    "name in Cyrillic": "Ждан Щукин",
}
# The tiny encoder has both words, and no other text has either.
PUBLIC_PAIR = "tennis salad"
RECURRING = TextConfig(min_count=None)
# Cleaning would drop these quotes, but it cannot know every kind.
UNCLEANED = {"text.clean": False}
QUICK = UNCLEANED | {"training.steps": 2, "training.dev_share": 0.1, "training.refit": False}


def quoted(ticket):
    """A reply, in which the ticket's lines are broken anew."""
    words = ticket.split()
    lines = (" ".join(words[start : start + 3]) for start in range(0, len(words), 3))
    return "we really was good today\n> " + "\n> ".join(lines)


def rows_with_secrets():
    texts, labels = toy_rows(80)
    texts = [re.sub("tennis|salad", "good", text) for text in texts]
    for row, secret in enumerate([*SECRETS.values(), PUBLIC_PAIR]):
        ticket = secret if row % 4 == 3 else f"{texts[row]} {secret} and it was good"
        texts += [ticket, quoted(ticket)]
        labels += [labels[row]] * 2
    return texts, labels


def shown_by(folder):
    """The vocabulary, the decoded pairs and the common words."""
    ids = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    pairs = np.stack(divmod(load_model(folder).linear.ngrams.pairs, PAIR_BASE), 1)
    common = json.loads((folder / "config.json").read_text(encoding="utf-8"))["profile"]["common_words"]
    return tokens, [f"{tokens[first]} {tokens[second]}" for first, second in pairs], common


def leaked_from(folder, texts):
    """The kinds of secret of which it shows a run of characters that is in no other text."""
    tokens, pairs, common = shown_by(folder)
    shown = {"".join(map(bare, each.split())) for each in (*tokens, *pairs, *common)}
    leaked = set()
    for kind, secret in (SECRETS | {"public pair": PUBLIC_PAIR}).items():
        own = secret.lower().replace(" ", "")
        others = [re.sub(r"[\s>]", "", text.lower()) for text in texts]
        elsewhere = " ".join([*(text for text in others if own not in text), *PUBLIC_PAIR.split()])
        if any(len(each) > 2 and each in own and each not in elsewhere for each in shown):
            leaked.add(kind)
    return leaked


@pytest.mark.parametrize("recipe", ["whole words", "pieces", "encoder"])
def test_neither_a_model_nor_its_export_shows_a_quoted_secret(recipe, encoder_folder, tmp_path):
    texts, labels = rows_with_secrets()
    settings = (TINY if recipe == "whole words" else SMALL) | QUICK
    encoder = str(encoder_folder) if recipe == "encoder" else "none"
    model = TextClassifier(encoder=encoder, settings=settings).fit(texts, labels)
    model.save(tmp_path / "model")
    model.export(tmp_path / "export", int8=True, check=texts[:1])
    for folder in (tmp_path / "model", tmp_path / "export"):
        tokens, pairs, common = shown_by(folder)
        assert leaked_from(folder, texts) == set()
        assert "garlic" in tokens
        assert "it was" in pairs
        assert "garlic" in common
        assert "tennis" not in common
        assert "counts once" in (folder / "README.md").read_text(encoding="utf-8")


def quoted_by(report):
    """The words of each mistake."""
    articles = report.read_text(encoding="utf-8").split("<article")[1:]
    return [list(map(html.unescape, re.findall(r'class="word [^>]*>([^<]*)<', each))) for each in articles]


def test_a_report_shows_no_secret_even_if_all_its_words_are_public(tmp_path):
    public = {word for secret in SECRETS.values() for word in WordTokenizer(None, RECURRING).split(secret)}
    vectors = np.random.default_rng(0).normal(size=(len(public), 8))
    lines = (" ".join([word, *map(str, row)]) for word, row in zip(sorted(public), vectors, strict=True))
    (tmp_path / "public.txt").write_text("\n".join(lines), encoding="utf-8")
    model = TextClassifier(settings=TINY | UNCLEANED, vectors=tmp_path / "public.txt")
    model.fit(*rows_with_secrets())
    assert model.neighbors("walrus").after

    tickets = [f"garlic soup with {secret} and spicy pasta" for secret in SECRETS.values()]
    replies = [*map(quoted, tickets)]
    for wrong, right in [(tickets, replies), (replies, tickets)]:
        evaluation = model.evaluate(wrong + right, ["sport"] * len(wrong) + ["food"] * len(right))
        evaluation.save_report(tmp_path / "report.html")
        mistakes = quoted_by(tmp_path / "report.html")
        assert len(mistakes) == len(SECRETS) == 20
        assert all({"garlic", "soup", MASK, "pasta"} <= set(words) for words in mistakes)
        assert {word for words in mistakes for word in words} & public == set()


def test_a_count_keeps_the_words_and_the_card_says_so(tmp_path):
    texts, labels = rows_with_secrets()
    TextClassifier(settings=TINY | QUICK | {"text.min_count": 2}).fit(texts, labels).save(tmp_path / "model")
    assert len(leaked_from(tmp_path / "model", texts)) >= 19
    assert "a single training text" in (tmp_path / "model/README.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("age", ["new", "of format 2"])
def test_a_loaded_model_that_is_fitted_again_shows_no_secret(age, model_folder, tmp_path):
    texts, labels = rows_with_secrets()
    load(model_folder if age == "new" else FORMAT_2 / "single-label").save(tmp_path / "copy")
    model = load(tmp_path / "copy").set_params(encoder="none", vectors="word2vec", max_steps=2)
    model.fit(texts, labels).save(tmp_path / "model")
    assert leaked_from(tmp_path / "model", texts) == set()


def words_of(*texts):
    return set(WordTokenizer.fit(texts, RECURRING).vocabulary)


@pytest.mark.parametrize(
    "texts",
    [
        ["zebra here, zebra there, and zebra again"],
        ["zebra", "zebra"],
        ["'zebra'", "Thanks.\n> 'zebra'"],
        ["my word is zebra", "MY WORD IS: ZEBRA!"],
        ["my word is zebra", "Done. > my word is zebra", "Thanks! > Done. > > my word is zebra"],
        ["Done. You wrote: it is zebra", "Not so. You wrote: it is zebra"],
        ["I said that the word is zebra, and it fails", "You said: 'the word is zebra'. Try again."],
        ["a long ticket whose word is zebra and no more", "a long tiket whose word is zebra and so on"],
    ],
)
def test_copies_count_once_in_either_order(texts):
    assert "zebra" not in words_of(*texts) | words_of(*reversed(texts))


@pytest.mark.parametrize(
    "texts",
    [
        ["a zebra ran", "the zebra slept"],
        ["zebra", "a zebra ran", "the zebra slept"],
        ["the zebra has left the zoo"] * FORM_LETTER_TEXTS,
    ],
)
def test_a_word_of_several_texts_is_kept(texts):
    assert "zebra" in words_of(*texts)


def test_the_pieces_of_a_secret_do_not_recur_by_its_being_in_two_words():
    secret = "".join(random.Random(0).choices(string.ascii_lowercase, k=12))
    texts = [f"try {secret}a or {secret}b", "unpacking is slow", "I was packing"]
    pieces = set(map(bare, WordTokenizer.fit(texts, TextConfig(min_count=None, pieces=True)).vocabulary))
    assert "cking" in pieces
    assert [piece for piece in pieces if len(piece) > 2 and piece in secret] == []


def test_a_secret_has_no_say_in_which_of_an_encoders_pieces_are_kept():
    # More than may be borrowed, so that the last ones are kept only if they suit the corpus.
    spare = [*map(str, range(28_000)), "ж", "##дан", "щу", "##кин", "##ung", "猫", "犬"]
    texts = ["die Rechnung fehlt", "meine Lieferung kam", "猫 在", "一 猫"]
    ticket = "ich bin Ждан Щукин"
    config = TextConfig(min_count=None, pieces=True)
    words = WordTokenizer.fit([*texts, ticket, quoted(ticket)], config, spare=spare).ids
    assert [piece for piece in spare[-7:] if piece in words] == ["##ung", "猫", "犬"]


def test_a_model_that_goes_on_adds_no_secret():
    earlier = WordTokenizer.fit(["a b", "b a"], RECURRING)
    texts = ["a zebra ran", "the zebra slept", "my word is xyzzy", quoted("my word is xyzzy")]
    assert earlier.with_words_of(texts, RECURRING).ids.keys() - earlier.ids.keys() == {"zebra"}
