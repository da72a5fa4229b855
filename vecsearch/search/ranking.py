"""From candidates to results: reranking, folding duplicates, and going deeper when those cut."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from vecsearch.citations import citation_of, whole_of
from vecsearch.duplicates.options import DedupeOptions
from vecsearch.encoding.sentence_encoder import SentenceEncoder
from vecsearch.encoding.word_encoder import WordEncoder
from vecsearch.errors import UsageError
from vecsearch.models.reranker import Reranker, blend
from vecsearch.option_values import HIT_COLUMNS, Mode
from vecsearch.own_vectors import check_length
from vecsearch.results import Hit
from vecsearch.runtime.arrays import Array, Floats
from vecsearch.runtime.feedback import counted, excerpt, log
from vecsearch.search.best_part import scores_by_best_part
from vecsearch.search.explain import explain
from vecsearch.search.reader import Reader
from vecsearch.search.request import Queries, SearchRequest
from vecsearch.search.retrieval import Retrieval, fuse, ranked_text
from vecsearch.tabular import Results

if TYPE_CHECKING:  # a plain query has no need to load the judge
    from vecsearch.search.folding import Folding

RERANKED = 20
_RERANK_SHARE_BESIDE_PARTS = 0.3  # by itself, a small transformer ranks passages worse
_DEEPER = 5
_FROM_EACH_FILE = 3  # the passages among which a file's best is chosen


def default_mode(is_of_passages: bool) -> Mode:
    return "hybrid" if is_of_passages else "vector"


def search(reader: Reader, asked: Queries, request: SearchRequest) -> Results[Results[Hit]]:
    found = _search(reader, asked, request)
    return Results((Results(hits, HIT_COLUMNS) for hits in found), ("query", *HIT_COLUMNS))


def _search(reader: Reader, asked: Queries, request: SearchRequest) -> list[list[Hit]]:
    encoder, (texts, queries) = reader.encoder, asked
    request.mode = request.mode or default_mode(reader.is_of_passages and texts is not None)
    if texts is None:
        if request.mode != "vector" or request.rerank:
            raise UsageError("Keywords and reranking need the query's text beside its vector.")
        texts = [""] * len(() if queries is None else queries)
    if request.explain and not (isinstance(encoder, WordEncoder) and queries is None):
        raise UsageError("`explain=True` needs averaged word vectors, and a text for the query.")
    if not reader.documents:
        return [[] for _ in texts]
    if queries is not None:
        check_length(queries, encoder.dim, encoder.name)
    elif (
        request.mode == "keyword" and isinstance(encoder, SentenceEncoder) and not encoder.has_model
    ):
        queries = np.zeros((len(texts), encoder.dim), np.float32)
    else:
        queries = encoder.encode_queries(texts)
    results = _ranked(reader, texts, queries, request)
    if request.explain and isinstance(encoder, WordEncoder):
        for text, hits in zip(texts, results, strict=True):
            for hit in hits:
                hit.explanation = explain(encoder, text, ranked_text(hit), hit.score)
    if request.highlight:
        from vecsearch.search.highlighting import highlight

        for text, hits in zip(texts, results, strict=True):
            highlight(encoder, text, hits, by_meaning=request.mode != "keyword")
    if not all(results) and asked.texts is not None:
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
    reader: Reader, texts: Sequence[str], queries: Floats, request: SearchRequest
) -> list[list[Hit]]:
    retrieval = Retrieval(reader, request)
    depth = request.k + (request.without is not None)
    if request.rerank or _looks_at_parts(reader, request):
        depth = max(depth, RERANKED)
    if request.collapse or request.one_per_file:
        depth *= _DEEPER
    documents = reader.documents
    results = []
    for i, found in enumerate(retrieval.best(texts, queries, min(depth, documents))):
        folding = _folding(reader, request, request.collapse) if request.collapse else None
        reach = depth
        while True:
            hits = _refined(reader, texts[i], found, request, folding)
            below_floor = request.mode == "vector" and found and _too_low(found[-1], request)
            if len(hits) >= request.k or len(found) < reach or below_floor:
                break
            reach *= _DEEPER
            [found] = retrieval.best(texts[i : i + 1], queries[i : i + 1], min(reach, documents))
        results.append(hits[request.offset : request.k])
        if folding:
            folding.count(results[-1])
    return results


def _folding(reader: Reader, request: SearchRequest, options: DedupeOptions) -> "Folding":
    from vecsearch.search.folding import Folding

    return Folding(reader, request, options)


def _too_low(hit: Hit, request: SearchRequest) -> bool:
    return request.min_score is not None and hit.score < request.min_score


def _refined(
    reader: Reader, text: str, hits: list[Hit], request: SearchRequest, folding: "Folding | None"
) -> list[Hit]:
    if request.without is not None or request.min_score is not None:
        hits = [hit for hit in hits if hit.id != request.without and not _too_low(hit, request)]
    if folding:
        hits = folding.folded(hits)
    looked_at = max(request.k + 1, RERANKED)
    is_by_parts = False
    if _looks_at_parts(reader, request) and isinstance(reader.encoder, WordEncoder) and hits:
        each = _FROM_EACH_FILE if request.one_per_file else 1
        hits = (_first_of_each_file(hits, each) if each > 1 else hits)[: looked_at * each]
        if (scores := scores_by_best_part(reader.encoder, text, hits)) is not None:
            hits, is_by_parts = _ordered(hits, scores, "hybrid_score"), True
    if request.one_per_file:
        hits = _first_of_each_file(hits, 1)
    if request.rerank and hits:
        hits = _reranked(text, hits[:looked_at], request, is_by_parts)
    return hits


def _looks_at_parts(reader: Reader, request: SearchRequest) -> bool:
    return reader.is_of_passages and request.mode == "hybrid"


def _first_of_each_file(hits: list[Hit], most: int) -> list[Hit]:
    seen: Counter[str] = Counter()
    kept = []
    for hit in hits:
        citation = citation_of(hit.metadata)
        file = citation.source if citation else whole_of(hit.id, hit.metadata)
        seen[file] += 1
        kept += [hit] * (seen[file] <= most)
    return kept


def _reranked(text: str, hits: list[Hit], request: SearchRequest, is_by_parts: bool) -> list[Hit]:
    opinions = Reranker.load(request.rerank).score(text, list(map(ranked_text, hits)))
    scores = blend(np.array([hit.score for hit in hits]), opinions)
    if is_by_parts:
        own = np.array([hit.hybrid_score for hit in hits])
        scores = (own + _RERANK_SHARE_BESIDE_PARTS * (opinions - own)).round(6)
    elif request.mode == "hybrid":
        scores = fuse(scores, np.array([hit.keyword_score for hit in hits]))
    return _ordered(hits, scores, "rerank_score")


def _ordered(hits: list[Hit], scores: Array, name: str) -> list[Hit]:
    for hit, score in zip(hits, scores.tolist(), strict=True):
        setattr(hit, name, score)
    return [hits[place] for place in np.argsort(-scores, kind="stable")]
