"""One pool of threads for work that releases the GIL.

Kernels, FAISS and BLAS each run single-threaded inside it. Their own OpenMP pools hang or
crash in a forked child; this pool is simply made anew there.
"""

import gc
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

_worker = threading.local()


@cache
def cores() -> int:
    wanted = os.environ.get("VECSEARCH_THREADS", "")
    if wanted.isdecimal() and int(wanted):
        return int(wanted)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cores(), "vecsearch", lambda: setattr(_worker, "inside", True))


def submit[R](function: Callable[..., R], *arguments: Any) -> Future[R]:
    """Start a task. Inside the pool it runs at once, since waiting there could deadlock."""
    if not hasattr(_worker, "inside"):
        return _pool().submit(function, *arguments)
    done: Future[R] = Future()
    done.set_result(function(*arguments))
    return done


def stream[T, R](
    function: Callable[[T], R],
    items: Iterable[T],
    ahead: int = 0,
    submit: Callable[..., Future[R]] = submit,
) -> Iterator[R]:
    """`map` on all cores: in order, and only a few items ahead of the consumer."""
    running: deque[Future[R]] = deque()
    ahead = ahead or 2 * cores()
    try:
        for item in items:
            running.append(submit(function, item))
            if len(running) > ahead:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for task in running:
            task.cancel()


def each[T, R](function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """All results of `stream`. With a core for every item, the caller takes the first itself."""
    items = list(items)
    if len(items) > 1 and len(items) > cores():
        return list(stream(function, items, ahead=len(items)))
    others = [submit(function, item) for item in items[1:]]
    return [*map(function, items[:1]), *(task.result() for task in others)]


class _ProcessWide:
    """A setting that holds for as long as any thread asks for it, and is then undone."""

    def __init__(self, apply: Callable[[], Callable[[], object]]) -> None:
        """`apply` returns what undoes it."""
        self._apply = apply
        self._lock = ForkSafeLock()
        self._users = 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._undo = self._apply()
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._undo()


def _limit_blas() -> Callable[[], object]:
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, "blas").restore_original_limits


def _pause_collector() -> Callable[[], object]:
    resume = gc.enable if gc.isenabled() else gc.disable
    gc.disable()
    return resume


def _switch_sooner() -> Callable[[], object]:
    usual = sys.getswitchinterval()
    sys.setswitchinterval(min(usual, 1e-4))
    return lambda: sys.setswitchinterval(usual)


_forks = 0


class ForkSafeLock:
    """A lock that a forked child finds unlocked, whichever of the parent's threads held it."""

    def __init__(self) -> None:
        self._locks: dict[int, threading.RLock] = {}

    def __enter__(self) -> None:
        (self._locks.get(_forks) or self._locks.setdefault(_forks, threading.RLock())).acquire()

    def __exit__(self, *_: object) -> None:
        if lock := self._locks.get(_forks):
            lock.release()


serial_blas = _ProcessWide(_limit_blas)
# For making many small objects without cycles, which the collector would walk again and again.
collector_paused = _ProcessWide(_pause_collector)
# For long work in Python beside threads that need the GIL often, and would wait 5 ms each time.
giving_way = _ProcessWide(_switch_sooner)


def _after_fork() -> None:
    global _forks
    _forks += 1
    _pool.cache_clear()
    cores.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
