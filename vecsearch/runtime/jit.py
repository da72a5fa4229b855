"""Loops that are left to Python or numpy until numba would pay for itself.

Loading numba takes about half a second, and compiling after an install several. A process
switches once the work it has done without, with the work in hand, would cost as much. A large job
waits for the switch. A query never does: its kernels are loaded on another thread.
"""

import atexit
import gc
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from vecsearch.runtime import threads

F = TypeVar("F", bound=Callable[..., Any])

A_MOMENT = 0.05  # seconds; a job that takes less never waits
_LOAD_SECONDS, _COMPILE_SECONDS = 0.4, 3.0

_seconds_without = 0.0
_unregistered: list[Callable[[], object]] = []
_loading = threading.RLock()
_KERNELS: dict[str, "Kernel"] = {}


class Kernel:
    """A function over flat arrays and integers below 2**63."""

    def __init__(self, function: Callable[..., Any], signature: str, needs: Sequence[str]) -> None:
        self._function, self._signature, self._needs = function, signature, needs
        self._compiled: Any = None
        self.is_loaded = self.is_wanted = False
        self.maker: subprocess.Popen[bytes] | None = None  # a process that is compiling it
        self.name = f"{function.__module__} {function.__name__} {signature}"
        _KERNELS[self.name] = self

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
        return _LOAD_SECONDS if self._is_cached() else _COMPILE_SECONDS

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

        if not _processor_features().issuperset(self._needs):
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


def helper(function: F, fastmath: set[str] | bool = False) -> F:
    """Let kernels call a function."""

    def register() -> None:
        from numba.extending import register_jitable

        register_jitable(fastmath=fastmath)(function)

    before_compiling(register)
    return function


def reordering_helper(function: F) -> F:
    """A `helper` whose sums the compiler may reorder, and so vectorise."""
    return helper(function, {"reassoc"})


def before_compiling(register: Callable[[], object]) -> None:
    _unregistered.append(register)


def worth_compiling(seconds: float, *kernels: Kernel) -> bool:
    """Whether to use the kernels for a job that would take about this much longer without."""
    global _seconds_without
    if waiting := [own for own in kernels if not own.is_loaded]:
        _seconds_without += seconds
        if _pays(_seconds_without, waiting):
            compile_apart(*waiting, processes=threads.cores() if seconds > A_MOMENT else 1)
            for own in waiting:
                own.load() if seconds > A_MOMENT else _Background.load(own)
    return all(own.is_ready for own in kernels)


def foresee(seconds: float, *kernels: Kernel) -> None:
    """Switch now if work that is sure to come would make us switch later."""
    if seconds > A_MOMENT and _pays(_seconds_without + seconds, kernels):
        worth_compiling(seconds, *kernels)


def expect_long_run() -> None:
    """For a server, or the reader of a large file: every kernel that it asks for will pay."""
    global _seconds_without
    _seconds_without += _COMPILE_SECONDS


def compile_apart(*kernels: Kernel, processes: int = 1) -> None:
    """Have other processes put into numba's cache what it lacks. Here that would hold the GIL."""
    lacking = [
        own for own in kernels if own.cost > _LOAD_SECONDS and not (own.maker or own.is_loaded)
    ]
    if getattr(sys, "frozen", False):  # its executable is no Python
        return
    for first in range(min(processes, len(lacking))):
        some = lacking[first::processes]
        code = f"import sys; sys.path[:] = {list(map(str, sys.path))}; import {__name__} as jit; "
        code += f"jit.load_named({[own.name for own in some]})"
        with suppress(OSError):
            quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
            maker = subprocess.Popen([sys.executable, "-c", code], **quiet)  # type: ignore[call-overload]
            for own in some:
                own.maker = maker


def load_named(names: Sequence[str]) -> None:
    for name in names:
        import_module(name.split()[0])
        _KERNELS[name].load()


def _pays(seconds: float, kernels: Sequence[Kernel]) -> bool:
    return seconds >= _LOAD_SECONDS and all(seconds >= own.cost for own in kernels)


class _Background:
    """One thread that loads kernels. The process waits for the one in hand before it ends."""

    _lock = threads.ForkSafeLock()
    _queue: list[Kernel] = []  # noqa: RUF012
    _thread: threading.Thread | None = None

    @classmethod
    def load(cls, wanted: Kernel) -> None:
        with cls._lock:
            if not wanted.is_wanted:
                wanted.is_wanted = True
                cls._queue.append(wanted)
            if cls._queue and not cls._thread:
                cls._thread = threading.Thread(target=cls._work, name="vecsearch-jit", daemon=True)
                cls._thread.start()

    @classmethod
    def _work(cls) -> None:
        with threads.giving_way():
            while wanted := cls._next():
                wanted.load()

    @classmethod
    def _next(cls) -> Kernel | None:
        with cls._lock:
            if cls._queue:
                return cls._queue.pop(0)
            cls._thread = None
            return None

    @classmethod
    def end(cls) -> None:
        cls._queue.clear()
        for own in _KERNELS.values():
            own.is_loaded |= own.is_wanted  # so that the thread doesn't start on it now
        for maker in {own.maker for own in _KERNELS.values() if own.maker}:
            maker.kill()
            maker.wait()
        if thread := cls._thread:
            thread.join()

    @classmethod
    def after_fork(cls) -> None:
        global _loading
        _loading, cls._thread = threading.RLock(), None
        for own in _KERNELS.values():
            own.maker, own.is_wanted = None, own in cls._queue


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
def _processor_features() -> set[str]:
    from numba.core.registry import cpu_target

    features = cpu_target.target_context.codegen().magic_tuple()[2]
    return {feature[1:] for feature in features.split(",") if feature.startswith("+")}


atexit.register(_Background.end)
if hasattr(os, "register_at_fork"):  # a child can't finish a load that its parent had begun
    os.register_at_fork(
        before=lambda: _loading.acquire(),
        after_in_parent=lambda: _loading.release(),
        after_in_child=_Background.after_fork,
    )
