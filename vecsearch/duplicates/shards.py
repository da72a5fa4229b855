"""One part of the input, and the tasks that work on it wherever it is held."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from vecsearch.batches import Batch, Places
from vecsearch.duplicates.judge import message_of
from vecsearch.duplicates.options import DedupeOptions
from vecsearch.encoding.encoder import Encoder
from vecsearch.errors import InputError
from vecsearch.filters.columns import MISSING, is_empty, values_of
from vecsearch.own_vectors import check_length
from vecsearch.readers.columns import find_column
from vecsearch.readers.source import Source
from vecsearch.runtime import threads
from vecsearch.runtime.arrays import Array, Floats, Ints, hash_strings, offsets
from vecsearch.runtime.feedback import excerpt, progress
from vecsearch.text import dates
from vecsearch.text.numbers import as_number
from vecsearch.writers.tables import to_json

_SHORT_ROW = 200  # characters


@dataclass
class Shard:
    source: Source
    texts: Sequence[str] = ()
    characters: int = 0
    places: list[Places] = field(default_factory=list)
    ids: list[str | None] = field(default_factory=list)  # stops at the last row that has one
    metadata: list[bytes] = field(default_factory=list)  # each batch's JSON lines, compressed
    groups: list[Array] = field(default_factory=list)
    priority: list[Array] = field(default_factory=list)
    vectors: list[Floats] = field(default_factory=list)  # of the batches that came with theirs

    def labels(self) -> Iterator[Any]:
        return chain.from_iterable(places.labels for places in self.places)


def load(source: Source, options: DedupeOptions, is_reference: bool) -> Shard:
    shard = Shard(source)
    texts: list[str] = []
    compressing: list[Any] = []
    with progress("Reading") as advance:
        for batch in source.batches():
            if batch.ids:
                shard.ids += [None] * (len(texts) - len(shard.ids)) + batch.ids
            texts += batch.texts
            shard.characters += sum(map(len, batch.texts))
            shard.places.append(batch.places)
            if batch.vectors is not None:
                shard.vectors.append(batch.vectors)
            compressing.append(batch.metadata and threads.submit(_packed, batch.metadata))
            if options.within:
                cells = _cells(batch, options.within, "`within=`")
                shard.groups.append(
                    hash_strings(
                        [cell if isinstance(cell, str) else to_json(cell) for cell in cells]
                    )
                )
            if options.keep_column:
                cells = (
                    [None] * len(batch)
                    if is_reference
                    else _cells(batch, options.keep_column, "`keep=`")
                )
                values = [_magnitude(cell, batch.places, row) for row, cell in enumerate(cells)]
                shard.priority.append(np.array(values, np.longdouble))  # wide enough for 64-bit ids
            elif options.keep == "longest":
                shard.priority.append(np.fromiter(map(len, batch.texts), np.int64))
            advance(len(batch))
    shard.metadata = [job.result() if job else b"" for job in compressing]
    shard.texts = tuple(texts)  # unlike a list, the garbage collector walks it only once
    return shard


def _packed(metadata: list[str]) -> bytes:
    return zlib.compress("\n".join(metadata).encode(), 1)


def _cells(batch: Batch, wanted: str, option: str) -> list[Any]:
    metadata = batch.decoded_metadata()
    names = list({key: None for row in metadata for key in row})
    cells = values_of(metadata, find_column(names, wanted) or wanted)
    if any(cell is not MISSING for cell in cells):
        return [None if cell is MISSING else cell for cell in cells]
    if batch.ids and find_column(["id"], wanted):
        return list(batch.ids)
    listed = ", ".join(map(excerpt, names)) or "none besides the text"
    raise InputError(
        f"{batch.places[0]}: there is no column {excerpt(wanted)} for {option}; "
        f"there are: {listed}."
    )


def _magnitude(cell: Any, places: Places, row: int) -> Any:
    if cell is None or is_empty(str(cell)):
        return -np.inf
    if (number := as_number(cell)) is not None:
        return number
    if len(instants := dates.readings(str(cell))) != 1:
        raise InputError(
            f"{places[row]}: `keep=` can't rank {excerpt(cell)}; "
            "write numbers as 1234.5 and dates as 2024-12-31."
        )
    return instants[0] / 1e6


def size(shard: Shard) -> tuple[int, int, bool]:
    """How many rows and characters it has, and whether any row has other columns."""
    return len(shard.texts), shard.characters, any(shard.metadata)


def fitted(encoder: Encoder, shards: list[Shard]) -> Encoder:
    return encoder.fit(chain.from_iterable(shard.texts for shard in shards))


def suited(encoder: Encoder, samples: list[list[str]]) -> Encoder:
    return encoder.suited_to(list(chain.from_iterable(samples)))


def row_vectors(shard: Shard, encoder: Encoder, options: DedupeOptions) -> Floats:
    """Those that came with the rows, or else those of their messages."""
    if shard.vectors and sum(map(len, shard.vectors)) == len(shard.texts):
        for part in shard.vectors:
            check_length(part, encoder.dim, encoder.name)
        return np.concatenate(shard.vectors)
    return encoder.encode([message_of(text, options).message for text in shard.texts])


def texts_at(shard: Shard, rows: Ints) -> list[str]:
    return list(map(shard.texts.__getitem__, rows.tolist()))


class Description(NamedTuple):
    id: str | None
    place: str
    text: str
    metadata: bytes  # JSON


def describe(shard: Shard, rows: Ints) -> list[Description]:
    starts = offsets(np.array([len(places.labels) for places in shard.places], np.int64))
    batches = starts.searchsorted(rows, "right") - 1

    @lru_cache(maxsize=1)  # the rows ascend
    def lines(batch: int) -> list[bytes]:
        return zlib.decompress(shard.metadata[batch]).split(b"\n")

    return [
        Description(
            shard.ids[row] if row < len(shard.ids) else None,
            shard.places[batch][row - start],
            shard.texts[row],
            lines(batch)[row - start] if shard.metadata[batch] else b"{}",
        )
        for row, batch, start in zip(
            rows.tolist(), batches.tolist(), starts[batches].tolist(), strict=True
        )
    ]


def rows_at_once(most: int, rows: int, characters: int) -> int:
    """`most` short rows, or fewer long ones."""
    return max(1, min(most, most * _SHORT_ROW * rows // max(characters, 1)))
