"""Anything that holds documents, behind one streaming interface."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import groupby, islice
from pathlib import Path
from typing import Any, NamedTuple

from vecsearch.arguments import as_list, checks_options
from vecsearch.batches import BATCH_CHARACTERS, BATCH_ROWS, Batch, Places
from vecsearch.documents import Document, Documents, DocumentStore, TextColumns
from vecsearch.encoding.encoder import Encoder, ModelLike
from vecsearch.encoding.sentence_encoder import SentenceEncoder, encoder_of_vectors
from vecsearch.errors import InputError, UsageError, VecsearchError
from vecsearch.option_values import Format, Split
from vecsearch.readers import archives
from vecsearch.readers.article_runs import article_records, report_problems, runs_for_processes
from vecsearch.readers.fields import Fields, RawBatch
from vecsearch.readers.folders import Folder, ZipFolder, with_distinct_ids
from vecsearch.readers.formats import File
from vecsearch.readers.frames import GivenFrame
from vecsearch.readers.inputs import STANDARD_INPUT
from vecsearch.readers.options import ReadOptions, Records
from vecsearch.readers.passages import split_columns
from vecsearch.runtime import threads
from vecsearch.runtime.arrays import Array, slices
from vecsearch.runtime.feedback import collecting_notices, excerpt, log
from vecsearch.runtime.safe_files import StrPath


class Source:
    """Documents that are read as they are needed. `read` makes one.

    Iterate over it for Documents, or over `texts()`. Its other members are for vecsearch's own use.
    """

    own_model: Callable[[], Encoder] | None = None  # an index's documents have the index's

    def __init__(self, origins: list[Any], options: ReadOptions) -> None:
        self.origins = origins  # folders, files, frames and iterables
        self.options = options

    @cached_property
    def parts(self) -> list[Any]:
        """The origins, with each folder's files in its place."""
        origins = with_distinct_ids(self.origins)
        return [p for o in origins for p in (o.files() if isinstance(o, Folder) else [o])]

    @classmethod
    def of_parts(cls, parts: list[Any], options: ReadOptions) -> Source:
        """Files that have their final ids."""
        source = cls(parts, options)
        source.parts = parts
        return source

    @classmethod
    def of_batches(
        cls,
        batches: Callable[[bool], Iterator[Batch]],
        own_model: Callable[[], Encoder] | None = None,
    ) -> Source:
        """An index's documents. `batches` is told whether their stored vectors are wanted."""
        source = _Batches(batches, False)
        source.own_model = own_model
        return source

    def for_encoder(self, encoder: Encoder) -> Source:
        """These documents, with their vectors if an index has stored this encoder's."""
        return self

    @property
    def files(self) -> list[File]:
        return [part for part in self.parts if isinstance(part, File)]

    @property
    def frame(self) -> GivenFrame | None:
        """The one that it is all from."""
        return self.origins[0] if [type(o) for o in self.origins] == [GivenFrame] else None

    @property
    def paths(self) -> list[Path]:
        return [Path(file.source.path) for file in self.files if file.source.path != STANDARD_INPUT]

    @property
    def read_from(self) -> list[Path]:
        """The paths, with whatever file standard input may be."""
        is_piped = len(self.files) > len(self.paths)
        real = {
            file.source.real_path: None for file in self.files if file.source.path != STANDARD_INPUT
        }
        return [*map(Path, real), *[Path("/dev/stdin")] * is_piped]

    @property
    def size_hint(self) -> int:
        """Roughly how many characters will come, as far as that can be seen."""
        paths = (file.source.path for file in self.files if not file.is_skipped)
        return sum(os.path.getsize(path) for path in paths if os.path.exists(path)) // 2  # noqa: PTH110, PTH202

    def by_file(self, remote: bool) -> list[Source]:
        """A source for each table, or one for all the articles of folders.

        With `remote`, each can be sent to a process that starts from another folder.
        """
        files = self.files
        if remote:
            if not self.parts or len(self.paths) != len(self.parts):
                raise UsageError(
                    "A cluster reads files that its workers can reach, and nothing else."
                )
            files = [replace(file, source=file.source.absolute()) for file in files]
        if not files or len(files) != len(self.parts):
            return [self]
        whole = any(file.is_article and file.folder for file in files)
        return [
            Source.of_parts(parts, self.options)
            for parts in ([files] if whole else [[f] for f in files])
        ]

    def __iter__(self) -> Iterator[Document]:
        for batch in self.batches():
            yield from batch.documents()

    def texts(self) -> Iterator[str]:
        """Only the texts, which is quicker than making Documents."""
        for batch in self.batches():
            yield from batch.texts

    def rereadable(self) -> Source:
        """This source, with any pipe or iterator copied aside so that it can be read twice."""
        self.parts = [list(part) if isinstance(part, Iterator) else part for part in self.parts]
        for file in self.files:
            file.source.keep()
        return self

    def records(self) -> Iterator[Records]:
        """The rows as they are, with no column chosen."""
        for part in self.parts:
            yield from _records_of(part, self._fields_of(part))

    def batches(self) -> Iterator[Batch]:
        runs = runs_for_processes(self.parts)
        if len(runs) < 2:
            yield from self._checked()
        else:
            from vecsearch.runtime import processes

            for files, done in zip(runs, processes.stream(_read_apart, runs), strict=True):
                for file, outcome in zip(files, done.outcomes, strict=True):
                    file.format, file.problem = outcome
                for notice in done.notices:
                    log.warning("%s", notice)
                yield from done.batches
        report_problems(self.files)

    def _checked(self) -> Iterator[Batch]:
        for columns in self._columns():
            texts, places = columns.texts, columns.places
            size = -(-len(texts) // -(-len(texts) // BATCH_ROWS))
            for rows in slices(len(texts), size):
                labels = Places(places.prefix, places.labels[rows])
                others = (c and c[rows] for c in (columns.ids, columns.metadata, columns.vectors))
                batch = Batch.checked(texts[rows], labels, *others)
                yield replace(batch, guessed_column=columns.guessed_column, wholes=columns.wholes)

    def _columns(self) -> Iterator[RawBatch]:
        for fields, records in self._runs():
            for block in records:
                if block.values:
                    with threads.collector_paused():
                        columns = split_columns(fields.pick(block), fields.options)
                    yield columns

    def _runs(self) -> Iterator[tuple[Fields, Iterator[Records]]]:
        """Each table, and each run of articles that are read in the same way."""

        def way_of(part: Any) -> ReadOptions | None:
            return part.options if isinstance(part, File) and part.is_article else None

        for shared, parts in groupby(self.parts, way_of):
            if shared:
                wanted = (file for file in parts if not file.is_skipped)
                yield Fields("the input", shared, log.warning), article_records(wanted)
                continue
            for part in parts:
                fields = self._fields_of(part)
                yield fields, _records_of(part, fields)

    def _fields_of(self, part: Any) -> Fields:
        if isinstance(part, File):
            return Fields(part.source.name, part.options, part.source.notice)
        options = part.reading(self.options) if isinstance(part, GivenFrame) else self.options
        return Fields("the input", options, partial(log.warning, "vecsearch %s"))


class _Batches(Source):
    def __init__(self, batches: Callable[[bool], Iterator[Batch]], has_vectors: bool) -> None:
        super().__init__([], ReadOptions())
        self._batches, self._has_vectors = batches, has_vectors

    def for_encoder(self, encoder: Encoder) -> Source:
        if self.own_model and isinstance(encoder, SentenceEncoder):
            return _Batches(self._batches, encoder.is_like(self.own_model()))
        return self

    def batches(self) -> Iterator[Batch]:
        return self._batches(self._has_vectors)


class _ReadApart(NamedTuple):
    batches: list[Batch]
    outcomes: list[tuple[str | None, VecsearchError | None]]  # each file's format and problem
    notices: list[str]


def _read_apart(files: list[File]) -> _ReadApart:
    with threads.collector_paused(), collecting_notices() as notices:
        batches = list(Source.of_parts(files, files[0].options)._checked())
        for batch in batches:
            _ = batch.contexts  # so that it is worked out here
    return _ReadApart(batches, [(file.format, file.problem) for file in files], notices)


@checks_options
def read(
    *sources: StrPath | Documents,
    text: TextColumns | None = None,
    id: str | None = None,
    format: Format | None = None,
    encoding: str | None = None,
    header: bool = True,
    split: Split | None = None,
    passage_size: int | None = None,
    include: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    table: str | None = None,
    sql: str | None = None,
    keep_blank: bool = False,
) -> Source:
    """Stream documents from files, folders, "-" for standard input, frames or iterables.

    Args:
        text: The column that holds the text, or several to join.
        id: The column that holds the id. All other columns become metadata.
        format: The format, if the name and the content don't show it.
        encoding: The text encoding, if it isn't evident.
        header: False if the first row is data. The columns are then named "1", "2"...
        split: Make a document of each passage, paragraph or sentence. Unless it is "none", an
            index cuts whole files into passages.
        passage_size: The most characters in a passage; 1,500 by default.
        include: Read only a folder's files that match a pattern, such as "*.py".
        exclude: Leave out those that match one.
        table: A SQLite table, or a sheet.
        sql: A query of a SQLite file.
        keep_blank: Give blank rows as empty texts, to stay aligned with the file.
    """
    settings = ReadOptions(
        _several(text, "text"),
        id,
        format,
        encoding,
        header,
        split,
        passage_size,
        _several(include, "include"),
        _several(exclude, "exclude"),
        table,
        sql,
        keep_blank,
    )
    return Source([_origin(source, settings) for source in sources], settings)


def _several(given: str | Sequence[str] | None, name: str) -> tuple[str, ...]:
    return tuple(as_list([given] if given and isinstance(given, str) else given or (), name))


def as_source(
    documents: Documents, text: TextColumns | None = None, id: str | None = None
) -> Source:
    """What methods take for documents. A string is refused: it could be a text or a path."""
    if isinstance(documents, Source | DocumentStore):
        if text or id:
            raise UsageError("These documents have been read already; give text and id to read().")
        return documents if isinstance(documents, Source) else as_source(documents.documents())
    if isinstance(documents, str):
        raise UsageError(
            f"Give a list of documents, not the string {excerpt(documents)}; "
            "for a file, read(path)."
        )
    return read([documents] if isinstance(documents, Document) else documents, text=text, id=id)


def as_source_or_path(
    source: Documents | StrPath, text: TextColumns | None = None, id: str | None = None
) -> Source:
    """For functions that are about files, where a string can only be a path."""
    return (
        read(source, text=text, id=id) if isinstance(source, str) else as_source(source, text, id)
    )


def as_counterpart(
    source: Documents | StrPath, text: TextColumns | None, reader: Callable[..., Source]
) -> Source:
    """The other side of a comparison, which has its text in the same column if it has columns."""
    plain = reader(source)
    is_listed = isinstance(source, list | tuple) and not any(isinstance(v, Mapping) for v in source)
    is_column = plain.frame is not None and plain.frame.is_column
    has_columns = not (is_listed or is_column or isinstance(source, Source | DocumentStore))
    return reader(source, text) if text and has_columns else plain


def encoder_for(model: ModelLike | None, *sources: Source, vectors: Array | None = None) -> Encoder:
    """The model that was asked for, or else that of the first source that is an index's."""
    if model is None:
        own = (source.own_model() for source in sources if source.own_model)
        model = next((e for e in own if vectors is None or isinstance(e, SentenceEncoder)), None)
    if vectors is None:
        return Encoder.load(model)
    return encoder_of_vectors(vectors, None if model is None else Encoder.load(model))


def _origin(source: Any, options: ReadOptions) -> Any:
    if not isinstance(source, str | os.PathLike):
        if (frame := GivenFrame.of(source)) is not None:
            return frame
        if isinstance(source, bytes | Mapping) or not isinstance(source, Iterable):
            raise UsageError(f"Documents come as a list, a frame or a path, not {excerpt(source)}.")
        return source
    name = os.fspath(source)
    if name != STANDARD_INPUT and not os.path.exists(name):  # noqa: PTH110
        raise InputError(f"There is no file or folder {excerpt(name, 200)}.")
    if name != STANDARD_INPUT and Path(name).is_dir():
        return Folder(Path(name), options)
    file = File.named(name, options)
    is_plain_zip = file.source.is_file() and not file.is_article and _is_plain_zip(name)
    return ZipFolder(Path(name), options) if is_plain_zip else file


def _is_plain_zip(path: str) -> bool:
    with suppress(OSError), Path(path).open("rb") as file:
        return file.read(4) == archives.MAGIC and archives.kind_of_zip(path) == "zip"
    return False


def _records_of(part: Any, fields: Fields) -> Iterator[Records]:
    if not isinstance(part, File):
        is_frame = isinstance(part, GivenFrame)
        yield from fields.nesting.records(part.records() if is_frame else _item_records(iter(part)))
        return
    rows = 0
    for block in _without_collections(fields.nesting.records(part.records())):
        part.record_path, rows = fields.nesting.path, rows + len(block.values)
        yield block
    part.rows = rows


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
