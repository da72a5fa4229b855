"""A similarity join: each row of a table beside its best hits."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from vecsearch.batches import with_vectors
from vecsearch.documents import Document, Vectors
from vecsearch.option_values import HIT_COLUMNS
from vecsearch.readers.frames import GivenFrame
from vecsearch.readers.source import Source
from vecsearch.results import Hit
from vecsearch.runtime.feedback import progress
from vecsearch.tabular import Results, Row, columns_of, flattened, frame_of

SearchMany = Callable[..., Sequence[Sequence[Hit]]]


def with_hits(
    source: Source, vectors: Vectors | None, search: SearchMany
) -> Iterator[tuple[Document, Sequence[Hit]]]:
    batches = with_vectors(source.batches(), vectors)
    with progress("Searching") as advance:
        # A wrong count of vectors must show before any hits.
        for batch in batches if vectors is None else list(batches):
            found = search(batch.texts, vectors=batch.vectors)
            yield from zip(batch.documents(), found, strict=True)
            advance(len(batch))


def join(source: Source, vectors: Vectors | None, search: SearchMany) -> Any:
    """A frame for a frame, and otherwise rows. One that has no hit stays, with gaps."""
    asked, positions, found = list[Document](), list[int](), list[Row]()
    for document, hits in with_hits(source, vectors, search):
        rows = [flattened(hit.as_dict()) for hit in hits] or [{}]
        positions += [len(asked)] * len(rows)
        asked.append(document)
        found += rows
    right = columns_of(found, HIT_COLUMNS)
    if source.frame is not None:
        source.frame.check_rows(len(asked))
        return _beside_frame(source.frame, positions, right)

    left = [asked[position] for position in positions]
    columns = {"query": [document.text for document in left]}
    if any(document.id for document in asked):
        columns["query_id"] = [document.id for document in left]  # type: ignore[misc]
    right = {f"metadata.{k}" if k in columns else k: cells for k, cells in right.items()}
    own = columns_of([document.metadata for document in left])
    names = _free_names(own, [*columns, *right])
    columns |= {names[name]: cells for name, cells in own.items()} | right
    joined = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    return Results(joined, list(columns))


def _beside_frame(frame: GivenFrame, positions: list[int], right: dict[str, list[Any]]) -> Any:
    left = frame.table[np.array(positions, np.int64)]
    renamed = {old: new for old, new in _free_names(left.columns, right).items() if old != new}
    return frame.with_columns(left.rename(renamed), frame_of(right, left.implementation.value))


def _free_names(own: Iterable[str], others: Iterable[str]) -> dict[str, str]:
    """Where both sides have a column, the query's gets a prefix."""
    names, others = {name: name for name in own}, set(others)
    for name in [name for name in names if name in others]:
        while names[name] in chain(others, (new for old, new in names.items() if old != name)):
            names[name] = f"query_{names[name]}"
    return names
