"""The tables, as numbered migrations. docs/format.md describes them."""

import sqlite3
import sys
from importlib import import_module
from typing import Any

APPLICATION_ID = 0x76656373  # "vecs"


def _version_1(db: Any) -> None:
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    state = {
        "revision": int,
        "layout": str,
        "documents": int,
        "next_number": int,
        "model": str,
        "model_checksum": str,
    }
    db.create_table("state", state, not_null=list(state))
    segments = {"name": str, "checksum": str, "positions": bytes, "live": bytes}
    db.create_table("segments", segments, pk="name", not_null=list(segments))
    db.create_table("changes", {"position": int, "characters": int}, pk="position")
    db.execute("""
        CREATE TABLE documents (
            position INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            metadata TEXT NOT NULL,
            text TEXT NOT NULL,
            respelled TEXT NOT NULL
        )
    """)


def _version_2(db: Any) -> None:
    paths = {"path": bytes, "id": str, "reading": str, "stamp": str, "digest": str, "is_exact": int}
    db.create_table("paths", paths, pk="path", not_null=["path", "id"])
    db["paths"].create_index(["id"])
    db.create_table(
        "vectors", {"position": int, "vector": bytes}, pk="position", not_null=["vector"]
    )
    # 0.1.0 kept keywords in FTS5. Its column `respelled` stays: dropping it takes SQLite 3.35.
    db.execute("DROP TABLE IF EXISTS keywords")
    for change in (
        "documents ADD COLUMN context TEXT NOT NULL DEFAULT ''",
        "state ADD COLUMN has_contexts INTEGER NOT NULL DEFAULT 0",
        "state ADD COLUMN is_of_passages INTEGER NOT NULL DEFAULT 0",
        "state ADD COLUMN reading TEXT NOT NULL DEFAULT '{}'",
    ):
        db.execute(f"ALTER TABLE {change}")


_MIGRATIONS = [_version_1, _version_2]
FORMAT_VERSION = len(_MIGRATIONS)


def import_sqlite_utils_alone() -> None:
    """Spare sqlite-utils its import of pandas: a third of a second, for types we never store.

    It changes sqlite-utils for the whole process, so only the command line calls it.
    """
    if "pandas" not in sys.modules:
        sys.modules["pandas"] = None  # type: ignore[assignment]
        try:
            import_module("sqlite_utils")
        finally:
            del sys.modules["pandas"]


def migrate(connection: sqlite3.Connection) -> None:
    """Bring the tables up to date, inside the caller's transaction.

    Only writers do: readers take every version as it is, since it may be read-only.
    """
    import sqlite_utils  # it imports pandas where that is installed, so only when needed

    migrations = sqlite_utils.Migrations("vecsearch")
    for migration in _MIGRATIONS:
        migrations(name=migration.__name__.lstrip("_"))(migration)
    migrations.apply(sqlite_utils.Database(connection, execute_plugins=False))
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
