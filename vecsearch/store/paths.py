"""Which file each whole-file document came from, and which folders have been read.

Paths are relative to the index, so the two can move together. A folder's path ends in a slash,
and its `id` is what the ids of its files start with.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from vecsearch.store.snapshot import IN_LIST, Snapshot


class StoredPaths:
    """All paths given and returned are absolute and free of links."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._run = snapshot.connection.run
        self._home = snapshot.connection.folder.resolve()

    def id_of(self, file: Path) -> str | None:
        return self._id_under(self._key(file))

    def prefix_of(self, folder: Path) -> str | None:
        return self._id_under(self._key(folder) + b"/")

    def file_of(self, id: str) -> Path | None:
        for (key,) in self._run("SELECT path FROM paths WHERE id = ?", [id]):
            return Path(os.path.normpath(self._home / os.fsdecode(key)))
        return None

    def is_stored(self, id: str) -> bool:
        """Whether there is a document with this id, or a passage of one."""
        return bool(self._run(f"SELECT 1 FROM (SELECT ? AS id) AS paths WHERE {_IN_USE}", [id]))

    def set_folder(self, folder: Path, prefix: str) -> None:
        self._set(self._key(folder) + b"/", prefix)

    def set_file(self, file: Path, id: str) -> None:
        if self.id_of(file) != id and self.is_stored(id):
            self._run("DELETE FROM paths WHERE id = ?", [id])
            self._set(self._key(file), id)

    def _set(self, key: bytes, id: str) -> None:
        if self._id_under(key) != id:  # a write that changes nothing makes no revision
            self._run("INSERT OR REPLACE INTO paths(path, id) VALUES (?, ?)", [key, id])

    def _id_under(self, key: bytes) -> str | None:
        return next((id for (id,) in self._run("SELECT id FROM paths WHERE path = ?", [key])), None)

    def _key(self, path: Path) -> bytes:
        name = str(path)
        with suppress(ValueError):  # another drive
            name = os.path.relpath(path, self._home)
        return os.fsencode(name.replace(os.sep, "/"))


# "$" sorts next after the "#" of passages' ids.
_IN_USE = """(
    EXISTS (SELECT 1 FROM documents WHERE id = paths.id)
    OR EXISTS (SELECT 1 FROM documents WHERE id > paths.id || '#' AND id < paths.id || '$')
)"""


def ids_at(snapshot: Snapshot, positions: str) -> set[str]:
    """The ids that the files of the documents at these positions (as JSON) would have."""
    if not snapshot.connection.run("SELECT 1 FROM paths LIMIT 1"):
        return set()
    rows = snapshot.connection.run(
        f"SELECT id FROM documents WHERE position {IN_LIST}", [positions]
    )
    ids = {name for (id,) in rows for name in (id, id.rpartition("#")[0])}
    return {id for id in ids if id and not id.endswith("/")}


def forget_unused(snapshot: Snapshot, ids: Iterable[str]) -> None:
    for id in ids:
        snapshot.connection.run(f"DELETE FROM paths WHERE id = ? AND NOT {_IN_USE}", [id])
