"""Which part of a record is the text, which the id, and what is left as metadata."""

import re
from collections.abc import Callable, Mapping
from operator import attrgetter
from types import MappingProxyType
from typing import Any, NamedTuple

from vecsearch.batches import Places
from vecsearch.documents import Document
from vecsearch.errors import InputError
from vecsearch.readers import chats, tweets
from vecsearch.readers.articles import Article, ArticleLayout
from vecsearch.readers.columns import SAMPLE_ROWS, Columns, Path
from vecsearch.readers.headers import simplified
from vecsearch.readers.nesting import Nesting
from vecsearch.readers.options import ReadOptions, Records
from vecsearch.runtime.feedback import excerpt

_EXPORTED_WITH_VECTOR = {"id", "text", "metadata", "vector"}
_ABSENT: Any = object()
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


class Fields:
    """Chooses the columns from the first records of a source, and picks them from all."""

    def __init__(self, name: str, options: ReadOptions, notice: Callable[[str], None]) -> None:
        self._name = name
        self.options = options
        self._notice = notice
        self._text: list[Path] = []
        self._id: Path | None = None
        self._guessed: str | None = None
        self._wrapper: str | None = None  # the one key under which each record has all its fields
        self._shared_prompt: Any = None
        self.nesting = Nesting(name, options.text, notice)

    def pick(self, records: Records) -> RawBatch:
        """The records' dicts become the metadata."""
        values, places = records.values, records.places
        kinds = set(map(type, values))
        if kinds == {str} and not (self.options.text or self.options.id):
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
            sample := [v for v in values[:SAMPLE_ROWS] if isinstance(v, Mapping)]
        ):
            self._choose(sample)
        if self._wrapper:
            values = [_out_of(self._wrapper, value) for value in values]
            kinds = set(map(type, values))
        columns = self._pick_plain(values, places) if kinds == {dict} else None
        if columns is None:
            rows = [self._pick_one(value, records, row) for row, value in enumerate(values)]
            texts, ids, metadata = (list(column) for column in zip(*rows, strict=True))
            columns = RawBatch(texts, places, ids, metadata)
        if self._text and not self.options.text and columns.metadata:
            tweets.complete_retweets(columns.texts, columns.metadata)
        _refuse_rounded_ids(columns)
        return columns._replace(guessed_column=self._guessed, vectors=vectors)

    def _pick_plain(self, rows: list[dict[str, Any]], places: Places) -> RawBatch | None:
        """The usual case, quickly: top-level columns that every row has."""
        (text, *deeper), id_path = self._text[0], self._id or ("id",)
        if deeper or len(self._text) > 1 or len(id_path) > 1:
            return None
        keys = set().union(*rows)
        has_late_id = (
            not self._id
            and self.options.id is None
            and any(simplified(key) == "id" for key in keys)
        )
        may_be_cut = not self.options.text and keys & tweets.KEYS - {text}
        if has_late_id or may_be_cut or {type(row.get(text)) for row in rows} != {str}:
            return None
        if self._id and not all(id_path[0] in row for row in rows):
            return None
        ids = [row[id_path[0]] for row in rows] if self._id else None
        texts = [row.pop(text) for row in rows]
        for row in rows if self._id else ():
            row.pop(id_path[0], None)
        for row in rows if self._has_id_twice else ():
            row.pop("id", None)
        return RawBatch(
            texts, places, ids, list(map(_unwrapped, rows)) if "metadata" in keys else rows
        )

    @property
    def _has_id_twice(self) -> bool:
        """As a number too, which JavaScript may have rounded."""
        return self._id == ("id_str",) and not self.options.id

    def _pick_one(self, value: Any, records: Records, row: int) -> tuple[Any, Any, Any]:
        places = records.places
        if isinstance(value, Document):
            return value.text, value.id, value.metadata
        if isinstance(value, str) and not (self.options.text or self.options.id):
            return value, None, {}
        if not isinstance(value, Mapping):
            wanted = "an object with columns" if isinstance(value, str) else "a text or an object"
            raise InputError(f"{places[row]}: expected {wanted}, not {excerpt(value)}.")
        if not self._text:
            self._choose([value])
        record = dict(value)
        id_path = self._id or ("id",)
        given = _ABSENT
        if self.options.id != "":
            given = _pop(dict(record) if id_path in self._text else record, id_path)
        parts = [self._text_at(record, path) for path in self._text]
        if self._has_id_twice:
            number = record.pop("id", _ABSENT)
            given = number if given is _ABSENT else given
        if not self.options.text and not tweets.KEYS.isdisjoint(record) and len(parts) == 1:
            cut = parts[0] if isinstance(parts[0], str) else ""
            if whole := tweets.whole_text_path(record, cut):
                parts = [_pop(record, whole)]
        may_lack_text = records.omits_blanks or (self._id and tweets.is_notice(value))
        if not may_lack_text and all(part is _ABSENT for part in parts):
            name = excerpt(".".join(self._text[0]))
            raise InputError(f"{places[row]}: there is no {name} here; add one, which may be null.")
        texts = [str(p) if type(p) in (int, float) else p for p in parts if p is not _ABSENT]
        texts = [text for text in texts if text is not None]
        wrong = [text for text in texts if not isinstance(text, str)]
        text = wrong[0] if wrong else " ".join(filter(None, texts))
        return text, None if given is _ABSENT else given, _unwrapped(record)

    def _text_at(self, record: dict[Any, Any], path: Path) -> Any:
        value = _pop(record, path)
        value = value.tolist() if getattr(value, "ndim", 0) else value
        if not isinstance(value, list):
            return value
        text, rest = chats.as_text(value, self._shared_prompt)
        if rest:
            record[".".join(path)] = rest
        return value if text is None else text

    def _choose(self, sample: list[Mapping[Any, Any]]) -> None:
        options, columns = self.options, Columns(sample)
        is_named = any(self.nesting.column(name, columns) for name in options.text)
        if not is_named and (wrapper := columns.wrapper()):
            self._wrapper, columns = wrapper, Columns([_out_of(wrapper, r) for r in sample])

        def find(wanted: str, option: str) -> str:
            if (name := self.nesting.column(wanted, columns)) is None:
                raise _unclear(f"{self._name} has no column {excerpt(wanted)}", option, columns)
            return name

        id = find(options.id, "`id=`") if options.id else None
        if options.id is None:
            id = columns.find("id_str") or columns.find("id")
        names = [find(name, "`text=`") for name in options.text] or self._evident_text(columns, id)
        self._id = columns.paths[id] if id else None
        self._text = [columns.paths[name] for name in names]
        values = columns.values[names[0]]
        self._shared_prompt = chats.shared_prompt(values)
        is_listed = isinstance(values[0], list) and set(map(type, values[0])) == {str}
        if is_listed and columns.rows == 1 and len(values[0]) > 1:
            raise InputError(
                f"{self._name} has one record, with a list of texts in {excerpt(names[0])}; "
                "write an object for each text."
            )

    def _evident_text(self, columns: Columns, id: str | None) -> list[str]:
        if columns.rows == 1 and {"0", "1"} <= {
            key for p in columns.paths.values() for key in p[:2]
        }:
            raise InputError(
                f"{self._name} has its rows' numbers as keys; write a list of objects, as pandas "
                'does with orient="records".'
            )
        names = columns.named_text()
        if not names:
            self._guessed = columns.prose(without=id)
            pair = list(filter(None, map(columns.find, ("title", "description"))))
            names = [self._guessed] if self._guessed else pair if len(pair) == 2 else []
        if not names:
            raise _unclear(f"It isn't clear where the text of {self._name} is", "`text=`", columns)
        if len(columns.paths) > 1 and simplified(names[0]) not in ("text", "full_text"):
            which = f"column{'s' * (len(names) > 1)} {' and '.join(map(excerpt, names))}"
            self._notice(f"took the text from the {which}; `text=` chooses another.")
        return names


def _out_of(wrapper: str, record: Any) -> Any:
    inner = record.get(wrapper) if isinstance(record, Mapping) else None
    if not isinstance(inner, dict):
        return record
    return (
        dict(inner)
        if len(record) == 1
        else {k: v for k, v in record.items() if k != wrapper} | inner
    )


def _unclear(problem: str, option: str, columns: Columns) -> InputError:
    def sample(values: list[Any]) -> str:
        return excerpt(next((v for v in values if not isinstance(v, str | None) or v), ""), 30)

    listed = [f"{excerpt(name, 40)} ({sample(v)})" for name, v in list(columns.values.items())[:40]]
    return InputError(f"{problem}; use {option} with one of {', '.join(listed) or 'none'}.")


def _pop(record: dict[Any, Any], path: Path) -> Any:
    """Remove a value, leaving the caller's nested objects as they were."""
    key = path[0]
    if key not in record:
        key = dict(zip(map(simplified, record), record, strict=True)).get(simplified(key), _ABSENT)
    if key is _ABSENT or len(path) == 1:
        return record.pop(key, _ABSENT)
    if not isinstance(record[key], Mapping):
        return None  # it holds null, or only a link to the object, as a boost on Mastodon does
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
