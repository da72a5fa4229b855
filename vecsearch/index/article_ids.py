"""Gives each article the same id, however a command names it.

`N/sub/a.md` is one document whether it comes alone or with `N`, and never the document of
another `a.md`. A file that was stored keeps its id. A new one is named from the folder above it
that was read before, with parent folders' names in front if another file has that id.
"""

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any

from vecsearch.arguments import has_surrogate
from vecsearch.readers.folders import Folder, articles_of, as_prefix
from vecsearch.readers.formats import File
from vecsearch.runtime.feedback import excerpt, log
from vecsearch.store.paths import PathRecord, StoredPaths
from vecsearch.store.snapshot import Snapshot

_SAMPLE = 200


class ArticleIds:
    """Paths are real ones, and are strings, since pathlib is slow for thousands of files."""

    def __init__(self, snapshot: Snapshot, stored: StoredPaths, origins: list[Any], prune: bool):
        self._snapshot, self._stored, self._prune = snapshot, stored, prune
        self._located = list(map(located, origins))
        self._named = {path for files in self._located for path in files}
        self.records = stored.get(self._named)
        self.prefixes: dict[Path, str] = {}  # of each folder's ids
        self._owners: dict[str, str] = {}  # of the ids given out here
        self.files: list[dict[str, File]] = []  # for each origin, with their ids
        for origin, files in zip(origins, self._located, strict=True):
            self.files.append(files and self._named_files(origin, files))

    def _named_files(self, origin: Any, files: dict[str, File]) -> dict[str, File]:
        folder = articles_of(origin)[0]
        prefix = self._known_prefix(folder)
        if prefix is None:
            prefix = self._new_prefix(folder, files)
        if isinstance(origin, Folder):
            self.prefixes[folder] = prefix
        start, named = len(as_folder(folder)), {}
        for path, file in files.items():
            known = self.records.get(path)
            id = (known and known.id) or self._free_id(path, prefix + _slashed(path[start:]))
            self._owners[id] = path
            named[path] = File(file.source, file.options, id, file.is_article, file.folder)
        return named

    def _known_prefix(self, folder: Path) -> str | None:
        """What the ids of the folder's files start with, if it or one above it has been read."""
        stored = records_above(self._stored, folder)
        for above in (folder, *folder.parents):
            if above in self.prefixes or above in stored:
                prefix = self.prefixes[above] if above in self.prefixes else stored[above].id
                return prefix + as_prefix(folder.relative_to(above).parts)
        return None

    def _new_prefix(self, folder: Path, files: dict[str, File]) -> str:
        """The fewest of the folder's names that keep its files from taking others' ids."""
        start, (first, file) = len(as_folder(folder)), next(iter(files.items()))
        given = str(file.article_id).count("/") - first[start:].count(os.sep)
        least = max(given, self._levels_to_root(folder))
        prefixes = [
            as_prefix(folder.parts[len(folder.parts) - levels :])
            for levels in range(least, len(folder.parts) + 1)
        ]
        for prefix in prefixes:
            if not any(self._is_taken(prefix + _slashed(path[start:]), path) for path in files):
                break
        if prefix != prefixes[0] and not files.keys() <= self.records.keys():
            log.warning(
                "Other files have these ids, so the new ones start with %s.", excerpt(prefix)
            )
        return prefix

    def _levels_to_root(self, folder: Path) -> int:
        """With no record of a folder, as after a move, the stored ids show where it started."""
        ids, shares = self._ids_without_file, []
        for above in (folder, *folder.parents) if ids else ():
            share = sum(_is_file(above / id) for id in ids) / len(ids)
            # A stray README.md further up is no evidence, unless ids lead back down to here.
            way_down = as_prefix(folder.relative_to(above).parts[:1])
            leads_here = any(id.startswith(way_down) for id in ids)
            shares.append(share if leads_here or (share > 0.5 and len(ids) > 1) else 0)
        return shares.index(max(shares)) if shares else 0

    @cached_property
    def _ids_without_file(self) -> list[str]:
        ids = {id.rpartition("#")[0] or id for id in self._snapshot.sample_ids(_SAMPLE)}
        paths = [id for id in ids if "." in id and not {"", ".."} & set(id.split("/"))]
        return [id for id in paths if not _is_file(self._stored.file_of(id))]

    def _free_id(self, path: str, id: str) -> str:
        if self._is_taken(id, path):
            for name in reversed(PurePath(path).parts[: -1 - id.count("/")]):
                id = as_prefix((name,)) + id
                if not self._is_taken(id, path):
                    break
        return id

    def _is_taken(self, id: str, path: str) -> bool:
        """A file that has gone gives up its id, and so does one that is being pruned."""
        owner = self._owners.get(id) or (not has_surrogate(id) and self._stored.file_of(id))
        if not owner or not _is_file(owner) or Path(owner).samefile(path):
            return False
        return owner in self._named or not self._prune


def located(origin: Any) -> dict[str, File]:
    """An origin's files that have an id, by their real paths."""
    folder, files = articles_of(origin)
    real = as_folder(folder)
    if isinstance(origin, Folder):
        start = len(as_folder(origin.path))
        return {real + file.source.path[start:]: file for file in files}
    return {real + PurePath(file.source.path).name: file for file in files}


def records_above(stored: StoredPaths, folder: Path) -> dict[Path, PathRecord]:
    """Of a real folder and those above it, the nearest first."""
    folders: Iterable[Path] = folder, *folder.parents
    found = stored.get(list(map(as_folder, folders)))
    return {above: found[as_folder(above)] for above in folders if as_folder(above) in found}


def as_folder(path: Path) -> str:
    return str(path).rstrip(os.sep) + os.sep


def _slashed(relative: str) -> str:
    return relative.replace(os.sep, "/")


def _is_file(path: str | Path | None) -> bool:
    return path is not None and os.path.isfile(path)  # noqa: PTH113  # it takes any name
