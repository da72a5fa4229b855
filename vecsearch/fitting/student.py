"""Rows for words and word pairs whose average imitates a teacher, by least squares.

A linear map takes the base model's vectors as near to the teacher's as it can, which also serves
words that the corpus lacks. The corpus's words and pairs then get what is still missing.
"""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from vecsearch.encoding.word_encoder import WordEncoder
from vecsearch.encoding.word_pairs import pairs_in
from vecsearch.models.model import Model
from vecsearch.runtime import threads
from vecsearch.runtime.arrays import (
    Array,
    Floats,
    Ints,
    hash_strings,
    locate,
    offsets,
    slices,
    unit,
)

_MOST_WORDS, _MOST_PAIRS = 30_000, 50_000
_MAP_RIDGE, _ROW_RIDGE = 0.3, 0.2
_STEPS = 12  # of conjugate gradients; more change nothing that a search shows
# The base vector is kept beside the imitation, since it is better on names and new topics.
_BASE_SHARE = 0.6
_SENTENCE_WORDS = 12  # a longer text counts for as many sentences as it has
_COLUMNS_AT_ONCE = 64


def taught(base: WordEncoder, texts: Sequence[str], wanted: Floats, dim: int) -> Model:
    """`wanted` has the teacher's vector for each text."""
    split = list(map(base.words, texts))
    words = list(chain.from_iterable(split))
    sizes = np.fromiter(map(len, split), np.int64, len(split))
    hashes, owners = hash_strings(words), np.arange(len(split)).repeat(sizes)
    pairs, is_inside = pairs_in(hashes, offsets(sizes))
    word_keys, first = _commonest(hashes, 1, _MOST_WORDS)
    pair_keys, _ = _commonest(pairs[is_inside], 2, _MOST_PAIRS)
    counts = _counts(
        len(split), [(word_keys, hashes, owners), (pair_keys, pairs[is_inside], owners[is_inside])]
    )
    base_rows = base.word_vectors([words[place] for place in first.tolist()])

    # Each text's equation is divided by the length of its base sum, as normalising will do.
    sums = base.sums(split)
    lengths = np.linalg.norm(sums, axis=1, keepdims=True)
    weights = np.sqrt(np.maximum(sizes / _SENTENCE_WORDS, 1), dtype=np.float32)[:, None]
    weights *= lengths > 0
    scales = weights / np.maximum(lengths, 1e-6)
    word_length = np.median(np.linalg.norm(base_rows, axis=1)) or np.float32(1)
    known, features = sums * scales, csr_array(counts * (scales * word_length))
    targets = unit(wanted - wanted.mean(axis=0)) * weights

    identity = np.eye(base.dim, dtype=np.float32)
    linear = np.linalg.solve(known.T @ known + _MAP_RIDGE * identity, known.T @ targets)
    missing = _ridge(features, targets - known @ linear)

    transform = np.hstack([linear, _BASE_SHARE * identity])
    fitted = known @ transform
    fitted[:, : wanted.shape[1]] += features @ missing
    basis = _main_directions(unit(fitted), transform, dim)
    rows = (word_length * missing) @ basis[: wanted.shape[1]]
    transform = transform @ basis
    rows[: len(base_rows)] += base_rows @ transform
    # Weightings go by the lengths of rows, so the table keeps its own.
    scale = np.sqrt(base.dim, dtype=np.float32) / np.linalg.norm(transform)
    return base.model.with_own_rows(transform * scale, word_keys, rows * scale, pair_keys)


def _commonest(keys: Array, least: int, most: int) -> tuple[Array, Ints]:
    """Sorted keys, and where each first occurs."""
    distinct, first, counts = np.unique(keys, return_index=True, return_counts=True)
    chosen = np.sort(np.argsort(-counts, kind="stable")[: min(most, (counts >= least).sum())])
    return distinct[chosen], first[chosen]


def _counts(texts: int, kinds: list[tuple[Array, Array, Ints]]) -> csr_array:
    """A column for each key of each kind, from its occurrences and the texts that they are in."""
    rows, columns, width = [], [], 0
    for keys, occurrences, owners in kinds:
        places, found = locate(keys, occurrences)
        rows.append(owners[found])
        columns.append(width + places[found])
        width += len(keys)
    cells = np.concatenate(rows), np.concatenate(columns)
    return csr_array((np.ones(len(cells[0]), np.float32), cells), (texts, width))


def _ridge(features: csr_array, targets: Array) -> Floats:
    """Conjugate gradients for many columns at once. scipy's solvers take only one."""
    transposed = features.T.tocsr()
    diagonal = ((features * features).sum(axis=0) + _ROW_RIDGE)[:, None]

    def solve(columns: slice) -> Floats:
        residual = transposed @ np.ascontiguousarray(targets[:, columns])
        solution, direction, last = np.zeros_like(residual), np.zeros_like(residual), np.inf
        for _ in range(_STEPS):
            scaled = residual / diagonal
            size = np.einsum("ij,ij->j", residual, scaled) + 1e-20
            direction *= size / last
            direction += scaled
            image = transposed @ (features @ direction) + _ROW_RIDGE * direction
            step = size / (np.einsum("ij,ij->j", direction, image) + 1e-20)
            solution += step * direction
            residual -= step * image
            last = size
        return solution

    return np.hstack(threads.each(solve, slices(targets.shape[1], _COLUMNS_AT_ONCE)))


def _main_directions(texts: Floats, transform: Floats, dim: int) -> Floats:
    """The most used first, by the corpus and by any base vector alike."""
    usage = texts.T @ texts / len(texts) + transform.T @ transform / len(transform)
    return np.ascontiguousarray(np.linalg.eigh(usage)[1][:, ::-1][:, :dim])
