"""Worker processes, for work that holds the interpreter.

They are loky's, since the standard library's would run the caller's script again, or fork it.
"""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from typing import Any

from vecsearch.errors import InputError
from vecsearch.runtime import threads

_MOST = 8  # one process takes their results, and can't keep up with more
# loky would take a model and numba for a leak, and restart the worker with a warning.
_ENVIRONMENT = {"VECSEARCH_THREADS": "1", "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}


def stream[T, R](function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """As `threads.stream`. Where there can be no other process, it works in this one."""
    if (pool := _new_pool(min(threads.cores(), _MOST))) is None:
        yield from map(function, items)
        return
    try:
        yield from threads.stream(function, items, 2 * min(threads.cores(), _MOST), pool.submit)
    except BrokenExecutor as error:
        raise InputError("A process that was reading files died, maybe out of memory.") from error
    finally:
        pool.shutdown(kill_workers=True)


class Helpers:
    """Processes that work beside this one. They start with their first task."""

    def __init__(self) -> None:
        self._count = min(threads.cores(), _MOST) - 1
        self._pool: Any = None

    def map[T, R](self, function: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Whoever is free takes the next item. What a helper fails at is done here again."""
        self._pool = self._pool or _new_pool(self._count)
        queue, lock = enumerate(items), threading.Lock()
        results, failed, is_over = dict[int, R](), list[tuple[int, T]](), threading.Event()

        def taken() -> Iterator[tuple[int, T]]:
            while not is_over.is_set():
                with lock:
                    job = next(queue, None)
                if job is None:
                    return
                yield job

        def feed() -> None:
            for number, item in taken():
                try:
                    results[number] = self._pool.submit(function, item).result()
                except Exception:
                    failed.append((number, item))
                    return

        feeders = [threading.Thread(target=feed) for _ in range(self._count if self._pool else 0)]
        try:
            with threads.giving_way():
                for feeder in feeders:
                    feeder.start()
                for number, item in taken():
                    results[number] = function(item)
            for feeder in feeders:
                feeder.join()
        finally:
            is_over.set()
        results.update((number, function(item)) for number, item in failed)
        return [results[number] for number in range(len(results))]

    def close(self) -> None:
        if pool := self._pool:
            self._pool = None
            pool.shutdown(kill_workers=True)


def _new_pool(workers: int) -> Any:
    from multiprocessing import current_process

    from loky import ProcessPoolExecutor

    if threads.cores() > 1 and not current_process().daemon:
        with suppress(OSError, NotImplementedError):  # some hosts have no semaphores
            return ProcessPoolExecutor(
                workers, initializer=_follow, initargs=(os.getpid(),), env=_ENVIRONMENT
            )
    return None


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # on Windows, a launcher stands between the two
        threading.Thread(target=watch, daemon=True).start()
