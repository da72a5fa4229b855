"""Each write as one transaction over the rows, their keywords and their vectors."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from vecsearch.batches import Batch
from vecsearch.documents import Documents
from vecsearch.duplicates.options import DedupeOptions
from vecsearch.encoding.encoder import Encoder
from vecsearch.encoding.recipe import Recipe
from vecsearch.errors import InputError
from vecsearch.filters.conditions import Filter
from vecsearch.index.page_ids import PageIds
from vecsearch.index.revision_loader import RevisionLoader
from vecsearch.index.segment_updater import SegmentUpdater
from vecsearch.index.stored_model import StoredModel
from vecsearch.readers.source import Source, as_source
from vecsearch.results import WriteReport
from vecsearch.runtime.arrays import Ints
from vecsearch.runtime.feedback import progress
from vecsearch.store.database import Database
from vecsearch.store.transaction import Transaction
from vecsearch.store.upsert import OnAppend, Upsert, WriteMode

if TYPE_CHECKING:
    from vecsearch.duplicates.results import Deduplication, StoredDuplicates


@dataclass(frozen=True)
class Writer:
    database: Database
    model: StoredModel
    revisions: RevisionLoader

    def create(self, documents: Documents, recipe: Recipe, replace: bool) -> WriteReport:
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

    def upsert(self, documents: Documents, mode: WriteMode) -> WriteReport:
        source = as_source(documents)
        with self.database.writing() as transaction:
            pages = PageIds(transaction, source, prune=mode == "mirror")
            encoding = self._encoding(transaction)
            report = self._write(transaction, pages.source.batches(), encoding, mode)
            pages.record()
            return report

    def add_distinct(self, documents: Documents, options: DedupeOptions) -> WriteReport:
        """The check and the write share a lock, so two processes can't both add the same text."""
        from vecsearch.index.duplicate_gate import Gate

        source = as_source(documents)
        with self.database.writing() as transaction:
            pages = PageIds(transaction, source)
            batches = list(pages.source.batches())
            gate = Gate(self.revisions.of(transaction), batches, options)
            report = self._write(transaction, gate.passing(), self._encoding(transaction))
            report.skipped = gate.skipped(first_new=transaction.end - report.added)
            pages.record()
            return report

    def delete(self, ids: list[str] | None, where: Filter | None) -> int:
        with self.database.writing() as transaction:
            chosen = []
            if ids is not None:
                rows = transaction.rows_with(ids).values()
                chosen.append(np.array(sorted(row.position for row in rows), np.int64))
            if where is not None:
                reader = self.revisions.of(transaction)
                chosen.append(reader.matching(where, deleting=True).positions)
            doomed = reduce(np.intersect1d, chosen)
            self._delete(transaction, doomed)
            return len(doomed)

    def deduplicate(
        self, delete: bool, find: Callable[[Source], "Deduplication"]
    ) -> "StoredDuplicates":
        """When deleting, it holds the write lock throughout: a kept row can't change meanwhile."""
        from vecsearch.duplicates.results import StoredDuplicates

        with self.database.writing() if delete else self.database.reading() as snapshot:
            positions, ids = snapshot.positions(), list[str]()

            def batches() -> Iterator[Batch]:
                ids.clear()
                for batch in snapshot.batches(positions):
                    ids.extend(map(str, batch.ids or ()))
                    yield batch

            result = find(Source.of_batches(batches, lambda: self.model.encoder(snapshot.state)))
            if isinstance(snapshot, Transaction):
                self._delete(snapshot, positions[result.dropped.rows])
            return StoredDuplicates(result, ids)

    def _delete(self, transaction: Transaction, positions: Ints) -> None:
        if len(positions):
            with self._updating(transaction) as updater:
                transaction.delete(positions)
                updater.finish(overwritten=positions[:0])

    def _updating(self, transaction: Transaction) -> "closing[SegmentUpdater]":
        return closing(SegmentUpdater(transaction, self.model.vectors(transaction.state)))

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
        mode: WriteMode = "add",
    ) -> WriteReport:
        """With a recipe, the encoder is made from the stored texts, and all are encoded anew."""
        if isinstance(encoding, Encoder):
            with self._updating(transaction) as updater:
                upsert = _store(transaction, batches, mode, updater.appended)
                upsert.report.without_known_words = updater.finish(upsert.overwritten)
        else:
            upsert = _store(transaction, batches, mode, lambda start, texts: None)
            self.model.store(transaction, _make(encoding, transaction))
            with self._updating(transaction) as updater:
                upsert.report.without_known_words = updater.replace_all()
        return upsert.report


def _store(
    transaction: Transaction, batches: Iterable[Batch], mode: WriteMode, on_append: OnAppend
) -> Upsert:
    upsert = Upsert(transaction, mode, on_append)
    with progress("Storing") as advance:
        for batch in batches:
            upsert.write(batch)
            advance(len(batch))
    if mode == "mirror":
        upsert.prune()
    return upsert


def _make(recipe: Recipe, transaction: Transaction) -> Encoder:
    def texts() -> Iterator[str]:
        for block in transaction.texts_at(transaction.positions()):
            yield from block

    if transaction.state.documents or recipe.train is not False:
        return recipe.make(texts)
    # With nothing to fit on yet, the first write that has documents does it.
    return Encoder.load(recipe.model, dim=recipe.dim, weighting=recipe.weighting)
