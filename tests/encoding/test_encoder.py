import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from conftest import WORDS, made_up_texts, table_encoder
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer

from vecsearch import Encoder, VecsearchError, compare
from vecsearch.encoding import chunks, lexicon
from vecsearch.encoding.spelling import spell
from vecsearch.runtime import jit
from vecsearch.text.words import split_words

FRUIT = {
    "king": (-0.92, 0.95, 0.75),
    "queen": (0.93, 0.96, 0.68),
    "apple": (0.01, -0.02, 0.95),
    "mango": (0.05, 0.02, 0.96),
}
PIECES = [
    *"aZn1 9.,'’#+&;:/-_@$()\"\t\n\x00\x7f\xa0éßİΣ\u0301中国一あア😀\ufe0fक्ｈ",
    "http://", "https://t.co/x", "www.", "&amp;", "&lt;", "&#10;", "&Eacute;", "c++", "n't", "it's",
    "the", "Python", "x" * 120,
]  # fmt: skip


def encode(encoder, texts, compiled, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jit, "worth_compiling", lambda *job: compiled)
        return encoder.encode(texts, **options)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Hello, WORLD!", ["hello", "world"]),
        ("Tom &amp;amp; J&eacute;r&#244;me", ["tom", "jérôme"]),
        ("see https://t.co/a?b=1&c and www.x.org", ["see", "and"]),
        ("Don’t use John's C++ or C#", ["don't", "use", "john", "s", "c++", "or", "c#"]),
        ("3.14 and 1,000 mp3", ["3.14", "and", "1,000", "mp3"]),
        ("北京タワー ok😀😀", ["北", "京", "タ", "ワ", "ー", "ok", "😀", "😀"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        ("Straße ﬁne", ["strasse", "fine"]),
    ],
)
def test_words(text, words):
    assert split_words(text) == words


def test_the_textbook_example():
    encoder = table_encoder(list(FRUIT), list(FRUIT.values()))
    averages = encoder.encode(["king queen", "apple unknown mango"], normalize=False)
    np.testing.assert_allclose(averages, [[0.005, 0.955, 0.715], [0.03, 0, 0.955]], atol=1e-6)
    assert compare(["king queen", "apple mango"], model=encoder)[0, 1] == pytest.approx(
        0.599, abs=5e-4
    )


@settings(max_examples=300)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), max_size=6))
def test_the_kernels_match_the_plain_path_bit_for_bit(texts):
    for normalize in (True, False):
        plain = encode(PLAIN, [split_words(text) for text in texts], False, normalize=normalize)
        assert np.array_equal(encode(COMPILED, texts, True, normalize=normalize), plain)


PLAIN, COMPILED = Encoder.load(), Encoder.load()


def test_a_text_gets_the_same_vector_alone_or_in_a_batch():
    texts = [*made_up_texts(20_000), " ".join(made_up_texts(900)), ""]
    together = encode(Encoder.load(), texts, compiled=True)
    assert together.dtype == np.float32
    for row in (0, 9_000, -2, -1):
        assert np.array_equal(
            encode(Encoder.load(), [texts[row]], compiled=False)[0], together[row]
        )


@pytest.mark.parametrize("compiled", [False, True])
def test_pieces_are_those_of_the_real_tokenizer(compiled):
    folder = Path(find_spec("wordllama").origin).parent
    tokenizer = Tokenizer.from_file(str(folder / "tokenizers/l2_supercat_tokenizer_config.json"))
    draw = random.Random(0)
    known = [piece[1:] for piece in sorted(tokenizer.get_vocab()) if piece[0] == "▁"]
    latin = [word for word in known if word.isascii() and word.isalpha()]
    words = [*filter(str.isalpha, known), *("".join(draw.sample(latin, 2)) for _ in range(2000))]
    spelled = spell(Encoder.load().model, words, compiled)
    for word, rows in zip(words, np.split(spelled.rows, spelled.starts[1:-1]), strict=True):
        expected = tokenizer.encode(word, add_special_tokens=False).ids
        assert rows.tolist() == [row for row in expected if row != tokenizer.token_to_id("▁")]


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("weighting", ["mean", "damped", "idf", "sif"])
def test_weightings_follow_their_formulas(tiny, weighting, compiled):
    corpus = made_up_texts(50)
    everything = " ".join(corpus).split()

    def weighted(word):
        vector = tiny.model.vectors[WORDS.index(word)]
        having = sum(word in text.split() for text in corpus)
        return (
            vector
            * {
                "mean": 1,
                "damped": np.linalg.norm(vector) ** -0.3,
                "idf": np.log(51 / (1 + having)) + 1,
                "sif": 1e-3 / (1e-3 + everything.count(word) / len(everything)),
            }[weighting]
        )

    texts = made_up_texts(20, seed=1)
    encoder = Encoder.load(tiny, weighting=weighting).fit(corpus)
    expected = [np.mean([weighted(word) for word in text.split()], axis=0) for text in texts]
    np.testing.assert_allclose(
        encode(encoder, texts, compiled, normalize=False), expected, atol=1e-5
    )


def test_statistics_must_be_fitted(tiny):
    with pytest.raises(VecsearchError, match="fit"):
        Encoder.load(tiny, weighting="idf").encode([WORDS[0]])


@pytest.mark.parametrize(
    "texts",
    [
        ("How do I learn Python?", "HOW DO I LEARN PYTHON?"),
        ("caf\u00e9", "cafe\u0301"),
        ("a  b\tc", "a b c https://example.org"),
    ],
)
def test_spelling_variants_score_one(texts):
    assert compare(texts)[0, 1] == 1


@pytest.mark.parametrize(
    "texts",
    [
        ("இன்று வானிலை மிகவும் நன்றாக உள்ளது", "நான் புத்தகம் படிக்க விரும்புகிறேன்"),
        ("วันนี้อากาศดีมาก", "ฉันชอบอ่านหนังสือ"),
        ("आज मौसम बहुत अच्छा है", "मुझे किताबें पढ़ना पसंद है"),
        ("今天天气很好", "我喜欢读书"),
    ],
)
def test_strangers_in_other_scripts_score_low(texts):
    assert compare(texts)[0, 1] < 0.5


def test_digits_in_another_order_are_another_number():
    assert compare(["12 dead", "21 dead"])[0, 1] < 0.8


def test_nothing_is_truncated():
    long = "the " * 300_000
    assert compare([long + "volcano " * 300_000, "volcano"])[0, 1] > 0.9


def test_no_known_word_gives_zeros(tiny):
    assert not tiny.encode(["", "  ", "unknown", []]).any()
    assert tiny.encode([]).shape == (0, 32)


def test_token_lists_are_taken_as_given():
    encoder = table_encoder(["New York", "new", "york"], np.eye(3))
    assert encoder.encode([["New York"], "New York"], normalize=False).tolist() == [
        [1, 0, 0],
        [0, 0.5, 0.5],
    ]
    assert Encoder.load().encode([["x" * 5000, ""]]).any()


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize(
    "texts", ["one string", [None], [[1, 2]], ["lone \ud800"], [["\ud800"]], 5]
)
def test_wrong_input_is_refused_and_harms_nothing(texts, compiled):
    encoder = Encoder.load()
    with pytest.raises(VecsearchError):
        encode(encoder, texts, compiled)
    assert np.array_equal(encode(encoder, ["lone"], compiled), PLAIN.encode(["lone"]))


def test_a_full_lexicon_starts_again(monkeypatch):
    for module in (chunks, lexicon):
        monkeypatch.setattr(module, "SLOTS", 64)
    encoder = Encoder.load()
    for seed in range(3):
        texts = made_up_texts(200, seed)
        assert np.array_equal(encode(encoder, texts, True), encode(PLAIN, texts, False))


def test_threads_and_pickles_share_an_encoder():
    encoder, batches = Encoder.load(), [made_up_texts(300, seed) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(encoder.encode, batches))
    copy = pickle.loads(pickle.dumps(encoder))
    assert all(np.array_equal(copy.encode(b), r) for b, r in zip(batches, results, strict=True))
