"""What deduplication found."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sized
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import NamedTuple, cast

import numpy as np

from vecsearch.duplicates.vetoes import GUARDS
from vecsearch.errors import UsageError
from vecsearch.readers.frames import GivenFrame
from vecsearch.runtime.arrays import Array, Ints, Mask
from vecsearch.runtime.feedback import excerpt
from vecsearch.tabular import ROWS_SHOWN, FrameLibrary, NewFrame, Results, as_html, frame_of

KINDS = ("exact", "normalised", "semantic")
EXACT, NORMALISED, SEMANTIC = range(len(KINDS))


@dataclass(slots=True)
class Duplicate:
    """A dropped row, and the kept row (or the row of `against`) that it matches directly."""

    position: int
    of: int
    score: float
    kind: str
    confidence: float = field(default=1.0, compare=False)
    reason: str = field(default="", compare=False)  # how it differs from the kept row


@dataclass(slots=True)
class HeldApart:
    """Two kept rows that score above the threshold, and why the judge parted them."""

    position: int
    of: int
    score: float
    guard: str  # the kind of difference
    confidence: float  # that they are duplicates after all
    reason: str


class Links(NamedTuple):
    """Pairs of rows in columns. `labels` indexes KINDS, or GUARDS."""

    rows: Ints
    targets: Ints
    scores: Array
    labels: Array
    confidences: Array
    reasons: Array

    @classmethod
    def none(cls) -> Links:
        return cls(*[np.empty(0, np.int64)] * len(cls._fields))

    def take(self, chosen: Array | slice) -> Links:
        return Links(*(column[chosen] for column in self))


@dataclass
class Deduplication:
    """Which rows stay, and what each of the others repeats. Positions count from 0."""

    rows: int
    threshold: float
    dropped: Links = field(repr=False)
    held: Links = field(repr=False)
    largest_groups: list[tuple[int, str]] = field(default_factory=list, repr=False)  # size, text
    dropped_at: dict[float, int] = field(default_factory=dict, repr=False)  # by other thresholds
    # For each other column, in how many dropped rows it differs from the kept row's.
    differing_columns: dict[str, int] = field(default_factory=dict)
    # Those of the dropped rows, and of the rows that they repeat. Dask's workers keep theirs.
    texts: tuple[list[str], list[str]] | None = field(default=None, repr=False, compare=False)
    collected: GivenFrame | None = field(default=None, repr=False, compare=False)  # if it was lazy

    @cached_property
    def is_kept(self) -> Mask:
        """For each row, whether it stays."""
        mask = np.ones(self.rows, bool)
        mask[self.dropped.rows] = False
        return mask

    @cached_property
    def kept(self) -> list[int]:
        """Positions, in input order."""
        return np.flatnonzero(self.is_kept).tolist()

    @cached_property
    def duplicates(self) -> Results[Duplicate]:
        """The dropped rows, in input order."""
        columns = zip(*(column.tolist() for column in self.dropped), strict=True)
        found = (Duplicate(row, of, score, KINDS[k], *rest) for row, of, score, k, *rest in columns)
        return Results(found, Duplicate.__slots__)

    @cached_property
    def held_apart(self) -> Results[HeldApart]:
        """Pairs of kept rows that are close, with the reason why both stay."""
        columns = zip(*(column.tolist() for column in self.held), strict=True)
        found = (
            HeldApart(row, of, score, GUARDS[g], *rest) for row, of, score, g, *rest in columns
        )
        return Results(found, HeldApart.__slots__)

    def select[Rows](self, rows: Rows) -> Rows:
        """The kept rows of the frame, list, array or Hugging Face data set that was given."""
        kept, known = np.flatnonzero(self.is_kept), self.collected
        frame = known if known is not None and known.native is rows else GivenFrame.of(rows)
        if frame is not None:
            frame.check_rows(self.rows)
            return frame.take(kept)
        if not isinstance(rows, Sized) or isinstance(rows, str | Mapping) or len(rows) != self.rows:
            raise UsageError(f"select needs the {self.rows:,} rows again, not {excerpt(rows)}.")
        if isinstance(rows, np.ndarray):
            return cast(Rows, rows[kept])
        if type(rows).__module__.startswith("datasets."):
            return rows.select(kept)  # type: ignore[attr-defined]
        return cast(Rows, list(compress(cast(Iterable[object], rows), self.is_kept)))

    def to_frame(self, library: FrameLibrary | None = None) -> NewFrame:
        """The dropped rows, each with its text and the one that it repeats."""
        return frame_of(self._columns(slice(None)), library)

    def _columns(self, some: slice) -> dict[str, list[object]]:
        rows, targets, scores, kinds, *rest = (c.tolist() for c in self.dropped.take(some))
        texts = dict(zip(("text", "of_text"), (t[some] for t in self.texts or ()), strict=False))
        verdicts = {"score": scores, "kind": [KINDS[kind] for kind in kinds]}
        return {"position": rows, "of": targets, **texts, **verdicts} | dict(
            zip(("confidence", "reason"), rest, strict=True)
        )

    def _repr_html_(self) -> str:
        dropped = len(self.dropped.rows)
        caption = (
            f"Of {self.rows:,} rows, {self.rows - dropped:,} are kept and {dropped:,} dropped."
        )
        return as_html(self._columns(slice(ROWS_SHOWN)), dropped, caption)

    def summary(self) -> dict[str, float]:
        """The counts of rows by their fate, and the threshold."""
        dropped = len(self.dropped.rows)
        by_kind = np.bincount(self.dropped.labels, minlength=len(KINDS)).tolist()
        return {
            "rows": self.rows,
            "kept": self.rows - dropped,
            "dropped": dropped,
            **dict(zip(KINDS, by_kind, strict=True)),
            "held_apart": len(self.held.rows),
            "threshold": self.threshold,
        }


@dataclass(frozen=True)
class StoredDuplicates:
    """`result` goes by positions among an index's documents; `ids` has the id at each."""

    result: Deduplication
    ids: list[str]
