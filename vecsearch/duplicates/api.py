"""`deduplicate` and `deduplicate_files`."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from vecsearch.arguments import checks_options
from vecsearch.documents import Documents, TextColumns, Vectors
from vecsearch.duplicates.clean_files import is_folder, targets_for, write_clean_files
from vecsearch.duplicates.corpus import Corpus
from vecsearch.duplicates.decisions import apply_decisions, read_decisions
from vecsearch.duplicates.differences import differing_columns
from vecsearch.duplicates.options import DedupeOptions, Ignore
from vecsearch.duplicates.pipeline import find_duplicates
from vecsearch.duplicates.reports import check_report_name, write_report
from vecsearch.duplicates.results import Deduplication, Links
from vecsearch.duplicates.review_page import about_run
from vecsearch.encoding.encoder import ModelLike
from vecsearch.models.reranker import RerankerLike
from vecsearch.option_values import MatchLevel
from vecsearch.own_vectors import as_matrix, files_of
from vecsearch.readers.pairs import PairsLike
from vecsearch.readers.source import as_counterpart, as_source, as_source_or_path, encoder_for
from vecsearch.runtime.arrays import Ints
from vecsearch.runtime.outputs import check_outputs
from vecsearch.runtime.safe_files import StrPath, make_folder
from vecsearch.runtime.workers import DaskClient, workers_for
from vecsearch.writers.clean_copy import plan_copy

_GROUPS_SHOWN = 5


@checks_options
def deduplicate(
    documents: Documents,
    *,
    text: TextColumns | None = None,
    id: str | None = None,
    vectors: Vectors | None = None,
    against: Documents | None = None,
    match: MatchLevel | None = None,
    ignore: Ignore = (),
    threshold: float | None = None,
    model: ModelLike | None = None,
    keep: str = "whole",
    within: str | None = None,
    guards: bool = True,
    rerank: RerankerLike = False,
    rerank_threshold: float | None = None,
    decisions: PairsLike | None = None,
) -> Deduplication:
    """Find the documents that repeat another. Every dropped one directly matches a kept one.

    Args:
        text: The column with the text, in a frame or in dicts. It and `id` are as in `read`.
        vectors: Your own, one for each document, in place of the model's.
        against: Other documents. Then only matches with those are found, and `Duplicate.of` is
            a position among them.
        match: "exact" for identical and normalised copies; "near" (the default) also for the same
            message in other wrapping or with small slips; "paraphrase" also for other wordings.
        ignore: What doesn't matter: "links", "handles", "hashtags", "numbers", "case".
        threshold: The least cosine of a match. By default it follows the model.
        model: By default an index's own, if either side is one, and else the default model.
        keep: Which of a group stays: "first", "last", "longest" or "max:COLUMN". "whole" is the
            first that isn't cut off.
        within: A column whose value must be equal in two rows that match.
        guards: False goes by the cosine alone.
        rerank: Give the judge a transformer's opinion too. It implies paraphrases.
        rerank_threshold: Let that opinion decide alone, from this score up.
        decisions: Pairs of texts with the label 1 or 0, which overrule the verdicts on them. An
            HTML report saves such a file.
    """
    return deduplicate_files(
        as_source(documents, text, id),
        vectors=vectors,
        against=None if against is None else as_counterpart(against, text, as_source),
        match=match,
        ignore=ignore,
        threshold=threshold,
        model=model,
        keep=keep,
        within=within,
        guards=guards,
        rerank=rerank,
        rerank_threshold=rerank_threshold,
        decisions=decisions,
    )


@checks_options
def deduplicate_files(
    source: Documents | StrPath,
    output: StrPath | None = None,
    report: StrPath | None = None,
    *,
    text: TextColumns | None = None,
    id: str | None = None,
    vectors: Vectors | None = None,
    against: Documents | StrPath | None = None,
    match: MatchLevel | None = None,
    ignore: Ignore = (),
    threshold: float | None = None,
    model: ModelLike | None = None,
    keep: str = "whole",
    within: str | None = None,
    guards: bool = True,
    rerank: RerankerLike = False,
    rerank_threshold: float | None = None,
    decisions: PairsLike | None = None,
    list_held: bool = False,
    survey: bool = False,
    client: DaskClient | None = None,
) -> Deduplication:
    """`deduplicate`, with results written to files that appear whole or not at all.

    Args:
        source: A path, or what `read` returns.
        output: For the kept rows, in the input's format. A folder gets one file for each input.
        report: A .csv, .jsonl, .json or .html file that lists each dropped row.
        list_held: Also report the pairs that the guards held apart.
        survey: Fill in the result's `largest_groups` and `dropped_at`.
        client: A Dask client, whose workers can reach the same paths.
    """
    whole = as_source_or_path(source, text, id)
    references = [] if against is None else [as_counterpart(against, text, as_source_or_path)]
    matrix = None if vectors is None else as_matrix(vectors)
    encoder = encoder_for(model, whole, *references, vectors=matrix)
    whole, *references = (source.for_encoder(encoder) for source in (whole, *references))
    options = DedupeOptions(
        match=match,
        ignore=ignore,
        threshold=threshold,
        model=encoder,
        keep=keep,
        within=within,
        guards=guards,
        rerank=rerank,
        rerank_threshold=rerank_threshold,
    )

    reviewed = None if decisions is None else read_decisions(decisions)
    in_folder = output is not None and is_folder(output, whole)
    sources = whole.by_file(remote=client is not None) if in_folder or client else [whole]
    targets = targets_for(sources, output, in_folder)
    if report is not None:
        check_report_name(report)
    if outputs := [*targets, *filter(None, [report])]:
        inputs = [path for read in (whole, *references) for path in read.read_from]
        check_outputs(
            outputs,
            inputs + options.model_files + files_of(vectors) + files_of(decisions),
            new_folders=in_folder,
        )
    if targets:
        whole.rereadable()
    for part, target in zip(sources, targets, strict=False):
        plan_copy(part, target)  # so that a refusal comes before the work
    if client:
        references = [part for read in references for part in read.by_file(remote=True)]

    corpus = Corpus(sources, references, options, workers_for(client), matrix)
    with corpus.workers:
        found = find_duplicates(corpus, options, against is None, survey)
    if reviewed:
        apply_decisions(found, corpus, reviewed)
    result = found.for_caller(corpus)
    result.differing_columns = differing_columns(corpus, found.dropped)
    if client is None:
        result.texts = (
            _texts_at(corpus, found.dropped.rows),
            _texts_at(corpus, found.dropped.targets),
        )
    if whole.frame is not None and whole.frame.is_lazy:
        result.collected = whole.frame
    if survey:
        result.largest_groups = _largest_groups(corpus, found.dropped)
    if report is not None:
        names = [file.source.name for file in whole.files]
        about = about_run(names, result, options, reviewed)
        write_report(
            report, corpus, found.dropped, found.held if list_held else Links.none(), about
        )
    if in_folder and output is not None:
        make_folder(Path(output))
    write_clean_files(corpus, result.is_kept, targets)
    return result


def _texts_at(corpus: Corpus, rows: Ints) -> list[str]:
    distinct, places = np.unique(rows, return_inverse=True)
    return list(map(corpus.texts_at(distinct).__getitem__, places.tolist()))


def _largest_groups(corpus: Corpus, dropped: Links) -> list[tuple[int, str]]:
    rows, counts = np.unique(dropped.targets, return_counts=True)
    largest = np.sort(np.argsort(-counts, kind="stable")[:_GROUPS_SHOWN])
    sizes = counts[largest] + (rows[largest] < corpus.own_rows)  # with the kept row itself
    groups = zip(sizes.tolist(), corpus.texts_at(rows[largest]), strict=True)
    return sorted(groups, key=lambda group: -group[0])
