"""The compiled code against NumPy and `tokenizers`, and on arrays that do not fit.

`test_sanitizers.py` runs this file again, so it imports nothing heavy.
"""

import sys
import unicodedata
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from tokenizers.models import WordLevel

from lstmix.config.schema import TextConfig
from lstmix.kernel import native
from lstmix.linear.model import LinearModel
from lstmix.linear.ngrams import PAIR_BASE, Ngrams
from lstmix.model.novelty import LEAST_DAMPING, damp, damping_of, novelty_of
from lstmix.model.record import NoveltyLimits
from lstmix.pretrained.bert_graph import bert_graph
from lstmix.pretrained.compiled_bert import CompiledBert, compiled_bert
from lstmix.pretrained.graph_reading import nodes_of
from lstmix.pretrained.onnx_encoder import open_graph
from lstmix.runtime.engines import Compiled, Numpy, padded
from lstmix.tasks.base import Task
from lstmix.tasks.single_label import SingleLabel
from lstmix.text.sequences import UNKNOWN_ID, Sequences
from lstmix.text.splitting import empty_backend
from lstmix.text.words import WordTokenizer

LENGTHS = st.lists(st.integers(1, 40), max_size=30)
ENGINES = [Compiled(width, is_rounded) for width in native.panel_widths() for is_rounded in (False, True)]
ENCODER_WIDTHS = [width for width in native.panel_widths() if width >= 64]


def floats(random, *shape):
    return random.normal(size=shape).astype(np.float32)


def random_texts(random, lengths, n_ids):
    return Sequences.of([random.integers(n_ids, size=length).tolist() for length in lengths])


@pytest.mark.parametrize("panel_width", native.panel_widths())
@given(st.integers(0, 30), st.integers(1, 70), st.integers(1, 300))
def test_the_product(panel_width, n_rows, depth, width):
    random = np.random.default_rng(0)
    inputs = floats(random, n_rows, depth)
    weights = floats(random, width, depth), floats(random, width)
    expected = Numpy().affine(*weights)(inputs)
    np.testing.assert_allclose(Compiled(panel_width).affine(*weights)(inputs), expected, atol=1e-4)


@pytest.mark.parametrize("engine", ENGINES, ids=str)
@given(LENGTHS, st.integers(1, 70), st.integers(1, 2), st.booleans(), st.sampled_from([1, 1e3]))
def test_the_lstm_and_that_a_text_ignores_its_batch(engine, lengths, n_units, n_ways, is_pooled, size):
    random = np.random.default_rng(0)
    weights = np.stack([padded(floats(random, 4 * n_units, n_units)) / n_units for _ in range(n_ways)])
    gates = size * floats(random, 9, n_ways * weights.shape[1])
    texts = random_texts(random, lengths, len(gates))

    def states(engine, texts):
        return engine.recurrence(weights)(gates, texts.ids, texts.lengths, is_pooled=is_pooled)

    together = states(engine, texts)
    np.testing.assert_allclose(together, states(Numpy(), texts), atol=2e-4 if engine.is_rounded else 2e-5)
    assert np.array_equal(together, np.concatenate([states(engine, text) for text in texts.chunks(1)]))


@pytest.mark.parametrize("engine", ENGINES, ids=str)
def test_the_largest_sums_do_not_overflow(engine):
    weights = np.full((1, 4 * 256, 256), 0.01, np.float32)
    gates = np.full((1, 4 * 256), 30, np.float32)
    gates[:, -256:] = 9
    inputs = gates, np.zeros(20, np.int32), np.array([20])
    states = engine.recurrence(weights)(*inputs, is_pooled=False)
    assert states[-1].min() > 0.999


@given(LENGTHS, st.integers(0, 80), st.integers(1, 20))
def test_the_linear_model(lengths, n_pairs, n_labels):
    random = np.random.default_rng(0)
    pairs = np.unique(random.integers(2, 14, (n_pairs, 2)) @ [PAIR_BASE, 1])
    ngrams = Ngrams(False, 1 + abs(floats(random, 12)), pairs, 1 + abs(floats(random, len(pairs))))
    model = LinearModel(ngrams, floats(random, ngrams.n_features, n_labels), floats(random, n_labels))
    texts = random_texts(random, lengths, 16)

    expected = np.tile(model.bias, (len(texts), 1))
    model._add_in_numpy(texts, expected)
    np.testing.assert_allclose(model.logits(texts), expected, atol=1e-5)


@given(st.integers(0, 5), st.integers(1, 40), st.sampled_from([1, 100]))
def test_the_softmax(n_texts, n_labels, size):
    logits = size * floats(np.random.default_rng(0), n_texts, n_labels)
    expected = np.exp(logits - np.logaddexp.reduce(logits.astype(float), 1, keepdims=True))
    native.softmax(logits)
    np.testing.assert_allclose(logits, expected, atol=1e-6)


CORPUS = ["don't Stop stopping unstoppable café ёлка σοφός a_b 12 < > / & ; ' @ # br nbsp"] * 2
PARTS = st.sampled_from(
    [*CORPUS[0].split(), " ", "\n", "’", "<br />", "</P>", "<a x", "<b", "/>", "&nbsp;", "a@b.c", "\u0301"]
)


@pytest.fixture(scope="module", params=[(True, True), (True, False), (False, True)], ids=str)
def tokenizer(request):
    lowercase, pieces = request.param
    return WordTokenizer.fit(
        CORPUS, TextConfig(min_count=2, lowercase=lowercase, pieces=pieces, max_tokens=20)
    )


@given(st.lists(st.lists(PARTS | st.text(st.characters(codec="utf-8"), max_size=1)).map("".join), max_size=5))
@example([f"<a {'x' * n}{end}stop" for n in (199, 200, 201) for end in (">", "/>")])
@example(["a<br\u200b>b", "a<br\u00a0>b", "a<br\t>b"])
@example(["o" * n for n in (20, 21, 100, 101, 700)])
def test_any_text_gets_the_ids_of_tokenizer_json(tokenizer, texts):
    sequences, is_cut = tokenizer.encode(texts)
    for text, ids, was_cut in zip(texts, sequences, is_cut, strict=True):
        expected = tokenizer.backend.encode(text[:640]).ids or [UNKNOWN_ID]
        assert ids.tolist() == expected[:20]
        assert was_cut == (len(expected) > 20 or len(text) > 640)


@given(st.lists(st.integers(1, 400), min_size=1, max_size=10))
def test_novelty_and_damping(lengths):
    random = np.random.default_rng(0)
    weights = (1 + abs(floats(random, 50, 1))) * (random.random((50, 2)) < [0.5, 1])
    texts = random_texts(random, lengths, len(weights))
    novelty = novelty_of(texts, weights)
    np.testing.assert_allclose(novelty, [np.divide(*weights[ids].sum(0, float)) for ids in texts], rtol=1e-6)
    # A limit is some training text's own novelty, which must not pass it.
    for usual, limit in [(0.4, novelty[:1].sum().item()), (None, 0.5)]:
        logits = floats(random, len(texts), 3)
        expected = logits * damping_of(novelty, usual)
        damping, is_novel = damp(logits, texts, weights, NoveltyLimits(usual=usual, unfamiliar=limit))
        assert np.array_equal(damping, damping_of(novelty, usual))
        assert np.array_equal(logits, expected)
        assert np.array_equal(is_novel, novelty > limit)


def test_damping():
    novelty = np.array([0, 0.2, 0.6, 1], np.float32)
    np.testing.assert_allclose(damping_of(novelty, 0.2), [[1], [1], [0.25], [LEAST_DAMPING]], rtol=1e-6)


@given(st.integers(0, 5), st.integers(2, 300), st.sampled_from([1, 100]))
def test_familiarity(n_texts, n_labels, size):
    task = SingleLabel(list(range(n_labels)))
    probabilities = task.probabilities(size * floats(np.random.default_rng(0), n_texts, n_labels))
    np.testing.assert_allclose(task.familiarity(probabilities), Task.familiarity(task, probabilities))


def knowing_every_word(texts, config, *, drops_invisibles=True):
    """Even addresses, so that a wrong token cannot hide behind the unknown one's id."""
    backend = empty_backend(config, drops_invisibles=drops_invisibles)
    normal = map(backend.normalizer.normalize_str, texts)
    words = {word: None for text in normal for word, _ in backend.pre_tokenizer.pre_tokenize_str(text)}
    backend.model = WordLevel({word: index for index, word in enumerate(["[ pad ]", "? ?", *words])}, "? ?")
    return WordTokenizer(backend.to_str(), config)


@pytest.mark.parametrize("drops_invisibles", [True, False])
@pytest.mark.parametrize("clean", [True, False])
@pytest.mark.parametrize("max_tokens", [2, 400])
def test_addresses_emoji_and_ellipses_are_read_as_the_backend_reads_them(drops_invisibles, clean, max_tokens):
    parts = [*"aaaB7é_...@@@+-' …👍🏽❤\ufe0f\u200d\x96", "x" * 31, "a.b", "@c.d", "<b>", "&nbsp;", "<a ", ">"]
    random = np.random.default_rng(0)
    texts = ["".join(random.choice(parts, random.integers(1, 14))) for _ in range(3_000)]
    usual = ["Write to ann.lee+shop@mail.example.org…", "❤\ufe0f 👍🏽 🇫🇷 👩\u200d💻", f"{'x' * 64}@c.d"]
    config = TextConfig(clean=clean, max_tokens=max_tokens)
    tokenizer = knowing_every_word(texts + usual, config, drops_invisibles=drops_invisibles)
    actual, expected = tokenizer.encode(texts + usual), tokenizer._encode_in_python(texts + usual)

    assert [ids.tolist() for ids in actual.sequences] == [ids.tolist() for ids in expected.sequences]
    assert actual.is_cut.tolist() == expected.is_cut.tolist()
    assert tokenizer._compiled.encode(usual, 100, 100).sequences.lengths.tolist() == [6, 8, 1]


@pytest.mark.parametrize("lowercase", [True, False])
def test_every_character_that_it_takes_is_read_as_the_backend_reads_it(lowercase):
    codes = [*range(0x3000), *range(0xFE00, 0xFE10), *range(0x1F000, 0x1FC00)]
    characters = [chr(code) for code in codes if code > 0x2100 or unicodedata.category(chr(code)) != "Cn"]
    texts = [f"a{each}b {each} {each}{each}'{each} {each}@{each}.{each}" for each in characters]
    texts += [f"{each}\ufe0f\u200d{each}\u200da" for each in characters]
    tokenizer = knowing_every_word(texts, TextConfig(lowercase=lowercase))
    quick = tokenizer._compiled.encode([*texts, chr(sys.maxunicode), "\ud800"], 100, 100).sequences
    taken = [(text, ids.tolist()) for text, ids in zip(texts, quick, strict=False) if len(ids)]

    assert len(taken) > 7_000
    assert quick.lengths[-2:].tolist() == [0, 0]
    assert [text for text, ids in taken if ids != tokenizer.backend.encode(text).ids] == []


def random_bert(width, inner_width, n_heads, n_layers, pools_first=False):
    random = np.random.default_rng(0)
    tables = {"word": 50, "position": 70, "token_type": 1}
    weights = {f"embeddings.{name}_embeddings.weight": floats(random, n, width) for name, n in tables.items()}
    shapes = {"embeddings.LayerNorm": (width,)}
    for layer in (f"encoder.layer.{index}" for index in range(n_layers)):
        for name in ("self.query", "self.key", "self.value", "output.dense"):
            shapes[f"{layer}.attention.{name}"] = (width, width)
        shapes[f"{layer}.attention.output.LayerNorm"] = shapes[f"{layer}.output.LayerNorm"] = (width,)
        shapes[f"{layer}.intermediate.dense"] = (inner_width, width)
        shapes[f"{layer}.output.dense"] = (width, inner_width)
    for name, shape in shapes.items():
        noise = floats(random, *shape) / shape[-1] ** 0.5
        weights[f"{name}.weight"] = noise + ("LayerNorm" in name)
        weights[f"{name}.bias"] = 0.2 * floats(random, shape[0])
    config = SimpleNamespace(
        hidden_size=width, num_hidden_layers=n_layers, num_attention_heads=n_heads, layer_norm_eps=1e-12
    )
    return bert_graph(weights, config, pools_first=pools_first, n_positions=70)


@pytest.mark.parametrize("panel_width", ENCODER_WIDTHS)
@pytest.mark.parametrize("shape", [(64, 256, 4, 1), (128, 64, 2, 2, True), (192, 128, 4, 3)], ids=str)
def test_the_encoder_gives_its_graphs_vectors_and_a_text_ignores_its_batch(panel_width, shape):
    graph = random_bert(*shape)
    texts = random_texts(np.random.default_rng(0), [1, 70, 2, 7, 8, 9, 15, 16, 17, 33, 1], 50)
    encoder = CompiledBert(nodes_of(graph), panel_width)
    together = encoder.vectors(texts)
    assert np.array_equal(together, np.concatenate([encoder.vectors(text) for text in texts.chunks(1)]))
    session = open_graph(graph)
    expected = np.concatenate([session.run(None, {"ids": [ids.tolist()]})[0] for ids in texts])
    assert np.linalg.norm(together - expected, axis=2).max() < 0.04  # The two round differently.


@pytest.mark.parametrize("shape", [(32, 64, 2, 1), (64, 96, 2, 1), (64, 64, 8, 1)], ids=str)
def test_an_encoder_of_awkward_widths_is_left_to_onnx_runtime(shape):
    assert compiled_bert(random_bert(*shape)) is None
    assert bool(compiled_bert(random_bert(64, 64, 2, 1))) == bool(ENCODER_WIDTHS)


def sound_calls():
    random = np.random.default_rng(0)
    texts = Sequences.of([[2, 3], [4]])
    panels = floats(random, 2, 4, 5, 32)
    integers = [panels.view(np.int32), floats(random, 256)]
    rows = [texts.ids, texts.lengths]
    pairs = [np.array([0, 0, 0, 1], np.int32), np.array([3], np.int32), floats(random, 1)]
    damped = [floats(random, 2, 3), floats(random, 2, 1), np.zeros(2, bool)]
    layers = [np.ones((2, 64 * 96), np.int32), floats(random, 2, 22 * 64)]
    return {
        "affine": [floats(random, 3, 5), panels[0], floats(random, 128), floats(random, 3, 128)],
        "lstm": [floats(random, 5, 256), *rows, panels, None, True, floats(random, 2, 10)],
        "lstm in integers": [floats(random, 5, 256), *rows, *integers, True, floats(random, 2, 20)],
        "bert": [floats(random, 3, 64), texts.lengths, *layers, native.panel_widths()[0], 64, 2, 1e-12],
        "damp": [*rows, floats(random, 5, 2), 0.9, 0.05, 0.5, *damped],
        "familiarity": [floats(random, 2, 3), np.zeros(2)],
        "add_ngrams": [*rows, 16, floats(random, 5), *pairs, floats(random, 11, 3), floats(random, 2, 3)],
    }


@pytest.mark.parametrize("name", sound_calls())
def test_an_array_of_another_size_type_or_layout_is_refused(name):
    if name == "bert" and not ENCODER_WIDTHS:
        pytest.skip("this processor has no compiled encoder")
    function = getattr(native, name.split()[0])
    arguments = sound_calls()[name]
    function(*arguments)
    for place, array in enumerate(arguments):
        if not isinstance(array, np.ndarray):
            continue
        wrong = [
            array.astype(np.float32 if array.dtype == np.float64 else np.float64),
            array[None],
            np.repeat(array, 2, -1)[..., ::2] if array.size > 1 else None,
        ]
        # Fewer starts only mean fewer words that begin a pair, and fewer scores fewer labels.
        if (name, place) not in (("add_ngrams", 4), ("familiarity", 0), ("damp", 6)):
            wrong += [np.delete(array, 0, axis) for axis in range(array.ndim)]
        for each in wrong:
            with pytest.raises((ValueError, TypeError), match=r"\w"):
                function(*arguments[:place], each, *arguments[place + 1 :])


@pytest.mark.parametrize(
    "change",
    [
        {"ids": [2, 3, 5]},
        {"ids": [-1, 3, 4]},
        {"lengths": [3, 0]},
        {"lengths": [4, -1]},
        {"lengths": [2**62] * 2},
    ],
)
def test_ids_and_lengths_out_of_range_are_refused(change):
    gates, _, _, *others = sound_calls()["lstm"]
    texts = Sequences.of([[2, 3], [4]])
    texts = replace(
        texts, **{key: np.array(value, getattr(texts, key).dtype) for key, value in change.items()}
    )
    with pytest.raises(ValueError, match="out of range"):
        native.lstm(gates, texts.ids, texts.lengths, *others)


@pytest.mark.parametrize("starts", [[0, 0, -5, 1], [0, 0, 0, 2**30], [0, 0, 1, 0]])
def test_starts_that_lead_outside_the_pairs_find_none(starts):
    def logits(starts):
        arguments = sound_calls()["add_ngrams"]
        arguments[4] = np.array(starts, np.int32)
        native.add_ngrams(*arguments)
        return arguments[-1]

    assert np.array_equal(logits(starts), logits([0]))
    assert not np.array_equal(logits([0, 0, 0, 1]), logits([0]))


def test_the_tokenizer_refuses_what_is_not_its_own():
    numbers = np.zeros(1, np.int32)
    vocabulary = native.vocabulary(("",), numbers, numbers, 0)
    for error, call in [
        (ValueError, lambda: native.vocabulary(("a", "b"), numbers, numbers, 0)),
        (TypeError, lambda: native.vocabulary((1,), numbers, numbers, 0)),
        (ValueError, lambda: native.encode(None, ("a",), 1, 1)),
        (TypeError, lambda: native.encode(vocabulary, (b"a",), 1, 1)),
        (ValueError, lambda: native.encode(vocabulary, ("a",), 1, 0)),
    ]:
        with pytest.raises(error):
            call()
