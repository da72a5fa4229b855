"""The highest scores of each query, among rows that come a block at a time."""

import numpy as np

from vecsearch.runtime.arrays import Array, Floats, rank_in_group


class RunningBest:
    def __init__(self, depth: int) -> None:
        self._depth = depth
        self._scores, self._rows = list[Floats](), list[Array]()
        self._bar: Floats | None = None  # what a row must beat, once there are enough

    def offer(self, scores: Floats, rows: Array) -> None:
        """`scores` has a line for each query, and a column for each of the rows."""
        listed = np.broadcast_to(rows, scores.shape)
        if self._bar is not None:
            # Few pass, and finding those is far quicker than ranking all.
            which, places = np.divmod(np.flatnonzero(scores > self._bar), len(rows))
            ranks, passing = rank_in_group(which), scores[which, places]
            scores = np.full((len(scores), ranks.max(initial=-1) + 1), -np.inf, np.float32)
            listed = np.zeros(scores.shape, np.int64)
            scores[which, ranks], listed[which, ranks] = passing, rows[places]
        self._scores.append(scores)
        self._rows.append(listed)
        if sum(piece.shape[1] for piece in self._scores) > 2 * self._depth:
            self._bar = self.result()[0].min(axis=1, keepdims=True)

    def result(self) -> tuple[Floats, Array]:
        """The scores and their rows, in no order."""
        scores, rows = np.concatenate(self._scores, axis=1), np.concatenate(self._rows, axis=1)
        count = min(self._depth, scores.shape[1])
        places = scores.argpartition(-count, axis=1)[:, -count:]
        scores, rows = (np.take_along_axis(values, places, axis=1) for values in (scores, rows))
        self._scores, self._rows = [scores], [rows]
        return scores, rows
