"""When to compile: loops are left to Python or numpy until numba would pay for itself.

Loading numba takes about half a second, and compiling after an install several. A process
switches once the work it has done without, with the work in hand, would cost as much. A large job
waits for the switch. A query never does: its kernels are loaded on another thread.
"""

import atexit
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress

from vecsearch.runtime import threads
from vecsearch.runtime.compiling import COMPILE_SECONDS, KERNELS, LOAD_SECONDS, Kernel

A_MOMENT = 0.05  # seconds; a job that takes less never waits

_seconds_without = 0.0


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
    _seconds_without += COMPILE_SECONDS


def compile_apart(*kernels: Kernel, processes: int = 1) -> None:
    """Have other processes put into numba's cache what it lacks. Here that would hold the GIL."""
    lacking = [
        own for own in kernels if own.cost > LOAD_SECONDS and not (own.maker or own.is_loaded)
    ]
    if getattr(sys, "frozen", False):  # its executable is no Python
        return
    for first in range(min(processes, len(lacking))):
        some = lacking[first::processes]
        code = f"import sys; sys.path[:] = {list(map(str, sys.path))}; "
        code += f"from {Kernel.__module__} import load_named; "
        code += f"load_named({[own.name for own in some]})"
        with suppress(OSError):
            quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
            maker = subprocess.Popen([sys.executable, "-c", code], **quiet)  # type: ignore[call-overload]
            for own in some:
                own.maker = maker


def _pays(seconds: float, kernels: Sequence[Kernel]) -> bool:
    return seconds >= LOAD_SECONDS and all(seconds >= own.cost for own in kernels)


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
        for own in KERNELS.values():
            own.is_loaded |= own.is_wanted  # so that the thread doesn't start on it now
        for maker in {own.maker for own in KERNELS.values() if own.maker}:
            maker.kill()
            maker.wait()
        if thread := cls._thread:
            thread.join()

    @classmethod
    def after_fork(cls) -> None:
        cls._thread = None
        for own in KERNELS.values():
            own.maker, own.is_wanted = None, own in cls._queue


atexit.register(_Background.end)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_Background.after_fork)
