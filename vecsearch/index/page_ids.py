"""Gives each file that is one document the same id, however a command names it.

`N/sub/a.md` is one document whether it comes alone or with `N`, and never the document of
another `a.md`. A file that was stored keeps its id. A new one is named from the folder above it
that was read before, with parent folders' names in front if another file has that id.
"""

import os
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from vecsearch.errors import InputError, VecsearchError
from vecsearch.readers.folders import Folder, pages_of
from vecsearch.readers.formats import WHOLE_FORMATS, File
from vecsearch.readers.source import Source
from vecsearch.runtime.feedback import excerpt, log
from vecsearch.store.paths import StoredPaths
from vecsearch.store.transaction import Transaction

_SAMPLE = 200


class PageIds:
    """`source` has the ids to write. Call `record` once its documents are stored."""

    def __init__(self, transaction: Transaction, source: Source, prune: bool = False) -> None:
        self._transaction = transaction
        self._prune = prune
        self._named = {path for origin in source.origins for path in _located(origin)}
        self._owners: dict[str, Path] = {}  # of the ids given out here
        self._files: list[tuple[Path, File]] = []
        self._folders: dict[Path, str] = {}
        self.source = source
        if self._named:
            parts = [part for origin in source.origins for part in self._parts(origin)]
            self.source = Source(parts, source.options)

    def record(self) -> None:
        for folder, prefix in self._folders.items():
            self._stored.set_folder(folder, prefix)
        for path, file in self._files:
            if file.format in WHOLE_FORMATS:
                self._stored.set_file(path, str(file.page_id))

    @cached_property
    def _stored(self) -> StoredPaths:
        return StoredPaths(self._transaction)

    def _parts(self, origin: Any) -> list[Any]:
        folder, located = pages_of(origin)[0], _located(origin)
        if not located:
            return [origin]
        prefix = self._known_prefix(folder)
        if prefix is None:
            prefix = self._new_prefix(folder, located)
        pages = []
        for path, page in located.items():
            page_id = self._stored.id_of(path) or self._free_id(path, _id_of(path, folder, prefix))
            self._owners[page_id] = path
            pages.append(replace(page, page_id=page_id))
        self._files += zip(located, pages, strict=True)
        if not isinstance(origin, Folder):
            return pages
        files = self._files_of(replace(origin, pages=pages))
        if any(file.is_page for file in files):
            self._folders[folder] = prefix
        return files

    def _known_prefix(self, folder: Path) -> str | None:
        """What the ids of the folder's files start with, if it or one above it has been read."""
        for above in (folder, *folder.parents):
            prefix = self._folders.get(above, self._stored.prefix_of(above))
            if prefix is not None:
                return prefix + _as_prefix(folder.relative_to(above).parts)
        return None

    def _new_prefix(self, folder: Path, located: dict[Path, File]) -> str:
        """The fewest of the folder's names that keep its files from taking others' ids."""
        path, page = next(iter(located.items()))
        given = len(PurePosixPath(str(page.page_id)).parts) - len(path.relative_to(folder).parts)
        least = max(given, self._levels_to_root(folder))
        prefixes = [
            _as_prefix(folder.parts[len(folder.parts) - levels :])
            for levels in range(least, len(folder.parts) + 1)
        ]
        for prefix in prefixes:
            if not any(self._is_taken(_id_of(path, folder, prefix), path) for path in located):
                break
        if prefix != prefixes[0] and not all(map(self._stored.id_of, located)):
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
            way_down = _as_prefix(folder.relative_to(above).parts[:1])
            leads_here = any(id.startswith(way_down) for id in ids)
            shares.append(share if leads_here or (share > 0.5 and len(ids) > 1) else 0)
        return shares.index(max(shares)) if shares else 0

    @cached_property
    def _ids_without_file(self) -> list[str]:
        ids = {id.rpartition("#")[0] or id for id in self._transaction.sample_ids(_SAMPLE)}
        paths = [id for id in ids if "." in id and not {"", ".."} & set(id.split("/"))]
        return [id for id in paths if not _is_file(self._stored.file_of(id))]

    def _free_id(self, path: Path, page_id: str) -> str:
        for name in reversed(path.parts[: -len(PurePosixPath(page_id).parts)]):
            if not self._is_taken(page_id, path):
                break
            page_id = _as_prefix((name,)) + page_id
        return page_id

    def _is_taken(self, page_id: str, path: Path) -> bool:
        """A file that has gone gives up its id, and so does one that is being pruned."""
        owner = self._owners.get(page_id) or self._stored.file_of(page_id)
        if owner is None or not _is_file(owner) or owner.samefile(path):
            return False
        return owner in self._named or not self._prune

    def _files_of(self, folder: Folder) -> list[File]:
        """A folder of both pages and tables goes on giving what the index has from it."""
        if not folder.tables or not self._transaction.state.documents:
            return folder.files()
        has_pages = any(self._stored.is_stored(str(page.page_id)) for page in folder.pages)
        tables = list(filter(self._has_rows_of, folder.tables))
        if has_pages:
            return folder.files(folder.pages + tables)
        if self._prune and not tables:
            raise InputError(
                f"{folder.path} has both text files and tables, and the index has neither; "
                "name the files to keep, or build anew with `replace=True`."
            )
        return folder.files(folder.tables if tables else None)

    def _has_rows_of(self, table: File) -> bool:
        try:
            first = next(Source([table], table.options).batches(), None)
        except VecsearchError:  # a folder of pages can hold any file
            return False
        return bool(first and self._transaction.rows_with(list(filter(None, first.ids or ()))))


def _located(origin: Any) -> dict[Path, File]:
    """An origin's files that have an id, by their real paths."""
    folder, pages = pages_of(origin)
    if isinstance(origin, Folder):
        return {folder / Path(page.source.path).relative_to(origin.path): page for page in pages}
    return {folder / Path(page.source.path).name: page for page in pages}


def _id_of(path: Path, folder: Path, prefix: str) -> str:
    return prefix + path.relative_to(folder).as_posix()


def _as_prefix(folders: tuple[str, ...]) -> str:
    return "".join(name.rstrip("/\\") + "/" for name in folders)


def _is_file(path: Path | None) -> bool:
    return path is not None and os.path.isfile(path)  # noqa: PTH113  # it takes any name
