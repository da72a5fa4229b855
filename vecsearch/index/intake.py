"""What a write takes from a source: which files, under which ids, and which need no reading."""

import os
import time
from contextlib import suppress
from functools import cache, partial
from stat import S_ISREG
from typing import Any

import numpy as np
from xxhash import xxh3_64_hexdigest, xxh3_128

from vecsearch import __version__
from vecsearch.arguments import has_surrogate
from vecsearch.errors import InputError, VecsearchError
from vecsearch.index.article_ids import ArticleIds, as_folder
from vecsearch.index.source_options import SourceOptions
from vecsearch.readers.folders import Folder, with_distinct_ids
from vecsearch.readers.formats import ARTICLE_FORMATS, File
from vecsearch.readers.options import ReadOptions
from vecsearch.readers.source import Source
from vecsearch.results import WriteReport
from vecsearch.runtime.arrays import Ints
from vecsearch.store import paths
from vecsearch.store.paths import PathRecord, StoredPaths
from vecsearch.store.transaction import Transaction
from vecsearch.store.upsert import WriteMode

# A file can change twice within one tick of its clock, so a younger one's times prove nothing.
_SETTLED_NANOSECONDS = 50_000_000
_SETTLED_IF_COARSE = 3_000_000_000  # for file systems that count in seconds


class Intake:
    """Write the documents of `source`, and then call `record`.

    With `as_given`, every file is read, and none is cut unasked: it has a vector of the caller's.
    """

    def __init__(
        self, transaction: Transaction, source: Source, mode: WriteMode, as_given: bool = False
    ) -> None:
        self.source = source
        self._transaction, self._mode, self._as_given = transaction, mode, as_given
        self._articles: dict[str, File] = {}  # by real path
        self._states: dict[str, tuple[str | None, str | None]] = {}  # their stamps and digests
        self._unlisted: dict[str, str] = {}  # errors of folders, by what their ids start with
        self._unchanged = 0
        self._has_files = any(isinstance(origin, Folder | File) for origin in source.origins)
        if not self._has_files:
            return
        self._stored = StoredPaths(transaction)
        self._memory = SourceOptions(transaction, self._stored, prune=mode == "mirror")
        origins = with_distinct_ids([self._memory.recall(o, not as_given) for o in source.origins])
        self._ids = ArticleIds(transaction, self._stored, origins, prune=mode == "mirror")
        parts = [self._parts(*pair) for pair in zip(origins, self._ids.files, strict=True)]
        self.source = Source.of_parts([part for some in parts for part in some], source.options)
        for path, file in self._articles.items():
            if file.is_article and not as_given:
                self._look_at(path, file)

    def spared(self) -> Ints:
        """The documents of files that were not read, but are still there."""
        if not self._articles:
            return np.empty(0, np.int64)
        files, transaction = self._articles.values(), self._transaction
        unchanged, unreadable = (
            paths.positions_named_after(transaction, [str(f.article_id) for f in chosen])
            for chosen in (
                [file for file in files if file.is_skipped],
                [
                    file
                    for file in files
                    if file.problem and not has_surrogate(str(file.article_id))
                ],
            )
        )
        self._unchanged = len(unchanged)
        unlisted = paths.positions_under(transaction, list(self._unlisted))
        return np.unique(np.concatenate([unchanged, unreadable, unlisted]))

    def record(self, report: WriteReport, is_new_index: bool = False) -> None:
        if not self._has_files:
            return
        report.unchanged += self._unchanged
        problems = (str(file.problem) for file in self.source.files if file.problem)
        report.unreadable = [*self._unlisted.values(), *problems]
        readings, known = self._memory.to_remember, self._ids.records
        folders = {as_folder(path): prefix for path, prefix in self._ids.prefixes.items()}
        known |= self._stored.get([*folders, *readings])
        records = {
            path: PathRecord(folders.get(path, ""), readings.get(path))
            for path in folders | readings
        }
        for path, record in records.items():
            if path in known:
                old = known[path]
                records[path] = old._replace(reading=record.reading or old.reading)
        for path, file in self._articles.items():
            if file.is_skipped:
                if (stamp := self._states[path][0]) != known[path].stamp:
                    records[path] = records.get(path, known[path])._replace(stamp=stamp)
            elif file.format in ARTICLE_FORMATS and not file.problem:
                old = known.get(path, PathRecord(""))
                reading = readings.get(path) or (None if file.folder else old.reading)
                state = self._states.get(path, (None, None)) if not report.skipped else (None, None)
                is_exact = self._mode != "update" or path not in known
                records[path] = PathRecord(str(file.article_id), reading, *state, is_exact)
        with self._transaction.making_no_revision():
            self._stored.put(records)
        if is_new_index or self._mode == "mirror":
            self._memory.make_usual(self.source.options)

    def _parts(self, origin: Any, articles: dict[str, File]) -> list[Any]:
        if not isinstance(origin, Folder):
            self._articles |= articles
            return list(articles.values()) or [origin]
        # The listing has the ids that the folder would give by itself.
        origin.listing.articles[:] = articles.values()
        files = self._files_of(origin)
        if any(file.is_article for file in files):
            self._articles |= articles
            prefix = self._ids.prefixes[origin.path.resolve()]
            self._unlisted |= {prefix + e.relative: str(e.error) for e in origin.listing.unlisted}
        else:
            self._ids.prefixes.pop(origin.path.resolve(), None)
        return files

    def _files_of(self, folder: Folder) -> list[File]:
        """A folder of both articles and tables goes on giving what the index has from it."""
        articles, tables, asked_for, *_ = folder.listing
        if not (articles and tables and self._transaction.state.documents) or asked_for:
            return folder.files()
        stored = list(filter(self._has_rows_of, tables))
        ids = [id for file in articles if not has_surrogate(id := str(file.article_id))]
        if self._stored.has_any(ids):
            return folder.files(articles + stored)
        if self._mode == "mirror" and not stored:
            raise InputError(
                f"{folder.path} has both text files and tables, and the index has neither; "
                "name the files to keep, or build anew with `replace=True`."
            )
        return folder.files(tables if stored else None)

    def _has_rows_of(self, table: File) -> bool:
        try:
            first = next(Source([table], table.options).batches(), None)
        except VecsearchError:  # a folder of articles can hold any file
            return False
        return bool(first and self._transaction.rows_with(list(filter(None, first.ids or ()))))

    def _look_at(self, path: str, file: File) -> None:
        """Before it is read, so that a change meanwhile shows the next time."""
        known, way = self._ids.records.get(path), _way_of(file.options)
        is_trusted = known is not None and (known.is_exact or self._mode in ("add", "update"))
        with suppress(OSError):  # reading it will tell
            if stamp := _stamp(path):
                stamp = f"{way} {stamp}"
            is_untouched = known is not None and stamp is not None and stamp == known.stamp
            digest = known.digest if known and is_untouched else f"{way} {_digest(path)}"
            self._states[path] = stamp, digest
            file.is_skipped = is_trusted and known is not None and digest == known.digest


@cache
def _way_of(options: ReadOptions) -> str:
    """All else that an article's documents depend on."""
    cutting = options.split_for(is_article=True), options.passage_size or options.article_cutting[1]
    return xxh3_64_hexdigest(
        repr((__version__, options.format, options.encoding, cutting)).encode()
    )


def _stamp(path: str) -> str | None:
    status = os.stat(path)  # noqa: PTH116
    if not S_ISREG(status.st_mode):
        raise OSError("a pipe can be read only once")
    changed = max(status.st_mtime_ns, status.st_ctime_ns)
    least = _SETTLED_NANOSECONDS if status.st_mtime_ns % 10**7 else _SETTLED_IF_COARSE
    if time.time_ns() - changed < least:
        return None
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _digest(path: str) -> str:
    digest = xxh3_128()
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        for block in iter(partial(file.read, 1 << 18), b""):
            digest.update(block)
    return digest.hexdigest()
