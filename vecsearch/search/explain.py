"""A cosine of averages, split into what each pair of words adds."""

import numpy as np

from vecsearch.encoding.word_encoder import WordEncoder
from vecsearch.results import Explanation, WordMatch
from vecsearch.runtime.arrays import SCORE_DECIMALS, Array, nonzero_rows, slices

_LISTED_PAIRS = 400  # all of them, for sentences
_QUERY_WORDS_AT_ONCE = 64


def explain(encoder: WordEncoder, query: str, text: str, score: float) -> Explanation:
    """(Σ aᵢ)·(Σ bⱼ) = Σ aᵢ·bⱼ, with each side's vectors divided by the length of their sum."""
    query_words, query_shares = _shares(encoder, query)
    text_words, text_shares = _shares(encoder, text)
    pairs: list[tuple[float, int, int]] = []
    for block in slices(len(query_words), _QUERY_WORDS_AT_ONCE):
        terms = (query_shares[block] @ text_shares.T).ravel()
        listed = min(_LISTED_PAIRS, len(terms))
        for place in np.argpartition(-np.abs(terms), listed - 1)[:listed].tolist():
            row, column = divmod(place, len(text_words))
            pairs.append((float(terms[place]), block.start + row, column))
    pairs = sorted(pairs, key=lambda pair: -abs(pair[0]))[:_LISTED_PAIRS]
    matches = [
        WordMatch(query_words[row], text_words[column], round(term, SCORE_DECIMALS + 2))
        for term, row, column in sorted(pairs, reverse=True)
        if term
    ]
    unknown = [
        word
        for words, shares in ((query_words, query_shares), (text_words, text_shares))
        for word, known in zip(words, nonzero_rows(shares), strict=True)
        if not known
    ]
    rest = round(score - sum(match.score for match in matches), SCORE_DECIMALS) + 0.0
    return Explanation(matches, rest, list(dict.fromkeys(unknown)))


def _shares(encoder: WordEncoder, text: str) -> tuple[list[str], Array]:
    words, vectors = encoder.terms(text)
    return words, vectors / (np.linalg.norm(vectors.sum(axis=0, dtype=np.float64)) or np.float64(1))
