"""Deduplicating files: a clean copy and a report, here or on a cluster."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from vecsearch.duplicates import shards as tasks
from vecsearch.duplicates.corpus import Corpus
from vecsearch.duplicates.reports import check_report_name, write_report
from vecsearch.duplicates.results import Deduplication
from vecsearch.duplicates.texts import find, settings_for
from vecsearch.embedding.encoder import Encoder
from vecsearch.errors import UsageError
from vecsearch.formats.copying import copy_kept
from vecsearch.formats.source import Source, as_source_or_path
from vecsearch.runtime.arrays import Mask
from vecsearch.runtime.files import StrPath, make_folder, replacing
from vecsearch.runtime.outputs import check_outputs
from vecsearch.runtime.workers import workers_for

_GROUPS_SHOWN = 5


def deduplicate_files(
    source: Any,
    output: StrPath | None = None,
    report: StrPath | None = None,
    *,
    against: Any = None,
    list_held: bool = False,
    survey: bool = False,
    client: Any = None,
    **settings: Any,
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
    chosen = settings_for(settings, against, source)
    chosen = replace(chosen, model=Encoder.load(chosen.model))
    whole = as_source_or_path(source)
    reference = None if against is None else as_source_or_path(against)
    inputs = [*whole.read_from, *(reference.read_from if reference else ()), *chosen.model_files]
    in_folder = output is not None and _is_folder(output, whole)
    sources = whole.by_file(remote=client is not None) if in_folder or client else [whole]
    targets = _targets(sources, output, in_folder)
    if report is not None:
        check_report_name(report)
    check_outputs([*targets, *filter(None, [report])], inputs, new_folders=in_folder)
    if targets:
        whole.rereadable()

    references = (
        [] if reference is None else reference.by_file(remote=True) if client else [reference]
    )
    corpus = Corpus(sources, references, chosen, workers_for(client))
    result = find(corpus, chosen, reference is None, other_thresholds=survey)
    if survey:
        result.largest_groups = _largest_groups(corpus, result)
    if report is not None:
        links = result.dropped, result.held if list_held else result.held.take(slice(0))
        ends = [
            column for own, theirs, _, _ in links for column in (own + corpus.references, theirs)
        ]
        numbers = np.flatnonzero(np.bincount(np.concatenate(ends)))
        described, workers = corpus.on_rows(tasks.describe, numbers), corpus.workers
        path = str(Path(report).absolute())
        workers.run(write_report, path, described, numbers, workers.share(links), corpus.references)
    if in_folder and output is not None:
        make_folder(Path(output))
    kept = np.split(result.is_kept, corpus.starts[len(references) + 1 : -1] - corpus.references)
    copies = zip(corpus.shards[len(references) :], kept, targets, strict=False)
    corpus.workers.gather([corpus.workers.defer(_write_clean, s, k, str(t)) for s, k, t in copies])
    return result


def _is_folder(output: StrPath, source: Source) -> bool:
    if Path(output).is_dir() or os.fspath(output).endswith(("/", os.sep)):
        return True
    return len(source.parts) > 1 and not Path(output).suffix


def _targets(sources: list[Source], output: StrPath | None, in_folder: bool) -> list[Path]:
    if output is None:
        return []
    if not in_folder:
        if len(sources) > 1:
            raise UsageError("On a cluster, the output for several files must be a folder.")
        return [Path(output).absolute()]
    if any(len(source.paths) != 1 or len(source.parts) != 1 for source in sources):
        raise UsageError(
            f"Only tables can be copied to a folder; name a file, "
            f"such as {Path(output, 'clean.jsonl')}."
        )
    paths = [source.paths[0].absolute() for source in sources]
    common = os.path.commonpath([path.parent for path in paths])
    return [Path(output).absolute() / path.relative_to(common) for path in paths]


def _write_clean(shard: tasks.Shard, kept: Mask, target: str) -> None:
    make_folder(Path(target).parent)
    with replacing(target) as draft:
        copy_kept(shard.source, list(shard.labels()), kept, draft)


def _largest_groups(corpus: Corpus, result: Deduplication) -> list[tuple[int, str]]:
    rows, counts = np.unique(result.dropped.targets, return_counts=True)
    largest = np.sort(np.argsort(-counts, kind="stable")[:_GROUPS_SHOWN])
    texts = [
        t
        for part in corpus.workers.gather(corpus.on_rows(tasks.texts_at, rows[largest]))
        for t in part
    ]
    sizes = (counts[largest] + (not corpus.references)).tolist()
    return sorted(zip(sizes, texts, strict=True), key=lambda group: -group[0])
