"""Step 1: rows with the same normalised text become one, by their hashes."""

from itertools import repeat
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_128_digest

from vecsearch.duplicates.corpus import Corpus
from vecsearch.duplicates.options import DedupeOptions
from vecsearch.duplicates.shards import Shard, rows_at_once, texts_at
from vecsearch.runtime.arrays import Array, Ints, Mask, hash_strings, locate, slices
from vecsearch.text.messages import seems_cut_off
from vecsearch.text.normalising import BLANK, copy_key, rough_key

_HASHED_AT_ONCE = 1 << 15
_WORTH_PROCESSES = 25_000_000  # characters


class Copies(NamedTuple):
    leader: Ints  # for each row, the one of its copies that is most worth keeping
    order: Ints  # the leaders, most worth keeping first; references come before all others
    exact: Array  # for each row that has a copy, a hash of its text as it is
    groups: Array  # for each row, a hash of its `within` cell
    is_cut: Mask


def find_copies(corpus: Corpus, keep: str) -> Copies:
    """A quick hash of every row shows the few that need the precise one."""
    workers = corpus.workers
    size = rows_at_once(_HASHED_AT_ONCE, corpus.rows, corpus.characters)
    blocks = [np.arange(b.start, b.stop) for b in slices(corpus.rows, size)]
    pieces = [piece for rows in blocks for piece in corpus.on_rows(texts_at, rows)]
    tasks = [workers.defer(_glance, piece, corpus.options) for piece in pieces]
    glances = workers.gather_apart(tasks, corpus.characters > _WORTH_PROCESSES)
    rough, is_cut = map(np.concatenate, zip(*glances, strict=True))
    tasks = [workers.defer(_columns, shard) for shard in corpus.shards]
    groups, priority = map(np.concatenate, zip(*workers.gather(tasks), strict=True))
    del blocks, pieces, glances

    own = np.arange(corpus.own_rows)
    if keep == "last":
        own = own[::-1]
    elif keep != "first":
        own = np.argsort(is_cut[own] if keep == "whole" else -priority[own], kind="stable")
    preferred = np.concatenate([np.arange(corpus.own_rows, corpus.rows), own])

    rough ^= groups
    ordered = np.sort(rough)
    rows = np.flatnonzero(locate(ordered[1:][ordered[1:] == ordered[:-1]], rough)[1])
    leader, exact = np.arange(corpus.rows), np.zeros(corpus.rows, np.uint64)
    if len(rows):
        tasks = corpus.on_rows(_fingerprints, rows, corpus.options)
        keys, exact[rows], is_blank = map(np.concatenate, zip(*workers.gather(tasks), strict=True))
        # Sorting puts each set of copies together, with its leader first.
        by_key = np.lexsort((np.argsort(preferred)[rows], *keys.T, groups[rows]))
        rows, keys, leads = rows[by_key], keys[by_key], is_blank[by_key]
        leads[:1] = True
        leads[1:] |= (keys[1:] != keys[:-1]).any(axis=1) | (groups[rows[1:]] != groups[rows[:-1]])
        leader[rows] = rows[leads][leads.cumsum() - 1]
    return Copies(leader, preferred[leader[preferred] == preferred], exact, groups, is_cut)


def _glance(texts: list[str], options: DedupeOptions) -> tuple[Array, Mask]:
    """Each row's rough hash, and whether it is cut off."""
    rough = hash_strings(list(map(rough_key, texts, repeat(options.ignored))))
    return rough, np.fromiter(map(seems_cut_off, texts), bool, len(texts))


def _columns(shard: Shard) -> tuple[Array, Array]:
    """Each row's group, and any priority."""
    groups = np.concatenate(shard.groups) if shard.groups else np.zeros(len(shard.texts), np.uint64)
    return groups, np.concatenate(shard.priority or [np.empty(0)])


def _fingerprints(shard: Shard, rows: Ints, options: DedupeOptions) -> tuple[Array, Array, Mask]:
    """Each row's 128-bit key, a hash of its text as it is, and whether it is blank."""
    texts = texts_at(shard, rows)
    digests = {
        text: xxh3_128_digest(copy_key(text, options.ignored).encode()) for text in set(texts)
    }
    keys = np.frombuffer(b"".join(map(digests.__getitem__, texts)), np.uint64).reshape(-1, 2)
    blank = np.frombuffer(xxh3_128_digest(BLANK.encode()), np.uint64)
    return keys, hash_strings(texts), np.asarray((keys == blank).all(axis=1))
