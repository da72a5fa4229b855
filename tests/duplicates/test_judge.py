"""Which pairs are near copies, why, and how users change that. The pairs are model-labelled."""

import csv
import json
from pathlib import Path

import pytest
from conftest import made_up_texts, write
from fastapi.testclient import TestClient
from hypothesis import given, settings
from hypothesis import strategies as st

from vecsearch import Index, deduplicate, errors, evaluate
from vecsearch.duplicates import vector_candidates
from vecsearch.server import create_app
from vecsearch.text.normalising import copy_key, rough_key


def pairs_in(name):
    lines = (Path(__file__).parents[1] / "data" / name).read_text("utf-8").splitlines()
    return [tuple(line.split("\t")[:2]) for line in lines[1:]]


NEWS = "Council votes to reopen the old harbour bridge after months of repairs"
WHOLE = f"{NEWS}, and says that the ferry will keep running until the end of the summer season"
CUT = f"RT @harbour: {WHOLE[:104]}…"
KEEP_BOTH = [
    *pairs_in("keep_both.tsv"),
    ("The cable is rated for 100 Mb", "The cable is rated for 100 MB"),
    ("tar -x archive", "tar -X archive"),
    ("The area is 5 m²", "The area is 5 m³"),
    ("Service: ★★★★☆", "Service: ★★☆☆☆"),
    ("Who is the mayor of the city?", "Who was the mayor of the city?"),
    ("How do I sell my new laptop?", "How do I sell my laptop?"),
    ("How do I open a bank account?", "How can I close a bank account?"),
    ("What is the population of North Korea?", "What is the population of Korea?"),
    ("Is vitamin A good for the skin?", "Is vitamin good for the skin?"),
    ("We paid the rent for the flat", "We will pay the rent for the flat"),
    ("The dessert was dry and much too hot", "The desert was dry and much too hot"),
    ("Leeds: all trains are cancelled until Monday", "York: all trains are cancelled until Monday"),
    ("All flights are cancelled today in #Paris", "All flights are cancelled today in #Rome"),
    ("#Paris is closed to traffic for the marathon", "#Rome is closed to traffic for the marathon"),
    (NEWS, f"This is not true. RT @harbour: {NEWS}"),
    (NEWS, f"{NEWS} #fakenews"),
    ("#sunset #love @ Venice Beach", "#gym #monday #goals @ Venice Beach"),
    ("El puente está cerrado hasta el lunes", "El puente está abierto hasta el lunes"),
]
MERGE = [
    *pairs_in("merge.tsv"),
    (NEWS, f"MT @harbour {NEWS} http://bit.ly/1aB2cD cc @mayor"),
    (NEWS, f"BREAKING: {NEWS} | The Coast Gazette"),
    (NEWS, f"{NEWS} 🎉🎉 #harbour 4471"),
    (f"{NEWS} #a 12", f"{NEWS} #a 907"),
    (NEWS, NEWS.replace("repairs", "repiars")),
    (NEWS, NEWS.replace("harbour", "harbor")),
    (WHOLE, CUT),
    (
        "Le pont du port rouvre après des mois de travaux",
        "RT @x: Le pont du port rouvre apres des mois de travaux #info",
    ),
]


@pytest.fixture(params=["by vectors", "by words"])
def either_finder(request, monkeypatch):
    if request.param == "by words":
        monkeypatch.setattr(vector_candidates, "EXACT_ROWS", 0)


@pytest.mark.parametrize("pair", KEEP_BOTH, ids=lambda pair: pair[1][:40])
def test_pairs_to_keep(pair):
    assert deduplicate(pair).kept == deduplicate(pair[::-1]).kept == [0, 1]


@pytest.mark.parametrize("pair", MERGE, ids=lambda pair: pair[1][:40])
def test_pairs_to_merge(pair, either_finder):
    assert len(deduplicate(pair).kept) == len(deduplicate(pair[::-1]).kept) == 1


@pytest.mark.parametrize(
    ("later", "reason"),
    [
        (f"{WHOLE} via @mayor", "adds a credit"),
        (CUT, "cut off, adds a credit"),
        (f"VIDEO: {WHOLE}", "adds “video”"),
        (WHOLE.upper(), "the same once normalised"),
    ],
)
def test_a_match_has_a_reason_and_a_confidence(later, reason):
    [duplicate] = deduplicate([WHOLE, later]).duplicates
    assert duplicate.reason == reason
    assert 0.8 < duplicate.confidence <= 1


def test_a_veto_has_a_reason():
    [held] = deduplicate(["5 dead in motorway crash", "15 dead in motorway crash"]).held_apart
    assert (held.guard, held.reason, held.confidence) == ("quantity", "5 became 15", 0)


def test_the_whole_text_is_kept_however_much_was_cut(either_finder):
    long = WHOLE + ". " + " ".join(made_up_texts(30))
    texts = [*made_up_texts(50), CUT, long]
    assert [(d.position, d.of) for d in deduplicate(texts).duplicates] == [(50, 51)]
    assert [(d.position, d.of) for d in deduplicate(texts, keep="first").duplicates] == [(51, 50)]
    assert deduplicate([long], against=[CUT]).kept == []


def test_a_spam_campaign_comes_down_to_one_row(either_finder):
    spam = "@shop My answer is the blue one, please pick me for the prize! #WinBig"
    assert deduplicate([f"{spam} {n}" for n in range(581)]).kept == [0]


def test_exact_takes_only_normalised_copies():
    texts = [NEWS, f"RT @a: {NEWS.lower()} https://t.co/abc", f"{NEWS} #news", f"{NEWS}!"]
    assert deduplicate(texts, match="exact").kept == [0, 2, 3]
    assert deduplicate(texts).kept == [0]


@pytest.mark.parametrize("match", ["exact", "near"])
@pytest.mark.parametrize(
    ("ignore", "pair"),
    [
        ("links", ("Get it at https://shop.example/1", "Get it at https://shop.example/2")),
        ("handles", ("Say hello to @ann today", "Say hello to @bob today")),
        ("hashtags", ("Rain today in #Paris", "Rain today in #Rome")),
        ("numbers", ("Order 1001 has shipped", "Order 77 has shipped")),
        ("case", ("git branch -d feature", "git branch -D feature")),
    ],
)
def test_ignoring(ignore, pair, match):
    assert deduplicate(pair, match=match).kept == [0, 1]
    assert deduplicate(pair, match=match, ignore=[ignore]).kept == [0]


@pytest.mark.parametrize(
    "options",
    [{"match": "close"}, {"ignore": "emoji"}, {"ignore": 5}, {"match": "near", "rerank": True}],
)
def test_wrong_options(options):
    with pytest.raises(errors.UsageError):
        deduplicate(["a"], **options)


@pytest.mark.parametrize("filler", [0, 300])
def test_one_judge_serves_every_interface(cli, filler):
    first, second = (f"Order {n} was shipped to the customer this morning" for n in (1001, 77))
    with Index.create("indexes/i", [first, f"{CUT} #a #b #c", *made_up_texts(filler)]) as index:
        client = TestClient(
            create_app(index, writable=True, token="a-long-secret"),
            "http://localhost",
            headers={"Authorization": "Bearer a-long-secret"},
        )
        assert [m.of for m in index.find_duplicates([second, WHOLE])] == ["2"]
        assert [
            m.of for m in index.find_duplicates([second, WHOLE], match="exact", ignore="numbers")
        ] == ["1"]
        asked = {"documents": [second], "ignore": ["numbers"]}
        assert client.post("/duplicates", json=asked).json()["duplicates"][0]["reason"]
        assert (
            client.post("/documents", json=asked | {"skip_duplicates": True}).json()["added"] == 0
        )
        skip = ["add", "i", "-", "--skip-duplicates"]
        assert cli.json(*skip, "--ignore", "links,numbers", input=second)["added"] == 0
        assert cli.json(*skip, input=second)["added"] == 1
        assert cli.json("query", "i", first, "--collapse")[0]["duplicates"] == 0
        assert (
            cli.json("query", "i", first, "--collapse", "--ignore", "numbers")[0]["duplicates"] == 1
        )
        hits = client.get(
            "/search", params={"q": first, "collapse": True, "ignore": "numbers"}
        ).json()["hits"]
        assert hits[0]["duplicates"] == 1
    pairs = [(first, second, 1), (first, NEWS, 0)]
    assert (evaluate(pairs).default.recall, evaluate(pairs, ignore="numbers").default.recall) == (
        0,
        1,
    )
    assert "--skip-duplicates" in cli.error(
        "add", "i", "-", "--match", "exact", input="a", status=2
    )


def test_columns_in_which_merged_rows_differ(cli):
    rows = f"id,text,mood,airline\n1,{NEWS},good,A\n2,{NEWS} #news,<b>bad,A\n3,{NEWS},good,A\n"
    assert "kept ones in: mood (1)." in cli("dedupe", write("t.csv", rows)).stdout
    assert cli.json("dedupe", "t.csv")["differing_columns"] == {"mood": 1}
    for name in ("r.csv", "r.jsonl", "r.html"):
        cli("dedupe", "t.csv", "--report", name)
    with Path("r.csv").open() as report:
        assert [r["differences"] for r in csv.DictReader(report)] == [
            "mood: <b>bad (kept: good)",
            "",
        ]
    first = json.loads(Path("r.jsonl").read_text().splitlines()[0])
    assert first["differences"] == {"mood": {"row": "<b>bad", "kept": "good"}}
    assert "<b>" not in Path("r.html").read_text()


PIECES = [
    "RT @a:", "@b", "#tag", "$TIC", "https://t.co/aB1", "HTTP://A.example/X", "www.x.org", "…",
    "...", "&amp;", "<p>", "</p>", "not", "The", "the", "5 mW", "10²", "?", "(", "😀", "北京", "é",
    "by", "\n", "\0",
]  # fmt: skip
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=9).flatmap(
    lambda pieces: st.sampled_from([" ", ""]).map(lambda gap: gap.join(pieces))
)


@settings(max_examples=150)
@given(st.lists(TEXTS, min_size=2, max_size=6), st.booleans())
def test_any_texts_can_be_judged(texts, by_words):
    texts += [NEWS + " " + text for text in texts] + [text + " " + NEWS for text in texts]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(vector_candidates, "EXACT_ROWS", 0 if by_words else 100)
        result = deduplicate(texts, threshold=0)
    assert {duplicate.of for duplicate in result.duplicates} <= set(result.kept)
    assert all(verdict.reason for verdict in [*result.duplicates, *result.held_apart])


@settings(max_examples=300)
@given(
    TEXTS,
    st.sampled_from([str.upper, str.lower, "RT @x: {} https://t.co/z".format, "{}\xa0".format]),
)
def test_the_quick_key_never_parts_copies(text, change):
    text = f"{NEWS} {text}"
    assert copy_key(text) != copy_key(change(text)) or rough_key(text) == rough_key(change(text))


def test_long_documents():
    words = " ".join(made_up_texts(20_000)).split()
    texts = [
        " ".join(own)
        for own in (words, [*words, "#tag"], [*words[:9], "not", *words[9:]], words[::-1])
    ]
    assert deduplicate(texts).kept == [0, 2, 3]
