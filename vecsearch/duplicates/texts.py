"""Deduplication from start to finish, and its form for texts in memory."""

from typing import Any

import numpy as np

from vecsearch.duplicates.corpus import Corpus
from vecsearch.duplicates.resolving import Resolver
from vecsearch.duplicates.results import Deduplication, Links
from vecsearch.duplicates.settings import Settings
from vecsearch.formats.source import as_source
from vecsearch.runtime.workers import Workers

_OTHER_DISTANCES = (1.15, 0.83, 0.55, 0.28, 0.0)  # from 1, as shares of the threshold's


def deduplicate(texts: Any, *, against: Any = None, **settings: Any) -> Deduplication:
    """Find the texts that repeat another. Every dropped text directly matches a kept one.

    Args:
        texts: Strings, dicts, Documents, a frame, or what `read` returns.
        against: Other texts, or an Index. Then only matches with those are found, and
            `Duplicate.of` is a position among them.
        settings: `threshold` (by default it follows the model); `model`; `keep` ("first",
            "last", "longest" or "max:COLUMN"); `within` (a column whose value must be equal);
            `guards` (False goes by the cosine alone); `rerank` and `rerank_threshold`.
    """
    references = [] if against is None else [as_source(against)]
    chosen = settings_for(settings, against)
    return find(Corpus([as_source(texts)], references, chosen, Workers()), chosen, against is None)


def settings_for(given: dict[str, Any], *indexes: Any) -> Settings:
    """Unless a model is named, an index's own is used."""
    own = next((index.encoder for index in indexes if hasattr(index, "encoder")), None)
    return Settings.of(given | {"model": own} if given.get("model") is None else given)


def find(
    corpus: Corpus, settings: Settings, among_themselves: bool, other_thresholds: bool = False
) -> Deduplication:
    """With references, and `among_themselves`, targets are numbered as in the corpus."""
    threshold = settings.threshold_for(corpus.encoder.model)
    others = _other_thresholds(threshold) if other_thresholds else []
    resolver = Resolver(corpus, min([threshold, *others]), among_themselves)
    rows = len(corpus.rank_of_row) - corpus.references
    if not rows:
        nothing = Links(*[np.empty(0, np.int64)] * 4)
        return Deduplication(0, threshold, nothing, nothing)
    matches, held = resolver.resolve(threshold, resolver.first_round(threshold))
    held_rows, held_targets = corpus.row_of_rank[held.rows], corpus.row_of_rank[held.targets]
    held = Links(held_rows - corpus.references, held_targets, held.scores, held.labels)
    dropped = _dropped_rows(corpus, matches, among_themselves)
    result = Deduplication(
        rows, threshold, dropped, held.take(np.argsort(held.rows, kind="stable"))
    )
    if others:
        pairs, near = resolver.first_round(min(others))
        for other in others:
            matches, _ = resolver.resolve(other, (pairs.take(pairs.scores >= other - 0.005), near))
            result.dropped_at[other] = len(_dropped_rows(corpus, matches, among_themselves).rows)
    return result


def _other_thresholds(threshold: float) -> list[float]:
    digits = 2 if threshold < 0.94 else 3 if threshold < 0.994 else 5
    gap = 1 - threshold or 0.1
    return sorted(
        {round(max(1 - gap * share, 0), digits) for share in _OTHER_DISTANCES} - {threshold}
    )


def _dropped_rows(corpus: Corpus, matches: Links, among_themselves: bool) -> Links:
    """From matches between distinct texts to rows: a copy goes wherever its first does."""
    ranks = corpus.rank_of_row[corpus.references :]
    target, score = np.arange(len(corpus.row_of_rank)), np.ones(len(corpus.row_of_rank))
    target[matches.rows], score[matches.rows] = matches.targets, matches.scores
    rows = np.arange(corpus.references, len(corpus.rank_of_row))
    targets = corpus.row_of_rank[target[ranks]]
    is_dropped = targets != rows if among_themselves else targets < corpus.references
    rows, targets, ranks = rows[is_dropped], targets[is_dropped], ranks[is_dropped]
    kinds = np.where(target[ranks] != ranks, 2, corpus.exact[rows] != corpus.exact[targets])
    return Links(rows - corpus.references, targets, score[ranks], kinds.astype(np.int8))
