"""SQLite connections that threads can share and that never cross a fork."""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import Any

from vecsearch.errors import IndexNotFoundError, StorageError, UsageError
from vecsearch.index_files import DATABASE
from vecsearch.runtime.safe_files import sqlite_uri
from vecsearch.store import folder

_OLDEST_SQLITE = (3, 34)
_FORK_WAIT_SECONDS = 5.0
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, None)


class BusyError(StorageError):
    """Another connection holds the lock."""


@cache
def _check_sqlite() -> None:
    """Without this, what SQLite lacks would look like damage to the index."""
    needs = f"An index needs SQLite {'.'.join(map(str, _OLDEST_SQLITE))} or later"
    fix = "use a Python from python.org, uv or conda-forge"
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise StorageError(f"{needs}, and this Python has {sqlite3.sqlite_version}; {fix}.")
    with closing(sqlite3.connect(":memory:")) as probe:
        try:
            probe.execute("SELECT json('1')")
        except sqlite3.OperationalError as error:
            raise StorageError(f"{needs}, built with JSON ({error}); {fix}.") from error


class Connection:
    """Runs SQL, and turns SQLite's errors into ours."""

    def __init__(self, folder: Path, mode: str) -> None:
        self.folder = folder
        self.identity: object = None
        self.verified = False
        self.writing = False
        _check_sqlite()
        try:
            self.raw = sqlite3.connect(
                f"{sqlite_uri(folder / DATABASE)}?{mode}",
                uri=True,
                timeout=60,  # only recovery and a closing checkpoint ever hold a reader up
                isolation_level=None,
                check_same_thread=False,
            )
        except sqlite3.Error as error:
            raise self.translate(error) from error
        try:
            # fullfsync: on macOS a plain fsync leaves the data in the drive's cache.
            # secure_delete: builds of SQLite differ in whether they wipe what is deleted.
            self.raw.executescript("""
                PRAGMA trusted_schema = OFF; PRAGMA synchronous = FULL;
                PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;
                PRAGMA temp_store = MEMORY; PRAGMA cache_size = -65536;
            """)
        except sqlite3.Error as error:
            self.raw.close()
            raise self.translate(error) from error

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        try:
            return self.raw.execute(sql, parameters).fetchall()
        except sqlite3.IntegrityError:
            raise
        except sqlite3.Error as error:
            raise self.translate(error) from error

    def run_unless_busy(self, sql: str, milliseconds: int = 0) -> list[Any] | None:
        self.run(f"PRAGMA busy_timeout = {milliseconds}")
        try:
            return self.run(sql)
        except BusyError:
            return None
        finally:
            self.run("PRAGMA busy_timeout = 60000")

    def value(self, sql: str, parameters: Sequence[Any] = ()) -> Any:
        return self.run(sql, parameters)[0][0]

    def translate(self, error: sqlite3.Error) -> StorageError:
        code = getattr(error, "sqlite_errorcode", None)
        code = code and code & 0xFF
        if code == sqlite3.SQLITE_BUSY:
            return BusyError(f"The index at {self.folder} is locked by another process.")
        if code in _DAMAGE and not isinstance(error, sqlite3.ProgrammingError):
            return folder.damaged(self.folder, str(error)[:100])
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            return StorageError(f"Can't write to {self.folder}: {error}; free some disk space.")
        return StorageError(f"Can't use the index at {self.folder}: {error}.")


class Pool:
    """Idle connections to one index."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.closed = False
        self._file = str(folder / DATABASE)
        self._idle: list[Connection] = []
        self._frozen = False
        _pools.add(self)

    def take(self, create: bool = False) -> Connection:
        if self.closed:
            raise UsageError("This index is closed; open it again.")
        with _gate:
            connection = self._reuse() or self._connect(create)
            _in_use[connection] = threading.get_ident()
        return connection

    def give_back(self, connection: Connection) -> None:
        try:
            with suppress(sqlite3.Error):
                connection.raw.rollback()
            connection.writing = False
            if self.closed or self._frozen or not connection.verified:
                connection.raw.close()
            elif connection in _in_use:
                self._idle.append(connection)
        finally:
            _in_use.pop(connection, None)

    def is_current(self, connection: Connection) -> bool:
        """False if the database file was deleted or swapped under the connection."""
        return connection.identity == self._identity()

    def drop_idle(self) -> None:
        while self._idle:
            with suppress(IndexError):
                self._idle.pop().raw.close()

    def _reuse(self) -> Connection | None:
        while self._idle:
            connection = self._idle.pop()
            if self.is_current(connection):
                return connection
            connection.raw.close()
        return None

    def _identity(self) -> tuple[int, int] | None:
        try:
            status = os.stat(self._file)  # noqa: PTH116
        except OSError:
            return None
        return status.st_dev, status.st_ino

    def _connect(self, create: bool) -> Connection:
        identity = self._identity()
        if identity is None and not create:
            raise IndexNotFoundError(f"There is no index at {self.folder}.")
        if any(identity == inherited.identity for inherited in _inherited):
            raise StorageError(
                f"This process was forked while the index at {self.folder} was in use, which "
                'SQLite does not allow; start workers with multiprocessing\'s "spawn".'
            )
        folder.check_no_links(self.folder)
        # Reading a WAL database takes a shared-memory file, which a read-only folder can't get.
        # With no log to read, it can be taken as unchanging for the length of one operation.
        read_only = not os.access(self.folder, os.W_OK)
        self._frozen = read_only and not Path(self._file + "-wal").exists()
        mode = "immutable=1" if self._frozen else "mode=rwc" if create else "mode=rw"
        connection = Connection(self.folder, mode)
        connection.identity = identity or self._identity()
        return connection

    def writers_on_this_thread(self) -> Iterator[Connection]:
        me = threading.get_ident()
        for connection, thread in _in_use.copy().items():
            if thread == me and connection.writing and connection.folder == self.folder:
                yield connection


# SQLite tracks file locks per process. A child that inherits an open connection believes it
# holds locks that it doesn't, and can lose writes. So connections are closed before a fork.
_pools: weakref.WeakSet[Pool] = weakref.WeakSet()
_in_use: dict[Connection, int] = {}  # with the thread that has it
_inherited: list[Connection] = []  # kept so that they are never closed
_gate = threading.RLock()


def _before_fork() -> None:
    _gate.acquire()
    deadline, me = time.monotonic() + _FORK_WAIT_SECONDS, threading.get_ident()
    while set(_in_use.copy().values()) - {me} and time.monotonic() < deadline:
        time.sleep(0.001)
    for pool in list(_pools):
        pool.drop_idle()


def _in_child() -> None:
    for connection, thread in _in_use.items():
        if thread == threading.get_ident() and not connection.writing:
            connection.raw.close()  # an unfinished iteration; it changes nothing on disk
        else:
            _inherited.append(connection)
    _in_use.clear()
    global _gate
    _gate = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=lambda: _gate.release(), after_in_child=_in_child
    )
