"""An unchanging set of vectors of unit length in a FAISS index: flat, or compressed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import faiss
import numpy as np

from vecsearch.neighbors import kernels, wide_scan
from vecsearch.neighbors.bounds import LIKELY_ERROR, ROUNDING, likely_error, unlisted_ceiling
from vecsearch.neighbors.codes import CACHED_ROWS, Codes
from vecsearch.neighbors.running_best import RunningBest
from vecsearch.runtime import jit, threads
from vecsearch.runtime.arrays import Array, Floats, Mask, nonzero_rows, slices

_FEWEST_DIMENSIONS = 20  # with fewer, four-bit codes tell too few rows apart
_TRAINING_ROWS = 4096
_FAISS_SECONDS_PER_CODE = 2.5e-6
_SCAN_SECONDS_PER_ROW = 7e-10  # that the wide scan saves
_SCORES_AT_ONCE = 1 << 19
_CODE_BITS = 4  # for each group of dimensions: what FAISS's fast scan takes
_TRAINING_ROUNDS = 8
# Candidates that usually hold the top k in a million rows. They grow slowly with the rows.
_BASE_DEPTH, _DEPTH_PER_HIT, _DEPTH_GROWTH = 400, 25, 0.4
_DEPTH_ROWS, _FEWEST_DEPTH_ROWS = 1_000_000, 750_000
_LEAST_DEPTH, _LEAST_DEPTH_PER_HIT = 50, 3  # in any one set
_FLAT_SPARE_ROWS = 8  # beyond k, which usually shows that the kth has no tie
# Scanning the four-bit codes pays only if they spare us enough of the one-byte ones.
_ROWS_PER_CANDIDATE = 16
_SCANS_PER_READ = 64  # four-bit rows scanned in the time that a one-byte row is read
_ALLOWED_PER_CANDIDATE = 4
_SPARE = 1.5  # times the rows that a selection is expected to need


def single_threaded(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """Call FAISS without OpenMP; see `runtime.threads`. The setting is this thread's own."""
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        return function(*arguments, **options)
    finally:
        faiss.omp_set_num_threads(before)


class Selection:
    """The rows that a search may return."""

    def __init__(self, mask: Mask) -> None:
        self.mask = mask
        self.count = int(np.count_nonzero(mask))

    @property
    def effort(self) -> int:
        """Of searching them, in rows of a scan."""
        return min(len(self.mask), self.count * _SCANS_PER_READ)

    @cached_property
    def rows(self) -> Array:
        return np.flatnonzero(self.mask)

    @cached_property
    def bits(self) -> Array:
        """Padded to whole runs of the wide scan."""
        packed = np.packbits(self.mask, bitorder="little")
        return np.pad(packed, (0, -len(packed) % (wide_scan.RUN_ROWS // 8))).view(np.uint64)

    @cached_property
    def parameters(self) -> Any:
        if self.count == len(self.mask):
            return None
        return faiss.SearchParameters(sel=faiss.IDSelectorBitmap(self.bits.view(np.uint8)))


class Candidates(NamedTuple):
    """For each query, some rows and bounds on their scores. Gaps are -inf."""

    rows: Array
    lower: Array
    upper: Array
    ceiling: Array  # for each query, the most that a row not listed could score


def _scan(index: Any, queries: Floats, depth: int, allowed: Selection) -> tuple[Floats, Array]:
    scores, rows = single_threaded(index.search, queries, depth, params=allowed.parameters)
    return scores, rows


@cache
def _fast_scan_can_select() -> bool:
    """FAISS 1.15, the last release for macOS 14, refuses a selector on four-bit codes."""
    plain = faiss.IndexPQ(2, 2, 4)
    plain.is_trained = True
    plain.add_sa_codes(np.zeros((2, 1), np.uint8))
    one_of_two = Selection(np.array([True, False]))
    try:
        _scan(faiss.IndexPQFastScan(plain), np.zeros((1, 2), np.float32), 1, one_of_two)
    except RuntimeError:
        return False
    return True


def _scan_then_select(
    index: Any, queries: Floats, depth: int, allowed: Selection
) -> tuple[Floats, Array]:
    """`_scan` without a selector: fetch enough rows that `depth` of them should be allowed."""
    total = len(allowed.mask)
    fetched = min(total, int(_SPARE * depth * total / allowed.count))
    distances, rows = single_threaded(index.search, queries, fetched)
    rows[~allowed.mask[rows]] = -1
    first = np.argsort(rows < 0, axis=1, kind="stable")[:, :depth]
    return np.take_along_axis(distances, first, axis=1), np.take_along_axis(rows, first, axis=1)


def _unlisted_ceiling(estimates: Array, scores: Floats, surprise: float) -> Array:
    # All means come from one product: each call on a long array hands the GIL to another thread.
    terms = np.array([np.ones(scores.shape), estimates, scores]).transpose(1, 0, 2)
    (_, x, y), (_, xx, xy), (_, _, yy) = (terms @ terms.mT / scores.shape[1]).transpose(1, 2, 0)
    return unlisted_ceiling(x, y, xx, xy, yy, estimates[:, -1], surprise)


def _ceiling(lowest: Array, depth: int, allowed: Selection) -> Array:
    return lowest if depth < allowed.count else np.full(len(lowest), -np.inf, np.float32)


@dataclass(frozen=True)
class FlatVectors:
    """Full vectors, searched exactly."""

    index: Any

    @classmethod
    def build(cls, vectors: Floats) -> "FlatVectors":
        index = faiss.IndexFlatIP(vectors.shape[1])
        index.add(vectors)
        return cls(index)

    def __len__(self) -> int:
        return int(self.index.ntotal)

    def decode(self, rows: Array) -> Floats:
        return self._rows()[rows]

    def _rows(self) -> Floats:
        """FAISS's own memory, which must not outlive the index."""
        flat = faiss.rev_swig_ptr(self.index.get_xb(), len(self) * self.index.d)
        return flat.reshape(len(self), -1)

    @cached_property
    def nonzero(self) -> Mask:
        return nonzero_rows(self._rows())

    def first_depth(self, k: int, total: int) -> int:
        return k + _FLAT_SPARE_ROWS

    def probe(
        self, queries: Floats, depth: int, allowed: Selection, exact: bool, surprise: float
    ) -> Candidates:
        depth = min(depth, allowed.count)
        scores, rows = _scan(self.index, queries, depth, allowed)
        upper = scores + ROUNDING
        return Candidates(rows, scores - ROUNDING, upper, _ceiling(upper[:, -1], depth, allowed))


@dataclass(frozen=True)
class CompressedVectors:
    """Four-bit product codes to scan, and one-byte codes to refine what the scan finds."""

    index: Any
    codes: Codes

    @classmethod
    def build(cls, codes: Codes) -> "CompressedVectors":
        dim = codes.values.shape[1]
        width = _group_width(dim)
        groups = -(-dim // width)
        # Distance orders unit vectors as the inner product does, but its error shrinks as they
        # get closer. Self-trained vectors, which all point much the same way, need that.
        plain = faiss.IndexPQ(groups * width, groups, _CODE_BITS, faiss.METRIC_L2)
        plain.pq.cp.niter, plain.pq.cp.min_points_per_centroid = _TRAINING_ROUNDS, 1
        # Training on these very rows keeps the quantiser in step with a drifting corpus.
        sample = np.random.default_rng(0).integers(len(codes), size=_TRAINING_ROWS)
        single_threaded(plain.train, _padded(codes[sample].decode(), plain.d))

        centroids = faiss.vector_to_array(plain.pq.centroids).reshape(groups, 2**_CODE_BITS, width)
        centroids = np.ascontiguousarray(centroids.transpose(1, 2, 0))
        compiled = jit.worth_compiling(len(codes) * _FAISS_SECONDS_PER_CODE, kernels.product_codes)

        def compress(block: slice) -> Array:
            vectors = _padded(codes[block].decode(), plain.d)
            if not compiled:
                return single_threaded(plain.sa_encode, vectors)
            packed = np.empty((len(vectors), -(-groups // 2)), np.uint8)
            kernels.product_codes(vectors, centroids, packed)
            return packed

        blocks = slices(len(codes), 16 * CACHED_ROWS)
        plain.add_sa_codes(np.concatenate(threads.each(compress, blocks)))
        return cls(single_threaded(faiss.IndexPQFastScan, plain), codes)

    def __len__(self) -> int:
        return len(self.codes)

    def decode(self, rows: Array) -> Floats:
        return self.codes[rows].decode()

    @cached_property
    def nonzero(self) -> Mask:
        return self.codes.scales > 0

    def first_depth(self, k: int, total: int) -> int:
        """This set's share of the candidates that usually hold the top k of `total` rows."""
        growth = (max(total, _FEWEST_DEPTH_ROWS) / _DEPTH_ROWS) ** _DEPTH_GROWTH
        overall = (_BASE_DEPTH + _DEPTH_PER_HIT * k) * growth
        return int(max(overall * len(self) / total, _LEAST_DEPTH + _LEAST_DEPTH_PER_HIT * k))

    def probe(
        self, queries: Floats, depth: int, allowed: Selection, exact: bool, surprise: float
    ) -> Candidates:
        """`surprise` is the standard deviations by which an unlisted row may beat its estimate."""
        depth = min(depth, allowed.count)
        if (
            exact
            or surprise == np.inf
            or self.index.d < _FEWEST_DIMENSIONS
            or len(self) < _ROWS_PER_CANDIDATE * depth
            or allowed.count < max(len(self) // _SCANS_PER_READ, _ALLOWED_PER_CANDIDATE * depth)
        ):
            return self._probe_all(queries, depth, allowed, exact)
        saved = len(self) * len(queries) * _SCAN_SECONDS_PER_ROW
        if self._packed and jit.worth_compiling(saved, wide_scan.probe):
            rows, ceiling = np.empty((len(queries), depth), np.int64), np.empty(len(queries))
            lower, upper = np.empty((2, *rows.shape), np.float32)
            own = *self._packed, self.codes.values, self.codes.scales, allowed.bits
            asked = np.ascontiguousarray(_padded(queries, self.index.d))
            wide_scan.probe(*own, asked, surprise, rows, lower, upper, ceiling)
            return Candidates(rows, lower, upper, ceiling)
        scan = _scan if allowed.count == len(self) or _fast_scan_can_select() else _scan_then_select
        distances, rows = scan(self.index, _padded(queries, self.index.d), depth, allowed)
        if rows[:, -1].min() < 0:  # too few, or the scan's 16-bit sums can't tell the last apart
            return self._probe_all(queries, depth, allowed, exact)
        scores = self.codes.scores_of(queries, rows)
        error = likely_error(self.codes.scales.take(rows))
        ceiling = _unlisted_ceiling(-distances, scores, surprise)
        return Candidates(rows, scores - error, scores + error, ceiling)

    @cached_property
    def _packed(self) -> tuple[Array, Floats] | None:
        """FAISS's own memory and its centroids, if they suit the wide scan."""
        index = self.index
        if index.bbs != wide_scan.BLOCK_ROWS or index.M % wide_scan.GROUPS_AT_ONCE:
            return None
        points = faiss.vector_to_array(index.pq.centroids).reshape(index.M, 2**_CODE_BITS, -1)
        codes = faiss.rev_swig_ptr(index.codes.data(), index.codes.size())
        return codes, np.ascontiguousarray(points.mT)

    def _probe_all(
        self, queries: Floats, depth: int, allowed: Selection, exact: bool
    ) -> Candidates:
        """Score every allowed row from its one-byte code."""
        worst_case = np.abs(queries).sum(1, keepdims=True) / 2
        slack = worst_case if exact else np.full_like(worst_case, LIKELY_ERROR)
        best, (upper_at, blur) = RunningBest(depth), self.codes.rough_scorer(queries, slack)
        for block in slices(allowed.count, max(_SCORES_AT_ONCE // max(len(queries), 16), depth)):
            best.offer(upper_at(allowed.rows[block]), allowed.rows[block])
        upper, rows = best.result()
        lower = upper - 2 * slack * self.codes.scales[rows] - blur - ROUNDING
        upper += blur + ROUNDING
        return Candidates(rows, lower, upper, _ceiling(upper.min(1), depth, allowed))


SearchableVectors = FlatVectors | CompressedVectors


def _group_width(dim: int) -> int:
    """How many dimensions share a code. Short vectors need finer codes to tell rows apart."""
    wanted = 4 if dim > 128 else 2 if dim > 40 else 1
    return max(wanted, -(-dim // 256))  # with more groups, the scan's 16-bit sums would overflow


def _padded(vectors: Floats, dim: int) -> Floats:
    missing = dim - vectors.shape[1]
    return np.pad(vectors, ((0, 0), (0, missing))) if missing else vectors
