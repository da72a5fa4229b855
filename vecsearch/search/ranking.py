"""From candidates to results: reranking, folding duplicates, and going deeper when those cut."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vecsearch.cache.view import View
from vecsearch.records import Hit
from vecsearch.runtime.arrays import Floats
from vecsearch.runtime.feedback import counted, excerpt, log
from vecsearch.search.candidates import Candidates, fuse
from vecsearch.search.explain import explain
from vecsearch.search.request import Request
from vecsearch.store.snapshot import Snapshot

RERANKED = 20
_DEEPER = 5


def search(
    snapshot: Snapshot, view: View, texts: Sequence[str], request: Request
) -> list[list[Hit]]:
    if not snapshot.state.documents:
        return [[] for _ in texts]
    queries = view.encoder.encode(texts)
    results = _ranked(snapshot, view, texts, queries, request)
    if request.explain:
        for text, hits in zip(texts, results, strict=True):
            for hit in hits:
                hit.explanation = explain(view.encoder, text, hit.text, hit.score)
    if not all(results):
        unknown = np.flatnonzero(~queries.any(axis=1)).tolist()
        if lost := [texts[i] for i in unknown if not results[i]]:
            which = (
                "The query"
                if len(lost) == 1
                else f"{counted(len(lost), 'query', 'queries')}, such as"
            )
            verb = " has" if len(lost) == 1 else ", have"
            log.warning("%s %s%s no known word, so no hits.", which, excerpt(lost[0]), verb)
    return results


def _ranked(
    snapshot: Snapshot, view: View, texts: Sequence[str], queries: Floats, request: Request
) -> list[list[Hit]]:
    candidates = Candidates(snapshot, view, view.matching(snapshot, request.where), request)
    depth = request.k + (request.without is not None)
    if request.rerank:
        depth = max(depth, RERANKED)
    if request.collapse:
        depth *= _DEEPER
    documents = snapshot.state.documents
    results = []
    for i, found in enumerate(candidates.best(texts, queries, min(depth, documents))):
        reach = depth
        while True:
            hits = _refined(view, texts[i], found, request)
            below_floor = request.mode == "vector" and found and _too_low(found[-1], request)
            # To count the last group's duplicates, go on until the next group starts.
            if len(hits) >= request.k + request.collapse or len(found) < reach or below_floor:
                break
            reach *= _DEEPER
            [found] = candidates.best(texts[i : i + 1], queries[i : i + 1], min(reach, documents))
        results.append(hits[: request.k])
    return results


def _too_low(hit: Hit, request: Request) -> bool:
    return request.min_score is not None and hit.score < request.min_score


def _refined(view: View, text: str, hits: list[Hit], request: Request) -> list[Hit]:
    if request.without is not None or request.min_score is not None:
        hits = [hit for hit in hits if hit.id != request.without and not _too_low(hit, request)]
    if request.collapse:
        hits = _collapsed(view, hits)
    if request.rerank and hits:
        hits = _reranked(text, hits[: max(request.k + 1, RERANKED)], request)
    return hits


def _collapsed(view: View, hits: list[Hit]) -> list[Hit]:
    from vecsearch.duplicates.texts import deduplicate

    result = deduplicate([hit.text for hit in hits], model=view.encoder)
    counts = np.bincount([duplicate.of for duplicate in result.duplicates], minlength=len(hits))
    return [replace(hits[kept], duplicates=int(counts[kept])) for kept in result.kept]


def _reranked(text: str, hits: list[Hit], request: Request) -> list[Hit]:
    from vecsearch.embedding.transformer import Reranker, blend

    opinions = Reranker.load(request.rerank).score(text, [hit.text for hit in hits])
    scores = blend(np.array([hit.score for hit in hits]), opinions)
    if request.mode == "hybrid":
        scores = fuse(scores, np.array([hit.keyword_score for hit in hits]))
    for hit, score in zip(hits, scores.tolist(), strict=True):
        hit.rerank_score = score
    return [hits[place] for place in np.argsort(-scores, kind="stable")]
