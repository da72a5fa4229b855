"""Each write as one transaction over the rows, their keywords and their vectors."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from vecsearch.batches import Batch
from vecsearch.cache.follower import Follower
from vecsearch.cache.stored_model import StoredModel
from vecsearch.cache.views import Views
from vecsearch.embedding.encoder import Encoder
from vecsearch.embedding.recipe import Recipe
from vecsearch.errors import InputError
from vecsearch.filters.conditions import Filter
from vecsearch.formats.source import Source, as_source
from vecsearch.records import WriteReport
from vecsearch.runtime.arrays import Ints
from vecsearch.runtime.feedback import progress
from vecsearch.store.database import Database
from vecsearch.store.transaction import Transaction
from vecsearch.store.upsert import Mode, Upsert
from vecsearch.upkeep.page_ids import PageIds

if TYPE_CHECKING:
    from vecsearch.duplicates.results import Deduplication


@dataclass(frozen=True)
class StoredDuplicates:
    """`result` goes by positions among the documents; `ids` has the id at each."""

    result: "Deduplication"
    ids: list[str]


@dataclass(frozen=True)
class Writes:
    database: Database
    model: StoredModel
    views: Views

    def create(self, documents: Any, recipe: Recipe, replace: bool) -> WriteReport:
        source, encoder = as_source(documents), recipe.ready()
        is_meant_empty = isinstance(documents, tuple) and not documents  # the default
        with self.database.creating(replace) as transaction:
            if encoder:
                self.model.store(transaction, encoder)
            pages = PageIds(transaction, source)
            report = self._write(transaction, pages.source.batches(), encoder or recipe)
            if transaction.removed and not (report.added or is_meant_empty):
                raise InputError(
                    "The source has no documents, so replacing would empty the index; "
                    "nothing changed."
                )
            pages.record()
            return report

    def upsert(self, documents: Any, mode: Mode) -> WriteReport:
        source = as_source(documents)
        with self.database.writing() as transaction:
            pages = PageIds(transaction, source, prune=mode == "mirror")
            encoding = self._encoding(transaction)
            report = self._write(transaction, pages.source.batches(), encoding, mode)
            pages.record()
            return report

    def add_distinct(self, documents: Any, threshold: float | None) -> WriteReport:
        """The check and the write share a lock, so two processes can't both add the same text."""
        from vecsearch.upkeep.gate import Gate

        source = as_source(documents)
        with self.database.writing() as transaction:
            pages = PageIds(transaction, source)
            batches = list(pages.source.batches())
            gate = Gate(transaction, self.views.of(transaction), batches, threshold)
            report = self._write(transaction, gate.passing(), self._encoding(transaction))
            report.skipped = gate.skipped(first_new=transaction.end - report.added)
            pages.record()
            return report

    def delete(self, ids: list[str] | None, where: Filter | None) -> int:
        with self.database.writing() as transaction:
            chosen = []
            if ids is not None:
                rows = transaction.rows_with(ids).values()
                chosen.append(np.array(sorted(row[0] for row in rows), np.int64))
            if where is not None:
                view = self.views.of(transaction)
                chosen.append(view.matching(transaction, where, deleting=True).positions)
            doomed = reduce(np.intersect1d, chosen)
            self._delete(transaction, doomed)
            return len(doomed)

    def deduplicate(self, delete: bool, options: dict[str, Any]) -> StoredDuplicates:
        """When deleting, it holds the write lock throughout: a kept row can't change meanwhile."""
        from vecsearch.duplicates.files import deduplicate_files

        with self.database.writing() if delete else self.database.reading() as snapshot:
            positions, ids = snapshot.positions(), list[str]()

            def batches() -> Iterator[Batch]:
                ids.clear()
                for batch in snapshot.batches(positions):
                    ids.extend(map(str, batch.ids or ()))
                    yield batch

            options["model"] = options.get("model") or self.model.encoder(snapshot.state)
            result = deduplicate_files(Source.of_batches(batches), **options)
            if isinstance(snapshot, Transaction):
                self._delete(snapshot, positions[result.dropped.rows])
            return StoredDuplicates(result, ids)

    def _delete(self, transaction: Transaction, positions: Ints) -> None:
        if len(positions):
            encoder = self.model.encoder(transaction.state)
            with closing(Follower(transaction, encoder)) as follower:
                transaction.delete(positions)
                follower.finish(encoder, overwritten=positions[:0])

    def reencode(self, recipe: Recipe) -> WriteReport:
        with self.database.writing() as transaction:
            report = self._write(transaction, [], recipe)
            report.replaced = transaction.state.documents
            return report

    def _encoding(self, transaction: Transaction) -> Encoder | Recipe:
        encoder = self.model.encoder(transaction.state)
        return Recipe(encoder) if encoder.needs_fitting else encoder

    def _write(
        self,
        transaction: Transaction,
        batches: Iterable[Batch],
        encoding: Encoder | Recipe,
        mode: Mode = "add",
    ) -> WriteReport:
        """With a recipe, the encoder is made from the stored texts, and all are encoded anew."""
        encoder = encoding if isinstance(encoding, Encoder) else None
        with closing(Follower(transaction, encoder)) as follower:
            upsert = Upsert(transaction, mode, follower.appended)
            with progress("Storing") as advance:
                for batch in batches:
                    upsert.write(batch)
                    advance(len(batch))
            if mode == "mirror":
                upsert.prune()
            if isinstance(encoding, Encoder):
                blank = follower.finish(encoding, upsert.overwritten)
            else:
                encoder = _make(encoding, transaction)
                self.model.store(transaction, encoder)
                blank = follower.encode_all(encoder)
        upsert.report.without_known_words = blank
        return upsert.report


def _make(recipe: Recipe, transaction: Transaction) -> Encoder:
    def texts() -> Iterator[str]:
        for block in transaction.texts_at(transaction.positions()):
            yield from block

    if transaction.state.documents or recipe.train is not False:
        return recipe.make(texts)
    # With nothing to fit on yet, the first write that has documents does it.
    return Encoder.load(recipe.model, dim=recipe.dim, weighting=recipe.weighting)
