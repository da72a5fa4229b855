"""The `Index` class: an index's life cycle. The work is done by the layers below."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from vecsearch.cache.stored_model import StoredModel
from vecsearch.cache.views import Views
from vecsearch.embedding.encoder import Encoder
from vecsearch.embedding.recipe import Recipe
from vecsearch.errors import DocumentNotFoundError, UsageError
from vecsearch.filters.conditions import Where
from vecsearch.filters.parsing import parse_filter
from vecsearch.limits import check_count
from vecsearch.records import Document, Hit, Match, WriteReport, as_ids, as_list, check_texts
from vecsearch.runtime.arrays import sample_of
from vecsearch.runtime.feedback import excerpt
from vecsearch.runtime.files import StrPath
from vecsearch.search.ranking import search
from vecsearch.search.request import Request, SearchOptions
from vecsearch.store import folder as files
from vecsearch.store.database import Database

if TYPE_CHECKING:
    from vecsearch.formats.source import Source
    from vecsearch.upkeep.writes import StoredDuplicates, Writes


class Index:
    """A folder of documents that can be searched by meaning.

    Each write is one durable transaction. Threads can share an Index, and processes a folder:
    writers take turns, and readers see the latest commit without waiting.
    """

    def __init__(self, path: StrPath) -> None:
        """Use `Index.create` or `Index.open`."""
        if not isinstance(path, str | os.PathLike) or not os.fspath(path) or "\0" in str(path):
            raise UsageError(f"An index's path must be a folder's name, not {excerpt(path)}.")
        self.path = Path(path).expanduser().absolute()
        self.build_report: WriteReport | None = None
        self._database = Database(self.path)
        self._model = StoredModel(self.path)
        self._views = Views(self._database, self._model)

    @classmethod
    def create(
        cls,
        path: StrPath,
        documents: Any = (),
        *,
        model: Any = None,
        dim: int | None = None,
        weighting: str | None = None,
        train: bool | dict[str, Any] = False,
        replace: bool = False,
    ) -> Self:
        """Make an index, with its first documents if given; `build_report` counts them.

        `model`, `dim` and `weighting` are as in `Encoder.load`. `train` (True, or settings for
        `vecsearch.train`) learns word vectors from the documents instead. With `replace`, an
        index already there stays usable until the new one is complete, and stays for good if
        the documents given turn out to be none.
        """
        index = cls(path)
        try:
            recipe = Recipe(model, dim, weighting, train)
            index.build_report = index._writes.create(documents, recipe, replace)
        except BaseException:
            index.close()
            raise
        return index

    @classmethod
    def open(cls, path: StrPath) -> Self:
        index = cls(path)
        try:
            len(index)  # the model loads later, so documents can be rescued if it is damaged
        except BaseException:
            index.close()
            raise
        return index

    def close(self) -> None:
        self._database.close()
        self._views.forget()

    # Writing

    def add(
        self, documents: Any, *, skip_duplicates: bool = False, threshold: float | None = None
    ) -> WriteReport:
        """Store new documents: strings, dicts, Documents, a frame, or what `read` returns.

        One identical to the stored one is skipped; an id that holds other content is an error.
        `skip_duplicates` also leaves out near-copies of stored documents and of each other.
        """
        if skip_duplicates:
            return self._writes.add_distinct(documents, threshold)
        if threshold is not None:
            raise UsageError("A threshold applies only when skipping duplicates.")
        return self._writes.upsert(documents, "add")

    def update(self, documents: Any, *, prune: bool = False) -> WriteReport:
        """Insert or change by id. Metadata keys that aren't given stay; None removes one.

        `prune` makes the index mirror the documents: other ids and other keys are deleted.
        """
        return self._writes.upsert(documents, "mirror" if prune else "update")

    def delete(self, ids: Any = None, *, where: Where | None = None) -> int:
        """Delete by id, by filter, or those that meet both. Returns how many there were."""
        if ids is None and where is None:
            raise UsageError("Say what to delete: ids, a filter, or both.")
        chosen = None if ids is None else as_ids(ids)
        return self._writes.delete(chosen, None if where is None else parse_filter(where))

    def deduplicate(self, *, delete: bool = False, **options: Any) -> "StoredDuplicates":
        """Find the stored documents that repeat another, and delete them only if told to.

        The options are `deduplicate_files`'s.
        """
        return self._writes.deduplicate(delete, options)

    def reencode(
        self,
        model: Any = None,
        *,
        dim: int | None = None,
        weighting: str | None = None,
        train: bool | dict[str, Any] = False,
    ) -> WriteReport:
        """Switch to another model, or with none, refit the present one's idf or sif weights."""
        model = self.encoder if model is None and train is False else model
        return self._writes.reencode(Recipe(model, dim, weighting, train, refit=True))

    def compact(self) -> None:
        """Give space back, and remove deleted text from every file."""
        from vecsearch.upkeep.care import compact

        compact(self._database, self._model)

    def check(self, *, repair: bool = False) -> list[str]:
        """What is wrong with the vectors or keywords; `repair` then rebuilds them.

        Damage to the database or the model, which nothing can rebuild, is an error.
        """
        from vecsearch.upkeep.care import check

        return check(self._database, self._model, repair)

    @property
    def _writes(self) -> "Writes":
        from vecsearch.upkeep.writes import Writes  # a query has no need to load the readers

        return Writes(self._database, self._model, self._views)

    # Searching

    def search(self, text: str, k: int = 10, **options: Unpack[SearchOptions]) -> list[Hit]:
        """The k documents most like the text, best first. See `SearchOptions`."""
        return self.search_many([text], k, **options)[0]

    def search_many(
        self, texts: Iterable[str], k: int = 10, **options: Unpack[SearchOptions]
    ) -> list[list[Hit]]:
        """`search` for each text, several times faster than one by one."""
        queries, request = check_texts(as_list(texts, "texts")), Request.checked(k, options)
        with self._views.reading() as (snapshot, view):
            return search(snapshot, view, queries, request)

    def search_like(self, id: str, k: int = 10, **options: Unpack[SearchOptions]) -> list[Hit]:
        """The k other documents most like a stored one."""
        request = Request.checked(k, options)
        [request.without] = [key] = as_ids([id])
        with self._views.reading() as (snapshot, view):
            if not (row := snapshot.rows_with([key]).get(key)):
                raise self._no_document(key)
            return search(snapshot, view, [row[2]], request)[0]

    def find_duplicates(self, documents: Any, *, threshold: float | None = None) -> list[Match]:
        """Those of the documents that duplicate a stored one. Nothing is written."""
        from vecsearch.upkeep.gate import stored_matches

        with self._views.reading() as (snapshot, view):
            return stored_matches(snapshot, view, documents, threshold)

    # Reading

    def get(self, id: str) -> Document | None:
        return next(iter(self.get_many([id], missing_ok=True)), None)

    def get_many(self, ids: Any, *, missing_ok: bool = False) -> list[Document]:
        """The documents in the order asked for."""
        keys = as_ids(ids)
        with self._database.reading() as snapshot:
            found = snapshot.rows_with(keys)
            if not missing_ok and (missing := [key for key in keys if key not in found]):
                raise self._no_document(missing[0])
            rows = [found[key] for key in keys if key in found]
            metadata = snapshot.decode([row[3] for row in rows])
        return [
            Document(row[2], row[1], values) for row, values in zip(rows, metadata, strict=True)
        ]

    def documents(self, *, where: Where | None = None, sample: int | None = None) -> "Source":
        """The documents of one revision, or a random sample, streamed in the order they came."""
        from vecsearch.formats.source import Source

        parsed = None if where is None else parse_filter(where)
        if sample is not None:
            check_count("sample", sample)

        def batches() -> Iterator[Any]:
            with ExitStack() as stack:
                if parsed is None:  # needs no vectors, so it works when they are damaged
                    snapshot = stack.enter_context(self._database.reading())
                    positions = snapshot.positions()
                else:
                    snapshot, view = stack.enter_context(self._views.reading())
                    positions = view.matching(snapshot, parsed).positions
                if sample is not None:
                    positions = np.sort(positions[sample_of(len(positions), sample)])
                yield from snapshot.batches(positions)

        return Source.of_batches(batches)

    @property
    def encoder(self) -> Encoder:
        return self._views.encoder()

    @property
    def revision(self) -> int:
        """A number that rises with every write."""
        with self._database.reading() as snapshot:
            return snapshot.state.revision

    def info(self) -> dict[str, Any]:
        with self._views.reading() as (snapshot, view):
            scopes = view.matching(snapshot, None).scopes
            documents = snapshot.state.documents
            return {
                "name": self.path.name,
                "path": str(self.path),
                "documents": documents,
                "without_known_words": documents - sum(scope.allowed.count for scope in scopes),
                "model": view.encoder.name,
                "dimensions": view.encoder.dim,
                "weighting": view.encoder.weighting,
                "search": "exact" if view.is_exact else "compressed",
                "revision": view.revision,
                "format_version": snapshot.format_version,
                "bytes": self.size_in_bytes,
            }

    @property
    def size_in_bytes(self) -> int:
        return files.size_in_bytes(self.path)

    def _no_document(self, key: str) -> DocumentNotFoundError:
        return DocumentNotFoundError(f"{self.path.name} has no document with id {excerpt(key)}.")

    def __len__(self) -> int:
        with self._database.reading() as snapshot:
            return snapshot.state.documents

    def __bool__(self) -> bool:
        return True

    def __contains__(self, id: object) -> bool:
        return isinstance(id, str | int | np.integer) and self.get(id) is not None  # type: ignore[arg-type]

    def __iter__(self) -> Iterator[Document]:
        return iter(self.documents())

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets a handle of its own."""
        return Index.open, (self.path,)

    def __repr__(self) -> str:
        return f"<Index {self.path}>"
