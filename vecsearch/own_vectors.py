"""Checks of the vectors that callers bring."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from vecsearch import limits
from vecsearch.errors import InputError, LimitError
from vecsearch.runtime.arrays import Array, Floats, unit
from vecsearch.runtime.feedback import counted, excerpt


def as_matrix(vectors: Any) -> Array:
    """Rows of numbers as they were given. A file is mapped, so that any size can stream."""
    is_file = isinstance(vectors, str | os.PathLike)
    name = excerpt(os.fspath(vectors), 200) if is_file else "The vectors"
    try:
        matrix = np.lib.format.open_memmap(vectors, "r") if is_file else np.asarray(vectors)
    except OSError as error:
        raise InputError(f"Can't read {name}: {error.strerror}.") from error
    except (ValueError, TypeError, RuntimeError) as error:
        wanted = "a whole .npy file of numbers" if is_file else "rows of numbers, all of one length"
        raise InputError(f"{name} must be {wanted}.") from error
    if is_file and matrix.ndim == 1:
        matrix = matrix[None]
    if matrix.dtype == object and matrix.ndim == 1 and len(matrix):  # a frame's column of arrays
        return as_matrix([np.asarray(row, object).tolist() or [] for row in matrix])
    if matrix.dtype.kind not in "fiu" or matrix.ndim != 2 or not matrix.shape[1]:
        raise InputError(
            f"{name} must be a row of numbers for each text, not {matrix.dtype} "
            f"in the shape {matrix.shape}."
        )
    if matrix.shape[1] > limits.DIMENSIONS:
        raise LimitError(f"A vector can have {limits.DIMENSIONS:,} dimensions at most.")
    return matrix


def files_of(vectors: Any) -> list[Path]:
    return [Path(vectors)] if isinstance(vectors, str | os.PathLike) else []


def unit_rows(matrix: Array, first: int = 0) -> Floats:
    """`first` is how many rows came before these."""
    largest = np.abs(matrix, dtype=np.float64).max(axis=1, keepdims=True)
    if not np.isfinite(largest).all():
        row = first + int(np.isfinite(largest).argmin())
        raise InputError(f"Vector {row + 1:,} holds NaN or an infinite number.")
    return unit(matrix / np.where(largest, largest, 1))  # so that no square overflows


def check_length(vectors: Array, dim: int, model: str) -> None:
    if vectors.shape[1] != dim:
        raise InputError(
            f"The vectors have {vectors.shape[1]:,} dimensions, and must have {dim:,} ({model})."
        )


def check_one_each(vectors: Array, texts: int) -> None:
    if len(vectors) != texts:
        raise InputError(
            f"{counted(len(vectors), 'vector')} came with {counted(texts, 'text')}; give one for "
            "each, and none for a file's blank rows."
        )
