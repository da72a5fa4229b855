import csv
import io
import itertools
import math
import random
import sqlite3
from collections import Counter

import pytest
from conftest import WORDS, brute_force, made_up_texts, table_encoder, tiny_encoder, write
from hypothesis import given, settings
from hypothesis import strategies as st

from vecsearch import Document, Index, compare, errors
from vecsearch.duplicates import judge
from vecsearch.index import segments
from vecsearch.runtime import jit


def found(hits):
    return [(hit.id, hit.score) for hit in hits]


def texts_of(hits):
    return [hit.text for hit in hits]


@pytest.mark.parametrize("mode", ["vector", "hybrid"])
def test_a_filter_applies_before_the_cut(index, mode):
    index.add(
        [Document("burger", metadata={"shop": 1})] * 100 + [Document("salad", metadata={"shop": 2})]
    )
    assert texts_of(index.search("burger", where={"shop": 2}, mode=mode)) == ["salad"]


def test_fewer_documents_than_k(index):
    assert index.search("anything") == []
    index.add(["a cat", "a dog", "a car"])
    assert len(index.search("animal", k=10)) == len(index.search("animal", k=10**12)) == 3
    assert index.search_many([]) == []


@pytest.mark.parametrize("blank", ["", "   ", "?!", "https://example.org"])
def test_no_known_word(cli, blank):
    cli("build", "i", "-", input=f'{{"text": "{blank}"}}\n{{"text": "apple"}}\n')
    assert [hit["text"] for hit in cli.json("query", "i", "apple")] == ["apple"]
    result = cli("query", "i", blank, "--json")
    assert result.stdout == "[]\n"
    assert "no known word" in result.stderr


def test_like_from_and_min_score(cli):
    cli("build", "i", "-", input="red apple\nred apple\ngreen apple\nsteam train\n")
    assert [hit["id"] for hit in cli.json("query", "i", "--like", "2", "-k", 2)] == ["1", "3"]
    assert len(cli.json("query", "i", "apple", "--min-score", 0.5)) == 3
    assert len(cli.json("query", "i", "train apple", "--min-score", 0.5, "--mode", "keyword")) == 1
    results = cli.json("query", "i", "--from", write("q.txt", "train\n???\napple\n"), "-k", 1)
    assert [(r["query"], len(r["hits"])) for r in results] == [
        ("train", 1),
        ("???", 0),
        ("apple", 1),
    ]
    rows = list(
        csv.DictReader(io.StringIO(cli("query", "i", "--from", "q.txt", "-k", 1, "--csv").stdout))
    )
    assert [(row["query"], row["id"]) for row in rows[:2]] == [("train", "4"), ("???", "")]
    assert "no document" in cli.error("query", "i", "--like", "9")
    assert "exactly one" in cli.error("query", "i", status=2)


@pytest.mark.parametrize(
    "options",
    [{"k": 0}, {"k": 1.5}, {"mode": "fuzzy"}, {"min_score": float("nan")}, {"filter": {}}],
)
def test_wrong_options(index, options):
    with pytest.raises(errors.UsageError):
        index.search("text", **options)


@pytest.fixture(scope="module", params=[256, 50, 3])
def large(request, tmp_path_factory):
    encoder, texts = tiny_encoder(request.param), made_up_texts(30_000)
    documents = [Document(text, metadata={"n": n % 1000}) for n, text in enumerate(texts)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(segments, "SEGMENT_BYTES", 256 * 14_500)
        index = Index.create(tmp_path_factory.mktemp("large"), documents, model=encoder)
    assert index.info()["search"] == "compressed"
    return index, encoder.encode(texts).astype(float)


@pytest.mark.parametrize("below", [1, 30, 500, None])
def test_recall_on_a_compressed_index(large, below):
    index, vectors = large
    queries = made_up_texts(100, seed=1)
    where = below and {"n": {"$lt": below}}
    allowed = [n for n in range(len(vectors)) if n % 1000 < (below or 1000)]
    truth = (index.encoder.encode(queries) @ vectors[allowed].T).round(6)
    results, exact = (index.search_many(queries, where=where, exact=e) for e in (False, True))
    right = 0
    for scores, hits, exact_hits in zip(truth, results, exact, strict=True):
        best = (
            sorted(range(len(allowed)), key=lambda i, s=scores: -s[i])[:10]
            if len(allowed) < 1000
            else (-scores).argsort(kind="stable")[:10]
        )
        assert found(exact_hits) == [(str(allowed[i] + 1), scores[i]) for i in best]
        assert len(hits) == 10
        right += sum(hit.score >= exact_hits[-1].score for hit in hits)
    assert right >= 990
    assert index.search(queries[7], where=where) == results[7]


def test_recall_with_vectors_that_all_point_one_way():
    """As self-trained ones do."""
    encoder = table_encoder(
        WORDS, tiny_encoder(256).model.vectors + tiny_encoder(256).model.vectors[0]
    )
    with Index.create("index", made_up_texts(25_000), model=encoder) as index:
        queries = made_up_texts(50, seed=1)
        results = zip(
            index.search_many(queries), index.search_many(queries, exact=True), strict=True
        )
        assert sum(hit.score >= exact[-1].score for hits, exact in results for hit in hits) >= 495


def test_ties_go_to_the_earlier_among_thousands_of_copies(tiny):
    texts = [WORDS[0] if n % 3 == 2 else text for n, text in enumerate(made_up_texts(30_000))]
    with Index.create("index", texts, model=tiny) as index:
        assert [hit.id for hit in index.search(WORDS[0], k=4)] == ["3", "6", "9", "12"]
        assert len(index.search(WORDS[0], k=29_000)) == 29_000


def test_recall_holds_as_an_index_grows_and_drifts(monkeypatch):
    monkeypatch.setattr(segments, "EXACT_INDEX_ROWS", 2000)
    encoder, stored = tiny_encoder(256), {}
    with Index.create("index", model=encoder) as index:
        for step in range(100):
            texts = made_up_texts(150, step, words=WORDS[3 * step : 3 * step + 60])
            stored |= dict(zip(map(str, index.add(texts).numbered), texts, strict=True))
        assert index.info()["search"] == "compressed"
        assert len(list(index.path.glob("*.faiss"))) < 8
        queries = made_up_texts(50, seed=999, words=WORDS[:350], length=(2, 3))
        floors = [brute_force(encoder, stored, query, 10)[-1][1] for query in queries]
        results = zip(index.search_many(queries), floors, strict=True)
        assert sum(hit.score >= floor for hits, floor in results for hit in hits) >= 495


KEYWORD_TEXTS = [
    "I don't know", "covid-19 cases", "#AI news", "learn c++ today", "plain c code",
    'they say "hi"', "NOT this one", "我住在北京附近", "東京タワー", "cafés and Straße",
    "so happy 😀😀", "ฉันชอบอ่านหนังสือ",
]  # fmt: skip


@pytest.mark.parametrize("folded", [False, True])
@pytest.mark.parametrize(
    ("query", "row"),
    [
        ("don't", 0), ("covid-19", 1), ("#ai", 2), ("c++", 3), ('say "hi', 5), ("NOT", 6),
        ("北京", 7), ("住", 7), ("タワー", 8), ("CAFE", 9), ("strasse", 9), ("😀", 10),
        ("หนังสือ", 11),
        ("*", None), ("", None), ("\0", None), ("text: NEAR(x y) OR -z ^", None), ("南京", None),
    ],
)  # fmt: skip
def test_keywords_are_text(tiny, query, row, folded):
    with Index.create("index", KEYWORD_TEXTS if folded else ["..."], model=tiny) as index:
        index.add([] if folded else KEYWORD_TEXTS)
        expected = [] if row is None else [KEYWORD_TEXTS[row]]
        assert texts_of(index.search(query, mode="keyword")) == expected
        assert texts_of(index.search(query, mode="hybrid")) == expected  # no word has a vector


def plain_bm25(documents, query):
    """Scores everything, from FTS5's own terms."""
    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIRTUAL TABLE t USING fts5(text, tokenize=porter)")
    database.execute("CREATE VIRTUAL TABLE v USING fts5vocab(t, instance)")
    database.executemany(
        "INSERT INTO t VALUES (?)", [(text,) for text in [query, *documents.values()]]
    )
    bags = [Counter() for _ in range(len(documents) + 1)]
    for term, row in database.execute("SELECT term, doc FROM v"):
        bags[row - 1][term] += 1
    wanted, *bags = bags
    average, scores = sum(bag.total() for bag in bags) / len(bags), Counter()
    for term in wanted:
        having = [(key, bag) for key, bag in zip(documents, bags, strict=True) if term in bag]
        rarity = math.log(1 + (len(bags) - len(having) + 0.5) / (len(having) + 0.5))
        for key, bag in having:
            scores[key] += (
                rarity * bag[term] * 2.2 / (bag[term] + 1.2 * (0.25 + 0.75 * bag.total() / average))
            )
    return scores


@pytest.mark.parametrize("compiled", [False, True])
def test_keyword_ranking_is_bm25_through_every_write(tiny, compiled, monkeypatch):
    monkeypatch.setattr(jit, "worth_compiling", lambda *job: compiled)
    monkeypatch.setattr(segments, "_WORDS_WORTH_STORING", 1000)
    skewed = [word for rank, word in enumerate(WORDS) for _ in range(1 + 400 // (rank + 1))]
    texts = [*made_up_texts(6000, words=skewed), " ".join(WORDS)]
    with Index.create(
        "index", [Document(t, metadata={"odd": n % 2}) for n, t in enumerate(texts)], model=tiny
    ) as index:
        for step, query in enumerate(made_up_texts(12, seed=1, words=skewed)):
            scores = plain_bm25({document.id: document.text for document in index}, query)
            hits = index.search(query, mode="keyword")
            assert [h.keyword_score for h in hits] == pytest.approx(
                sorted(scores.values())[::-1][:10], abs=1e-3
            )
            assert all(h.keyword_score == pytest.approx(scores[h.id], abs=1e-3) for h in hits)
            assert hits[0].score == tiny.score_pairs([query], [hits[0].text])[0]
            odd = [scores[d.id] for d in index.documents(where={"odd": 1})]
            hits_of_odd = index.search(query, mode="keyword", where={"odd": 1})
            assert [h.keyword_score for h in hits_of_odd] == pytest.approx(
                sorted(odd)[::-1][:10], abs=1e-3
            )
            index.delete([hits[0].id])
            index.update([Document(query, hits[1].id)])
            index.add(made_up_texts(300 if step == 6 else 2, step, words=skewed))
        assert index.check() == []


@pytest.mark.parametrize("mode", ["keyword", "hybrid"])
@pytest.mark.parametrize("least", [-1, 0.2, 0.6, 0.99])
def test_min_score_in_the_other_modes(tiny, mode, least):
    with Index.create("index", made_up_texts(2000), model=tiny) as index:
        query = " ".join(WORDS[:3])
        passing = [hit for hit in index.search(query, k=2000, mode=mode) if hit.score >= least]
        hits = index.search(query, mode=mode, min_score=least)
        assert len(hits) == min(10, len(passing))
        assert hits[:3] == passing[:3]
        assert all(hit in passing for hit in hits)


def test_hybrid_finds_both_a_name_and_a_meaning(index):
    index.add(["error ZX81Q in the printer", "my automobile broke down", *made_up_texts(50)])
    hits = index.search("car trouble ZX81Q", k=2, mode="hybrid")
    assert {hit.id for hit in hits} == {"1", "2"}
    assert hits[0].hybrid_score >= hits[1].hybrid_score
    for hit in hits:
        assert hit.score == compare(["car trouble ZX81Q", hit.text], model=index.encoder)[0, 1]


def test_explanations_add_up(index, tiny):
    index.add(["orange juice is the liquid extract of the fruit", " ".join(made_up_texts(200))])
    short, long = index.search("fruit drink, fruit punch", explain=True)
    assert sum(match.score for match in short.explanation.matches) == pytest.approx(
        short.score, abs=2e-6
    )
    assert (short.explanation.matches[0].query, short.explanation.matches[0].document) == (
        "fruit",
        "fruit",
    )
    assert len(long.explanation.matches) == 400
    with Index.create("tiny", [f"{WORDS[0]} mystery"], model=tiny) as other:
        assert other.search(f"{WORDS[0]} enigma", explain=True)[0].explanation.unknown == [
            "enigma",
            "mystery",
        ]


def test_collapsing(index):
    index.add(
        ["How do I learn Python?"] * 120
        + ["how can i learn python", "How do I learn Java?", "weather"]
    )
    hits = index.search("learn python", k=2, collapse=True)
    assert [(hit.text.lower()[:16], hit.duplicates) for hit in hits][1] == ("how do i learn j", 0)
    assert hits[0].duplicates == 120


def test_reranking(index, reranker, cli):
    index.add(
        [
            "the river bank was muddy",
            "I deposited money at the bank",
            "cash savings account",
            "a pond",
        ]
    )
    hits = index.search("put my salary in a bank", k=3, rerank=True)
    opinions = reranker.score("put my salary in a bank", texts_of(hits))
    assert hits[0].id == "2"
    assert [h.rerank_score for h in hits] == pytest.approx(
        [0.2 * h.score + 0.8 * o for h, o in zip(hits, opinions, strict=True)], abs=1e-4
    )
    assert sorted(hits, key=lambda hit: -hit.rerank_score) == hits
    assert cli.json("compare", "put my salary in a bank", hits[0].text, "--rerank")["scores"][0][
        1
    ] == pytest.approx(hits[0].rerank_score, abs=1e-4)
    assert "not a folder" in cli.error("query", "./index", "bank", "--rerank-model", "nope")


@pytest.mark.parametrize(
    "text", ["my parents´ parcel", "no idea ¯\\_(ツ)_/¯", "\u0301", "é" * 40_000]
)
def test_an_accent_without_a_letter(index, text):
    index.add(["a parcel"])
    index.add([text])  # not yet in a segment, so the reader works its terms out
    assert texts_of(index.search("parcel", mode="keyword"))[0] == "a parcel"
    assert (text in texts_of(index.search(text, mode="keyword"))) == (len(text) > 1)
    assert index.check() == []


AWKWARD = st.text(st.one_of(st.characters(codec="utf-8"), st.sampled_from(' ´¯\u0301\0"*ａß北')))


@given(st.lists(AWKWARD, min_size=2, max_size=6))
@settings(max_examples=60)
def test_any_text_is_a_document_and_a_query(texts):
    """Keyword scores are the same whether a row was stored in bulk or is a later change."""
    model = tiny_encoder(4)
    with (
        Index.create("bulk", texts, model=model, replace=True) as bulk,
        Index.create("later", texts[:1], model=model, replace=True) as later,
    ):
        later.add(texts[1:])
        for mode in ("vector", "keyword", "hybrid"):
            options = {"mode": mode, "explain": True, "collapse": mode == "hybrid"}
            assert bulk.search_many(texts, **options) == later.search_many(texts, **options)
        assert len(later.find_duplicates(texts)) <= len(texts)
        assert bulk.check() == later.check() == []


def template_corpus(kind, count):
    draw = random.Random(1)
    if kind == "skus":
        return [f"SKU-{draw.randrange(10**6):06d} {draw.choice('SML')}" for _ in range(count)]
    return [
        f"2024-05-{draw.randint(1, 28):02d} ERROR request {draw.randrange(10**6)} failed "
        f"after {draw.randrange(5000)} ms on host web-{draw.randrange(40)}"
        for _ in range(count)
    ]


@pytest.mark.parametrize("kind", ["logs", "skus"])
def test_recall_on_texts_of_one_template(kind):
    texts = template_corpus(kind, 60_000)
    queries = ["timeout", "error", "slow request", "web-7", "sku", "large", "12345", "failed"]
    queries += [*made_up_texts(12, length=(1, 2)), *texts[:20]]
    with Index.create("index", texts) as index:
        index.delete(["1", "2"])  # FAISS 1.15 can't leave rows out of a fast scan
        assert index.info()["search"] == "compressed"
        pairs = zip(index.search_many(queries), index.search_many(queries, exact=True), strict=True)
        right = [hit.score >= best[-1].score for hits, best in pairs for hit in hits]
    assert len(right) == 400
    assert sum(right) >= 396


@pytest.mark.parametrize("mode", ["vector", "keyword"])
def test_pages_of_hits_join_up(tiny, mode):
    index = Index.create("index", made_up_texts(300, words=WORDS[:9]), model=tiny)
    pages = [
        hit for offset in (0, 7, 14) for hit in index.search(WORDS[0], 7, offset=offset, mode=mode)
    ]
    assert pages == index.search(WORDS[0], 21, mode=mode)


def test_a_count_of_duplicates_does_not_depend_on_k(index):
    others = [f"The flight to gate {n} is late" for n in range(30)]
    copies = [f"RT @user{n}: my flight is late again and nobody says why" for n in range(60)]
    index.add(["my flight is late again and nobody says why", *others, *copies])
    for k in (1, 2, 40):
        assert index.search("my flight is late again", k, collapse=True)[0].duplicates == 60


def test_facets_count_what_filters_find(tiny, cli):
    rows = [
        {
            "n": n % 3,
            "ok": n < 2 or 1,
            "tags": ["a", "a", str(n % 2)],
            "user": {"lang": "en"},
            "note": "",
        }
        for n in range(7)
    ]
    index = Index.create("indexes/i", [Document("text", metadata=row) for row in rows], model=tiny)
    facets = index.facets(top=2)
    assert [(f.key, f.documents, f.distinct, f.values) for f in facets] == [
        ("n", 7, 3, [(0, 3), (1, 2)]), ("ok", 7, 2, [(1, 5), (True, 2)]),
        ("tags", 7, 3, [("a", 7), ("0", 4)]), ("user.lang", 7, 1, [("en", 7)]),
    ]  # fmt: skip
    assert all(index.count(where={f.key: value}) == n for f in facets for value, n in f.values)
    assert cli.json("facets", "i", "--where", "n=1")[0]["values"] == [[1, 2]]
    assert [d.id for d in index.documents(where={"n": 0}, offset=1, limit=1)] == ["4"]


def test_long_hits_are_aligned_only_if_they_share_their_words(index, monkeypatch):
    words = ["".join(letters) for letters in itertools.product("bdfgklmn", "aiou", repeat=2)]
    texts = [" ".join([f"{word}{ending}" for word in words] * 5) for ending in "rstv"]
    index.add([*texts, f"{texts[0]} #tag"])
    aligned, align = [], judge.Alignment
    monkeypatch.setattr(judge, "Alignment", lambda *a: aligned.append(a) or align(*a))
    hits = index.search(texts[0], collapse=True)
    assert [hit.duplicates for hit in hits] == [1, 0, 0, 0]
    assert {(a.message, b.message) for a, b, _ in aligned} == {(texts[0], texts[0])}
