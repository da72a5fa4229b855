"""Step 1: rows with the same normalised text become one, by their hashes."""

from typing import NamedTuple

import numpy as np
from xxhash import xxh3_128_digest

from vecsearch.duplicates.corpus import Corpus
from vecsearch.duplicates.shards import Shard, hashes
from vecsearch.runtime.arrays import Array, Ints, slices
from vecsearch.text.normalising import BLANK, copy_key

_HASHED_AT_ONCE = 1 << 17
_BLANK_KEY = np.frombuffer(xxh3_128_digest(BLANK.encode()), np.uint64)


class Copies(NamedTuple):
    leader: Ints  # for each row, the one of its copies that is most worth keeping
    order: Ints  # the leaders, most worth keeping first; references come before all others
    exact: Array  # for each row, a hash of its text as it is
    groups: Array  # for each row, a hash of its `within` cell


def find_copies(corpus: Corpus, last_first: bool) -> Copies:
    workers = corpus.workers
    prints = workers.gather([workers.defer(_fingerprints, shard) for shard in corpus.shards])
    keys, exact, groups, priority = map(np.concatenate, zip(*prints, strict=True))
    del prints

    own = np.arange(corpus.own_rows)
    if last_first:
        own = own[::-1]
    elif len(priority):
        own = np.argsort(-priority[own], kind="stable")
    preferred = np.concatenate([np.arange(corpus.own_rows, corpus.rows), own])

    # A stable sort puts each set of copies together, with its leader first.
    keys[:, 0] ^= groups
    rows = preferred[np.argsort(keys[preferred, 0], kind="stable")]
    keys = keys[rows]
    leads = keys[:, 1] == _BLANK_KEY[1]
    leads[:1] = True
    leads[1:] |= (keys[1:] != keys[:-1]).any(axis=1)
    leader = np.empty(corpus.rows, np.int64)
    leader[rows] = rows[leads][leads.cumsum() - 1]
    return Copies(leader, preferred[leader[preferred] == preferred], exact, groups)


def _fingerprints(shard: Shard) -> tuple[Array, Array, Array, Array]:
    """Each row's 128-bit key, exact hash, group, and priority if anything but order decides."""
    texts = shard.texts
    keys = np.empty((len(texts), 2), np.uint64)
    for block in slices(len(texts), _HASHED_AT_ONCE):
        digests = b"".join(map(xxh3_128_digest, map(str.encode, map(copy_key, texts[block]))))
        keys[block] = np.frombuffer(digests, np.uint64).reshape(-1, 2)
    groups = np.concatenate(shard.groups) if shard.groups else np.zeros(len(texts), np.uint64)
    return keys, hashes(texts), groups, np.concatenate(shard.priority or [np.empty(0)])
