"""The default model on corpora that aren't English prose."""

from itertools import product

import numpy as np
import pytest

from vecsearch import Encoder, Index

GERMAN = [
    f"{who} {does} {where}"
    for who, does, where in product(
        ["Der Hund", "Eine Frau", "Das Mädchen", "Ein Lehrer", "Die Katze"],
        ["schläft", "wartet lange", "spielt Geige", "frühstückt"],
        ["im Garten", "auf der Straße", "hinter dem Bahnhof", "unter einer Brücke"],
    )
]
ENGLISH = [
    f"{who} {does} {where}"
    for who, does, where in product(
        ["The dog", "A woman", "The girl", "A teacher", "The cat"],
        ["sleeps", "waits for hours", "plays the violin", "has breakfast"],
        ["in the garden", "on the street", "behind the station", "under a bridge"],
    )
]
COMPANIES = [
    *(f"{name} Corporation" for name in ("Oracle", "Bank of America", "Microsoft", "Chevron")),
    *(f"{name} Corporation" for name in ("Target", "Nvidia", "Exxon Mobil", "Lockheed Martin")),
    *(f"{name} Inc" for name in ("Alphabet", "Qualcomm", "Netflix", "Caterpillar", "Pfizer")),
]


def test_english_is_left_as_it_is():
    encoder = Index.create("index", ENGLISH + GERMAN[:10]).encoder
    np.testing.assert_array_equal(encoder.encode(ENGLISH), Encoder.load().encode(ENGLISH))


def test_a_chosen_weighting_stays():
    assert Index.create("index", GERMAN, weighting="damped").encoder.weighting == "damped"


def test_an_index_adapts_as_it_grows_and_stays_sound(index):
    watcher, models = Index.open("index"), set()
    for text in GERMAN:
        index.add([text])
        assert watcher.search(text, k=1)[0].score == 1
        models |= {path.name for path in index.path.glob("model-*")}
    assert watcher.encoder.weighting == "adapted"
    assert len(models) == 5  # the default, and at 10, 20, 40 and 80 texts
    assert index.check() == []


def test_an_index_that_turns_english_goes_back(index):
    index.add(GERMAN[:12])
    assert index.encoder.weighting == "adapted"
    index.add(ENGLISH)
    assert index.encoder.weighting == "damped"
    assert index.check() == []


def test_accents_and_word_forms_matter_less_than_before():
    encoder, pair = Index.create("index", GERMAN).encoder, (["frühstückt"], ["fruhstucken"])
    assert encoder.score_pairs(*pair)[0] > Encoder.load().score_pairs(*pair)[0] + 0.1


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Orcale Corporation", "Oracle Corporation"),
        ("Mircosoft Corporation", "Microsoft Corporation"),
        ("Qualcom Inc", "Qualcomm Inc"),
        ("Catterpillar", "Caterpillar Inc"),
    ],
)
def test_a_misspelt_name_is_found(typed, meant):
    [hit] = Index.create("index", COMPANIES).search(typed, k=1, explain=True)
    assert hit.text == meant
    assert sum(match.score for match in hit.explanation.matches) == pytest.approx(
        hit.score, abs=1e-4
    )
