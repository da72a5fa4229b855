"""An index remembers the options with which each source was read, and reads it so again."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import msgspec

from vecsearch.errors import UsageError
from vecsearch.index.article_ids import as_folder, records_above
from vecsearch.readers.folders import Folder, as_prefix
from vecsearch.readers.formats import File
from vecsearch.readers.options import ReadOptions
from vecsearch.store import folder
from vecsearch.store.paths import StoredPaths
from vecsearch.store.transaction import Transaction

Given = dict[str, Any]  # the options that differ from the defaults

_DEFAULTS = asdict(ReadOptions())
_SELECTING = ("include", "exclude")
_CUTTING = ("split", "passage_size")
_EXCLUSIVE = (("table", "sql"), _CUTTING)  # giving one of these sets the other aside


class SourceOptions:
    def __init__(self, transaction: Transaction, stored: StoredPaths, prune: bool) -> None:
        self._transaction, self._stored, self._prune = transaction, stored, prune
        self._usual = self._decoded(transaction.state.reading)
        self.to_remember: dict[str, str] = {}  # JSON, by real path

    def recall(self, origin: Any, may_cut: bool) -> Any:
        """The origin with the remembered options where none was given."""
        if not isinstance(origin, Folder | File) or (path := _real_path(origin)) is None:
            return origin
        given, is_folder = given_in(origin.options), isinstance(origin, Folder)
        key = as_folder(path) if is_folder else str(path)
        own = self._stored.get([key]).get(key)
        is_known_article = bool(own and own.id) and not is_folder and "format" not in given
        before, above = self._decoded(own and own.reading), ""
        if not (own and own.reading) and (
            isinstance(origin, Folder) or is_known_article or origin.article_id
        ):
            before, above = self._inherited(path, is_folder)
        merged = _merged(before, given)
        if given or (is_folder and not above):
            is_whole_story = self._prune or not (own and is_folder)
            self.to_remember[key] = _encoded(merged if is_whole_story else _widened(merged, before))
        options = ReadOptions(**merged, keep_blank=origin.options.keep_blank)
        if may_cut and not merged.keys() & _CUTTING:
            usual = ReadOptions(**_only(self._usual, _CUTTING))
            options = replace(options, article_cutting=(usual.split_for(True), usual.passage_size))
        if isinstance(origin, Folder):
            return replace(
                origin, options=options, above="" if given.keys() & _SELECTING else above
            )
        if is_known_article:
            return File(origin.source, options, path.name, is_article=True)
        return replace(File.named(origin.source.path, options), source=origin.source)

    def make_usual(self, options: ReadOptions) -> None:
        """After a write that gave all the documents."""
        usual = _merged(self._usual, _only(given_in(options), _CUTTING + _SELECTING))
        self._transaction.state.reading = _encoded(usual)

    def _inherited(self, path: Path, is_folder: bool) -> tuple[Given, str]:
        """From the nearest folder above, with the way down from it; or those of a moved folder."""
        for above, record in records_above(
            self._stored, path if is_folder else path.parent
        ).items():
            if record.reading:
                found = self._decoded(record.reading)
                wanted = found if is_folder else _only(found, (*_CUTTING, "encoding"))
                return wanted, as_prefix(path.relative_to(above).parts)
        return _only(self._usual, _SELECTING if is_folder and self._prune else ()), ""

    def _decoded(self, reading: str | None) -> Given:
        try:
            return given_in(msgspec.json.decode(reading or "{}", type=ReadOptions))
        except (msgspec.DecodeError, UsageError) as error:
            home = self._transaction.connection.folder
            raise folder.damaged(home, "its record of how files were read") from error


def given_in(options: ReadOptions) -> Given:
    values = {k: tuple(v) if isinstance(v, list) else v for k, v in vars(options).items()}
    internal = "keep_blank", "article_cutting"
    return {k: v for k, v in values.items() if v != _DEFAULTS[k] and k not in internal}


def _real_path(origin: Folder | File) -> Path | None:
    """None for a pipe, which holds something else each time."""
    if isinstance(origin, Folder):
        return origin.path.resolve()
    path = Path(origin.source.path)
    return path.parent.resolve() / path.name if origin.source.is_file() else None


def _merged(before: Given, given: Given) -> Given:
    if given.get("split") == "passages":
        given = _only(before, ("passage_size",)) | given
    aside = {key for group in _EXCLUSIVE if given.keys() & group for key in group}
    return {key: value for key, value in before.items() if key not in aside} | given


def _widened(now: Given, before: Given) -> Given:
    """Patterns that cover both writes' files, so that pruning later keeps them all."""
    include = dict.fromkeys([*before.get("include", [""]), *now.get("include", [""])])
    exclude = [
        pattern for pattern in before.get("exclude", ()) if pattern in now.get("exclude", ())
    ]
    return now | {"include": list(include) if any(include) else [], "exclude": exclude}


def _only(given: Given, keys: tuple[str, ...]) -> Given:
    return {key: value for key, value in given.items() if key in keys}


def _encoded(given: Given) -> str:
    return msgspec.json.encode(given, order="sorted").decode()
