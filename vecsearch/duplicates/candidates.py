"""Step 2: the pairs of rows that are worth judging."""

from typing import Protocol

import numpy as np

from vecsearch.duplicates import vector_candidates, word_sketches
from vecsearch.duplicates.copies import Copies
from vecsearch.duplicates.corpus import Corpus
from vecsearch.duplicates.options import DedupeOptions
from vecsearch.duplicates.word_candidates import WordCandidates
from vecsearch.neighbors.join import Pairs
from vecsearch.runtime import jit
from vecsearch.runtime.arrays import Mask
from vecsearch.runtime.workers import Handle

_EXACT_CHARACTERS = 5_000_000  # long texts all have close vectors, and are slow to judge


class CandidateFinder(Protocol):
    """Reads the leaders of all copies once, and can then be asked for pairs many times."""

    def pairs(self, queries: Mask, bases: Mask, threshold: float, most: int) -> tuple[Pairs, Mask]:
        """Each query's nearest bases that are more worth keeping, and all bases near any query.

        Queries come in the order of keeping, each with up to `most` pairs, nearest first. A
        pair's score is no less than about its cosine.
        """


def foresee_finder(corpus: Corpus, options: DedupeOptions) -> None:
    """After an install, its kernels can be compiled while the copies are being found."""
    if _wants_shared_words(options) and corpus.rows > vector_candidates.EXACT_ROWS:
        jit.compile_apart(*word_sketches.KERNELS)


def finder_for(
    corpus: Corpus, copies: Copies, encoder: Handle, options: DedupeOptions
) -> CandidateFinder:
    largest_group = np.unique(copies.groups[copies.order], return_counts=True)[1].max()
    characters = largest_group * (corpus.characters / corpus.rows)
    is_large = largest_group > vector_candidates.EXACT_ROWS or characters > _EXACT_CHARACTERS
    if _wants_shared_words(options) and is_large:
        return WordCandidates(corpus, copies)
    return vector_candidates.VectorCandidates(corpus, copies, encoder)


def _wants_shared_words(options: DedupeOptions) -> bool:
    """Near copies share most of their words, which among many rows is far quicker to look for."""
    return options.level == "near" and options.guards
