"""The `Index` class: an index's life cycle. The work is done by the layers below."""

from __future__ import annotations

import copy
import dataclasses
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Self

import numpy as np

from vecsearch.arguments import as_ids, check_count, checks_options
from vecsearch.documents import (
    Document,
    Documents,
    DocumentStore,
    Ids,
    TextColumns,
    Vector,
    Vectors,
)
from vecsearch.duplicates.options import DedupeOptions, Ignore
from vecsearch.encoding.encoder import Encoder, ModelLike
from vecsearch.encoding.sentence_encoder import SentenceEncoder
from vecsearch.errors import DocumentNotFoundError, UsageError
from vecsearch.filters.conditions import Filter, Where
from vecsearch.filters.parsing import parse_filter
from vecsearch.fitting.recipe import Recipe
from vecsearch.index.revision_loader import RevisionLoader
from vecsearch.index.stored_model import StoredModel
from vecsearch.models.reranker import RerankerLike
from vecsearch.models.training import TrainingOptions
from vecsearch.option_values import MatchLevel, Mode, Weighting
from vecsearch.results import Facet, Hit, IndexInfo, Match, WriteReport
from vecsearch.runtime.arrays import sample_of
from vecsearch.runtime.feedback import excerpt
from vecsearch.runtime.safe_files import StrPath
from vecsearch.search.ranking import default_mode, search
from vecsearch.search.request import Queries, SearchRequest
from vecsearch.store import folder, paths
from vecsearch.store.database import Database
from vecsearch.tabular import NewFrame, Results

if TYPE_CHECKING:  # a query has no need to load these
    from vecsearch.batches import Batch
    from vecsearch.duplicates.results import StoredDuplicates
    from vecsearch.index.writer import Writer
    from vecsearch.readers.pairs import PairsLike
    from vecsearch.readers.source import Source
    from vecsearch.runtime.workers import DaskClient
    from vecsearch.store.upsert import WriteMode


class Index(DocumentStore):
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
        self._revisions = RevisionLoader(self._database, self._model)

    @classmethod
    @checks_options
    def create(
        cls,
        path: StrPath,
        documents: Documents = (),
        *,
        text: TextColumns | None = None,
        id: str | None = None,
        vectors: Vectors | None = None,
        model: ModelLike | None = None,
        dim: int | None = None,
        weighting: Weighting | None = None,
        train: bool | TrainingOptions = False,
        distill: bool = False,
        teacher: ModelLike | None = None,
        replace: bool = False,
    ) -> Self:
        """Make an index, with its first documents if given; `build_report` counts them.

        Whole files are cut into passages, unless `read` is given another `split`. The index
        remembers how each source was read, and later writes read it so again.

        Args:
            text: The column with the text, in a frame or in dicts. It and `id` are as in `read`.
            vectors: Your own, one for each document. They are stored at unit length. A `model`
                given with them must be the one that made them, and encodes queries.
            model: As in `Encoder.load`, like `dim` and `weighting`.
            train: Learn word vectors from the documents: True, or settings for `vecsearch.train`.
            distill: Fit the model to a `teacher` on the documents; see `vecsearch.distill`.
            replace: An index already there stays usable until the new one is complete, and stays
                for good if the documents given turn out to be none.
        """
        index = cls(path)
        try:
            recipe = Recipe(model, dim, weighting, train, distill, teacher)
            is_meant_empty = isinstance(documents, tuple) and not documents  # the default
            source = _source(documents, text, id)
            index.build_report = index._writer.create(
                source, vectors, recipe, replace, is_meant_empty
            )
        except BaseException:
            index.close()
            raise
        return index

    @classmethod
    @checks_options
    def open(cls, path: StrPath, *, model: ModelLike | None = None) -> Self:
        """Open an index that exists. Use it in a `with` block, or `close` it.

        `model` supplies again an object that the index was made with. Another model is refused.
        """
        index = cls(path)
        try:
            len(index)  # the model loads later, so documents can be rescued if it is damaged
            if model is not None:
                index._model.supply(index.encoder, Encoder.load(model))
        except BaseException:
            index.close()
            raise
        return index

    def close(self) -> None:
        """Let go of the files. Every write is on disk already."""
        self._database.close()
        self._revisions.forget()

    # Writing

    @checks_options
    def add(
        self,
        documents: Documents,
        *,
        text: TextColumns | None = None,
        id: str | None = None,
        vectors: Vectors | None = None,
        skip_duplicates: bool = False,
        where: Where | None = None,
        match: MatchLevel | None = None,
        ignore: Ignore = (),
        threshold: float | None = None,
        rerank: RerankerLike = False,
    ) -> WriteReport:
        """Store new documents: strings, dicts, Documents, a frame, or what `read` returns.

        One identical to the stored one is skipped; an id that holds other content is an error.
        `skip_duplicates` also leaves out near-copies of stored documents and of each other,
        by the other options, which are as in `find_duplicates`. `vectors` is as in `create`.
        """
        source = _source(documents, text, id)
        options = DedupeOptions(match=match, ignore=ignore, threshold=threshold, rerank=rerank)
        if skip_duplicates:
            return self._writer.add_distinct(source, vectors, options, _parsed(where))
        if options != DedupeOptions() or where is not None:
            raise UsageError(
                "The options that say what a duplicate is need `skip_duplicates=True`."
            )
        return self._writer.upsert(source, vectors, "add")

    @checks_options
    def update(
        self,
        documents: Documents,
        *,
        text: TextColumns | None = None,
        id: str | None = None,
        vectors: Vectors | None = None,
        replace: bool = False,
        prune: bool = False,
    ) -> WriteReport:
        """Insert or change by id. Metadata keys that aren't given stay; None removes one.

        With `replace`, they go. `prune` also deletes the other ids, so that the index mirrors the
        documents. A stored vector stays unless the text changes or `vectors` has another.
        """
        mode: WriteMode = "mirror" if prune else "replace" if replace else "update"
        return self._writer.upsert(_source(documents, text, id), vectors, mode)

    @checks_options
    def delete(self, ids: Ids | None = None, *, where: Where | None = None) -> int:
        """Delete by id, by filter, or those that meet both. Returns how many there were.

        A file's id stands for all its passages.
        """
        if ids is None and where is None:
            raise UsageError("Say what to delete: ids, a filter, or both.")
        chosen = None if ids is None else as_ids(ids)
        return self._writer.delete(chosen, _parsed(where))

    @checks_options
    def deduplicate(
        self,
        *,
        delete: bool = False,
        where: Where | None = None,
        output: StrPath | None = None,
        report: StrPath | None = None,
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
    ) -> StoredDuplicates:
        """Find the stored documents that repeat another, and delete them only if told to.

        `where` limits it to some documents. The other options are those of `deduplicate_files`.
        """
        from vecsearch.duplicates.api import deduplicate_files

        find = partial(
            deduplicate_files,
            output=output,
            report=report,
            against=against,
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
            list_held=list_held,
            survey=survey,
            client=client,
        )
        return self._writer.deduplicate(delete, _parsed(where), find)

    @checks_options
    def reencode(
        self,
        model: ModelLike | None = None,
        *,
        dim: int | None = None,
        weighting: Weighting | None = None,
        train: bool | TrainingOptions = False,
        distill: bool = False,
        teacher: ModelLike | None = None,
    ) -> WriteReport:
        """Switch to another model, or with none, fit the present one's weights again.

        The options are those of `create`. Stored vectors are replaced, your own too.
        """
        recipe = Recipe(model, dim, weighting, train, distill, teacher, refit=True)
        if model is None and not recipe.learns:
            present = self.encoder
            if isinstance(present, SentenceEncoder) and not present.has_model:
                raise UsageError(
                    "Its vectors can't be made again; name a `model=` to replace them."
                )
            recipe = dataclasses.replace(recipe, model=present)
        return self._writer.reencode(recipe)

    def compact(self) -> None:
        """Give space back, and remove deleted text from every file."""
        from vecsearch.index.maintenance import compact

        compact(self._database, self._model)

    @checks_options
    def check(self, *, repair: bool = False) -> list[str]:
        """What is wrong with the vectors or keywords; `repair` then rebuilds them.

        Damage to the database or the model, which nothing can rebuild, is an error.
        """
        from vecsearch.index.maintenance import check

        return check(self._database, self._model, repair)

    @property
    def _writer(self) -> Writer:
        from vecsearch.index.writer import Writer

        return Writer(self._database, self._model, self._revisions)

    # Searching

    @checks_options
    def search(
        self,
        text: str | Vector | None = None,
        k: int = 10,
        *,
        vector: Vector | None = None,
        offset: int = 0,
        where: Where | None = None,
        min_score: float | None = None,
        mode: Mode | None = None,
        exact: bool = False,
        rerank: RerankerLike = False,
        explain: bool = False,
        highlight: bool = False,
        one_per_file: bool = False,
        collapse: bool = False,
        match: MatchLevel | None = None,
        ignore: Ignore = (),
    ) -> Results[Hit]:
        """The k documents most like the text, or like a vector, best first.

        Args:
            vector: The text's vector, if you have it, or need the text only for keywords.
            offset: Skip this many of the best, for the next page.
            where: A filter on the metadata, such as `{"year": {"$gte": 2020}}`.
            min_score: The lowest cosine to return.
            mode: Rank by meaning ("vector"), by words ("keyword"), or by both ("hybrid").
                By default, it is "hybrid" in an index of passages, and otherwise "vector".
            exact: Guarantee the true top k on a large index, at the cost of a full scan.
            rerank: Let a transformer order the best hits.
            explain: Split each score into pairs of words.
            highlight: Give each hit its `matched` words and its `snippet`.
            one_per_file: Keep only the best passage of each file.
            collapse: Fold hits that duplicate each other into the first of them.
            match: With `collapse`, what a duplicate is. See `deduplicate`, also for `ignore`.
        """
        request = SearchRequest(
            k, offset, where, min_score, mode, exact, rerank, explain, highlight, one_per_file,
            collapse, match, ignore,
        )  # fmt: skip
        queries = Queries.of(None if text is None else [text], None if vector is None else [vector])
        with self._revisions.reading() as reader:
            return search(reader, queries, request)[0]

    @checks_options
    def search_many(
        self,
        texts: Iterable[str] | Iterable[Vector] | None = None,
        k: int = 10,
        *,
        vectors: Vectors | None = None,
        offset: int = 0,
        where: Where | None = None,
        min_score: float | None = None,
        mode: Mode | None = None,
        exact: bool = False,
        rerank: RerankerLike = False,
        explain: bool = False,
        highlight: bool = False,
        one_per_file: bool = False,
        collapse: bool = False,
        match: MatchLevel | None = None,
        ignore: Ignore = (),
    ) -> Results[Results[Hit]]:
        """`search` for each text, several times faster than one by one."""
        request = SearchRequest(
            k, offset, where, min_score, mode, exact, rerank, explain, highlight, one_per_file,
            collapse, match, ignore,
        )  # fmt: skip
        queries = Queries.of(texts, vectors)
        with self._revisions.reading() as reader:
            return search(reader, queries, request)

    @checks_options
    def search_like(
        self,
        id: str,
        k: int = 10,
        *,
        offset: int = 0,
        where: Where | None = None,
        min_score: float | None = None,
        mode: Mode | None = None,
        exact: bool = False,
        rerank: RerankerLike = False,
        explain: bool = False,
        highlight: bool = False,
        one_per_file: bool = False,
        collapse: bool = False,
        match: MatchLevel | None = None,
        ignore: Ignore = (),
    ) -> Results[Hit]:
        """The k other documents most like a stored one. The options are those of `search`."""
        request = SearchRequest(
            k, offset, where, min_score, mode, exact, rerank, explain, highlight, one_per_file,
            collapse, match, ignore,
        )  # fmt: skip
        [request.without] = [key] = as_ids([id])
        with self._revisions.reading() as reader:
            if not (row := reader.snapshot.rows_with([key]).get(key)):
                raise self._no_document(key)
            return search(
                reader, Queries([row.ranked_text], reader.stored_vectors_of([key])), request
            )[0]

    @checks_options
    def find_duplicates(
        self,
        documents: Documents,
        *,
        text: TextColumns | None = None,
        id: str | None = None,
        vectors: Vectors | None = None,
        where: Where | None = None,
        match: MatchLevel | None = None,
        ignore: Ignore = (),
        threshold: float | None = None,
        rerank: RerankerLike = False,
    ) -> Results[Match]:
        """Those of the documents that duplicate a stored one. Nothing is written.

        Only stored documents that pass `where` count. The rest is as in `deduplicate`.
        """
        from vecsearch.index.duplicate_gate import stored_matches

        source = _source(documents, text, id)
        options = DedupeOptions(match=match, ignore=ignore, threshold=threshold, rerank=rerank)
        with self._revisions.reading() as reader:
            found = stored_matches(reader, source, vectors, options, _parsed(where))
        return Results(found, Match.__slots__)

    @checks_options
    def match(
        self,
        documents: Documents,
        k: int = 1,
        *,
        text: TextColumns | None = None,
        id: str | None = None,
        vectors: Vectors | None = None,
        offset: int = 0,
        where: Where | None = None,
        min_score: float | None = None,
        mode: Mode | None = None,
        exact: bool = False,
        rerank: RerankerLike = False,
        explain: bool = False,
        highlight: bool = False,
        one_per_file: bool = False,
        collapse: bool = False,
        match: MatchLevel | None = None,
        ignore: Ignore = (),
    ) -> NewFrame:
        """Each row beside each of its k best hits, or beside gaps if it has none.

        A frame gives one of its own type, and other documents a list of dicts. Where both sides
        have a column, the row's gets the prefix `query_`. The options are those of `search`.
        """
        from vecsearch.index.joining import join

        request = SearchRequest(
            k, offset, where, min_score, mode, exact, rerank, explain, highlight, one_per_file,
            collapse, match, ignore,
        )  # fmt: skip
        with self._revisions.reading() as reader:
            return join(
                _source(documents, text, id),
                vectors,
                lambda texts, vectors: search(reader, Queries.of(texts, vectors), request),
            )

    # Reading

    def get(self, id: str) -> Document | None:
        """The document with this id, or None."""
        return next(iter(self.get_many([id], missing_ok=True)), None)

    @checks_options
    def get_many(
        self, ids: Ids, *, missing_ok: bool = False, vectors: bool = False
    ) -> list[Document]:
        """The documents in the order asked for; with `vectors`, each has its `vector`."""
        keys = as_ids(ids)
        with self._database.reading() as snapshot:
            found = snapshot.rows_with(keys)
            if not missing_ok and (missing := [key for key in keys if key not in found]):
                raise self._no_document(missing[0])
            rows = [found[key] for key in keys if key in found]
            metadata = snapshot.metadata_of(rows)
            documents = [Document(r.text, r.id, m) for r, m in zip(rows, metadata, strict=True)]
            if vectors and rows:
                own = self._model.vectors(snapshot.state).of(snapshot, rows)
                for document, vector in zip(documents, own, strict=True):
                    document.vector = vector
        return documents

    @checks_options
    def documents(
        self,
        *,
        where: Where | None = None,
        offset: int = 0,
        limit: int | None = None,
        sample: int | None = None,
        vectors: bool = False,
    ) -> Source:
        """The documents of one revision, or a random sample, streamed in the order they came.

        With `vectors`, each has its `vector`.
        """
        from vecsearch.readers.source import Source

        parsed = _parsed(where)
        check_count("offset", offset, least=0)
        for name, count in (("limit", limit), ("sample", sample)):
            if count is not None:
                check_count(name, count)

        def batches(has_vectors: bool) -> Iterator[Batch]:
            with ExitStack() as stack:
                if parsed is None:  # needs no vectors, so it works when they are damaged
                    snapshot = stack.enter_context(self._database.reading())
                    positions = snapshot.positions()
                else:
                    reader = stack.enter_context(self._revisions.reading())
                    snapshot, positions = reader.snapshot, reader.matching(parsed).positions
                positions = positions[offset:][:limit]
                if sample is not None:
                    positions = np.sort(positions[sample_of(len(positions), sample)])
                yield from self._model.batches(snapshot, positions, has_vectors or vectors)

        return Source.of_batches(batches, self._revisions.encoder)

    @checks_options
    def count(self, *, where: Where | None = None) -> int:
        """How many documents pass the filter."""
        if where is None:
            return len(self)
        with self._revisions.reading() as reader:
            return len(reader.matching(parse_filter(where)).positions)

    @checks_options
    def facets(self, *, where: Where | None = None, top: int = 10) -> Results[Facet]:
        """The metadata keys of the documents that pass the filter, with their commonest values."""
        check_count("top", top)
        with self._revisions.reading() as reader:
            return Results(copy.deepcopy(reader.facets(_parsed(where), top)))

    @property
    def encoder(self) -> Encoder:
        """The index's own model."""
        return self._revisions.encoder()

    @property
    def revision(self) -> int:
        """A number that rises with every write."""
        with self._database.reading() as snapshot:
            return snapshot.state.revision

    @property
    def is_of_passages(self) -> bool:
        """Whether most of it is passages, so that searches are hybrid by default."""
        with self._database.reading() as snapshot:
            return bool(snapshot.state.is_of_passages)

    def info(self) -> IndexInfo:
        """Its size, its model, and how it is searched."""
        with self._revisions.reading() as reader:
            snapshot, revision = reader.snapshot, reader.revision
            scopes = reader.matching(None).scopes
            documents = snapshot.state.documents
            return {
                "name": self.path.name,
                "path": str(self.path),
                "documents": documents,
                "without_known_words": documents - sum(scope.allowed.count for scope in scopes),
                "model": revision.encoder.name,
                "dimensions": revision.encoder.dim,
                "weighting": revision.encoder.weighting,
                "search": "exact" if revision.is_exact else "compressed",
                "mode": default_mode(reader.is_of_passages),
                "revision": revision.number,
                "format_version": snapshot.format_version,
                "bytes": self.size_in_bytes,
            }

    @property
    def size_in_bytes(self) -> int:
        """The size of its files."""
        return folder.size_in_bytes(self.path)

    def _no_document(self, key: str) -> DocumentNotFoundError:
        with self._database.reading() as snapshot:
            passages = paths.passages_of(snapshot, [key])
        hint = (
            f"; that file is in passages, such as {excerpt(passages[0].id, 200)}"
            if passages
            else ""
        )
        return DocumentNotFoundError(
            f"{self.path.name} has no document with id {excerpt(key)}{hint}."
        )

    def __len__(self) -> int:
        with self._database.reading() as snapshot:
            return snapshot.state.documents

    def __bool__(self) -> bool:
        return True

    def __contains__(self, id: object) -> bool:
        return isinstance(id, str | int | np.integer) and self.get(id) is not None  # type: ignore[arg-type]

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self.close()

    def __reduce__(self) -> tuple[object, ...]:
        """Another process gets a handle of its own."""
        return partial(Index.open, model=self._model.supplied), (self.path,)

    def __repr__(self) -> str:
        return f"<Index {self.path}>"


def _parsed(where: Where | None) -> Filter | None:
    return None if where is None else parse_filter(where)


def _source(documents: Documents, text: TextColumns | None, id: str | None) -> Source:
    from vecsearch.readers.source import as_source

    return as_source(documents, text, id)
