"""The hash table of byte-pair merges in a `pieces` model: its size, and where a pair lies."""

from typing import Any

from vecsearch.runtime.compiling import helper

MERGE_SLOTS = 1 << 17


@helper
def first_slot(pair: Any) -> Any:
    """Where to start looking for `left << 16 | right` in the hash table of merges."""
    return (pair * 1640531527 >> 24) & (MERGE_SLOTS - 1)
