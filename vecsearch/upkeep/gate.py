"""Checking new documents for duplicates among the stored ones, and among themselves."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from vecsearch.batches import Batch
from vecsearch.cache.view import View
from vecsearch.duplicates.corpus import Corpus
from vecsearch.duplicates.normalising import copy_key, without_retweet
from vecsearch.duplicates.resolving import LISTED
from vecsearch.duplicates.settings import Settings
from vecsearch.duplicates.texts import find
from vecsearch.embedding.words import split_words
from vecsearch.formats.source import Source, as_source
from vecsearch.neighbors.top_k import Scope, shortlist
from vecsearch.records import Match
from vecsearch.runtime import threads
from vecsearch.runtime.arrays import Floats, Ints, slices
from vecsearch.runtime.workers import Workers
from vecsearch.store import keywords
from vecsearch.store.snapshot import Snapshot

_SEARCHES_FOR_ONE_JOIN = 15_000  # beyond this many texts, joining with everything is quicker
_SAME_VECTOR = 0.9999
_WORDS_LOOKED_UP = 6


class Gate:
    """Which of the batches' rows are new."""

    def __init__(
        self,
        snapshot: Snapshot,
        view: View,
        batches: list[Batch],
        threshold: float | None,
        storing: bool = True,
    ) -> None:
        self._snapshot = snapshot
        self._batches = batches
        self._texts = [text for batch in batches for text in batch.texts]
        self._ids = [key for batch in batches for key in batch.ids or [None] * len(batch)]
        # A row whose id is stored goes by add's own rules: unchanged, or a conflict.
        stored = snapshot.rows_with(list(filter(None, self._ids))) if storing else {}
        self._checked = np.flatnonzero([key not in stored for key in self._ids])
        texts = [self._texts[row] for row in self._checked.tolist()]

        settings = Settings(threshold, view.encoder)
        self._near = _near_positions(
            snapshot, view, texts, settings.threshold_for(view.encoder.model)
        )
        references = Source.of_batches(lambda: snapshot.batches(self._near))
        corpus = Corpus([as_source(texts)], [references], settings, Workers())
        self._result = find(corpus, settings, among_themselves=storing)

    def passing(self) -> Iterator[Batch]:
        passes = np.ones(len(self._texts), bool)
        passes[self._checked] = self._result.is_kept
        start = 0
        for batch in self._batches:
            yield batch.take(np.flatnonzero(passes[start : start + len(batch)]).tolist())
            start += len(batch)

    def skipped(self, first_new: int = 0) -> list[Match]:
        """Call it once the rows that passed are stored from `first_new` on, and so have ids."""
        positions = np.concatenate([self._near, first_new + self._result.is_kept.cumsum() - 1])
        targets = positions[self._result.dropped.targets]
        rows = {row[0]: row for row in self._snapshot.rows_at(targets)}
        matches = []
        for duplicate, target in zip(self._result.duplicates, targets.tolist(), strict=True):
            own, (_, key, text, _) = int(self._checked[duplicate.position]), rows[target]
            matches.append(
                Match(
                    own,
                    self._ids[own],
                    self._texts[own],
                    key,
                    text,
                    duplicate.score,
                    duplicate.kind,
                )
            )
        return matches


def stored_matches(
    snapshot: Snapshot, view: View, documents: Any, threshold: float | None
) -> list[Match]:
    return Gate(
        snapshot, view, list(as_source(documents).batches()), threshold, storing=False
    ).skipped()


def _near_positions(snapshot: Snapshot, view: View, texts: list[str], threshold: float) -> Ints:
    """The stored documents that any of the texts could duplicate."""
    everything = view.matching(snapshot, None)
    if not view.parts or len(texts) > min(_SEARCHES_FOR_ONE_JOIN, snapshot.state.documents // 10):
        return everything.positions
    bare = list(dict.fromkeys(map(without_retweet, texts)))
    queries = view.encoder.encode(bare)
    known = queries[queries.any(axis=1)]

    def nearest(block: slice) -> Ints:
        # Stored retweets were encoded with their prefix, which lowers their score.
        near = shortlist(everything.scopes, known[block], LISTED, False, threshold - 0.25)[1]
        return np.concatenate([near, _with_same_vector(everything.scopes, known[block])])

    found = [np.empty(0, np.int64), *threads.each(nearest, slices(len(known), 64))]
    found += [_retweets_of(snapshot, text) for text in bare]
    if len(known) < len(queries):
        found += [part.positions[part.live & ~part.vectors.nonzero] for part in view.parts]
    return np.unique(np.concatenate(found))


def _with_same_vector(scopes: list[Scope], queries: Floats) -> Ints:
    """All of them: any number of other texts can tie with a copy, as the same words reordered."""
    found, depth = [], LISTED
    while len(queries):
        which, positions = shortlist(scopes, queries, depth, False, _SAME_VECTOR)
        found.append(positions)
        queries = queries[np.bincount(which, minlength=len(queries)) >= depth]
        depth *= 16
    return np.concatenate(found)


def _retweets_of(snapshot: Snapshot, text: str) -> Ints:
    """Their prefix can outweigh the text, so they are looked up by its longest words."""
    words = sorted(set(split_words(text)), key=len)[-_WORDS_LOOKED_UP:]
    rows = snapshot.rows_at(keywords.having_words(snapshot, "rt", words)) if words else []
    key = copy_key(text)
    return np.array([row[0] for row in rows if copy_key(row[2]) == key], np.int64)
