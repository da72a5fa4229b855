"""Checking new documents for duplicates among the stored ones, and among themselves."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from vecsearch.batches import Batch, with_vectors
from vecsearch.documents import Vectors
from vecsearch.duplicates.corpus import Corpus
from vecsearch.duplicates.judge import Judge, message_of
from vecsearch.duplicates.options import DedupeOptions
from vecsearch.duplicates.pipeline import find_duplicates
from vecsearch.duplicates.resolving import LISTED
from vecsearch.encoding.encoder import Encoder
from vecsearch.encoding.sentence_encoder import SentenceEncoder, encoder_of_vectors
from vecsearch.filters.conditions import Filter
from vecsearch.index.reader import RevisionReader
from vecsearch.neighbors.top_k import Scope, shortlist
from vecsearch.readers.source import Source, as_source
from vecsearch.results import Match
from vecsearch.runtime import threads
from vecsearch.runtime.arrays import Floats, Ints, locate, nonzero_rows, slices
from vecsearch.runtime.workers import Workers
from vecsearch.text.normalising import copy_key, without_retweet
from vecsearch.text.words import split_words

_SEARCHES_FOR_ONE_JOIN = 15_000  # beyond this many texts, joining with everything is quicker
_WRAPPING_EFFECT = 0.25  # on a cosine: stored texts were encoded with their wrapping
_OPENING_WORDS, _MOST_WITH_THE_WORDS = 8, 32
_SAME_VECTOR = 0.9999
_WORDS_LOOKED_UP = 6


class Gate:
    """Which of the batches' rows are new."""

    def __init__(
        self,
        reader: RevisionReader,
        encoder: Encoder,
        batches: list[Batch],
        options: DedupeOptions,
        where: Filter | None,
        storing: bool = True,
    ) -> None:
        snapshot = self._snapshot = reader.snapshot
        self._batches = batches
        self._texts = [text for batch in batches for text in batch.texts]
        self._ids = [key for batch in batches for key in batch.ids or [None] * len(batch)]
        # A row whose id is stored goes by add's own rules: unchanged, or a conflict.
        stored = snapshot.rows_with(list(filter(None, self._ids))) if storing else {}
        self._checked = np.flatnonzero([key not in stored for key in self._ids])
        texts = [self._texts[row] for row in self._checked.tolist()]

        options = replace(options, model=encoder)
        self._vectors = _row_vectors(encoder, batches, self._checked)
        self._near = _near_positions(reader, where, texts, self._vectors, Judge(encoder, options))
        references = Source.of_batches(
            lambda _: (
                snapshot.batches(self._near)
                if self._vectors is None
                else reader.revision.vectors.batches(snapshot, self._near)
            )
        )
        corpus = Corpus([as_source(texts)], [references], options, Workers(), self._vectors)
        with corpus.workers:
            found = find_duplicates(corpus, options, among_themselves=storing)
        self._result, self._targets = found.for_caller(corpus), found.dropped.targets

    def passing(self) -> Iterator[Batch]:
        passes = np.ones(len(self._texts), bool)
        passes[self._checked] = self._result.is_kept
        start = 0
        for batch in self._batches:
            rows = start + np.flatnonzero(passes[start : start + len(batch)])
            places, is_new = locate(self._checked, rows)
            if self._vectors is None:
                yield batch.take((rows - start).tolist())
            else:  # so that no text is encoded twice
                yield batch.take((rows[~is_new] - start).tolist())
                new = batch.take((rows[is_new] - start).tolist())
                yield replace(new, vectors=self._vectors[places[is_new]])
            start += len(batch)

    def skipped(self, first_new: int = 0) -> list[Match]:
        """Call it once the rows that passed are stored from `first_new` on, and so have ids."""
        positions = np.concatenate([first_new + self._result.is_kept.cumsum() - 1, self._near])
        targets = positions[self._targets]
        rows = {row.position: row for row in self._snapshot.rows_at(targets)}
        matches = []
        for duplicate, target in zip(self._result.duplicates, targets.tolist(), strict=True):
            own, kept = int(self._checked[duplicate.position]), rows[target]
            pair = self._ids[own], self._texts[own], kept.id, kept.text
            matches.append(
                Match(
                    own,
                    *pair,
                    duplicate.score,
                    duplicate.kind,
                    duplicate.confidence,
                    duplicate.reason,
                )
            )
        return matches


def stored_matches(
    reader: RevisionReader,
    source: Source,
    vectors: Vectors | None,
    options: DedupeOptions,
    where: Filter | None,
) -> list[Match]:
    batches = list(with_vectors(source.batches(), vectors))
    return Gate(reader, reader.encoder, batches, options, where, storing=False).skipped()


def _row_vectors(encoder: Encoder, batches: list[Batch], rows: Ints) -> Floats | None:
    """The vectors that would be stored for some rows; None if words are averaged."""
    given = [batch.vectors for batch in batches if batch.vectors is not None]
    for vectors in given:
        encoder_of_vectors(vectors, encoder)  # refuses those that don't suit it
    if not isinstance(encoder, SentenceEncoder):
        return None
    if not given:
        texts = [text for batch in batches for text in batch.ranked_texts]
        return encoder.encode([texts[row] for row in rows.tolist()])
    parts = [encoder.encode(b.ranked_texts) if b.vectors is None else b.vectors for b in batches]
    return np.concatenate(parts)[rows]


def _near_positions(
    reader: RevisionReader,
    where: Filter | None,
    texts: list[str],
    vectors: Floats | None,
    judge: Judge,
) -> Ints:
    """The stored documents that any of the texts could duplicate."""
    passing, parts = reader.matching(where), reader.revision.parts
    count = reader.documents if where is None else len(passing.positions)
    if not parts or len(texts) > min(_SEARCHES_FOR_ONE_JOIN, count // 10):
        return passing.positions
    bare = list(dict.fromkeys(map(without_retweet, texts)))
    messages = [message_of(text, judge.options).message for text in bare]
    queries = reader.encoder.encode(list({*bare, *messages})) if vectors is None else vectors
    floor = judge.threshold - _WRAPPING_EFFECT
    known = queries[nonzero_rows(queries)]

    def nearest(block: slice) -> Ints:
        near = shortlist(passing.scopes, known[block], LISTED, False, floor)[1]
        return np.concatenate([near, _with_same_vector(passing.scopes, known[block])])

    found = [np.empty(0, np.int64), *threads.each(nearest, slices(len(known), 64))]
    found += [_retweets_of(reader, text) for text in bare]
    most = _MOST_WITH_THE_WORDS * reader.documents // max(count, 1)  # so that as many pass
    found += [_opening_alike(reader, message, most) for message in messages]
    if len(known) < len(queries):
        found += [part.positions[part.live & ~part.vectors.nonzero] for part in parts]
    near = np.unique(np.concatenate(found))
    return near if where is None else near[locate(passing.positions, near)[1]]


def _with_same_vector(scopes: list[Scope], queries: Floats) -> Ints:
    """All of them: any number of other texts can tie with a copy, as the same words reordered."""
    found, depth = [], LISTED
    while len(queries):
        which, positions = shortlist(scopes, queries, depth, False, _SAME_VECTOR)
        found.append(positions)
        queries = queries[np.bincount(which, minlength=len(queries)) >= depth]
        depth *= 16
    return np.concatenate(found)


def _opening_alike(reader: RevisionReader, message: str, most: int) -> Ints:
    """Wrapping or a cut can move a stored vector anywhere, but leaves a message's first words."""
    words = [word for word in split_words(message[:200]) if word.isalpha()][:_OPENING_WORDS]
    longest = sorted(words, key=len)[-_WORDS_LOOKED_UP:]
    return reader.having_words(longest)[:most]


def _retweets_of(reader: RevisionReader, text: str) -> Ints:
    """Their prefix can outweigh the text, so they are looked up by its longest words."""
    words = sorted(set(split_words(text)), key=len)[-_WORDS_LOOKED_UP:]
    rows = reader.rows_at(reader.having_words(words and ["rt", *words]))
    key = copy_key(text)
    return np.array([row.position for row in rows if copy_key(row.text) == key], np.int64)
