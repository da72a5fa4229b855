"""Deduplication from start to finish: copies, candidates, verdicts, and which rows stay."""

from dataclasses import dataclass, field

import numpy as np

from vecsearch.duplicates.candidates import finder_for, foresee_finder
from vecsearch.duplicates.copies import Copies, find_copies
from vecsearch.duplicates.corpus import Corpus
from vecsearch.duplicates.judge import Judge
from vecsearch.duplicates.judged_pairs import JudgedPairs
from vecsearch.duplicates.options import DedupeOptions
from vecsearch.duplicates.resolving import LISTED, resolve
from vecsearch.duplicates.results import EXACT, NORMALISED, SEMANTIC, Deduplication, Links
from vecsearch.encoding.encoder import Encoder
from vecsearch.encoding.word_encoder import WordEncoder

_COPY_REASONS = np.array(["identical", "the same once normalised"], object)
_LIGHT_MODEL_BYTES = 1 << 26
_CODE_ERROR = 0.005  # by which a candidate's score may understate its cosine
_OTHER_DISTANCES = (1.15, 0.83, 0.55, 0.28, 0.0)  # from 1, as shares of the threshold's


@dataclass
class Found:
    """In the corpus's numbering."""

    threshold: float
    dropped: Links = field(default_factory=Links.none)
    held: Links = field(default_factory=Links.none)
    dropped_at: dict[float, int] = field(default_factory=dict)

    def for_caller(self, corpus: Corpus) -> Deduplication:
        dropped, held = (
            links._replace(targets=corpus.positions(links.targets))
            for links in (self.dropped, self.held)
        )
        return Deduplication(corpus.own_rows, self.threshold, dropped, held, [], self.dropped_at)


def find_duplicates(
    corpus: Corpus, options: DedupeOptions, among_themselves: bool, survey: bool = False
) -> Found:
    """Without `among_themselves`, rows only match references. `survey` tries other thresholds."""
    model = Encoder.load(options.model)
    found = Found(Judge(model, options).threshold)
    if not corpus.own_rows:
        return found
    others = _other_thresholds(found.threshold) if survey else []
    is_own = np.arange(corpus.rows) < corpus.own_rows
    may_stand_in = ~is_own | among_themselves

    foresee_finder(corpus, options)
    copies = find_copies(corpus, options.keep)
    if options.level == "exact":
        found.dropped = _with_copies(Links.none(), copies, corpus.own_rows, among_themselves)
        return found
    encoder = corpus.prepared(model)
    finder = finder_for(corpus, copies, encoder, options)
    judged = JudgedPairs(
        corpus, encoder, min([found.threshold, *others]), _is_light(model, options)
    )
    first = finder.pairs(is_own, may_stand_in, found.threshold, LISTED)
    matches, held = resolve(first, finder, judged, found.threshold, may_stand_in)

    found.dropped = _with_copies(matches, copies, corpus.own_rows, among_themselves)
    found.held = held.take(np.argsort(held.rows, kind="stable"))
    if others:
        pairs, near = finder.pairs(is_own, may_stand_in, min(others), LISTED)
        for other in others:
            first = pairs.take(pairs.scores >= other - _CODE_ERROR), near
            matches, _ = resolve(first, finder, judged, other, may_stand_in)
            dropped = _with_copies(matches, copies, corpus.own_rows, among_themselves)
            found.dropped_at[other] = len(dropped.rows)
    return found


def _is_light(model: Encoder, options: DedupeOptions) -> bool:
    """Whether the judge is quickly sent to another process."""
    is_small = isinstance(model, WordEncoder) and model.model.vectors.nbytes < _LIGHT_MODEL_BYTES
    return is_small and not options.rerank


def _with_copies(matches: Links, copies: Copies, own_rows: int, among_themselves: bool) -> Links:
    """From matches between leaders to all dropped rows: a copy goes wherever its leader does."""
    target, match = np.arange(len(copies.leader)), np.zeros(len(copies.leader), np.int64)
    target[matches.rows], match[matches.rows] = matches.targets, np.arange(len(matches.rows))
    targets = target[copies.leader[:own_rows]]
    rows = np.flatnonzero(
        targets != np.arange(own_rows) if among_themselves else targets >= own_rows
    )
    targets, leaders = targets[rows], copies.leader[rows]
    kinds = np.where(copies.exact[rows] == copies.exact[targets], EXACT, NORMALISED).astype(np.int8)
    links = Links(
        rows, targets, np.ones(len(rows)), kinds, np.ones(len(rows)), _COPY_REASONS[kinds]
    )
    judged = targets != leaders
    verdicts = matches.take(match[leaders[judged]])
    links.scores[judged], links.labels[judged] = verdicts.scores, SEMANTIC
    links.confidences[judged], links.reasons[judged] = verdicts.confidences, verdicts.reasons
    return links


def _other_thresholds(threshold: float) -> list[float]:
    digits = 2 if threshold < 0.94 else 3 if threshold < 0.994 else 5
    gap = 1 - threshold or 0.1
    return sorted(
        {round(max(1 - gap * share, 0), digits) for share in _OTHER_DISTANCES} - {threshold}
    )
