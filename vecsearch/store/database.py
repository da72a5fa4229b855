"""An index's database: snapshots to read, and one write transaction at a time."""

import os
import random
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import NoReturn

from vecsearch.errors import (
    IndexExistsError,
    IndexNotFoundError,
    IndexVersionError,
    StorageError,
    UsageError,
)
from vecsearch.index_files import DATABASE
from vecsearch.runtime.feedback import log
from vecsearch.runtime.safe_files import sync
from vecsearch.store import folder, schema
from vecsearch.store.connections import BusyError, Connection, Pool
from vecsearch.store.snapshot import Snapshot, read_state
from vecsearch.store.transaction import Transaction

_NOTICE_SECONDS = 3.0
_READERS_WAIT_SECONDS = 60.0
# SQLite wipes a deleted row, but now and then not a copy that it left when moving the row to
# another page. Only rewriting the file removes that, which up to this size takes milliseconds.
_REWRITTEN_BYTES = 2_000_000


class Database:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._pool = Pool(folder)

    @property
    def is_writable(self) -> bool:
        return all(os.access(path, os.W_OK) for path in (self.folder, self.folder / DATABASE))

    def close(self) -> None:
        self._pool.closed = True
        self._pool.drop_idle()

    @contextmanager
    def reading(self) -> Iterator[Snapshot]:
        """One unchanging revision. Writers don't hold it up."""
        connection = self._pool.take()
        try:
            if not connection.verified:
                self._verify(connection)
            connection.run("BEGIN")
            yield Snapshot(connection, read_state(connection) or self._not_found())
        finally:
            self._pool.give_back(connection)

    @contextmanager
    def writing(self, wait: bool = True, dry_run: bool = False) -> Iterator[Transaction]:
        """A transaction that is durable if the block ends normally, and otherwise absent."""
        with self._locked(wait=wait) as connection:
            transaction = Transaction(connection, read_state(connection) or self._not_found())
            with nullcontext() if dry_run else self._committing(connection, transaction):
                yield transaction

    @contextmanager
    def creating(self, replace: bool) -> Iterator[Transaction]:
        """`writing`, from nothing. Until it commits, the old index stands, or there is none."""
        made_folder = self._claim_folder()
        try:
            with self._locked(create=True) as connection:
                state = read_state(connection)
                if state and not replace:
                    raise IndexExistsError(
                        f"There is already an index at {self.folder}; to start over, "
                        "use `replace=True`."
                    )
                transaction = Transaction.starting_over(connection, state)
                with self._committing(connection, transaction):
                    yield transaction
        except BaseException:
            self._remove_if_empty(made_folder)
            raise

    def vacuum(self) -> None:
        """Rewrite the database without its free pages, and empty the log of old ones."""
        with self._locked() as connection:
            connection.run("ROLLBACK")
            self._lock(connection, statement="VACUUM")
            deadline = time.monotonic() + _READERS_WAIT_SECONDS
            while not self._empty_log(connection, milliseconds=500):
                if time.monotonic() > deadline:
                    raise BusyError(
                        f"A long read of {self.folder} keeps old pages in the log; "
                        "compact again when it has ended."
                    )
                time.sleep(0.01)

    @contextmanager
    def _locked(self, create: bool = False, wait: bool = True) -> Iterator[Connection]:
        if wait and any(self._pool.writers_on_this_thread()):
            raise UsageError("An index can't be written from inside one of its own writes.")
        connection = self._pool.take(create)
        try:
            if not connection.verified and not self._verify(connection, create):
                connection.run("PRAGMA page_size = 8192")
                self._lock(connection, statement="PRAGMA journal_mode = WAL")
                self._lock(connection)
                self._migrate(connection)
                connection.run("COMMIT")
            self._lock(connection, wait)
            if not self._pool.is_current(connection):
                raise StorageError(f"{self.folder} was removed or replaced meanwhile; try again.")
            self._migrate(connection)  # which stands or falls with the write
            yield connection
        finally:
            self._pool.give_back(connection)

    def _lock(
        self, connection: Connection, wait: bool = True, statement: str = "BEGIN IMMEDIATE"
    ) -> None:
        """Wait for the write lock here, since SQLite's own waiting ignores Ctrl-C."""
        notice_at = time.monotonic() + _NOTICE_SECONDS
        while connection.run_unless_busy(statement) is None:
            if not wait:
                raise BusyError(f"The index at {self.folder} is being written.")
            if time.monotonic() > notice_at:
                log.warning("Waiting for another writer of %s to finish.", self.folder)
                notice_at = float("inf")
            time.sleep(random.uniform(0.0005, 0.004))
        connection.writing = True

    @contextmanager
    def _committing(self, connection: Connection, transaction: Transaction) -> Iterator[None]:
        settled = committed = False
        try:
            self._remove_unused_files(connection)
            layout = transaction.state.layout
            yield
            transaction.commit()
            committed = True
            # After a removal, the log still holds pages with the old text.
            settled = transaction.state.layout == layout and not transaction.removed
        finally:
            if not settled:
                self._tidy(connection, rewrite=committed and transaction.removed > 0)

    def _tidy(self, connection: Connection, rewrite: bool) -> None:
        """Drop the files that lost: the old ones after a commit, the new after a failure."""
        with suppress(StorageError, OSError, sqlite3.Error):
            connection.raw.rollback()
            self._lock(connection, wait=False)  # if another writer has it, that one tidies
            self._remove_unused_files(connection)
            connection.raw.rollback()
            size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            if rewrite and connection.value(size) <= _REWRITTEN_BYTES:
                connection.run_unless_busy("VACUUM")
            self._empty_log(connection)

    def _remove_unused_files(self, connection: Connection) -> None:
        models = [name for (name,) in connection.run("SELECT model FROM state")]
        segments = [name for (name,) in connection.run("SELECT name FROM segments")]
        folder.remove_unused(self.folder, segments, models)

    def _empty_log(self, connection: Connection, milliseconds: int = 0) -> bool:
        """While it waits, writers are held off, so that a stream of readers can move on."""
        result = connection.run_unless_busy("PRAGMA wal_checkpoint(TRUNCATE)", milliseconds)
        return result is not None and not result[0][0]

    def _verify(self, connection: Connection, create: bool = False) -> int:
        """The format version, once the database is known to be ours and safe to use."""
        connection.run("BEGIN")
        application = connection.value("PRAGMA application_id")
        version = connection.value("PRAGMA user_version")
        kinds = {kind for (kind,) in connection.run("SELECT type FROM sqlite_master")}
        if not kinds and not version:
            # Tables are made before any other file, so with other files here they were lost.
            if folder.own_files(self.folder) and connection.value("PRAGMA journal_mode") != "wal":
                raise folder.damaged(self.folder, "its database is empty")
            if not create:
                self._not_found()
        elif application != schema.APPLICATION_ID:
            raise folder.damaged(self.folder, f"{DATABASE} is not a vecsearch database")
        elif version > schema.FORMAT_VERSION:
            self._too_new(version)
        elif not kinds <= {"table", "index"}:
            raise folder.damaged(self.folder, "its database has triggers or views")
        connection.run("ROLLBACK")
        connection.verified = True
        return int(version)

    def _migrate(self, connection: Connection) -> None:
        version = connection.value("PRAGMA user_version")
        if version > schema.FORMAT_VERSION:
            self._too_new(version)
        if version < schema.FORMAT_VERSION:
            try:
                schema.migrate(connection.raw)
            except sqlite3.Error as error:
                raise connection.translate(error) from error

    def _too_new(self, version: int) -> NoReturn:
        raise IndexVersionError(
            f"The index at {self.folder} has format version {version}, from a newer "
            "vecsearch; upgrade vecsearch to open it."
        )

    def _not_found(self) -> NoReturn:
        raise IndexNotFoundError(f"There is no index at {self.folder}.")

    def _claim_folder(self) -> bool:
        """Make the folder, or see that it is ours to use. True if it is new."""
        try:
            if not self.folder.exists():
                self.folder.mkdir(parents=True, exist_ok=True)
                sync(self.folder.parent)
                return True
            if not self.folder.is_dir():
                raise IndexExistsError(f"{self.folder} is a file; choose another name.")
            foreign = folder.foreign_files(self.folder)
        except OSError as error:
            raise StorageError(f"Can't create {self.folder}: {error.strerror}.") from error
        if foreign and not (self.folder / DATABASE).exists():
            raise IndexExistsError(
                f"{self.folder} is not an index and holds other files ({foreign[0]!r}); "
                "choose a new or empty folder."
            )
        return False

    def _remove_if_empty(self, folder_too: bool) -> None:
        """Leave nothing behind after a first build that failed."""
        with suppress(StorageError, OSError, UsageError):
            if (self.folder / DATABASE).exists():
                connection = self._pool.take()
                try:
                    version = self._verify(connection, create=True)
                    self._lock(connection, wait=False)
                    if version and read_state(connection):
                        return
                    folder.remove_unused(self.folder, (), ())
                    folder.remove_database(self.folder)
                    connection.verified = False
                finally:
                    self._pool.give_back(connection)
            if folder_too:
                self.folder.rmdir()
