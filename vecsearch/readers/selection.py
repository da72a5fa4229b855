"""Which files of a folder are wanted: the caller's patterns, and .gitignore."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from vecsearch.errors import UsageError
from vecsearch.index_files import DATABASE
from vecsearch.runtime.feedback import excerpt


class Patterns:
    """As in .gitignore, but in any letter case."""

    def __init__(self, patterns: Sequence[str], above: str) -> None:
        """`above` leads to the folder from where the patterns start."""
        lines = [pattern.lower().removeprefix("./") for pattern in patterns if pattern]
        try:
            self._spec = _spec(lines) if lines else None
        except ValueError as error:
            raise UsageError(f"There is a mistake in the patterns {excerpt(patterns)}.") from error
        self._above, self._lines = above, tuple(lines)

    def match(self, relative: str) -> bool:
        return self._spec is not None and self._spec.match_file((self._above + relative).lower())

    def name_suffix(self, suffix: str) -> bool:
        return any(line.endswith(suffix) for line in self._lines)


class _GitIgnore(NamedTuple):
    spec: Any
    above: str  # from its own folder down to the one that is walked
    below: int  # or how much of a relative path leads down to its own


class Entry(NamedTuple):
    path: str
    relative: str  # with slashes
    is_file: bool  # and no link, which could lead to private files elsewhere
    is_ignored: bool
    error: str | None = None  # for a folder that can't be listed


def walk(folder: Path, excluded: Patterns) -> Iterator[Entry]:
    """All that isn't hidden, excluded, or inside an ignored folder or an index, in order."""
    ahead = [iter(_children(str(folder), "", _inherited(folder.resolve()), excluded))]
    while ahead:
        for entry, rules in ahead[-1]:
            if rules is None:
                yield entry
            else:
                ahead.append(iter(_children(entry.path, entry.relative + "/", rules, excluded)))
                break
        else:
            ahead.pop()


def _children(
    path: str, relative: str, rules: list[_GitIgnore], excluded: Patterns
) -> Iterator[tuple[Entry, list[_GitIgnore] | None]]:
    """A folder to go into comes with its rules."""
    try:
        found = {entry.name: entry for entry in os.scandir(path)}
    except OSError as error:
        yield Entry(path, relative, False, False, f"Can't read {path}: {error.strerror}."), None
        return
    if relative and DATABASE in found and any(name.startswith("model-") for name in found):
        return
    if ".gitignore" in found:
        rules = [_GitIgnore(_read(Path(path, ".gitignore")), "", len(relative)), *rules]
    for name, child in sorted(found.items()):
        is_folder = child.is_dir(follow_symlinks=False)
        matched = relative + name + "/" * is_folder
        if name.startswith(".") or excluded.match(matched):
            continue
        is_file, is_ignored = child.is_file(follow_symlinks=False), _is_ignored(matched, rules)
        entry = Entry(child.path, relative + name, is_file, is_ignored)
        yield entry, rules if is_folder and not is_ignored else None


def _is_ignored(relative: str, rules: list[_GitIgnore]) -> bool:
    """The nearest file with a word on it decides."""
    for spec, above, below in rules:
        if (verdict := spec.check_file(above + relative[below:]).include) is not None:
            return bool(verdict)
    return False


def _inherited(folder: Path) -> list[_GitIgnore]:
    """Those above it in its repository, unless they ignore all of it: it was named, after all."""
    rules = []
    for above in (folder, *folder.parents):
        if above != folder and os.path.isfile(above / ".gitignore"):  # noqa: PTH113
            way_down = folder.relative_to(above).as_posix() + "/"
            rules.append(_GitIgnore(_read(above / ".gitignore"), way_down, 0))
        if os.path.exists(above / ".git"):  # noqa: PTH110  # pathlib's fails without permission
            return [] if _is_ignored("any file", rules) else rules
    return []


def _read(path: Path) -> Any:
    patterns = []
    with suppress(OSError):
        for line in path.read_text("utf-8-sig", "replace").splitlines() if path.is_file() else ():
            with suppress(ValueError):  # git passes over a broken line too
                _spec([line])
                patterns.append(line)
    return _spec(patterns)


def _spec(lines: Iterable[str]) -> Any:
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(lines)
