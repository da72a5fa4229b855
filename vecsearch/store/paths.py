"""The files and folders that an index has read: their ids, how they were read, and their state.

Paths are relative to the index, so the two can move together. A folder's path ends in a slash,
and its `id` is what the ids of its files start with. A table has no id.
"""

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from vecsearch.batches import BATCH_ROWS
from vecsearch.citations import whole_of
from vecsearch.runtime.arrays import Ints, slices
from vecsearch.store.snapshot import IN_LIST, Row, Snapshot, as_json, bound_rows


class PathRecord(NamedTuple):
    id: str
    reading: str | None = None  # JSON options, for what a command named
    # For an article whose documents nobody has changed since it was read:
    stamp: str | None = None  # its size and times
    digest: str | None = None  # a hash of its content
    is_exact: bool = False  # no update has kept keys that the file doesn't give


class StoredPaths:
    """All paths given and returned are absolute and free of links. A folder's ends in a slash."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._run = snapshot.connection.run
        self._home = snapshot.connection.folder.resolve()
        self._relative = cache(self._relative_folder)
        self.is_empty = not self._run("SELECT 1 FROM paths LIMIT 1")

    def get(self, paths: Collection[str]) -> dict[str, PathRecord]:
        if self.is_empty:
            return {}
        by_key, found = {self._key(path): path for path in paths}, {}
        keys = list(by_key)
        for block in slices(len(keys), BATCH_ROWS):
            rows, values = bound_rows(keys[block])
            for key, *record in self._run(f"SELECT * FROM paths WHERE path IN ({rows})", values):
                found[by_key[key]] = PathRecord(*record)
        return found

    def file_of(self, id: str) -> str | None:
        for (key,) in (
            () if self.is_empty else self._run("SELECT path FROM paths WHERE id = ?", [id])
        ):
            return os.path.normpath(self._home / os.fsdecode(key))
        return None

    def has_any(self, ids: Sequence[str]) -> bool:
        """Whether there is a document with one of these ids, or a passage of one."""
        listed = "(SELECT value AS id FROM json_each(?)) AS paths"
        return bool(self._run(f"SELECT 1 FROM {listed} WHERE {_IN_USE} LIMIT 1", [as_json(ids)]))

    def put(self, records: Mapping[str, PathRecord]) -> None:
        """An article takes its id over from any other file, if it has documents."""
        ids = as_json([r.id for path, r in records.items() if r.id and not path.endswith(os.sep)])
        self._run(f"DELETE FROM paths WHERE id {IN_LIST}", [ids])
        rows = [(self._key(path), *record) for path, record in records.items()]
        for block in slices(len(rows), BATCH_ROWS // 2):
            select, values = bound_rows(*zip(*rows[block], strict=True))
            self._run(f"INSERT OR REPLACE INTO paths {select}", values)
        self._run(f"DELETE FROM paths WHERE id {IN_LIST} AND NOT {_IN_USE}", [ids])

    def _key(self, path: str) -> bytes:
        folder, _, name = path.rpartition(os.sep)
        return self._relative(folder) + os.fsencode(name)

    def _relative_folder(self, folder: str) -> bytes:
        with suppress(ValueError):  # another drive
            folder = os.path.relpath(folder + os.sep, self._home)
        return os.fsencode(folder.replace(os.sep, "/") + "/")


# "$" sorts next after the "#" of passages' ids.
_IN_USE = """(
    EXISTS (SELECT 1 FROM documents WHERE id = paths.id)
    OR EXISTS (SELECT 1 FROM documents WHERE id > paths.id || '#' AND id < paths.id || '$')
)"""
_WITH_PIECES = """json_each(?) CROSS JOIN documents
    ON documents.id >= value AND documents.id < value || '$' WHERE documents.id = value
    OR substr(documents.id, length(value) + 1, 1) = '#'
    AND substr(documents.id, length(value) + 2) NOT GLOB '*[^0-9a-f-]*'"""


def positions_named_after(snapshot: Snapshot, ids: Sequence[str]) -> Ints:
    """Of the documents with these ids, or with ids like those of their pieces."""
    return snapshot.integers("position", _WITH_PIECES, [as_json(ids)])


def positions_under(snapshot: Snapshot, prefixes: Sequence[str]) -> Ints:
    ranges = "documents.id >= value AND documents.id < value || char(0x10FFFF)"
    source = f"json_each(?) CROSS JOIN documents ON {ranges}"
    return snapshot.integers("position", source, [as_json(prefixes)])


def wholes_of(snapshot: Snapshot, rows: Sequence[Row]) -> list[str]:
    return list(map(whole_of, (row.id for row in rows), snapshot.metadata_of(rows)))


def passages_of(snapshot: Snapshot, ids: Sequence[str]) -> list[Row]:
    if not snapshot.state.has_contexts:
        return []
    rows, wanted = snapshot.rows_at(positions_named_after(snapshot, ids)), set(ids)
    pairs = zip(rows, wholes_of(snapshot, rows), strict=True)
    return [row for row, whole in pairs if row.context and whole in wanted]


def ids_at(snapshot: Snapshot, positions: str) -> set[str]:
    """The ids that the files of the documents at these positions (as JSON) would have."""
    if not snapshot.connection.run("SELECT 1 FROM paths WHERE id > '' LIMIT 1"):
        return set()
    rows = snapshot.connection.run(
        f"SELECT id FROM documents WHERE position {IN_LIST}", [positions]
    )
    ids = {name for (id,) in rows for name in (id, id.rpartition("#")[0])}
    return {id for id in ids if id and not id.endswith("/")}


def mark_edited(snapshot: Snapshot, ids: set[str]) -> None:
    """These files must be read again. One with no document left is forgotten."""
    if ids:
        run, listed = snapshot.connection.run, [as_json(list(ids))]
        run(f"UPDATE paths SET stamp = NULL, digest = NULL WHERE id {IN_LIST}", listed)
        run(f"DELETE FROM paths WHERE id {IN_LIST} AND NOT {_IN_USE}", listed)
