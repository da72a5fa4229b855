"""Each write as one transaction over the rows and their segments."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import reduce
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from vecsearch.batches import Batch, with_vectors
from vecsearch.documents import Vectors
from vecsearch.duplicates.options import DedupeOptions
from vecsearch.encoding.adapting import is_needed
from vecsearch.encoding.encoder import Encoder
from vecsearch.encoding.sentence_encoder import encoder_of_vectors
from vecsearch.errors import InputError, UsageError
from vecsearch.filters.conditions import Filter
from vecsearch.fitting.recipe import Recipe
from vecsearch.index.adapting_check import is_due, suited_encoder
from vecsearch.index.document_vectors import DocumentVectors
from vecsearch.index.intake import Intake
from vecsearch.index.revision_loader import RevisionLoader
from vecsearch.index.segment_updater import SegmentUpdater
from vecsearch.index.stored_model import StoredModel
from vecsearch.own_vectors import as_matrix
from vecsearch.readers.source import Source
from vecsearch.results import WriteReport
from vecsearch.runtime import jit
from vecsearch.runtime.arrays import Ints
from vecsearch.runtime.feedback import progress
from vecsearch.store import paths
from vecsearch.store.database import Database
from vecsearch.store.transaction import Transaction
from vecsearch.store.upsert import Upsert, WriteMode

if TYPE_CHECKING:
    from vecsearch.duplicates.results import Deduplication, StoredDuplicates

_LARGE_SOURCE = 10_000_000  # characters
_NEW_INDEX_READING = '{"split":"passages"}'  # one of format 1 goes on keeping files whole


@dataclass(frozen=True)
class Writer:
    database: Database
    model: StoredModel
    revisions: RevisionLoader

    def create(
        self,
        source: Source,
        vectors: Vectors | None,
        recipe: Recipe,
        replace: bool,
        may_empty: bool,
    ) -> WriteReport:
        encoder = recipe.ready()
        with self.database.creating(replace) as transaction:
            transaction.state.reading = _NEW_INDEX_READING
            intake = Intake(transaction, source, "add", as_given=vectors is not None)
            first, batches = _peeked(with_vectors(intake.source.batches(), vectors))
            own = first.vectors if first else None if vectors is None else as_matrix(vectors)
            if own is not None:
                encoder = recipe.for_vectors(own)
            if encoder:
                self.model.store(transaction, encoder)
            report = self._write(transaction, intake, batches, encoder or recipe)
            if transaction.removed and not (report.added or may_empty):
                raise InputError(
                    "The source has no documents, so replacing would empty the index; "
                    "nothing changed."
                )
            intake.record(report, is_new_index=True)
            return report

    def upsert(self, source: Source, vectors: Vectors | None, mode: WriteMode) -> WriteReport:
        with self.database.writing() as transaction:
            intake = Intake(transaction, source, mode, as_given=vectors is not None)
            first, batches = _peeked(with_vectors(intake.source.batches(), vectors))
            encoding = self._encoding(transaction, first)
            report = self._write(transaction, intake, batches, encoding, mode)
            intake.record(report)
            return report

    def add_distinct(
        self, source: Source, vectors: Vectors | None, options: DedupeOptions, where: Filter | None
    ) -> WriteReport:
        """The check and the write share a lock, so two processes can't both add the same text."""
        from vecsearch.index.duplicate_gate import Gate

        with self.database.writing() as transaction:
            intake = Intake(transaction, source, "add", as_given=vectors is not None)
            batches = list(with_vectors(intake.source.batches(), vectors))
            reader = self.revisions.of(transaction)
            encoding = self._encoding(transaction, batches[0] if batches else None)
            gate = Gate(reader, self.model.encoder(transaction.state), batches, options, where)
            report = self._write(transaction, intake, gate.passing(), encoding)
            report.skipped = gate.skipped(first_new=transaction.end - report.added)
            intake.record(report)
            return report

    def delete(self, ids: list[str] | None, where: Filter | None) -> int:
        with self.database.writing() as transaction:
            chosen = []
            if ids is not None:
                rows = [*transaction.rows_with(ids).values(), *paths.passages_of(transaction, ids)]
                chosen.append(np.array(sorted({row.position for row in rows}), np.int64))
            if where is not None:
                reader = self.revisions.of(transaction)
                chosen.append(reader.matching(where, deleting=True).positions)
            doomed = reduce(np.intersect1d, chosen)
            self._delete(transaction, doomed)
            return len(doomed)

    def deduplicate(
        self, delete: bool, where: Filter | None, find: Callable[[Source], "Deduplication"]
    ) -> "StoredDuplicates":
        """When deleting, it holds the write lock throughout: a kept row can't change meanwhile."""
        from vecsearch.duplicates.results import StoredDuplicates

        with self.database.writing() if delete else self.database.reading() as snapshot:
            ids = list[str]()
            if where is None:
                positions = snapshot.positions()
            else:
                positions = self.revisions.of(snapshot).matching(where, deleting=delete).positions

            def batches(has_vectors: bool) -> Iterator[Batch]:
                ids.clear()
                for batch in self.model.batches(snapshot, positions, has_vectors):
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
            blank = self._switch(transaction, _make(recipe, transaction))
            return WriteReport(replaced=transaction.state.documents, without_known_words=len(blank))

    def _encoding(self, transaction: Transaction, first: Batch | None) -> Encoder | Recipe:
        encoder = self.model.encoder(transaction.state)
        is_open = encoder.can_adapt and not transaction.state.documents  # not chosen, nor used
        if is_open and first and first.vectors is not None:
            encoder = encoder_of_vectors(first.vectors, None)
            self.model.store(transaction, encoder)
        return Recipe(encoder) if encoder.needs_fitting else encoder

    def _write(
        self,
        transaction: Transaction,
        intake: Intake,
        batches: Iterable[Batch],
        encoding: Encoder | Recipe,
        mode: WriteMode = "add",
    ) -> WriteReport:
        """With a recipe, the encoder is made from the stored texts, and all are encoded anew."""
        if isinstance(encoding, Recipe):
            upsert = Upsert(transaction, mode, lambda start, batch: None, None)
            _store(upsert, intake, batches, None)
            encoder = _make(encoding, transaction)
        else:
            before = transaction.state.documents
            first, batches = _peeked(batches)
            with self._updating(transaction) as updater:
                # Encoding while storing would be in vain if the model is then adapted.
                is_vain = first and not before and encoding.can_adapt and is_needed(first.texts)
                on_append = (lambda start, batch: None) if is_vain else updater.appended
                encode = DocumentVectors(encoding).encode_to_store
                upsert = Upsert(transaction, mode, on_append, encode)
                _store(upsert, intake, batches, encoding)
                report, encoder = upsert.report, encoding
                written = report.added + report.replaced
                if is_due(encoding, before, transaction.state.documents, written):
                    encoder = suited_encoder(encoding, transaction)
                if encoder is encoding:
                    report.without_known_words = updater.finish(upsert.overwritten)
                    return report
        blank = self._switch(transaction, encoder)
        upsert.report.without_known_words = int(np.isin(blank, upsert.written).sum())
        return upsert.report

    def _switch(self, transaction: Transaction, encoder: Encoder) -> Ints:
        """Give every document this encoder's vector. Returns the positions of zero vectors."""
        self.model.store(transaction, encoder)
        if encode := DocumentVectors(encoder).encode_to_store:
            positions, start = transaction.positions(), 0
            for texts in transaction.texts_at(positions):
                own = positions[start : start + len(texts)].tolist()
                transaction.store_vectors(own, encode(texts))
                start += len(texts)
        with self._updating(transaction) as updater:
            return updater.replace_all()


def _peeked(batches: Iterable[Batch]) -> tuple[Batch | None, Iterator[Batch]]:
    """The first batch, and all of them."""
    rest = iter(batches)
    first = next(rest, None)
    return first, chain([] if first is None else [first], rest)


def _store(
    upsert: Upsert, intake: Intake, batches: Iterable[Batch], encoder: Encoder | None
) -> None:
    if intake.source.size_hint > _LARGE_SOURCE:
        jit.expect_long_run()
    with progress("Storing") as advance:
        for batch in batches:
            if batch.vectors is not None:
                if encoder is None:
                    raise UsageError("This index averages words, and takes no `vectors=`.")
                encoder_of_vectors(batch.vectors, encoder)  # refuses those that don't suit it
            upsert.write(batch)
            advance(len(batch))
    upsert.finish(intake.spared())


def _make(recipe: Recipe, transaction: Transaction) -> Encoder:
    def texts() -> Iterator[str]:
        for block in transaction.texts_at(transaction.positions()):
            yield from block

    if transaction.state.documents or recipe.learns:
        return suited_encoder(recipe.make(texts), transaction)
    # With nothing to fit on yet, the first write that has documents does it.
    return recipe.base
