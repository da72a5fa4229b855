"""Changing the database: rows, and the record of what the segments lack."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, fields

from vecsearch.batches import BATCH_ROWS, NO_METADATA, Batch
from vecsearch.runtime.arrays import Array, Floats, Ints, slices
from vecsearch.store import paths
from vecsearch.store.connections import Connection
from vecsearch.store.snapshot import (
    IN_LIST,
    Segment,
    Snapshot,
    State,
    as_json,
    bound_rows,
)


class Transaction(Snapshot):
    def __init__(self, connection: Connection, state: State) -> None:
        super().__init__(connection, state)
        self.end = self.last_position() + 1  # the next row's position
        self.removed = 0  # rows that were deleted or overwritten
        self._changes_before, self._reading_before = connection.raw.total_changes, state.reading

    @classmethod
    def starting_over(cls, connection: Connection, old: State | None) -> "Transaction":
        """A transaction on an empty index that has no model yet."""
        transaction = cls(connection, State(old.revision if old else 0, "", 0, 1, "", ""))
        if old:
            connection.run("DELETE FROM documents")
            connection.run("DELETE FROM paths")
            transaction.end, transaction.removed = 1, old.documents
        return transaction

    def append(self, ids: Sequence[str], batch: Batch) -> bool:
        """Store at most BATCH_ROWS rows from `end` on. If an id is taken, none, and say False."""
        texts, names = batch.texts, "id, metadata, text"
        columns = [ids, batch.metadata or [NO_METADATA] * len(ids), texts]
        if batch.contexts:
            names, columns = f"{names}, context", [*columns, batch.contexts]
            self.state.has_contexts = True
        rows, values = bound_rows(*columns)
        try:
            self.connection.run(
                f"INSERT INTO documents({names}, respelled) SELECT *, '' FROM ({rows})", values
            )
        except sqlite3.IntegrityError:
            return False
        self.end += len(texts)
        self.state.documents += len(texts)
        return True

    def overwrite(self, positions: list[int], batch: Batch) -> None:
        contexts = batch.contexts or [""] * len(batch)
        paths.mark_edited(self, paths.ids_at(self, as_json(positions)))
        self.state.has_contexts |= any(contexts)
        metadata = batch.metadata or [NO_METADATA] * len(batch)
        rows, values = bound_rows(positions, metadata, batch.texts, contexts)
        self.connection.run(
            "UPDATE documents SET metadata = column2, text = column3, context = column4, "
            f"respelled = '' FROM ({rows}) WHERE position = column1",
            values,
        )
        self.mark_changed(positions)
        self.removed += len(positions)

    def store_vectors(self, positions: Sequence[int], vectors: Floats) -> None:
        """For at most BATCH_ROWS rows."""
        rows, values = bound_rows(positions, [vector.tobytes() for vector in vectors.astype("<f4")])
        self.connection.run(f"INSERT OR REPLACE INTO vectors {rows}", values)

    def rename(self, position: int, new_id: str) -> None:
        self.connection.run("UPDATE documents SET id = ? WHERE position = ?", [new_id, position])

    def delete(self, positions: Ints) -> None:
        """Delete rows that exist. Nothing may be appended afterwards."""
        for block in slices(len(positions), 16 * BATCH_ROWS):
            listed = as_json(positions[block])
            articles = paths.ids_at(self, listed)
            self.connection.run(f"DELETE FROM documents WHERE position {IN_LIST}", [listed])
            self.connection.run(f"DELETE FROM vectors WHERE position {IN_LIST}", [listed])
            paths.mark_edited(self, articles)
            self.mark_changed(positions[block])
        self.removed += len(positions)
        self.state.documents -= len(positions)

    def mark_changed(self, positions: Sequence[int] | Array) -> None:
        self.connection.run(
            "INSERT OR REPLACE INTO changes SELECT value, "
            "coalesce((SELECT length(text) FROM documents WHERE position = value), 0) "
            "FROM json_each(?)",
            [as_json(positions)],
        )

    def backlog(self) -> tuple[int, int]:
        """How many rows have changed since the segments did, and their texts' total length."""
        rows, characters = self.connection.run("SELECT count(*), total(characters) FROM changes")[0]
        return rows, int(characters)

    def set_segments(self, segments: Sequence[Segment], keep_changes: bool = False) -> None:
        self.connection.run("DELETE FROM segments")
        for segment in segments:
            self.connection.run("INSERT INTO segments VALUES (?, ?, ?, ?)", segment.packed())
        if not keep_changes:
            self.connection.run("DELETE FROM changes")
        self.state.layout = os.urandom(8).hex()

    def set_model(self, name: str, checksum: str) -> None:
        """Use another model, which voids all vectors."""
        self.state.model, self.state.model_checksum = name, checksum
        self.connection.run("DELETE FROM vectors")
        self.set_segments([])

    @contextmanager
    def making_no_revision(self) -> Iterator[None]:
        """For notes that no reader looks at."""
        before = self.connection.raw.total_changes
        yield
        self._changes_before += self.connection.raw.total_changes - before

    def commit(self) -> None:
        has_changed = self.connection.raw.total_changes != self._changes_before
        if has_changed or not self.state.revision or self.state.reading != self._reading_before:
            self.state.revision += 1
            names = [field.name for field in fields(State)]
            self.connection.run(
                f"INSERT OR REPLACE INTO state(rowid, {', '.join(names)}) "
                f"VALUES (1{', ?' * len(names)})",
                astuple(self.state),
            )
        self.connection.run("COMMIT")
