"""Loops that run in Python until numba would pay for itself, and compiled from then on.

Loading numba takes about half a second, and compiling after an install several. A process
switches once the work it has interpreted, with the work in hand, would cost as much. So it
never takes more than about twice as long as the better choice would have.
"""

import os
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

F = TypeVar("F", bound=Callable[..., Any])

_LOAD_SECONDS = 0.4
_COMPILE_SECONDS = 3.0
_interpreted_seconds = 0.0
_unregistered: list[tuple[Callable[..., Any], set[str] | bool]] = []


def worth_compiling(seconds: float) -> bool:
    """Whether to run compiled a job that would take about this long in Python."""
    global _interpreted_seconds
    _interpreted_seconds += seconds
    return _pays(_interpreted_seconds)


def is_compiling() -> bool:
    """For a job that gains too little to be a reason for the switch."""
    return _pays(_interpreted_seconds)


def foresee(seconds: float) -> None:
    """Switch now if work that is sure to come would make us switch later."""
    if _pays(_interpreted_seconds + seconds):
        worth_compiling(_COMPILE_SECONDS)


def always_compile() -> None:
    """For a process that will run for long, such as a server."""
    foresee(_COMPILE_SECONDS)


def _pays(seconds: float) -> bool:
    return seconds >= _COMPILE_SECONDS or (seconds >= _LOAD_SECONDS and _compiled_before())


@cache
def _compiled_before() -> bool:
    from platformdirs import user_cache_path

    package = Path(__file__).parent.parent
    places = [
        (Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("numba")), "encoding_*"),
        (package, "encoding/__pycache__"),
    ]
    return any(any(root.glob(f"{folder}/kernels.pool-*.nbi")) for root, folder in places)


def helper(function: F, fastmath: set[str] | bool = False) -> F:
    """Let kernels call a function."""
    _unregistered.append((function, fastmath))
    return function


def reordering_helper(function: F) -> F:
    """A `helper` whose sums the compiler may reorder, and so vectorise."""
    return helper(function, {"reassoc"})


class Kernel:
    """A function over flat arrays and integers below 2**63."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __call__(self, *arguments: Any, compiled: bool = True) -> Any:
        if compiled:
            return self._compiled(*arguments)
        # A memoryview yields plain numbers, several times faster than an array's scalars.
        views = [a.data if isinstance(a, np.ndarray) else a for a in arguments]
        return self._function(*views)

    @cached_property
    def _compiled(self) -> Callable[..., Any]:
        import numba.extending

        while _unregistered:
            function, fastmath = _unregistered.pop()
            numba.extending.register_jitable(fastmath=fastmath)(function)
        try:
            return numba.njit(nogil=True, cache=True)(self._function)
        except RuntimeError:  # no folder is writable, so nothing can be cached
            return numba.njit(nogil=True)(self._function)
