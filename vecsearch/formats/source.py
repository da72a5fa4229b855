"""Anything that holds documents, behind one streaming interface."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from vecsearch.batches import BATCH_CHARACTERS, BATCH_ROWS, Batch, Places
from vecsearch.errors import InputError, UsageError
from vecsearch.formats import frames
from vecsearch.formats.fields import Columns, Fields
from vecsearch.formats.files import File
from vecsearch.formats.folders import Folder, with_distinct_ids
from vecsearch.formats.inputs import STANDARD_INPUT, Input
from vecsearch.formats.options import ReadOptions, Records
from vecsearch.formats.passages import split_columns
from vecsearch.limits import check_choice
from vecsearch.records import Document
from vecsearch.runtime import threads
from vecsearch.runtime.arrays import slices
from vecsearch.runtime.feedback import excerpt, log


class Source:
    """Documents that are read as they are needed. `read` makes one."""

    def __init__(self, origins: list[Any], options: ReadOptions) -> None:
        self.origins = origins  # folders, files, frames and iterables
        self.options = options

    @cached_property
    def parts(self) -> list[Any]:
        """The origins, with each folder's files in its place."""
        return [p for o in self.origins for p in (o.files() if isinstance(o, Folder) else [o])]

    @classmethod
    def of_batches(cls, batches: Callable[[], Iterator[Batch]]) -> "Source":
        """Documents that are checked already, such as an index's."""
        return _Batches(batches)

    @property
    def files(self) -> list[File]:
        return [part for part in self.parts if isinstance(part, File)]

    @property
    def paths(self) -> list[Path]:
        return [Path(file.source.path) for file in self.files if file.source.path != STANDARD_INPUT]

    @property
    def read_from(self) -> list[Path]:
        """The paths, with whatever file standard input may be."""
        is_piped = len(self.files) > len(self.paths)
        return [*self.paths, *[Path("/dev/stdin")] * is_piped]

    @property
    def size_hint(self) -> int:
        """Roughly how many characters will come, as far as that can be seen."""
        return sum(os.path.getsize(path) for path in self.paths if os.path.exists(path)) // 2  # noqa: PTH110, PTH202

    def by_file(self, remote: bool) -> list["Source"]:
        """A source for each table, or one for all the pages of folders.

        With `remote`, each can be sent to a process that starts from another folder.
        """
        files = self.files
        if remote:
            if not self.parts or len(self.paths) != len(self.parts):
                raise UsageError(
                    "A cluster reads files that its workers can reach, and nothing else."
                )
            absolute = (Input(os.path.abspath(f.source.path), f.source.name) for f in files)  # noqa: PTH100
            files = [replace(file, source=path) for file, path in zip(files, absolute, strict=True)]
        if not files or len(files) != len(self.parts):
            return [self]
        whole = any(file.is_page for file in files)
        return [
            Source(parts, self.options) for parts in ([files] if whole else [[f] for f in files])
        ]

    def __iter__(self) -> Iterator[Document]:
        for batch in self.batches():
            yield from batch.documents()

    def texts(self) -> Iterator[str]:
        for batch in self.batches():
            yield from batch.texts

    def rereadable(self) -> "Source":
        """This source, with any pipe or iterator copied aside so that it can be read twice."""
        self.parts = [list(part) if isinstance(part, Iterator) else part for part in self.parts]
        for file in self.files:
            file.source.keep()
        return self

    def records(self) -> Iterator[Records]:
        """The rows as they are, with no column chosen."""
        for part in self.parts:
            yield from _records_of(part)

    def batches(self) -> Iterator[Batch]:
        for columns in self._columns():
            if self.options.split:
                columns = split_columns(columns, self.options.split)
            texts, places, ids, metadata, guessed = columns
            size = -(-len(texts) // -(-len(texts) // BATCH_ROWS))
            for rows in slices(len(texts), size):
                labels = Places(places.prefix, places.labels[rows])
                batch = Batch.checked(
                    texts[rows], labels, ids and ids[rows], metadata and metadata[rows]
                )
                yield replace(batch, guessed_column=guessed)

    def _columns(self) -> Iterator[Columns]:
        for are_pages, parts in groupby(self.parts, lambda p: isinstance(p, File) and p.is_page):
            for part in [_page_documents(parts)] if are_pages else parts:
                if isinstance(part, File):
                    fields = Fields(part.source.name, self.options, part.source.notice)
                else:
                    fields = Fields("the input", self.options, partial(log.warning, "vecsearch %s"))
                records = part if are_pages else _records_of(part)
                yield from (fields.pick(block) for block in records if block.values)


class _Batches(Source):
    def __init__(self, batches: Callable[[], Iterator[Batch]]) -> None:
        super().__init__([], ReadOptions())
        self._batches = batches

    def batches(self) -> Iterator[Batch]:
        return self._batches()


def _page_documents(files: Iterable[File]) -> Iterator[Records]:
    """Many small files make one block."""
    documents, names, size = [], [], 0
    for file in files:
        [([document], _)] = file.records()
        documents.append(document)
        names.append(file.source.name)
        size += len(document.text)
        if size > BATCH_CHARACTERS:
            yield Records(documents, Places("", names))
            documents, names, size = [], [], 0
    yield Records(documents, Places("", names))


def read(*sources: Any, **options: Any) -> Source:
    """Stream documents from files, folders, "-" for standard input, frames or iterables.

    Args:
        sources: Paths; pandas or Polars frames; iterables of strings, dicts or Documents.
        options: `text` (a column, or several to join), `id`, `format`, `encoding`, `header`,
            `split` ("sentences" or "paragraphs"), `table` (or sheet), `sql`, `keep_blank`.
    """
    for name in options:
        check_choice("A reading option", name, ReadOptions.__annotations__)
    settings = ReadOptions(**options)
    return Source(with_distinct_ids([_origin(source, settings) for source in sources]), settings)


def as_source(documents: Any) -> Source:
    """What methods take for documents. A string is refused: it could be a text or a path."""
    if isinstance(documents, Source):
        return documents
    if callable(getattr(documents, "documents", None)):  # an Index
        return documents.documents()
    if isinstance(documents, str):
        raise UsageError(
            f"Give a list of documents, not the string {excerpt(documents)}; "
            "for a file, read(path)."
        )
    return read([documents] if isinstance(documents, Document) else documents)


def as_source_or_path(source: Any) -> Source:
    """For functions that are about files, where a string can only be a path."""
    return read(source) if isinstance(source, str) else as_source(source)


def _origin(source: Any, options: ReadOptions) -> Any:
    if not isinstance(source, str | os.PathLike):
        if isinstance(source, bytes | Mapping) or not (
            frames.is_frame(source) or isinstance(source, Iterable)
        ):
            raise UsageError(f"Documents come as a list, a frame or a path, not {excerpt(source)}.")
        return source
    name = os.fspath(source)
    if name != STANDARD_INPUT and not os.path.exists(name):  # noqa: PTH110
        raise InputError(f"There is no file or folder {excerpt(name, 200)}.")
    if name != STANDARD_INPUT and Path(name).is_dir():
        return Folder.listed(Path(name), options)
    return File.named(name, options)


def _records_of(part: Any) -> Iterator[Records]:
    if isinstance(part, File):
        return _without_collections(part.records())
    return frames.frame_records(part) if frames.is_frame(part) else _item_records(iter(part))


def _without_collections(blocks: Iterator[Records]) -> Iterator[Records]:
    """A block's rows would otherwise set off the garbage collector dozens of times."""
    while True:
        with threads.collector_paused():
            block = next(blocks, None)
        if block is None:
            return
        yield block


def _item_records(items: Iterator[Any]) -> Iterator[Records]:
    first, size = 1, 500
    while values := [dict(v) if type(v) is dict else v for v in islice(items, size)]:
        yield Records(values, Places("document ", range(first, first + len(values))))
        first += len(values)
        text = getattr(values[-1], "text", values[-1])  # long texts come in smaller blocks
        size = min(
            BATCH_ROWS, 1 + BATCH_CHARACTERS // (1 + len(text)) if isinstance(text, str) else 500
        )
