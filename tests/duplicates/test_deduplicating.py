import multiprocessing
import random
import tracemalloc
from itertools import permutations

import numpy as np
import pytest
from conftest import WORDS, made_up_texts, near_copies, table_encoder, tiny_encoder
from hypothesis import given, settings
from hypothesis import strategies as st

from vecsearch import Document, Duplicate, Encoder, Index, deduplicate, errors, train
from vecsearch.duplicates import judged_pairs, vector_candidates, word_candidates
from vecsearch.neighbors import join
from vecsearch.runtime import threads


def greedy(encoder, texts, threshold):
    """The plain reference: the positions kept."""
    vectors, kept = encoder.encode(texts).astype(float), []
    for row, vector in enumerate(vectors):
        if not ((vectors[kept] @ vector).round(6) >= threshold).any():
            kept.append(row)
    return kept


def test_no_chaining():
    angles = np.radians([0, 20, 40])
    model = table_encoder(["a", "b", "c"], np.c_[np.cos(angles), np.sin(angles)])
    result = deduplicate(["a", "b", "c", "B"], model=model, threshold=0.9, guards=False)
    assert result.kept == [0, 2]
    assert result.duplicates == [
        Duplicate(1, 0, 0.939693, "semantic"),
        Duplicate(3, 0, 0.939693, "semantic"),
    ]


def test_fifty_thousand_copies():
    texts = made_up_texts(100) + ["the same text"] * 50_000
    result = deduplicate(texts, threshold=1.0)
    assert result.kept == list(range(101))
    assert {(d.of, d.kind) for d in result.duplicates} == {(100, "exact")}
    assert len(result.duplicates) == 49_999


def test_the_three_kinds():
    tweet = "Big storm heading for the coast tonight http://t.co/abc"
    texts = [
        f"RT @name: {tweet}",
        tweet,
        tweet.replace("abc", "xyz").upper(),
        f"RT @name: {tweet}",
        f"{tweet} !",
    ]
    kinds = [(d.of, d.kind) for d in deduplicate(texts).duplicates]
    assert kinds == [(0, "normalised"), (0, "normalised"), (0, "exact"), (0, "semantic")]


def test_texts_without_known_words_match_only_as_copies(tiny):
    texts = [
        "http://a.co/1",
        "http://a.co/2",
        "???",
        "!!!",
        "",
        "zzz",
        "yyy",
        "http://a.co/1",
        "",
        "ZZZ",
    ]
    assert deduplicate(texts, model=tiny, threshold=0).kept == [*range(7), 8]
    assert deduplicate([]).kept == []


@settings(max_examples=60)
@given(
    st.lists(
        st.lists(st.sampled_from(WORDS[:5]), min_size=1, max_size=5).map(" ".join), max_size=120
    ),
    st.sampled_from([0.3, 0.7, 0.9, 1.0]),
    st.sampled_from(["first", "last", "longest"]),
)
def test_the_result_is_that_of_brute_force(texts, threshold, keep):
    encoder = tiny_encoder()
    result = deduplicate(texts, model=encoder, threshold=threshold, keep=keep, guards=False)
    rank = {
        "first": lambda row: row,
        "last": lambda row: -row,
        "longest": lambda row: -len(texts[row]),
    }
    order = sorted(range(len(texts)), key=rank[keep])
    assert result.kept == sorted(
        order[i] for i in greedy(encoder, [texts[row] for row in order], threshold)
    )
    assert sorted(result.kept + [d.position for d in result.duplicates]) == list(range(len(texts)))
    for duplicate in result.duplicates:
        assert duplicate.of in result.kept
        assert (
            duplicate.score
            == encoder.score_pairs([texts[duplicate.position]], [texts[duplicate.of]])[0]
            >= threshold
        )


def templated(count):
    draw = random.Random(0)
    frames = [
        "How do I {} my {} for {} days?",
        "how can i {} the {} for {} days",
        "What is the way to {} a {} for {} days",
    ]
    verbs, nouns = (
        ["store", "freeze", "not freeze", "rent"],
        ["car", "cars", "bread", "fish", "flat"],
    )
    return [
        draw.choice(frames).format(draw.choice(verbs), draw.choice(nouns), draw.randint(2, 150))
        for _ in range(count)
    ]


def test_a_second_run_drops_nothing():
    texts = templated(10_000)
    first = deduplicate(texts)
    assert 2000 < len(first.duplicates) < 9000
    assert deduplicate([texts[row] for row in first.kept]).duplicates == []
    assert {d.of for d in first.duplicates} <= set(first.kept)
    pairs = [
        {"text": texts[i], "pair": d.position} for d in first.duplicates for i in (d.of, d.position)
    ]
    assert len(deduplicate(pairs, within="pair").duplicates) == len(first.duplicates)


def test_shared_words_find_what_close_vectors_do(monkeypatch):
    texts = templated(6_000)
    by_vectors = deduplicate(texts)
    monkeypatch.setattr(vector_candidates, "EXACT_ROWS", 100)
    by_words = deduplicate(texts)
    assert len(by_words.duplicates) >= 0.97 * len(by_vectors.duplicates)
    monkeypatch.setattr(word_candidates, "_TEXTS_AT_ONCE", 300)
    monkeypatch.setattr(judged_pairs, "_TASK_PAIRS", 300)
    monkeypatch.setattr(threads, "cores", lambda: 1)
    assert deduplicate(texts).duplicates == by_words.duplicates


def test_partitioning_finds_what_the_exact_join_does_however_work_is_divided(monkeypatch):
    texts, options = (
        near_copies(8000),
        {"model": tiny_encoder(256), "threshold": 0.85, "guards": False},
    )
    exact = deduplicate(texts, **options)
    with monkeypatch.context() as patch:
        patch.setattr(join, "_SCORES_AT_ONCE", 50_000)
        assert deduplicate(texts, **options).duplicates == exact.duplicates
    monkeypatch.setattr(vector_candidates, "EXACT_ROWS", 100)
    partitioned = deduplicate(texts, **options)
    assert len(partitioned.duplicates) >= 0.99 * len(exact.duplicates) > 1000
    monkeypatch.setattr(vector_candidates, "TASK_ROWS", 2000)
    monkeypatch.setattr(judged_pairs, "_TASK_PAIRS", 300)
    monkeypatch.setattr(threads, "cores", lambda: 1)
    assert deduplicate(texts, **options).duplicates == partitioned.duplicates


def test_a_crowd_takes_bounded_memory():
    encoder = tiny_encoder(64)
    texts = [f"{' '.join(WORDS[:60])} {text}" for text in made_up_texts(30_000, length=(3, 3))]
    tracemalloc.start()
    result = deduplicate(texts, model=encoder, threshold=0.8, guards=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(result.kept) < 100
    assert peak < 500e6  # all pairs would take 5 GB


def test_the_threshold_follows_the_model(gensim):
    texts = made_up_texts(400, words=WORDS[:150], length=(8, 8))
    model = Encoder.load(train(texts, algorithm="cbow", epochs=20))
    assert np.median(model.score_pairs(texts[:200], texts[200:])) > 0.9
    assert deduplicate(texts, model=model).duplicates == []
    assert deduplicate(texts, model=model).threshold > 0.99
    assert (deduplicate(texts).threshold, deduplicate(texts, guards=False).threshold) == (
        0.75,
        0.82,
    )


ROWS = [
    {"text": "How do I learn Python?", "lang": "en", "votes": "9", "day": "2024-03-01"},
    {"text": "how can i learn python", "lang": "en", "votes": "10", "day": ""},
    {"text": "How do I learn Python??", "lang": "fr", "votes": "", "day": "2024-11-01"},
]


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({}, [0]),
        ({"keep": "last"}, [2]),
        ({"keep": "longest"}, [2]),
        ({"keep": "max:Votes"}, [1]),
        ({"keep": "max:day"}, [2]),
        ({"within": "lang"}, [0, 2]),
        ({"threshold": 1}, [0, 1]),
    ],
)
def test_keep_and_within(options, kept):
    assert deduplicate(ROWS, **options).kept == kept


@pytest.mark.parametrize(
    "options",
    [
        {"keep": "best"},
        {"keep": "max:lang"},
        {"within": "nope"},
        {"threshold": 90},
        {"treshold": 1},
    ],
)
def test_wrong_settings(options):
    with pytest.raises(errors.VecsearchError):
        deduplicate(ROWS, **options)


def test_against_other_texts_or_an_index():
    train_set = ["unrelated", "How do I learn Python?", "how can I learn python"]
    test_set = [
        "brand new",
        "brand new",
        "HOW DO I LEARN PYTHON?",
        "how do i learn python!",
        "unrelated",
    ]
    for against in (train_set, Index.create("index", train_set)):
        result = deduplicate(test_set, against=against)
        assert [(d.position, d.of, d.kind) for d in result.duplicates] == [
            (2, 1, "normalised"),
            (3, 1, "semantic"),
            (4, 0, "exact"),
        ]
    assert deduplicate(test_set, against=[]).duplicates == []


@pytest.mark.parametrize("filler", [0, 500])
def test_the_gate(filler, small_segments):
    stored = [
        "How do I learn Python?",
        "RT @someone_with_a_long_name: yes",
        "http://a.co/1",
        *made_up_texts(filler),
    ]
    with Index.create("index", [Document(text, f"s{n}") for n, text in enumerate(stored)]) as index:
        new = [
            "how can i learn python",
            "Yes",
            "http://a.co/1",
            "http://a.co/2",
            "A new thing to say",
            Document("a NEW thing to say", "x"),
            Document(stored[0], "s0"),
            "How do I not learn Python?",
        ]
        assert [match.position for match in index.find_duplicates(new)] == [0, 1, 2, 6]
        report = index.add(new, skip_duplicates=True)
        assert (report.added, report.unchanged) == (3, 1)
        assert [(m.position, m.id, m.of, m.kind) for m in report.skipped] == [
            (0, None, "s0", "semantic"),
            (1, None, "s1", "normalised"),
            (2, None, "s2", "exact"),
            (5, "x", "2", "normalised"),
        ]
        assert Index.open("index").add(new, skip_duplicates=True).added == 0
        with pytest.raises(errors.ConflictError):
            index.add([Document("how do I learn Python", "s0")], skip_duplicates=True)
        assert index.check() == []


@pytest.mark.parametrize("prefix", ["", "RT @some_long_name: "])
@pytest.mark.parametrize("compressed", [False, True])
def test_a_stored_copy_is_found_among_any_number_of_ties(prefix, compressed, request):
    if compressed:
        request.getfixturevalue("small_segments")
    cities = ["London", "Paris", "Rome", "Berlin", "Madrid"]
    routes = [" to ".join(order) for order in permutations(cities)]
    with Index.create("index", [*made_up_texts(1500), *(prefix + r for r in routes)]) as index:
        for route in routes[::7]:
            [match] = index.add([route.upper()], skip_duplicates=True).skipped
            assert match.of_text == prefix + route
        assert len(index.find_duplicates(routes)) == 120


def test_long_texts_are_judged_only_beside_those_with_their_phrases(monkeypatch):
    texts = made_up_texts(400, length=(2500, 2500))
    texts += [f"RT @news: {texts[7]} #tags", texts[9].replace(" ", " not ", 1)]
    judged, judge = [], judged_pairs.JudgedPairs._judge
    monkeypatch.setattr(
        judged_pairs.JudgedPairs, "_judge", lambda *a: judged.extend(a[1]) or judge(*a)
    )
    result = deduplicate(texts)
    assert [(found.position, found.of) for found in result.duplicates] == [(400, 7)]
    assert sorted(judged) == [400, 401]


def test_helper_processes_change_nothing(monkeypatch):
    texts = [f"{text} #{n % 3}x" for n, text in enumerate(2 * made_up_texts(500, length=(9, 9)))]
    alone = deduplicate(texts)
    monkeypatch.setattr(judged_pairs, "_WORTH_PROCESSES", 0)
    monkeypatch.setattr(judged_pairs, "_TASK_PAIRS", 50)
    assert deduplicate(texts).duplicates == alone.duplicates != []
    assert multiprocessing.active_children() == []
