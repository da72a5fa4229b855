"""Where the kept rows of each input go, and writing them there."""

import os
from pathlib import Path

from vecsearch.duplicates.corpus import Corpus
from vecsearch.duplicates.shards import Shard
from vecsearch.errors import UsageError
from vecsearch.readers.source import Source
from vecsearch.runtime.arrays import Mask
from vecsearch.runtime.safe_files import StrPath, make_folder, replacing
from vecsearch.writers.clean_copy import plan_copy


def is_folder(output: StrPath, source: Source) -> bool:
    if Path(output).is_dir() or os.fspath(output).endswith(("/", os.sep)):
        return True
    return len(source.parts) > 1 and not Path(output).suffix


def targets_for(sources: list[Source], output: StrPath | None, in_folder: bool) -> list[Path]:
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
    # The way down from a folder that was named can hold columns, such as year=2024.
    roots = [Path(s.files[0].folder or s.paths[0].parent).absolute() for s in sources]
    common = os.path.commonpath(roots)
    return [Path(output).absolute() / path.relative_to(common) for path in paths]


def write_clean_files(corpus: Corpus, is_kept: Mask, targets: list[Path]) -> None:
    """One target for each of the corpus's first shards."""
    workers, jobs = corpus.workers, zip(corpus.shards, corpus.split(is_kept), targets, strict=False)
    workers.gather([workers.defer(_write_clean, s, kept, str(path)) for s, kept, path in jobs])


def _write_clean(shard: Shard, kept: Mask, target: str) -> None:
    make_folder(Path(target).parent)
    with replacing(target) as draft:
        plan_copy(shard.source, Path(target))(list(shard.labels()), kept, draft)
