"""Reading one revision of the database."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from vecsearch.batches import BATCH_CHARACTERS, BATCH_ROWS, Batch, Places, decode_all
from vecsearch.runtime.arrays import Array, Floats, Ints, Mask, slices
from vecsearch.store import folder
from vecsearch.store.connections import Connection

IN_LIST = "IN (SELECT value FROM json_each(?))"


class Row(NamedTuple):
    """A stored document."""

    position: int
    id: str
    text: str
    metadata: str  # JSON
    context: str = ""

    @property
    def ranked_text(self) -> str:
        return self.context + self.text


@dataclass(slots=True)
class State:
    revision: int  # rises with every write
    layout: str  # a random token, new whenever the model or the segments change
    documents: int
    next_number: int
    model: str
    model_checksum: str
    # Format 1 lacks these.
    has_contexts: bool = False
    is_of_passages: bool = False
    reading: str = "{}"  # JSON: how to read a source that the index doesn't know


def read_state(connection: Connection) -> State | None:
    rows = connection.run("SELECT * FROM state")
    return State(*rows[0]) if rows else None


@dataclass(frozen=True)
class Segment:
    """A file of vectors: whose they are, and which still stood when changes were last folded."""

    name: str
    checksum: str
    positions: Ints  # ascending
    live: Mask

    def packed(self) -> tuple[str, str, bytes, bytes]:
        gaps = np.diff(self.positions, prepend=0).astype("<i8")
        live = np.packbits(self.live)
        return self.name, self.checksum, zlib.compress(gaps.data, 1), zlib.compress(live.data, 1)

    @classmethod
    def unpack(cls, name: str, checksum: str, positions: bytes, live: bytes) -> "Segment":
        gaps = np.frombuffer(zlib.decompressobj().decompress(positions, 1 << 26), "<i8")
        bits = np.frombuffer(zlib.decompressobj().decompress(live, 1 << 20), np.uint8)
        if gaps.min() < 1 or len(bits) != -(-len(gaps) // 8):
            raise ValueError("positions out of order")
        return cls(name, checksum, gaps.cumsum(), np.unpackbits(bits)[: len(gaps)].view(bool))


def decoded(home: Path, metadata: list[str]) -> list[dict[str, Any]]:
    try:
        return decode_all(metadata)
    except (msgspec.DecodeError, TypeError, RecursionError) as error:
        raise folder.damaged(home, "some metadata is not JSON") from error


def as_json(items: Sequence[int] | Sequence[str] | Array) -> str:
    listed = items.tolist() if isinstance(items, np.ndarray) else items
    return msgspec.json.encode(listed).decode()


def bound_rows(*columns: Sequence[Any]) -> tuple[str, list[Any]]:
    """A SELECT of these columns (column1, column2...), and its parameters.

    One long statement gives up the GIL once, where executemany fights for it at each row.
    Such a statement takes megabytes and is cached, so lengths are padded to a few sizes.
    """
    count, width = len(columns[0]), len(columns)
    step = 1 << max(0, count.bit_length() - 2)
    padded = min(-(-count // step) * step, BATCH_ROWS)
    values: list[Any] = [0] * (width * padded) + [count]
    for i, column in enumerate(columns):
        values[i : width * count : width] = column
    marks = ",".join([f"({','.join('?' * width)})"] * padded)
    return f"SELECT * FROM (VALUES {marks}) LIMIT ?", values


class Snapshot:
    def __init__(self, connection: Connection, state: State) -> None:
        self.connection = connection
        self.state = state

    def refresh(self) -> None:
        """Move on to the newest revision."""
        self.connection.run("ROLLBACK")
        self.connection.run("BEGIN")
        self.state = read_state(self.connection) or self.state

    @property
    def format_version(self) -> int:
        return self.connection.value("PRAGMA user_version")

    def integers(self, expression: str, source: str, parameters: Sequence[Any] = ()) -> Ints:
        """A column of whole numbers, many times faster than row by row."""
        sql = f"SELECT group_concat({expression}) FROM {source}"
        return np.fromstring(self.connection.value(sql, parameters) or "", np.int64, sep=",")

    def segments(self) -> list[Segment]:
        rows = self.connection.run("SELECT name, checksum, positions, live FROM segments")
        try:
            return [Segment.unpack(*row) for row in rows]
        except (zlib.error, TypeError, ValueError) as error:
            raise folder.damaged(self.connection.folder, "its list of vector files") from error

    def changes(self) -> Ints:
        """The positions written or deleted since the segments last changed."""
        return self.integers("position", "changes")

    def positions(self, among: Array | None = None) -> Ints:
        """The positions that hold a document, ascending."""
        if among is None:
            return np.sort(self.integers("position", "documents"))
        return np.sort(
            self.integers("position", f"documents WHERE position {IN_LIST}", [as_json(among)])
        )

    def last_position(self) -> int:
        return self.connection.value("SELECT max(position) FROM documents") or 0

    def sample_ids(self, count: int) -> list[str]:
        """The ids of up to `count` documents, spread over the index."""
        spread = np.unique(np.linspace(1, self.last_position(), count).astype(np.int64))
        sql = "SELECT id FROM documents WHERE position >= value ORDER BY position LIMIT 1"
        rows = self.connection.run(f"SELECT ({sql}) FROM json_each(?)", [as_json(spread)])
        return [id for (id,) in rows if id]

    @property
    def _row_columns(self) -> str:
        return "position, id, text, metadata, " + ("context" if self.state.has_contexts else "''")

    def rows_at(self, positions: Sequence[int] | Array) -> list[Row]:
        """The documents at these positions, in position order."""
        return list(map(Row._make, self._select(self._row_columns, positions)))

    def rows_with(self, ids: Sequence[str]) -> dict[str, Row]:
        found = {}
        for block in slices(len(ids), BATCH_ROWS):
            rows, values = bound_rows(ids[block])
            sql = f"SELECT {self._row_columns} FROM documents WHERE id IN ({rows})"
            found.update({row.id: row for row in map(Row._make, self.connection.run(sql, values))})
        return found

    def texts_at(self, positions: Array) -> Iterator[list[str]]:
        """The texts as they are ranked, at ascending positions that all exist, in blocks."""
        for rows in self._blocks(self._ranked_text, positions):
            yield [text for (text,) in rows]

    def texts_and_metadata_at(self, positions: Array) -> Iterator[tuple[list[str], list[str]]]:
        for rows in self._blocks(f"{self._ranked_text}, metadata", positions):
            yield [text for text, _ in rows], [metadata for _, metadata in rows]

    @property
    def _ranked_text(self) -> str:
        return "context || text" if self.state.has_contexts else "text"

    def metadata_of(self, rows: Sequence[Row]) -> list[dict[str, Any]]:
        return decoded(self.connection.folder, [row.metadata for row in rows])

    def metadata_at(self, positions: Array) -> Iterator[list[dict[str, Any]]]:
        for rows in self._blocks("metadata", positions):
            yield decoded(self.connection.folder, [metadata for (metadata,) in rows])

    def vectors_at(self, positions: Sequence[int] | Array, dim: int) -> Floats:
        """The stored vectors at ascending positions."""
        sql = f"SELECT vector FROM vectors WHERE position {IN_LIST} ORDER BY position"
        blobs = [blob for (blob,) in self.connection.run(sql, [as_json(positions)])]
        if [isinstance(b, bytes) and len(b) for b in blobs] != [4 * dim] * len(positions):
            raise folder.damaged(self.connection.folder, "stored vectors are missing")
        return np.frombuffer(bytearray().join(blobs), "<f4").reshape(-1, dim)

    def batches(
        self, positions: Array, vectors: Callable[[Array], Floats] | None = None
    ) -> Iterator[Batch]:
        """`vectors` gives those at some of the positions."""
        start = 0
        for rows in self._blocks("text, id, metadata", positions):
            texts, ids, metadata = map(list, zip(*rows, strict=True))
            own = vectors(positions[start : start + len(rows)]) if vectors else None
            yield Batch(texts, Places("id ", ids), ids, metadata, vectors=own)
            start += len(rows)

    def _select(self, columns: str, positions: Sequence[int] | Array) -> list[Any]:
        sql = f"SELECT {columns} FROM documents WHERE position {IN_LIST} ORDER BY position"
        return self.connection.run(sql, [as_json(positions)])

    def _blocks(self, columns: str, positions: Array) -> Iterator[list[Any]]:
        start, size = 0, 64
        while start < len(positions):
            block = positions[start : start + size]
            if block[-1] - block[0] == len(block) - 1:  # a range is quicker to read than a list
                sql = f"SELECT {columns} FROM documents WHERE position BETWEEN ? AND ?"
                rows = self.connection.run(sql, [int(block[0]), int(block[-1])])
            else:
                rows = self._select(columns, block)
            if len(rows) != len(block):
                raise folder.damaged(self.connection.folder, "documents are missing")
            yield rows
            start += size
            # Long documents come in smaller blocks.
            typical = 1 + sum(len(first) for first, *_ in rows[:64]) // len(rows[:64])
            size = max(1, min(4 * size, BATCH_ROWS, BATCH_CHARACTERS // typical))

    def problems(self) -> list[str]:
        """What SQLite finds wrong with its own file."""
        found = [message for (message,) in self.connection.run("PRAGMA integrity_check(5)")]
        # Newer versions also check format 1's table of keywords, which nothing reads.
        found = [message for message in found if message != "ok" and "FTS5" not in message]
        if not found and self.state.documents != len(self.positions()):
            found.append("the count of documents is wrong")
        return found
