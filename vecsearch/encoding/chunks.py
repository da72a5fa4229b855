"""Numbering the chunks of many texts, so that Python sees each distinct one only once."""

import mmap
import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vecsearch.encoding import kernels
from vecsearch.runtime.arrays import Array, Ints

CHUNK_KERNELS = kernels.find_chunks, kernels.intern_chunks
SLOTS = 1 << 21  # past three quarters of this many chunks, a new one gets a new id each time
_BUSY_BYTES = 1 << 16
_END = bytes([kernels.END_OF_TEXT])


class Numbered(NamedTuple):
    ids: Array  # text i has the chunks ids[bounds[i]:bounds[i + 1]]
    bounds: Ints
    # The new chunks in lower case, one a line, in the order of their ids.
    words: str  # first those that are one plain word
    others: str


class ChunkTable:
    def __init__(self, roles: Array) -> None:
        """`roles` says what each byte is to a chunk."""
        self._roles = roles
        self._slots: Array | None = None
        self._seed = np.uint64(int.from_bytes(os.urandom(8)))  # so collisions can't be crafted

    def number(self, texts: Sequence[str], first_new: int) -> Numbered:
        text = np.frombuffer(_END.join([*map(str.encode, texts), b""]), np.uint8)
        if self._slots is None:
            self._slots = _zeros((SLOTS, 2), is_busy=len(text) > _BUSY_BYTES)
        most = len(text) // 2 + 1
        keys, spans = np.empty(most, np.uint64), np.empty((most, 2), np.int32)
        bounds = np.zeros(len(texts) + 1, np.int64)
        kernels.find_chunks(text, self._roles, self._seed, keys, spans, bounds)
        keys = keys[: bounds[-1]]
        ids, fresh = np.empty(len(keys), np.int32), np.empty(len(text) + len(keys), np.uint8)

        def new_chunks(simple: bool, first: int) -> str:
            size = kernels.intern_chunks(text, keys, spans, simple, self._slots, first, ids, fresh)
            return fresh[:size].tobytes().decode()

        words = new_chunks(True, first_new)
        return Numbered(ids, bounds, words, new_chunks(False, first_new + words.count("\n")))


def _zeros(shape: tuple[int, int], is_busy: bool) -> Array:
    """numpy asks for huge pages. They are quicker, but a query would wait for their clearing."""
    if is_busy:
        return np.zeros(shape, np.uint64)
    memory = mmap.mmap(-1, 8 * shape[0] * shape[1], access=mmap.ACCESS_COPY)
    return np.frombuffer(memory, np.uint64).reshape(shape)
