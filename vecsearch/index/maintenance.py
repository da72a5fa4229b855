"""Checking, repairing and compacting."""

from contextlib import closing

from vecsearch.index.segment_check import segment_problems
from vecsearch.index.segment_updater import SegmentUpdater
from vecsearch.index.stored_model import StoredModel
from vecsearch.store import folder
from vecsearch.store.database import Database
from vecsearch.store.snapshot import Snapshot
from vecsearch.store.transaction import Transaction


def check(database: Database, model: StoredModel, repair: bool) -> list[str]:
    if not (repair or database.is_writable):
        with database.reading() as snapshot:
            return _derived_problems(snapshot, model)
    # The write lock keeps the files that are being checked from being replaced.
    with database.writing(dry_run=not repair) as transaction:
        problems = _derived_problems(transaction, model)
        if problems and repair:
            _rebuild(transaction, model)
        return problems


def _derived_problems(snapshot: Snapshot, model: StoredModel) -> list[str]:
    if damage := snapshot.problems():
        raise folder.damaged(snapshot.connection.folder, " ".join(damage[0].split())[:150])
    model.verify(snapshot.state)
    for _ in snapshot.metadata_at(snapshot.positions()):
        pass  # decoding is the check
    return segment_problems(snapshot, model.vectors(snapshot.state))


def compact(database: Database, model: StoredModel) -> None:
    with database.writing() as transaction:
        _rebuild(transaction, model)
    database.vacuum()


def _rebuild(transaction: Transaction, model: StoredModel) -> None:
    with closing(SegmentUpdater(transaction, model.vectors(transaction.state))) as updater:
        updater.replace_all()
