from collections import Counter

import numpy as np
import pytest
from hypothesis import given, strategies

from vecsearch.keywords import bm25, terms
from vecsearch.keywords.bm25 import KeywordQuery, Shelf
from vecsearch.keywords.postings import COUNT_BITS, MOST_COUNTED, PostingsBuilder
from vecsearch.runtime import jit

PIECES = [
    "run",
    "Running",
    "é",
    "e\u0301",
    "北京",
    "c++",
    "😀",
    "’",
    " ",
    "-",
    "\n",
    "\0",
    "x" * 99,
]
TEXTS = strategies.lists(strategies.sampled_from(PIECES) | strategies.text(max_size=3)).map("".join)


def built(*blocks, compiled):
    builder = PostingsBuilder()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jit, "worth_compiling", lambda *job: compiled)
        for block in blocks:
            builder.add(block)
    return builder.result()


@pytest.mark.parametrize("compiled", [False, True])
@given(strategies.lists(TEXTS, max_size=4), strategies.lists(TEXTS, max_size=4))
def test_postings_count_each_rows_terms(compiled, first, second):
    postings = built(first, second, compiled=compiled)
    words = [terms.words_in(terms.respell(text)) for text in first + second]
    expected = Counter((t, row) for row, own in enumerate(words) for t in terms.terms_of(own))
    listed = zip(postings.terms.repeat(np.diff(postings.starts)), postings.entries, strict=True)
    found = [((term, entry >> COUNT_BITS), entry & MOST_COUNTED) for term, entry in listed]
    assert found == sorted(expected.items())
    assert postings.lengths.tolist() == list(map(len, words))


@pytest.mark.parametrize("words_in_a_query", [1, 5, 60])
@pytest.mark.parametrize("k", [1, 10, 300])
def test_skipping_rows_changes_nothing(words_in_a_query, k, monkeypatch):
    monkeypatch.setattr(bm25, "_LONG_SPAN", 100)
    draw = np.random.default_rng(0)

    def text(length):
        return " ".join(f"w{rank}" for rank in draw.zipf(1.3, length) % 500)

    shelves = []
    for part, longest in enumerate((4, 40)):  # their average lengths differ, and rows interleave
        texts = [text(length) for length in draw.integers(longest, size=5000)]
        labels, live = 2 * np.arange(5000) + part, draw.random(5000) < (0.999, 0.8)[part]
        shelves.append(Shelf(built(texts, compiled=False), labels, live))
    allowed = [shelf.live & (draw.random(5000) < 0.7) for shelf in shelves]
    for _ in range(10):
        query = KeywordQuery(terms.query_terms(text(words_in_a_query)), shelves, 9000)
        results = []
        for compiled in (False, True):
            monkeypatch.setattr(jit, "worth_compiling", lambda *job, answer=compiled: answer)
            results.append(query.top(k, allowed))
        np.testing.assert_array_equal(*results)
        np.testing.assert_array_equal(query.scores(results[0][0]), results[0][1])
