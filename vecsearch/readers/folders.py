"""The files of a folder, and the ids of its articles."""

import os
import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from vecsearch.errors import InputError
from vecsearch.readers.formats import ARTICLE_FORMATS, ARTICLE_SUFFIXES, TABLE_SUFFIXES, File
from vecsearch.readers.inputs import Input, format_suffix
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
        for entry in walk(self.path, Patterns(options.exclude, self.above)):
            suffix, is_included = format_suffix(entry.relative), included.match(entry.relative)
            is_usual = suffix in ARTICLE_SUFFIXES or suffix == ".txt"
            is_table = suffix in TABLE_SUFFIXES and options.format not in ARTICLE_FORMATS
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
                found.tables.append(File(Input(entry.path), options, folder=name))
                if is_included and is_table and included.name_suffix(suffix):
                    found.asked_for.append(found.tables[-1])
            elif not wants_rows and (is_usual or is_included):
                article_id = self.prefix + entry.relative
                found.articles.append(File(Input(entry.path), options, article_id, True, name))
            else:
                found.others.append(entry)
        return found

    def files(self, chosen: list[File] | None = None) -> list[File]:
        """The chosen ones, or else the kind that the folder is for. Notices count the rest."""
        articles, tables, asked_for, others, ignored, unlisted = self.listing
        if chosen is None:
            only_about = all(_ABOUT.match(Path(file.source.path).name) for file in articles)
            is_of_tables = tables and only_about and not asked_for
            chosen = tables if is_of_tables else articles + asked_for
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
