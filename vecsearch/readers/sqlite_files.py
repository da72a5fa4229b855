"""A table or query of a user's SQLite database, which is opened read-only."""

import sqlite3
from collections.abc import Container, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from vecsearch.errors import InputError, StorageError
from vecsearch.readers.headers import simplified
from vecsearch.readers.options import ReadOptions, Records
from vecsearch.readers.typed_columns import for_json, records_of
from vecsearch.runtime.feedback import excerpt
from vecsearch.runtime.safe_files import sqlite_uri

_ROWS = 1024


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@contextmanager
def _selecting(
    path: Path, name: str, options: ReadOptions
) -> Iterator[tuple[sqlite3.Cursor, str | None]]:
    """A cursor over the rows, and the table's name if they are a table's."""
    try:
        with closing(
            sqlite3.connect(f"{sqlite_uri(path.resolve())}?mode=ro", uri=True)
        ) as database:
            database.execute("PRAGMA trusted_schema = OFF")
            database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # ATTACH and VACUUM INTO write
            table = None if options.sql else _choose_table(database, name, options.table)
            cursor = database.execute(options.sql or f"SELECT * FROM {_quoted(table or '')}")
            columns = [column[0] for column in cursor.description or ()]
            if not columns or len(set(columns)) != len(columns):
                raise InputError(f"The query of {name} must select columns with distinct names.")
            yield cursor, table
    except sqlite3.Error as error:
        raise InputError(f"Can't read {name}: {str(error)[:200]}.") from error


def _choose_table(database: sqlite3.Connection, name: str, wanted: str | None) -> str:
    kinds = "'table', 'view'" if wanted else "'table'"
    sql = f"SELECT name FROM sqlite_master WHERE type IN ({kinds}) AND name NOT GLOB 'sqlite_*'"
    tables = [table for (table,) in database.execute(sql)]
    matching = [t for t in tables if wanted is None or simplified(t) == simplified(wanted)]
    if len(matching) != 1:
        listed = ", ".join(map(excerpt, tables)) or "none"
        raise InputError(f"Choose a table of {name} with `table=`, or use `sql=`; it has {listed}.")
    return matching[0]


def sqlite_records(path: Path, name: str, options: ReadOptions) -> Iterator[Records]:
    with _selecting(path, name, options) as (cursor, _):
        columns, first = [column[0] for column in cursor.description], 1
        while rows := cursor.fetchmany(_ROWS):
            cells = (for_json(list(column), "any") for column in zip(*rows, strict=True))
            yield records_of(dict(zip(columns, cells, strict=True)), f"{name}, row ", first)
            first += len(rows)


def copy_sqlite(
    path: Path, name: str, options: ReadOptions, target: Path, dropped: Container[int]
) -> None:
    """A new database with the one table, its columns' declared types, and the rows kept."""
    with _selecting(path, name, options) as (cursor, table):
        types = dict(
            cursor.connection.execute("SELECT name, type FROM pragma_table_xinfo(?)", [table])
        )
        columns = [
            f"{_quoted(c)} {_quoted(types[c]) if types.get(c) else ''}"
            for c, *_ in cursor.description
        ]
        into = _quoted(table or "rows")
        try:
            with closing(sqlite3.connect(target)) as copy, copy:
                copy.execute("PRAGMA journal_mode = OFF")
                copy.execute(f"CREATE TABLE {into} ({', '.join(columns)})")
                rows = (row for number, row in enumerate(cursor, 1) if number not in dropped)
                copy.executemany(
                    f"INSERT INTO {into} VALUES ({','.join('?' * len(columns))})", rows
                )
        except sqlite3.Error as error:
            raise StorageError(f"Can't write the copy of {name}: {error}.") from error
