"""How far a row's true score can lie from what its codes say. For numbers or arrays of them."""

from typing import Any

import numpy as np

from vecsearch.runtime.compiling import helper

ROUNDING = 2e-6  # of a float32 inner product, and of a score as shown
LIKELY_ERROR = 3 / 12**0.5  # three standard deviations of one-byte rounding, in scales
# Noise is how far scores stray from their trend, over how far the trend falls across the list.
_LEAST_NOISE, _USUAL_NOISE, _MOST_NOISE = 1.3, 2.0, 4.0
_NOISE_EFFECT = 0.5  # standard deviations more, for each unit of noise


@helper
def likely_error(scales: Any) -> Any:
    return scales * LIKELY_ERROR + ROUNDING


@helper
def unlisted_ceiling(x: Any, y: Any, xx: Any, xy: Any, yy: Any, last: Any, surprise: float) -> Any:
    """The most that a row beyond the listed ones is likely to score.

    It takes means over the listed rows, with x for a four-bit estimate on any scale and y for a
    score, and the lowest estimate. They show how scores follow estimates, and how far they stray.
    Where they hardly follow, as for a query unlike every row of one template, a great many unlisted
    rows have almost the chance of the listed ones, and the best of so many strays further.
    """
    slope = np.maximum((xy - x * y) / (np.abs(xx - x * x) + 1e-12 * (1 + xx)), 0)
    stray = np.sqrt(np.maximum(yy - y * y - slope * (xy - x * y), 0))
    fall = slope * (x - last)  # from the typical listed row to the last
    noise = np.minimum(np.maximum(stray / (fall + 1e-12), _LEAST_NOISE), _MOST_NOISE)
    return y - fall + stray * (surprise + _NOISE_EFFECT * (noise - _USUAL_NOISE)) + ROUNDING
