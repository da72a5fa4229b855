import random
from pathlib import Path

import numpy as np
import pytest
from conftest import made_up_texts, write
from scipy.stats import spearmanr
from sklearn.metrics import average_precision_score
from test_guards import APART, TOGETHER

from vecsearch import Encoder, Index, cluster, deduplicate, errors, evaluate, read

TOPICS = {
    "food": "bread cheese soup recipe oven dinner salad pasta",
    "sport": "football goal match league striker referee stadium coach",
    "code": "python compiler function variable debugger syntax runtime library",
}
PAIRS = [(*pair, 1) for pair in TOGETHER] + [
    (*pair, 0) for pairs in APART.values() for pair in pairs
]
PAIRS += [("how do I bake bread", "How do I bake bread", 0), ("a car", "an automobile", 1)]


def topical_texts():
    draw = random.Random(0)
    return [
        " ".join(draw.sample(words.split(), 4))
        for size, words in zip((90, 60, 30), TOPICS.values(), strict=True)
        for _ in range(size)
    ]


def test_clusters_find_the_topics():
    texts = [*topical_texts(), "", "volcano"]
    result = cluster(texts[:180])
    assert result.labels.tolist() == [0] * 90 + [1] * 60 + [2] * 30
    for found, words in zip(result.clusters, TOPICS.values(), strict=True):
        assert len(found.words) == 6
        assert set(found.words) <= set(words.split())
        assert found.typical[0] == texts[result.members(found.number)[0]]
    result = cluster(Index.create("index", texts), k=3)
    assert (result.labels[180], result.outliers(1).tolist()) == (-1, [181])
    own_centre = (Encoder.load().encode(texts) * result.centres[result.labels]).sum(axis=1)
    np.testing.assert_allclose(result.similarities, own_centre, atol=1e-5)


def test_clustering_very_little():
    assert [found.size for found in cluster(["same"] * 9, k=3).clusters] == [9]
    assert cluster(["alone"]).labels.tolist() == [0]
    for texts, k in ([], None), (["a", ""], 2), (["a"], 0):
        with pytest.raises(errors.VecsearchError):
            cluster(texts, k)


def test_the_cluster_command(cli):
    write("texts.txt", "\n".join(topical_texts()))
    assert [
        found["size"] for found in cli.json("cluster", "texts.txt", "-k", 3, "--plot", "map.svg")
    ] == [90, 60, 30]
    assert Path("map.svg").read_text().count("<text") == 3
    cli("build", "i", "texts.txt")
    rows = cli.json("cluster", "--index", "i", "--rows")
    assert [(row["id"], row["cluster"]) for row in rows[89:91]] == [("90", 0), ("91", 1)]
    assert cli.json("cluster", "--index", "i", "--outliers", 1) == [
        min(rows, key=lambda row: row["similarity"])
    ]
    cli("cluster", "-", "--plot", "two.png", input="cat\ndog\n")
    assert Path("two.png").read_bytes().startswith(b"\x89PNG")
    assert ".png" in cli.error("cluster", "texts.txt", "--plot", "map.gif", status=2)


def test_evaluation_agrees_with_the_references_and_with_deduplicate():
    left, right, labels = zip(*PAIRS, strict=True)
    scores = Encoder.load().score_pairs(left, right)
    result = evaluate(PAIRS, precision=0.8)
    assert result.scores["wordllama"] == pytest.approx(
        average_precision_score(labels, scores), abs=1e-4
    )
    for point in (result.default, result.suggested, result.curve[-1]):
        merged = np.array(
            [bool(deduplicate(pair[:2], threshold=point.threshold).duplicates) for pair in PAIRS]
        )
        assert point.precision == pytest.approx(np.array(labels)[merged].mean(), abs=1e-4)
        assert point.recall == pytest.approx(merged[np.array(labels) == 1].mean(), abs=1e-4)
    assert result.suggested.precision >= 0.8
    assert evaluate(PAIRS, precision=1).suggested is None

    grades = np.arange(len(PAIRS)) % 5
    graded = evaluate(list(zip(left, right, grades, strict=True)))
    assert (graded.measure, graded.curve) == ("spearman", [])
    assert graded.scores["wordllama"] == pytest.approx(
        spearmanr(grades, scores).statistic, abs=1e-4
    )


def test_the_evaluate_command(cli):
    write(
        "pairs.csv",
        "Question1;Question2;is_duplicate;n\nred car;red automobile;yes;1\n"
        "red car;red car wash;NO;2\na;b;0,0;3\n",
    )
    write("model.txt", "red 1 0\ncar 0 1\nautomobile 0 1\nwash 1 -1\n")
    result = cli.json(
        "evaluate", "pairs.csv", "-m", "model.txt", "-m", "wordllama", "--plot", "curve.png"
    )
    assert list(result["scores"]) == ["model.txt", "wordllama", "TF-IDF"]
    assert (result["scores"]["model.txt"], result["scores"]["TF-IDF"]) == (1, 0.5)
    assert Path("curve.png").exists()
    assert "false merges" in cli("evaluate", "pairs.csv").stdout
    assert "line 3: the label 'maybe'" in cli.error(
        "evaluate", write("p.csv", "a,b,label\nx,y,1\nx,z,maybe\n")
    )
    assert "--label" in cli.error("evaluate", write("p.csv", "a,b,c,d\nx,y,1,1\n"))


def test_handles_and_tags_make_no_topics():
    texts = topical_texts()
    wrapped = [
        f"RT @news{n % 2}: @airline{n % 3} {t} #promo{n % 2} #ad" for n, t in enumerate(texts)
    ]
    plain, found = (
        cluster([f"{t} here now" for t in texts]),
        cluster([w.replace(" #promo", " here now #promo") for w in wrapped]),
    )
    assert found.labels.tolist() == plain.labels.tolist()
    assert [c.words for c in found.clusters] == [c.words for c in plain.clusters]


@pytest.mark.parametrize("k", [None, 2, 4, 9])
def test_copies_stay_together(k):
    labels = cluster(["buy cheap pills now"] * 1000 + ["a cat", "late train", "juice"], k).labels
    assert len(set(labels[:1000])) == 1


def test_texts_without_clear_groups_get_a_useful_number_of_topics(tiny):
    assert len(cluster(made_up_texts(4000), model=tiny).clusters) == 10


@pytest.mark.parametrize(("language", "word"), [("de", "gitarre"), ("zh", "叙利亚")])
def test_names_are_real_words_in_other_languages(language, word, data):
    texts = read(data / f"pairs/stsb_{language}_test.tsv", text="text_a")
    words = {word for found in cluster(texts, 8).clusters for word in found.words}
    assert word in words
    assert min(map(len, words)) > 1 and not words & {"der", "ein", "einem", "und", "一个"}
