"""Records that lie in lists inside other records, each with its parents' fields."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from vecsearch.batches import BATCH_ROWS, Places
from vecsearch.errors import InputError, UsageError
from vecsearch.readers.columns import SAMPLE_ROWS, Columns, Path
from vecsearch.readers.decoding import too_long
from vecsearch.readers.headers import simplified
from vecsearch.readers.json_files import Piece, has_records
from vecsearch.readers.options import Records
from vecsearch.readers.tweets import with_whole_retweets
from vecsearch.runtime.arrays import slices
from vecsearch.runtime.feedback import counted, excerpt

_PARENT = "parent_"  # before a parent's key that its record has too, and before its id
_DEEPEST_LIST, _MOST_LISTS = 4, 50
_USUAL_NAMES = ("data", "items", "results", "records", "rows")
_SENTENCE_WORDS = 8  # with fewer, a column is only a heading for far more text below it
_FAR_MORE = 3


class Nesting:
    """`path` leads to the records once the first have been read. It is empty for plain rows."""

    def __init__(self, name: str, text: Sequence[str], notice: Callable[[str], None]) -> None:
        self.path: Path = ()
        self._name, self._text, self._notice = name, text, notice
        self._has_chosen = False

    def records(self, blocks: Iterable[Records]) -> Iterator[Records]:
        number = barren = 0
        for block in blocks:
            if not self._has_chosen and block.values:
                self._choose(block.values[:SAMPLE_ROWS])
            if not self.path:
                if Piece in map(type, block.values):
                    raise too_long(block.places[0])
                yield block
                continue
            records, labels = list[Any](), list[int | str]()
            for row, value in enumerate(block.values):
                page = value if self._text else with_whole_retweets(value)
                found = list(self._inside(page, self.path, {}, block.places[row]))
                barren += not found and not isinstance(value, Piece)
                place = str(block.places.labels[row]).partition(" ")[0]
                labels += [f"{place} (record {number + n + 1})" for n in range(len(found))]
                records += found
                number += len(found)
            for rows in slices(len(records), BATCH_ROWS):
                yield block._replace(
                    values=records[rows], places=Places(block.places.prefix, labels[rows])
                )
        if barren:
            self._notice(f"{counted(barren, 'row')} had nothing in {excerpt('.'.join(self.path))}.")

    def column(self, wanted: str, columns: Columns) -> str | None:
        """The column that a path from the top has become."""
        for depth in range(len(self.path), 0, -1):
            if (name := _below(self.path[:depth], wanted)) is not None:
                is_parents = depth < len(self.path)
                return (is_parents and columns.find(_PARENT + name)) or columns.find(name)
        return columns.find(wanted) or (columns.find(_PARENT + wanted) if self.path else None)

    def _inside(self, value: Any, path: Path, parents: dict[str, Any], place: str) -> Iterator[Any]:
        if isinstance(value, list) and not path:
            yield from (_with_parents(v, parents) if isinstance(v, dict) else v for v in value)
        elif isinstance(value, list):
            for item in value:
                yield from self._inside(item, path, parents, place)
        elif path and isinstance(value, Mapping):
            own = {k: v for k, v in value.items() if k != path[0] and not has_records(v)}
            fields = {
                _PARENT + k if simplified(k) == "id" else k: v
                for k, v in _with_parents(own, parents).items()
            }
            yield from self._inside(_listed(value.get(path[0])), path[1:], fields, place)
        elif isinstance(value, Mapping):  # XML can't tell a list of one from an object
            yield _with_parents(dict(value), parents)
        elif value is not None:
            raise InputError(f"{place}: expected a list of records, not {excerpt(value)}.")

    def _choose(self, values: list[Any]) -> None:
        self._has_chosen = True
        sample = [value for value in values if isinstance(value, Mapping)]
        if not sample:
            return
        top = Columns(sample)
        lists = dict(_lists_below(top, (), _DEEPEST_LIST))
        self.path = self._asked_for(top, lists) if self._text else _evident(top, lists)
        if self.path and not any(_below(self.path, name) for name in self._text):
            path = ".".join(self.path)
            self._notice(f"read the records in {excerpt(path)}; `text=` takes a path to others.")

    def _asked_for(self, top: Columns, lists: dict[Path, Columns]) -> Path:
        paths = []
        for name in (name for name in self._text if not top.find(name)):
            spelled = [p for p in lists if (n := _below(p, name)) and lists[p].find(n)]
            having = spelled or [path for path in lists if lists[path].find(name)]
            if lists and not having:
                known = [*top.paths, *(".".join((*p, n)) for p in lists for n in lists[p].paths)]
                listed = ", ".join(
                    excerpt(n) for n in known[:40] if tuple(n.split(".")) not in lists
                )
                raise InputError(
                    f"{self._name} has no column {excerpt(name)}; use `text=` with one of {listed}."
                )
            paths += sorted(having, key=len)[:1]
        deepest = max(paths, key=len, default=())
        if any(path != deepest[: len(path)] for path in paths):
            raise UsageError("The columns of `text=` lie in different lists; choose one of them.")
        return deepest


def _evident(own: Columns, lists: dict[Path, Columns]) -> Path:
    """No path if the rows have a text of their own; else that of the one list that stands out."""
    if (wrapper := own.wrapper()) and any(
        own.find(f"{wrapper}.{n}") for n in ("text", "full_text")
    ):
        return ()
    if not lists:
        is_one_list = own.rows == 1 and [type(v[0]) for v in own.values.values()] == [list]
        return next(iter(own.paths.values())) if is_one_list and not own.chats else ()
    words, path = _words(own), tuple[str, ...]()
    while not own.named_text() and (
        words < _SENTENCE_WORDS * own.rows or (not path and own.rows == 1)
    ):
        below = [p for p in lists if p[: len(path)] == path != p]
        is_wrapper = own.rows == 1 or words < 2 * own.rows
        wordy = [
            p for p in below
            if _words(lists[p]) > _FAR_MORE * words or (is_wrapper and lists[p].named_text())
        ]  # fmt: skip
        if not wordy:
            break
        path = max(wordy, key=lambda p: (-len(p), p[-1] in _USUAL_NAMES, _words(lists[p])))
        own = lists[path]
        words = _words(own)
    return path


def _words(columns: Columns) -> float:
    """In all, of the wordiest column."""
    return columns.rows * max(map(columns.words, columns.paths), default=0)


def _lists_below(columns: Columns, above: Path, depth: int) -> Iterator[tuple[Path, Columns]]:
    names = [name for name, values in columns.values.items() if any(map(has_records, values))]
    for name in [name for name in names if name not in columns.chats][: _MOST_LISTS * bool(depth)]:
        items = (
            item for value in columns.values[name] if isinstance(value, list) for item in value
        )
        inner = Columns([item for item in items if isinstance(item, dict)][:SAMPLE_ROWS])
        yield (path := (*above, *columns.paths[name])), inner
        yield from _lists_below(inner, path, depth - 1)


def _below(path: Path, name: str) -> str | None:
    """The rest of a name that starts with the path."""
    start = ".".join(path) + "."
    return name[len(start) :] if simplified(name[: len(start)]) == simplified(start) else None


def _with_parents(record: dict[str, Any], parents: dict[str, Any]) -> dict[str, Any]:
    if parents.keys().isdisjoint(record):
        return record | parents
    return record | {_PARENT + key if key in record else key: v for key, v in parents.items()}


def _listed(value: Any) -> Any:
    return value.tolist() if getattr(value, "ndim", 0) else value  # a pandas cell from Parquet
