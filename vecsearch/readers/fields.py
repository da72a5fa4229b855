"""Which part of a record is the text, which the id, and what is left as metadata."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import attrgetter
from types import MappingProxyType
from typing import Any, NamedTuple

from vecsearch.batches import Places
from vecsearch.documents import Document
from vecsearch.errors import InputError
from vecsearch.readers.articles import Article, ArticleLayout
from vecsearch.readers.headers import simplified
from vecsearch.readers.options import ReadOptions, Records
from vecsearch.runtime.feedback import excerpt

Path = tuple[str, ...]  # keys from the record down to a value

_SAMPLE_ROWS = 500
_EXPORTED_WITH_VECTOR = {"id", "text", "metadata", "vector"}
_ABSENT: Any = object()
_PROSE_WORD = re.compile(r"[\u3040-\u9fff]{2}|[\u0e00-\u0eff]{4}|(?<!\S)\W?[^\W\d_]\S*")
_ROUNDED_ID = re.compile(r"^\d[.,]\d+E\+[12]\d$", re.MULTILINE)


class RawBatch(NamedTuple):
    """A `Batch` that is yet to be checked."""

    texts: list[Any]
    places: Places
    ids: list[Any] | None = None
    metadata: list[Any] | None = None
    guessed_column: str | None = None
    vectors: list[Any] | None = None
    layouts: list[ArticleLayout | None] | None = None  # if the rows are articles
    wholes: Mapping[str, bool] = MappingProxyType({})


def find_column(names: Sequence[str], wanted: str) -> str | None:
    """An exact match, or else one that differs in case or spacing."""
    return next((n for n in names if n == wanted), None) or next(
        (n for n in names if simplified(n) == simplified(wanted)), None
    )


class Fields:
    """Chooses the columns from the first records of a source, and picks them from all."""

    def __init__(self, name: str, options: ReadOptions, notice: Callable[[str], None]) -> None:
        self._name = name
        self._options = options
        self._notice = notice
        self._text: list[Path] = []
        self._id: Path | None = None
        self._guessed: str | None = None

    def pick(self, records: Records) -> RawBatch:
        """The records' dicts become the metadata."""
        values, places = records
        kinds = set(map(type, values))
        if kinds == {str} and not (self._options.text or self._options.id):
            return RawBatch(values, places)
        if kinds == {Article}:
            texts, ids, metadata, layouts = (
                list(map(attrgetter(name), values)) for name in ("text", "id", "metadata", "layout")
            )
            return RawBatch(texts, places, ids, metadata, layouts=layouts)
        vectors = None
        if kinds == {dict} and values[0].keys() == _EXPORTED_WITH_VECTOR:
            vectors = [value.pop("vector", None) for value in values]
        elif any(issubclass(kind, Document) for kind in kinds):
            vectors = [value.vector if isinstance(value, Document) else None for value in values]
        if not self._text and (
            sample := [v for v in values[:_SAMPLE_ROWS] if isinstance(v, Mapping)]
        ):
            self._choose(sample)
        columns = self._pick_plain(values, places) if kinds == {dict} else None
        if columns is None:
            rows = [self._pick_one(value, places, row) for row, value in enumerate(values)]
            texts, ids, metadata = (list(column) for column in zip(*rows, strict=True))
            columns = RawBatch(texts, places, ids, metadata)
        _refuse_rounded_ids(columns)
        return columns._replace(guessed_column=self._guessed, vectors=vectors)

    def _pick_plain(self, rows: list[dict[str, Any]], places: Places) -> RawBatch | None:
        """The usual case, quickly: top-level columns that every row has."""
        (text, *deeper), id_path = self._text[0], self._id or ("id",)
        if deeper or len(self._text) > 1 or len(id_path) > 1:
            return None
        keys = set().union(*rows)
        has_late_id = not self._id and any(simplified(key) == "id" for key in keys)
        if has_late_id or {type(row.get(text)) for row in rows} != {str}:
            return None
        if self._id and not all(id_path[0] in row for row in rows):
            return None
        ids = [row[id_path[0]] for row in rows] if self._id else None
        texts = [row.pop(text) for row in rows]
        for row in rows if self._id else ():
            row.pop(id_path[0], None)
        return RawBatch(
            texts, places, ids, list(map(_unwrapped, rows)) if "metadata" in keys else rows
        )

    def _pick_one(self, value: Any, places: Places, row: int) -> tuple[Any, Any, Any]:
        if isinstance(value, Document):
            return value.text, value.id, value.metadata
        if isinstance(value, str) and not (self._options.text or self._options.id):
            return value, None, {}
        if not isinstance(value, Mapping):
            wanted = "an object with columns" if isinstance(value, str) else "a text or an object"
            raise InputError(f"{places[row]}: expected {wanted}, not {excerpt(value)}.")
        if not self._text:
            self._choose([value])
        record = dict(value)
        given = _pop(dict(record), self._id or ("id",))
        parts = [_pop(record, path) for path in self._text]
        _pop(record, self._id or ("id",))
        if all(part is _ABSENT for part in parts):
            raise InputError(f"{places[row]}: there is no {excerpt('.'.join(self._text[0]))} here.")
        texts = [str(p) if type(p) in (int, float) else p for p in parts if p is not _ABSENT]
        texts = [text for text in texts if text is not None]
        wrong = [text for text in texts if not isinstance(text, str)]
        text = wrong[0] if wrong else " ".join(filter(None, texts))
        return text, None if given is _ABSENT else given, _unwrapped(record)

    def _choose(self, sample: list[Mapping[Any, Any]]) -> None:
        paths: dict[str, Path] = {}
        values: dict[str, list[Any]] = {}
        for record in sample:
            for path, value in _leaves(record, ()):
                name = ".".join(path)
                paths.setdefault(name, path)
                values.setdefault(name, []).append(value)

        def find(wanted: str, option: str) -> Path:
            if (name := find_column(list(paths), wanted)) is None:
                raise self._unclear(f"{self._name} has no column {excerpt(wanted)}", option, values)
            return paths[name]

        options = self._options
        id_name = options.id or find_column(list(paths), "id")
        self._id = find(id_name, "`id=`") if id_name else None
        names = list(options.text) or list(filter(None, [find_column(list(paths), "text")]))
        if not names:
            others = {name: v for name, v in values.items() if paths[name] != self._id}
            if (prose := _prose_column(others, len(sample))) is None:
                raise self._unclear(
                    f"It isn't clear where the text of {self._name} is", "`text=`", values
                )
            if len(values) > 1:
                self._notice(
                    f"took the text from the column {excerpt(prose)}; `text=` chooses another."
                )
            names, self._guessed = [prose], prose
        self._text = [find(name, "`text=`") for name in names]

    def _unclear(self, problem: str, option: str, values: dict[str, list[Any]]) -> InputError:
        samples = [
            f"{excerpt(name, 40)} ({excerpt(next(filter(None, found), ''), 30)})"
            for name, found in list(values.items())[:40]
        ]
        return InputError(f"{problem}; use {option} with one of {', '.join(samples) or 'none'}.")


def _leaves(record: Mapping[Any, Any], above: Path) -> Iterator[tuple[Path, Any]]:
    for key, value in record.items():
        if isinstance(value, Mapping) and value and len(above) < 8:
            yield from _leaves(value, (*above, str(key)))
        else:
            yield (
                (*above, str(key)),
                value if isinstance(value, str | int | float | None) else [value],
            )


def _pop(record: dict[Any, Any], path: Path) -> Any:
    """Remove a value, leaving the caller's nested objects as they were."""
    wanted = simplified(path[0])
    key = (
        path[0]
        if path[0] in record
        else next((k for k in record if simplified(k) == wanted), _ABSENT)
    )
    if key is _ABSENT or len(path) == 1:
        return record.pop(key, _ABSENT)
    if not isinstance(record[key], Mapping):
        return None if record[key] is None else _ABSENT
    inner = record[key] = dict(record[key])
    value = _pop(inner, path[1:])
    if not inner:
        del record[key]
    return value


def _unwrapped(record: dict[Any, Any]) -> dict[Any, Any]:
    """`export` nests the metadata under that name."""
    nested = record.get("metadata", _ABSENT)
    if nested is not None and not isinstance(nested, dict):
        return record
    others = {key: value for key, value in record.items() if key != "metadata"}
    return record if others.keys() & (nested or {}).keys() else others | (nested or {})


def _prose_column(columns: dict[str, list[Any]], rows: int) -> str | None:
    """The only column, or the one with far more words than any other."""
    if len(columns) == 1:
        return next(iter(columns))
    words = {
        name: sum(len(_PROSE_WORD.findall(v[:2000])) for v in values if isinstance(v, str)) / rows
        for name, values in columns.items()
    }
    best, second, *_ = [*sorted(words.values(), reverse=True), 0, 0]
    is_clear = best >= 2 * second and (second < 4 or best == 0) and best > 1.5
    return max(words, key=lambda name: words[name]) if is_clear or best > second == 0 else None


def _refuse_rounded_ids(columns: RawBatch) -> None:
    ids = [given if isinstance(given, str) else "" for given in columns.ids or ()]
    if (
        "E+" in (joined := "\n".join(ids))
        and (found := _ROUNDED_ID.search(joined))
        and found[0] in ids
    ):
        raise InputError(
            f"{columns.places[ids.index(found[0])]}: a spreadsheet has rounded the id to "
            f"{found[0]}; format the id column as text and export it again."
        )
