"""Which rows of a segment have each term, and how often."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from vecsearch.encoding.chunks import CHUNK_KERNELS, ChunkTable
from vecsearch.encoding.kernels import RUN_ROLES
from vecsearch.keywords.formula import share_of, slope_of
from vecsearch.keywords.terms import ROW_BITS, respell_all, terms_of, words_in
from vecsearch.runtime import jit
from vecsearch.runtime.arrays import Array, Growing, Ints, locate, offsets, ranges, run_edges

COUNT_BITS = 32 - ROW_BITS
MOST_COUNTED = (1 << COUNT_BITS) - 1  # by then, BM25 has long stopped growing
_SECONDS_PER_CHARACTER = 4e-8  # that the kernels save


class Postings(NamedTuple):
    """Term i has entries[starts[i]:starts[i + 1]], each `row << COUNT_BITS | count`, ascending."""

    terms: Array  # ascending
    starts: Array
    entries: Array
    lengths: Array  # for each row, how many words it has
    reach: Array  # for each row, its largest share of any term, by these rows' slope, in 255ths

    def spans(self, terms: Array) -> Ints:
        """The start and the stop of each term's entries."""
        places, found = locate(self.terms, terms)
        return self.starts.take(places[:, None] + (0, 1), mode="clip") * found[:, None].astype(int)

    def counts_at(self, start: int, stop: int, rows: Array) -> Array:
        """How often each of some rows has the term of a span."""
        if start == stop:
            return np.zeros(len(rows), np.uint32)
        own = self.entries[start:stop]
        found = own.take(own.searchsorted(rows.astype(np.uint32) << COUNT_BITS), mode="clip")
        return (found & MOST_COUNTED) * (found >> COUNT_BITS == rows)

    def having_all(self, terms: Array) -> Array:
        """The rows that do; none for no terms."""
        spans = sorted(self.spans(terms).tolist(), key=lambda span: span[1] - span[0]) or [(0, 0)]
        rows = self.entries[slice(*spans[0])] >> COUNT_BITS
        for start, stop in spans[1:]:
            rows = rows[self.counts_at(start, stop, rows) > 0]
        return rows

    def digests(self) -> Array:
        """For each row, a sum that changes with any of its terms or counts."""
        sums = self.lengths.astype(np.uint64)
        each = self.terms.repeat(np.diff(self.starts)) * (self.entries & MOST_COUNTED)
        np.add.at(sums, self.entries >> COUNT_BITS, each)
        return sums


class _Block(NamedTuple):
    terms: Array
    sizes: Array  # how many entries each term has
    entries: Array


class PostingsBuilder:
    """For at most 2**ROW_BITS rows."""

    def __init__(self) -> None:
        self._blocks: list[_Block] = []
        self._lengths, self._repeats = Growing(np.uint32), Growing(np.uint16)
        self._chunks: ChunkTable | None = None
        self._term_of_chunk = Growing(np.uint64)

    def add(self, texts: Sequence[str]) -> None:
        terms, lengths = self._terms(respell_all(texts))
        first = self._lengths.size
        terms |= np.arange(first, first + len(texts), dtype=np.uint64).repeat(lengths)
        terms.sort()
        pairs, counts = _runs(terms)
        rows = (pairs & ((1 << ROW_BITS) - 1)).astype(np.uint32)
        counts = np.minimum(counts, MOST_COUNTED).astype(np.uint16)
        repeats, is_repeat = np.ones(len(texts), np.uint16), counts > 1
        np.maximum.at(repeats, rows[is_repeat] - first, counts[is_repeat])
        self._blocks.append(_Block(*_runs(pairs ^ rows), rows << COUNT_BITS | counts))
        self._lengths.extend(lengths)
        self._repeats.extend(repeats)

    def result(self) -> Postings:
        every = [np.empty(0, np.uint64), *(block.terms for block in self._blocks)]
        terms, _ = _runs(np.sort(np.concatenate(every)))
        places = [terms.searchsorted(block.terms) for block in self._blocks]
        sizes = np.zeros(len(terms), np.int64)
        for own, block in zip(places, self._blocks, strict=True):
            sizes[own] += block.sizes
        starts = offsets(sizes)
        entries, filled = np.empty(starts[-1], np.uint32), starts[:-1].copy()
        for own, block in zip(places, self._blocks, strict=True):
            entries[ranges(filled[own], block.sizes)] = block.entries
            filled[own] += block.sizes
        starts = starts.astype(np.promote_types(np.uint32, np.min_scalar_type(starts[-1])))
        lengths = self._lengths.values
        reach = share_of(self._repeats.values, lengths, slope_of(len(lengths), int(lengths.sum())))
        return Postings(terms, starts, entries, lengths, np.ceil(255 * reach).astype(np.uint8))

    def _terms(self, texts: list[str]) -> tuple[Array, Ints]:
        """The term of every word, and how many words each text has."""
        if jit.worth_compiling(sum(map(len, texts)) * _SECONDS_PER_CHARACTER, *CHUNK_KERNELS):
            self._chunks = self._chunks or ChunkTable(RUN_ROLES)
            ids, bounds, words, others = self._chunks.number(texts, self._term_of_chunk.size)
            self._term_of_chunk.extend(terms_of((words + others).split()))
            return self._term_of_chunk.values.take(ids), np.diff(bounds)
        split = list(map(words_in, texts))
        distinct = list(set(chain.from_iterable(split)))
        term_of = dict(zip(distinct, terms_of(distinct).tolist(), strict=True))
        terms = np.fromiter(map(term_of.__getitem__, chain.from_iterable(split)), np.uint64)
        return terms, np.fromiter(map(len, split), np.int64, len(split))


def _runs(ordered: Array) -> tuple[Array, Array]:
    """The distinct values of a sorted array, and how often each comes."""
    edges = np.flatnonzero(run_edges(ordered))
    return ordered[edges[:-1]], np.diff(edges).astype(np.int32)
