"""The other columns in which a dropped row differs from the row that is kept for it."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any

import msgspec
import numpy as np

from vecsearch.duplicates.corpus import Corpus
from vecsearch.duplicates.results import Links
from vecsearch.duplicates.shards import Description, describe
from vecsearch.runtime.arrays import Ints


def differences(own: Description, kept: Description) -> dict[str, tuple[Any, Any]]:
    """Both values, for each column that both rows have."""
    if own.metadata == kept.metadata:
        return {}
    mine, theirs = msgspec.json.decode(own.metadata), msgspec.json.decode(kept.metadata)
    return {
        key: (value, theirs[key]) for key, value in mine.items() if theirs.get(key, value) != value
    }


def differing_columns(corpus: Corpus, dropped: Links) -> dict[str, int]:
    """In how many dropped rows each column differs, the commonest first."""
    if not corpus.has_columns or not len(dropped.rows):
        return {}
    rows, places = np.unique([dropped.rows, dropped.targets], return_inverse=True)
    return corpus.workers.run(_count, corpus.on_rows(describe, rows), *places.reshape(2, -1))


def _count(pieces: Sequence[Sequence[Description]], own: Ints, kept: Ints) -> dict[str, int]:
    rows = list(chain.from_iterable(pieces))
    pairs = zip(own.tolist(), kept.tolist(), strict=True)
    return dict(
        Counter(key for i, j in pairs for key in differences(rows[i], rows[j])).most_common()
    )
