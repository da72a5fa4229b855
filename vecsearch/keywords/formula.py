"""BM25's terms, for numbers or arrays of them."""

from typing import Any

from vecsearch.runtime.compiling import helper

SATURATION = 1.2  # k1
_LENGTH_EFFECT = 0.75  # b


def slope_of(rows: int, words: int) -> float:
    """What each word of a row adds to its damping."""
    return SATURATION * _LENGTH_EFFECT * rows / max(words, 1)


@helper
def share_of(counts: Any, lengths: Any, slope: float) -> Any:
    """How much a row gets of the most that a term can give."""
    return counts / (counts + lengths * slope + SATURATION * (1 - _LENGTH_EFFECT))
