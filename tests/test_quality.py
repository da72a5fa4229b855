"""The figures on public data that docs/benchmarks.md reports."""

import numpy as np

from benchmarks import analysis, passages, quality
from vecsearch import read
from vecsearch.text.words import split_words


def test_the_default_model_meets_its_targets(data):
    figures = list(quality.figures(data, rerank=False))
    assert [f for f in figures if not (f.least or 0) <= f.value <= (f.most or 100)] == []


def test_trained_vectors_tell_spam(data, gensim):
    assert quality.spam(data) >= 97.8


def test_the_manuals_give_their_answers(data):
    first, first_three = (figure.value for figure in passages.answers(data))
    assert first >= 50 and first_three >= 62


def test_clusters_match_tags_as_well_as_kmeans(data):
    ours, theirs = analysis.mutual_information(data)
    assert ours >= theirs


def test_sms_vectors_equal_the_textbook_loop(cli, data, gensim):
    spam = data / "raw/spam.csv"
    cli("train", spam, "-o", "sms.bin", "--epochs", 50, "--seed", 42, "--workers", 1)
    cli("embed", spam, "-m", "sms.bin", "-o", "X.npy", "--no-normalize")
    vectors, expected = gensim.models.KeyedVectors.load_word2vec_format("sms.bin", binary=True), []
    for text in read(spam).texts():
        known = [vectors[word] for word in split_words(text) if word in vectors]
        expected.append(np.mean(known, axis=0) if known else np.zeros(100))
    assert np.load("X.npy").shape == (5572, 100)
    np.testing.assert_allclose(np.load("X.npy"), expected, atol=1e-5)
