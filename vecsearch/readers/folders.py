"""The files of a folder, and the ids of those that are one document each."""

import os
import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from vecsearch.errors import InputError
from vecsearch.readers.formats import PAGE_SUFFIXES, TABLE_SUFFIXES, File
from vecsearch.readers.inputs import Input, format_suffix
from vecsearch.readers.options import ReadOptions
from vecsearch.runtime.feedback import counted, excerpt, log

# Files that describe the others in their folder.
_ABOUT = re.compile(
    r"(read[ _-]?me|licen[cs]e|copying|notice|changelog|changes|citation|authors)(?![a-z])",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Folder:
    """It gives either its pages, each one document, or the rows of its tables."""

    path: Path
    pages: list[File]
    tables: list[File]
    visible: list[Path]

    @classmethod
    def listed(cls, path: Path, options: ReadOptions) -> "Folder":
        visible = _visible_files(path)
        wants_rows = options.format not in (None, "text", "html") or options.text
        page_suffixes = () if wants_rows else (".txt", *PAGE_SUFFIXES)
        table_suffixes = (*TABLE_SUFFIXES, *([".txt"] if wants_rows and options.format else []))
        pages, tables = [], []
        # A link could lead to private files elsewhere.
        for file in (p for p in visible if p.is_file() and not p.is_symlink()):
            if format_suffix(file) in page_suffixes:
                page_id = file.relative_to(path).as_posix()
                pages.append(File(Input(str(file)), options, page_id, is_page=True))
            elif format_suffix(file) in table_suffixes:
                tables.append(File(Input(str(file)), options))
        return cls(path, pages, tables, visible)

    def files(self, chosen: list[File] | None = None) -> list[File]:
        """The chosen ones, or else the kind that the folder is for. A notice counts the rest."""
        if chosen is None:
            only_about = all(_ABOUT.match(Path(page.source.path).name) for page in self.pages)
            chosen = self.tables if self.tables and only_about else self.pages
        names = {file.source.path for file in chosen}
        if others := [path.name for path in self.visible if str(path) not in names]:
            skipped = counted(len(others), "link or file", "links or files")
            log.warning(
                "%s: skipped %s of another kind, such as %s.",
                self.path,
                skipped,
                excerpt(others[0]),
            )
        return chosen


def _visible_files(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"Can't read {error.filename}: {error.strerror}.") from error

    visible: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        visible += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(visible)


def pages_of(origin: Any) -> tuple[Path, list[File]]:
    """The real folder that an origin's ids are relative to, and its files that have an id."""
    if isinstance(origin, Folder):
        return origin.path.resolve(), origin.pages
    if isinstance(origin, File) and origin.page_id:
        return Path(origin.source.path).parent.resolve(), [origin]
    return Path(), []


def with_distinct_ids(origins: list[Any]) -> list[Any]:
    """Origins whose files would share an id get ids relative to their common parent."""
    found = list(map(pages_of, origins))
    located = {(folder, page.page_id) for folder, pages in found for page in pages}
    uses = Counter(page_id for _, page_id in located)
    clashing = {folder for folder, page_id in located if uses[page_id] > 1}
    if not clashing:
        return origins
    # Paths on different drives have no common parent.
    one_drive = len({folder.anchor for folder in clashing}) == 1
    skipped = len(Path(os.path.commonpath(clashing)).parts) if one_drive else 0
    renamed = []
    for origin, (folder, pages) in zip(origins, found, strict=True):
        if folder in clashing:
            prefix = Path(*folder.parts[skipped:])
            pages = [replace(p, page_id=(prefix / str(p.page_id)).as_posix()) for p in pages]
            origin = replace(origin, pages=pages) if isinstance(origin, Folder) else pages[0]
        renamed.append(origin)
    return renamed
