"""Kernels: functions that run as Python, or compiled by numba. `jit` decides which."""

import gc
import os
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from vecsearch.runtime import threads

LOAD_SECONDS, COMPILE_SECONDS = 0.4, 3.0
KERNELS: dict[str, "Kernel"] = {}

_unregistered: list[Callable[[], object]] = []
_loading = threading.RLock()


class Kernel:
    """A function over flat arrays and integers below 2**63."""

    def __init__(self, function: Callable[..., Any], signature: str, needs: Sequence[str]) -> None:
        self._function, self._signature, self._needs = function, signature, needs
        self._compiled: Any = None
        self.is_loaded = self.is_wanted = False
        self.maker: subprocess.Popen[bytes] | None = None  # a process that is compiling it
        self.name = f"{function.__module__} {function.__name__} {signature}"
        KERNELS[self.name] = self

    def __call__(self, *arguments: Any, compiled: bool = True) -> Any:
        if compiled:
            return (self._compiled or self.load())(*arguments)
        # A memoryview yields plain numbers, several times faster than an array's scalars.
        views = [a.data if isinstance(a, np.ndarray) else a for a in arguments]
        return self._function(*views)

    @property
    def is_ready(self) -> bool:
        return self._compiled is not None

    @cached_property
    def cost(self) -> float:
        """The seconds that loading it should take."""
        return LOAD_SECONDS if self._is_cached() else COMPILE_SECONDS

    def _is_cached(self) -> bool:
        from platformdirs import user_cache_path

        source = Path(self._function.__code__.co_filename)
        name = f"{source.stem}.{self._function.__name__}-*.nbc"
        shared = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("numba"))
        own = () if "NUMBA_CACHE_DIR" in os.environ else source.parent.glob(f"__pycache__/{name}")
        return any(own) or any(shared.glob(f"{source.parent.name}_*/{name}"))

    def load(self) -> Any:
        """None if the processor lacks what it needs."""
        while self.maker and self.maker.poll() is None and not self._is_cached():
            time.sleep(0.02)
        with _loading:
            if not self.is_loaded:
                with threads.collector_paused():
                    self._compiled = self._compile()
                    _age_all_objects()
                self.is_loaded = True
        return self._compiled

    def _compile(self) -> Any:
        import numba

        if not processor_features().issuperset(self._needs):
            return None
        while _unregistered:
            _unregistered.pop()()
        signatures = [tuple(map(_type_of, self._signature.split(",")))]
        try:
            return numba.njit(signatures, nogil=True, cache=True)(self._function)
        except RuntimeError:  # no folder is writable, so nothing can be cached
            return numba.njit(signatures, nogil=True)(self._function)


def kernel(signature: str, needs: Sequence[str] = ()) -> Callable[[Callable[..., Any]], Kernel]:
    """A signature is as "int64, uint8[], out float32[][]". It `needs` features of the processor."""
    return partial(Kernel, signature=signature, needs=needs)


def helper[F: Callable[..., Any]](function: F, fastmath: set[str] | bool = False) -> F:
    """Let kernels call a function."""

    def register() -> None:
        from numba.extending import register_jitable

        register_jitable(fastmath=fastmath)(function)

    before_compiling(register)
    return function


def reordering_helper[F: Callable[..., Any]](function: F) -> F:
    """A `helper` whose sums the compiler may reorder, and so vectorise."""
    return helper(function, {"reassoc"})


def before_compiling(register: Callable[[], object]) -> None:
    _unregistered.append(register)


def load_named(names: Sequence[str]) -> None:
    for name in names:
        import_module(name.split()[0])
        KERNELS[name].load()


def _age_all_objects() -> None:
    """numba makes so many that the next collection of young ones would stop all for 50 ms."""
    if not gc.get_freeze_count():
        gc.freeze()
        gc.unfreeze()  # into the oldest generation


def _type_of(written: str) -> Any:
    from numba import types

    *out, kind = written.split()
    element = getattr(types, kind.rstrip("[]"))
    return types.Array(element, kind.count("["), "C", not out) if "[" in kind else element


@cache
def processor_features() -> set[str]:
    from numba.core.registry import cpu_target

    features = cpu_target.target_context.codegen().magic_tuple()[2]
    return {feature[1:] for feature in features.split(",") if feature.startswith("+")}


def _unlock_in_child() -> None:
    global _loading
    _loading = threading.RLock()


if hasattr(os, "register_at_fork"):  # a child can't finish a load that its parent had begun
    os.register_at_fork(
        before=lambda: _loading.acquire(),
        after_in_parent=lambda: _loading.release(),
        after_in_child=_unlock_in_child,
    )
