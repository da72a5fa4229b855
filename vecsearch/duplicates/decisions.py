"""A reviewer's verdicts on pairs of texts, which overrule the judge's."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from vecsearch.duplicates.corpus import Corpus
from vecsearch.duplicates.pipeline import Found
from vecsearch.duplicates.results import EXACT, SEMANTIC, Links
from vecsearch.duplicates.shards import Shard
from vecsearch.errors import InputError
from vecsearch.readers.pairs import LabelledPairs, PairsLike, read_pairs
from vecsearch.runtime.feedback import counted, log

_REASON = "decided in review"


class _Link(NamedTuple):
    target: int
    score: float
    label: int
    confidence: float
    reason: str


def read_decisions(given: PairsLike) -> LabelledPairs:
    decisions = read_pairs(given, None)
    if not np.isin(decisions.labels, (0, 1)).all():
        raise InputError("A decision's label must be 1 for a duplicate, or 0 for different texts.")
    return decisions


def apply_decisions(found: Found, corpus: Corpus, decisions: LabelledPairs) -> None:
    """Pairs are known by their texts, so the rows can have moved. Keeping both wins."""
    texts = _rows_with(corpus, {*decisions.left, *decisions.right})
    review = _Review(found, corpus, texts)
    verdicts = list(zip(*decisions, strict=True))
    present = set(texts.values())
    if lost := sum(not present.issuperset(verdict[:2]) for verdict in verdicts):
        log.warning("The texts of %s are not among the rows.", counted(lost, "decision"))
    review.merge({frozenset(pair) for *pair, label, _ in verdicts if label})
    parted = defaultdict(set)
    for *pair, label, row in verdicts:
        if not label:
            parted[frozenset(pair)].add(row and int(row) - 1)
    review.part(parted)
    found.dropped, found.held = review.results()


class _Review:
    def __init__(self, found: Found, corpus: Corpus, texts: dict[int, str]) -> None:
        self._corpus, self._texts, self._held = corpus, texts, found.held
        columns = (column.tolist() for column in found.dropped)
        self._links = {row: _Link(*link) for row, *link in zip(*columns, strict=True)}

    def merge(self, pairs: Collection[frozenset[str]]) -> None:
        links, members = self._links, defaultdict(list)
        for row, link in links.items():
            members[link.target].append(row)
        merged = set()
        for row, target, score in self._to_merge(pairs):
            if row in links:
                continue
            if target in merged:
                target = links[target].target
            links[row] = _Link(target, score, SEMANTIC, 1.0, _REASON)
            merged.add(row)
            for member in members.pop(row, ()):
                if links[member].label == SEMANTIC and links[member].reason != _REASON:
                    self._restore([member])  # it matched that row, and not this one
                else:
                    links[member] = links[row]
                    members[target].append(member)
            members[target].append(row)

    def _to_merge(self, pairs: Collection[frozenset[str]]) -> list[tuple[int, int, float]]:
        """Held pairs go as they were listed. Of others, the later kept row goes, with no score."""
        listed = zip(*(column.tolist() for column in self._held[:3]), strict=True)
        held = [link for link in listed if self._pair(*link[:2]) in pairs]
        kept = {text: row for row, text in reversed(self._texts.items()) if row not in self._links}
        own = self._corpus.own_rows
        for pair in set(pairs) - {self._pair(*link[:2]) for link in held}:
            if len(pair) == 2 and pair <= kept.keys():
                earlier, later = sorted(map(kept.__getitem__, pair))
                if own == self._corpus.rows or earlier < own <= later:
                    held.append((later, earlier, 0.0) if later < own else (earlier, later, 0.0))
        return sorted(held)

    def part(self, pairs: dict[frozenset[str], set[int | None]]) -> None:
        """Each pair has the rows that were named with it, which tell identical texts apart."""
        wrong = defaultdict(list)
        for row, link in self._links.items():
            if (pair := self._pair(row, link.target)) in pairs:
                wrong[pair, link.target].append(row)
        for (pair, _), rows in wrong.items():
            if len(pair) > 1:
                self._restore(rows)
                continue
            for row in [row for row in rows if row in pairs[pair]] or rows:
                self._restore([row])

    def results(self) -> tuple[Links, Links]:
        rows = sorted(self._links)
        columns = list(zip(*map(self._links.__getitem__, rows), strict=True)) or [()] * 5
        types = np.int64, np.int64, float, np.int8, float, object
        dropped = Links(*map(np.array, (rows, *columns), types))
        gone = np.isin(self._held.rows, rows) | np.isin(self._held.targets, rows)
        return dropped, self._held.take(~gone)

    def _pair(self, row: int, target: int) -> frozenset[str]:
        return frozenset(self._texts.get(own, "") for own in (row, target))

    def _restore(self, rows: list[int]) -> None:
        """These have one text. The first stays, and the others are its copies."""
        first, *others = rows
        is_leakage_check = self._links.pop(first).target >= self._corpus.own_rows
        for row in others:
            self._links[row] = _Link(first, 1.0, EXACT, 1.0, "identical")
            if is_leakage_check:
                del self._links[row]


def _rows_with(corpus: Corpus, texts: set[str]) -> dict[int, str]:
    workers, rows = corpus.workers, corpus.split(np.arange(corpus.rows))
    wanted = workers.share(texts)
    found = workers.gather([workers.defer(_find, shard, wanted) for shard in corpus.shards])
    return {
        int(own[row]): text for own, some in zip(rows, found, strict=True) for row, text in some
    }


def _find(shard: Shard, wanted: set[str]) -> list[tuple[int, str]]:
    return [(row, text) for row, text in enumerate(shard.texts) if text in wanted]
