"""Documents in columns, checked against the limits: the form in which all input travels."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from numbers import Integral
from typing import Any
from uuid import UUID

import msgspec
import numpy as np

from vecsearch import limits
from vecsearch.arguments import has_surrogate
from vecsearch.citations import context_of
from vecsearch.documents import Document, Vectors
from vecsearch.errors import InputError, LimitError
from vecsearch.own_vectors import as_matrix, check_one_each, unit_rows
from vecsearch.runtime import threads
from vecsearch.runtime.arrays import Floats, widened
from vecsearch.runtime.feedback import excerpt

BATCH_ROWS = 6_500  # five values a row fit one SQLite statement
BATCH_CHARACTERS = 4_000_000
NO_METADATA = "{}"


@dataclass(frozen=True)
class Places:
    """Where rows came from, for messages: "tweets.csv, line " and each row's number."""

    prefix: str
    labels: Sequence[int | str]

    def __getitem__(self, row: int) -> str:
        return f"{self.prefix}{self.labels[row]}"

    def take(self, rows: Iterable[int]) -> "Places":
        return Places(self.prefix, [self.labels[row] for row in rows])


@dataclass(frozen=True)
class Batch:
    texts: list[str]
    places: Places
    ids: list[str | None] | None = None
    metadata: list[str] | None = None  # JSON objects
    guessed_column: str | None = None  # where the texts were taken from, if nobody said
    vectors: Floats | None = None  # of unit length
    # Ids of files, and of rows that were cut into passages, of which the write gives all there is.
    wholes: Mapping[str, bool] = field(default_factory=dict)  # and whether each is in passages

    @classmethod
    def checked(
        cls,
        texts: list[Any],
        places: Places,
        ids: Sequence[Any] | None = None,
        metadata: Sequence[Any] | None = None,
        vectors: Sequence[Any] | None = None,
    ) -> "Batch":
        """A batch from raw columns, or an error that names the row at fault."""
        _check_strings(texts, "text", limits.TEXT_CHARACTERS, places)
        return cls(
            texts,
            places,
            None if ids is None else _checked_ids(ids, places),
            None if metadata is None else _encoded(metadata, places),
            vectors=None if vectors is None else _checked_vectors(vectors, places),
        )

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, rows: Sequence[int]) -> "Batch":
        return replace(
            self,
            texts=[self.texts[row] for row in rows],
            places=self.places.take(rows),
            ids=self.ids and [self.ids[row] for row in rows],
            metadata=self.metadata and [self.metadata[row] for row in rows],
            vectors=None if self.vectors is None else self.vectors[list(rows)],
        )

    @cached_property
    def contexts(self) -> list[str] | None:
        """None if there is no passage among the rows."""
        return contexts_of(self.metadata or ())

    @cached_property
    def ranked_texts(self) -> list[str]:
        return with_contexts(self.contexts, self.texts)

    def decoded_metadata(self) -> list[dict[str, Any]]:
        return decode_all(self.metadata or [NO_METADATA] * len(self))

    def documents(self) -> Iterator[Document]:
        nothing = [None] * len(self)
        vectors = nothing if self.vectors is None else self.vectors
        return map(Document, self.texts, self.ids or nothing, self.decoded_metadata(), vectors)


def contexts_of(metadata: Sequence[str]) -> list[str] | None:
    if 'headings":' not in "".join(metadata):
        return None
    with threads.collector_paused():
        contexts = list(map(context_of, decode_all(metadata)))
    return contexts if any(contexts) else None


def with_contexts(contexts: list[str] | None, texts: list[str]) -> list[str]:
    return list(map(str.__add__, contexts, texts)) if contexts else texts


def with_vectors(batches: Iterable[Batch], vectors: Vectors | None) -> Iterator[Batch]:
    """The batches with the caller's vectors, if there are any."""
    if vectors is None:
        yield from batches
        return
    matrix, start = as_matrix(vectors), 0
    for batch in batches:
        if start + len(batch) <= len(matrix):  # past that, count on for the message
            yield replace(batch, vectors=unit_rows(matrix[start : start + len(batch)], start))
        start += len(batch)
    check_one_each(matrix, start)


def _checked_vectors(vectors: Sequence[Any], places: Places) -> Floats | None:
    missing = [row for row, vector in enumerate(vectors) if vector is None]
    if len(missing) == len(vectors):
        return None
    if missing:
        raise InputError(f"{places[missing[0]]}: there is no vector, though others have one.")
    try:
        return unit_rows(as_matrix(vectors))
    except InputError as error:
        raise type(error)(f"From {places[0]} on: {error}") from error


def decode_all(objects: Iterable[str]) -> list[dict[str, Any]]:
    return msgspec.json.decode(f"[{','.join(objects)}]", type=list[dict[str, Any]])


def same_metadata(left: str, right: str) -> bool:
    """Equal but for the order of keys. Compared as JSON, since Python has True == 1."""
    if left == right:
        return True
    first, second = (msgspec.json.encode(m, order="sorted") for m in decode_all([left, right]))
    return first == second


def merged_metadata(old: str, changes: str, places: Places, row: int) -> str:
    """`old` with the keys of `changes` set, at every depth. A null removes its key."""
    if changes in (NO_METADATA, old):
        return old
    return _encode_one(_merged(*decode_all([old, changes])), places, row)


def _merged(old: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(old)
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            merged[key] = _merged(old[key], value)
        elif value is not None:
            merged[key] = value
        elif old.get(key) is not None:  # a stored null stays, so the same file changes nothing
            del merged[key]
    return merged


def _check_strings(values: Sequence[Any], what: str, longest: int, places: Places) -> None:
    try:
        joined = "".join([value for value in values if not str.isascii(value)])
        if not has_surrogate(joined) and max(map(len, values), default=0) <= longest:
            return
    except TypeError:
        pass
    for row, value in enumerate(values):
        if not isinstance(value, str):
            raise InputError(f"{places[row]}: the {what} must be a string, not {excerpt(value)}.")
        if len(value) > longest:
            raise LimitError(f"{places[row]}: the {what} is over {longest:,} characters long.")
        if has_surrogate(value):
            raise InputError(f"{places[row]}: the {what} holds a lone surrogate; remove it.")


def _checked_ids(ids: Sequence[Any], places: Places) -> list[str | None] | None:
    if not set(map(type, ids)) <= {str}:
        ids = [_id_text(value) for value in ids]
    _check_strings(ids, "id", limits.ID_CHARACTERS, places)
    return [value or None for value in ids] if any(ids) else None


def _id_text(value: Any) -> Any:
    if isinstance(value, int | Integral) and not isinstance(value, bool):
        return str(value)
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))  # a frame's integer column turns to floats when it has a gap
    if isinstance(value, Decimal):
        return (
            f"{value:f}".removesuffix("." + "0" * -int(value.as_tuple().exponent))
            if value.is_finite()
            else ""
        )
    return "" if value is None else str(value) if isinstance(value, UUID) else value


def _as_json(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        is_time = value.dtype.kind == "M"  # whose `tolist` would give nanoseconds
        array = np.asarray(value, "datetime64[us]" if is_time else None)
        return widened(array).tolist()
    if hasattr(value, "tolist"):  # a series or a tensor
        return value.tolist()
    if hasattr(value, "isoformat"):  # pandas' timestamps
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"JSON can't hold {excerpt(value)}")


_json = msgspec.json.Encoder(enc_hook=_as_json)


def _encoded(metadata: Sequence[Any], places: Places) -> list[str] | None:
    if set(map(type, metadata)) <= {dict}:
        if not any(metadata):
            return None
        try:
            data = _json.encode_lines(metadata)
        except (TypeError, ValueError, RecursionError):
            pass
        else:
            lines = data.decode().split("\n")[:-1]
            flat = data.count(b"{") == len(lines) and b"[" not in data and b":null" not in data
            if not flat or max(map(len, lines)) > limits.METADATA_BYTES // 4:
                for row, line in enumerate(lines):
                    _check_encoded(metadata[row], line, places, row)
            return lines
    return [_encode_one(value, places, row) for row, value in enumerate(metadata)]


def _encode_one(value: Any, places: Places, row: int) -> str:
    if value is None:
        return NO_METADATA
    if not isinstance(value, Mapping):
        raise InputError(f"{places[row]}: metadata must be an object, not {excerpt(value)}.")
    _check_values(value, places, row)
    try:
        line = _json.encode(value).decode()
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{places[row]}: the metadata can't be stored: {error}.") from error
    _check_encoded(value, line, places, row)
    return line


def _check_encoded(value: Any, line: str, places: Places, row: int) -> None:
    if len(line) > limits.METADATA_BYTES // 4 and len(line.encode()) > limits.METADATA_BYTES:
        raise LimitError(f"{places[row]}: the metadata is over {limits.METADATA_BYTES:,} bytes.")
    if "null" in line or line.count("{") + line.count("[") > limits.NESTING:
        _check_values(value, places, row)


def _check_values(value: Any, places: Places, row: int, depth: int = 1) -> None:
    if isinstance(value, float) and not math.isfinite(value):  # it would turn into null
        raise InputError(f"{places[row]}: metadata can't hold {value}; use None or a string.")
    if isinstance(value, dict | list | tuple):
        if depth > limits.NESTING:
            raise LimitError(f"{places[row]}: metadata is nested over {limits.NESTING} deep.")
        for item in value.values() if isinstance(value, dict) else value:
            _check_values(item, places, row, depth + 1)
