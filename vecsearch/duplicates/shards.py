"""One part of the input, and the tasks that work on it wherever it is held."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest, xxh3_128_digest

from vecsearch.batches import Batch, Places
from vecsearch.duplicates.normalising import BLANK, copy_key, without_retweet
from vecsearch.duplicates.settings import Settings
from vecsearch.embedding.encoder import Encoder
from vecsearch.errors import InputError
from vecsearch.filters.columns import MISSING, is_empty, values_of
from vecsearch.formats.fields import find_column
from vecsearch.formats.source import Source
from vecsearch.formats.writing import to_json
from vecsearch.neighbors.codes import Codes
from vecsearch.neighbors.join import NO_CELL, Rows
from vecsearch.neighbors.partition import CELLS_PER_ROW, Partition
from vecsearch.runtime.arrays import Array, Floats, Ints, Mask, offsets, slices
from vecsearch.runtime.feedback import excerpt, progress
from vecsearch.text import dates
from vecsearch.text.numbers import as_number

_HASHED_AT_ONCE = 1 << 17
BLANK_KEY = np.frombuffer(xxh3_128_digest(BLANK.encode()), np.uint64)


class Fingerprints(NamedTuple):
    """All that the caller needs to know of each row."""

    keys: Array  # (rows, 2): a 128-bit hash, equal for normalised copies
    exact: Array  # a hash of the text as it is
    groups: Array  # a hash of the `within` cell
    priority: Array  # the highest of a group is kept; empty when order decides


@dataclass
class Shard:
    source: Source
    texts: Sequence[str] = ()
    places: list[Places] = field(default_factory=list)
    ids: list[str | None] = field(default_factory=list)  # stops at the last row that has one
    groups: list[Array] = field(default_factory=list)
    priority: list[Array] = field(default_factory=list)

    def labels(self) -> Iterator[Any]:
        return chain.from_iterable(places.labels for places in self.places)


def load(source: Source, settings: Settings, is_reference: bool) -> Shard:
    shard = Shard(source)
    texts: list[str] = []
    with progress("Reading") as advance:
        for batch in source.batches():
            if batch.ids:
                shard.ids += [None] * (len(texts) - len(shard.ids)) + batch.ids
            texts += batch.texts
            shard.places.append(batch.places)
            if settings.within:
                cells = _cells(batch, settings.within, "--within")
                shard.groups.append(
                    _hashes([cell if isinstance(cell, str) else to_json(cell) for cell in cells])
                )
            if settings.keep_column:
                cells = (
                    [None] * len(batch)
                    if is_reference
                    else _cells(batch, settings.keep_column, "--keep")
                )
                values = [_magnitude(cell, batch.places, row) for row, cell in enumerate(cells)]
                shard.priority.append(np.array(values, np.longdouble))  # wide enough for 64-bit ids
            elif settings.keep == "longest":
                shard.priority.append(np.fromiter(map(len, batch.texts), np.int64))
            advance(len(batch))
    shard.texts = tuple(texts)  # unlike a list, the garbage collector walks it only once
    return shard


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
            f"{places[row]}: --keep can't rank {excerpt(cell)}; "
            "write numbers as 1234.5 and dates as 2024-12-31."
        )
    return instants[0] / 1e6


def _hashes(texts: Sequence[str]) -> Array:
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, texts)), np.uint64, len(texts))


def fingerprints(shard: Shard) -> Fingerprints:
    texts = shard.texts
    keys = np.empty((len(texts), 2), np.uint64)
    for block in slices(len(texts), _HASHED_AT_ONCE):
        digests = b"".join(map(xxh3_128_digest, map(str.encode, map(copy_key, texts[block]))))
        keys[block] = np.frombuffer(digests, np.uint64).reshape(-1, 2)
    groups = np.concatenate(shard.groups) if shard.groups else np.zeros(len(texts), np.uint64)
    return Fingerprints(
        keys, _hashes(texts), groups, np.concatenate(shard.priority or [np.empty(0)])
    )


def fitted(encoder: Encoder, shards: list[Shard]) -> Encoder:
    return encoder.fit(chain.from_iterable(shard.texts for shard in shards))


def texts_at(shard: Shard, rows: Ints) -> list[str]:
    return [shard.texts[row] for row in rows.tolist()]


def describe(shard: Shard, rows: Ints) -> list[tuple[str | None, str, str]]:
    """Each row's id, place and text."""
    starts = offsets(np.array([len(places.labels) for places in shard.places], np.int64))
    batches = starts.searchsorted(rows, "right") - 1
    return [
        (
            shard.ids[row] if row < len(shard.ids) else None,
            shard.places[batch][row - start],
            shard.texts[row],
        )
        for row, batch, start in zip(
            rows.tolist(), batches.tolist(), starts[batches].tolist(), strict=True
        )
    ]


def encode(shard: Shard, rows: Ints, encoder: Encoder) -> Codes:
    codes = Codes.empty(len(rows), encoder.dim)
    with progress("Encoding", len(rows)) as advance:

        def store(block: slice, vectors: Floats) -> None:
            codes[block].fill(vectors)
            advance(len(vectors))

        encoder.encode_each(list(map(without_retweet, texts_at(shard, rows))), store)
    return codes


def codes_at(codes: Codes, rows: Ints) -> Codes:
    return codes[rows]


def train(samples: list[Codes], cells: int) -> Partition:
    return Partition.train(Codes.join(samples), cells)


def place(
    codes: Codes, ranks: Ints, groups: Array, packs: Ints, partition: Partition | None
) -> Rows:
    """Rows with their cells: a pack that is joined exactly, or else the partition's."""
    if partition:
        cells, sketches = partition.place(codes)
    else:
        cells, sketches = (
            np.empty((len(codes), CELLS_PER_ROW), np.int32),
            np.zeros((len(codes), 4), np.uint64),
        )
    packed = packs != NO_CELL
    cells[packed | (codes.scales == 0)] = NO_CELL
    cells[packed, 0] = np.where(codes.scales[packed] > 0, packs[packed], NO_CELL)
    nobody = np.zeros(0, bool)
    return Rows(ranks, codes, groups, cells, sketches, nobody, nobody)


def in_cells(rows: Rows, roles: tuple[Mask, Mask], first: int, last: int) -> Rows:
    """The queries and bases that lie in the cells from `first` up to `last`."""
    is_query, is_base = roles
    active = np.flatnonzero(is_query | is_base)
    cells = rows.cells if len(active) == len(is_query) else rows.cells[active]
    inside = (cells >= first) & (cells < last)
    chosen = np.flatnonzero(inside.view(np.uint32))  # a row's four flags at once
    cells, chosen = np.where(inside[chosen], cells[chosen], NO_CELL), active[chosen]
    return Rows(
        rows.ranks[chosen], rows.codes[chosen], rows.groups[chosen], cells,
        rows.sketches[chosen], is_query[chosen], is_base[chosen],
    )  # fmt: skip
