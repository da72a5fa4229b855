"""The files of a folder, and the ids of its articles."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from vecsearch.errors import InputError
from vecsearch.readers.archives import Archive, Member
from vecsearch.readers.formats import ARTICLE_FORMATS, ARTICLE_SUFFIXES, TABLE_SUFFIXES, File
from vecsearch.readers.headers import simplified
from vecsearch.readers.inputs import Input, format_suffix
from vecsearch.readers.json_cursor import ASSIGNMENT
from vecsearch.readers.options import ReadOptions
from vecsearch.readers.selection import Entry, Patterns, walk
from vecsearch.runtime.feedback import counted, excerpt, log

# Files that describe the others in their folder.
_ABOUT = re.compile(
    r"(read[ _-]?me|licen[cs]e|copying|notice|changelog|changes|citation|authors)(?![a-z])",
    re.IGNORECASE,
)


class Listing(NamedTuple):
    articles: list[File]
    tables: list[File]
    asked_for: list[File]  # the tables whose suffix a pattern names
    others: list[Entry]
    ignored: list[Entry]
    unlisted: list[Entry]  # folders that can't be read


@dataclass(frozen=True)
class Folder:
    """It gives either its articles, or the rows of its tables."""

    path: Path
    options: ReadOptions
    prefix: str = ""  # of its articles' ids
    above: str = ""  # the way to it from where the patterns start

    @cached_property
    def listing(self) -> Listing:
        options, found = self.options, Listing([], [], [], [], [], [])
        included = Patterns(options.include, self.above)
        takes_usual = not options.include or "" in options.include
        wants_rows = options.format not in (None, *ARTICLE_FORMATS) or options.text
        name = str(self.path)
        for entry in self._entries(Patterns(options.exclude, self.above)):
            suffix, is_included = format_suffix(entry.relative), included.match(entry.relative)
            is_usual = suffix in ARTICLE_SUFFIXES or suffix == ".txt"
            is_table = options.format not in ARTICLE_FORMATS and (
                suffix in TABLE_SUFFIXES or self._is_data_by_content(entry, suffix)
            )
            if entry.error:
                found.unlisted.append(entry)
            elif not (takes_usual or is_included):
                continue
            elif entry.is_ignored and not (entry.is_file and (is_table or wants_rows)):
                found.ignored.append(entry)  # data files are usually ignored, and still wanted
            elif not entry.is_file:
                found.others.append(entry)
            elif is_table or (
                wants_rows and (is_included or (suffix == ".txt" and options.format))
            ):
                found.tables.append(File(self._input(entry), options, folder=name))
                if is_included and is_table and included.name_suffix(suffix):
                    found.asked_for.append(found.tables[-1])
            elif not wants_rows and (is_usual or is_included):
                article_id = self.prefix + entry.relative
                found.articles.append(File(self._input(entry), options, article_id, True, name))
            else:
                found.others.append(entry)
        return found

    def _entries(self, excluded: Patterns) -> Iterable[Entry]:
        return walk(self.path, excluded)

    def _input(self, entry: Entry) -> Input:
        return Input(entry.path)

    def _is_data_by_content(self, entry: Entry, suffix: str) -> bool:
        """JSON in a script, or what a dump has packed without naming its format."""
        if not entry.is_file or not (
            suffix == ".js" or (not suffix and entry.path.endswith(".zst"))
        ):
            return False
        with suppress(InputError):
            start = self._input(entry).start(500).decode("utf-8-sig", "replace")
            return bool(ASSIGNMENT.match(start) if suffix else start.startswith("{"))
        return False

    def _usual_files(self) -> list[File]:
        articles, tables, asked_for, *_ = self.listing
        if asked_for:
            return articles + asked_for
        only_about = all(_ABOUT.match(Path(file.source.path).name) for file in articles)
        # XML and scripts often lie beside other files without being their kind of data.
        plain = [file for file in tables if file.source.suffix not in (".xml", ".js")]
        if plain:
            return plain if only_about else articles
        is_export = any(file.source.suffix == ".js" for file in tables) and len(articles) < len(
            tables
        )
        return self._alike(tables) if tables and (only_about or is_export) else articles

    def _alike(self, tables: list[File]) -> list[File]:
        """A site's export has files on many things, and some of them are private."""
        if (
            len(tables) > 1
            and not self.options.include
            and not set.intersection(*map(_keys, tables))
        ):
            largest = sorted(tables, key=_size, reverse=True)[:8]
            names = ", ".join(excerpt(Path(file.source.path).name) for file in largest)
            raise InputError(
                f"{self.path} has tables with no column in common; choose with `include=`, "
                f"such as one of {names}."
            )
        return tables

    def files(self, chosen: list[File] | None = None) -> list[File]:
        """The chosen ones, or else the kind that the folder is for. Notices count the rest."""
        articles, tables, _, others, ignored, unlisted = self.listing
        chosen = self._usual_files() if chosen is None else chosen
        names = {file.source.path for file in chosen}
        skipped = [f.source.path for f in articles + tables if f.source.path not in names]
        skipped += [entry.path for entry in others]
        notices = [str(entry.error) for entry in unlisted]
        if skipped:
            count = counted(len(skipped), "link or file", "links or files")
            example = excerpt(Path(skipped[0]).name)
            notices.append(f"{self.path}: skipped {count} of another kind, such as {example}.")
        if ignored:
            count = counted(len(ignored), "file or folder", "files or folders")
            example = excerpt(ignored[0].relative)
            notices.append(f"{self.path}: skipped {count} that git ignores, such as {example}.")
        for notice in notices:
            log.warning("%s", notice)
        if not chosen:
            fix = "check" if self.options.include else "to take other kinds of text file, use"
            raise InputError(f"There is nothing to read in {self.path}; {fix} `include=`.")
        if unlisted and not all(file.is_article for file in chosen):
            raise InputError(unlisted[0].error)  # nobody knows which rows it has
        return chosen


class ZipFolder(Folder):
    """A zip file, read as the folder that it would unpack to."""

    @cached_property
    def archive(self) -> Archive:
        return Archive(str(self.path))

    def _entries(self, excluded: Patterns) -> Iterator[Entry]:
        for name in sorted(set(self.archive.file.namelist())):
            is_hidden = any(part.startswith((".", "__MACOSX")) for part in name.split("/"))
            if not (name.endswith("/") or is_hidden or excluded.match(name)):
                yield Entry(f"{self.path}{os.sep}{name}", name.lstrip("/"), True, False)

    def _input(self, entry: Entry) -> Input:
        return Input(entry.path, member=Member(self.archive, entry.path[len(str(self.path)) + 1 :]))

    def _usual_files(self) -> list[File]:
        articles, tables, _, others, *_ = self.listing
        files = [file.source for file in articles + tables] + list(map(self._input, others))
        if len(files) == 1:  # it is only packed, and is read as it would be by itself
            others.clear()
            named = File.named(files[0].path, self.options)
            alone = replace(named, source=files[0], folder=str(self.path))
            if not named.is_article:
                articles.clear()
                return [alone]
        chosen = super()._usual_files()
        if tables and sum(map(_size, tables)) > 10 * sum(map(_size, articles)):
            chosen = chosen if chosen and not chosen[0].is_article else tables
        return chosen if not chosen or chosen[0].is_article else self._alike(chosen)


def _keys(table: File) -> set[str]:
    with suppress(InputError):
        first = next((v for records in table.records() for v in records.values), "")
        return set(map(simplified, first)) if isinstance(first, dict) else {"text"}
    return set()


def _size(file: File) -> int:
    member = file.source.member
    return (
        member.archive.file.getinfo(member.name).file_size
        if member
        else Path(file.source.path).stat().st_size
    )


def articles_of(origin: Any) -> tuple[Path, list[File]]:
    """The real folder that an origin's ids are relative to, and its files that have an id."""
    if isinstance(origin, Folder):
        return origin.path.resolve(), origin.listing.articles
    if isinstance(origin, File) and origin.article_id:
        return Path(origin.source.path).parent.resolve(), [origin]
    return Path(), []


def with_distinct_ids(origins: list[Any]) -> list[Any]:
    """Origins whose files would share an id get ids relative to their common parent."""
    found = list(map(articles_of, origins)) if len(origins) > 1 else []
    located = {(folder, file.article_id) for folder, files in found for file in files}
    uses = Counter(article_id for _, article_id in located)
    clashing = {folder for folder, article_id in located if uses[article_id] > 1}
    if not clashing:
        return origins
    # Paths on different drives have no common parent.
    one_drive = len({folder.anchor for folder in clashing}) == 1
    skipped = len(Path(os.path.commonpath(clashing)).parts) if one_drive else 0
    renamed = []
    for origin, (folder, files) in zip(origins, found, strict=True):
        prefix = as_prefix(folder.parts[skipped:]) if folder in clashing else ""
        if prefix and isinstance(origin, Folder):
            origin = replace(origin, prefix=prefix)
        elif prefix:
            origin = replace(origin, article_id=prefix + str(files[0].article_id))
        renamed.append(origin)
    return renamed


def as_prefix(folders: tuple[str, ...]) -> str:
    return "".join(name.rstrip("/\\") + "/" for name in folders)
