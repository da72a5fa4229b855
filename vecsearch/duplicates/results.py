"""What deduplication found."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vecsearch.duplicates.vetoes import GUARDS
from vecsearch.runtime.arrays import Array, Ints, Mask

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
    def none(cls) -> "Links":
        return cls(*[np.empty(0, np.int64)] * len(cls._fields))

    def take(self, chosen: Array | slice) -> "Links":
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
    def duplicates(self) -> list[Duplicate]:
        """The dropped rows, in input order."""
        columns = zip(*(column.tolist() for column in self.dropped), strict=True)
        return [
            Duplicate(row, of, score, KINDS[kind], *rest) for row, of, score, kind, *rest in columns
        ]

    @cached_property
    def held_apart(self) -> list[HeldApart]:
        """Pairs of kept rows that are close, with the reason why both stay."""
        columns = zip(*(column.tolist() for column in self.held), strict=True)
        return [
            HeldApart(row, of, score, GUARDS[guard], *rest)
            for row, of, score, guard, *rest in columns
        ]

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
