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
from typing import Any, TypeVar

from vecsearch.errors import InputError
from vecsearch.runtime import threads

T = TypeVar("T")
R = TypeVar("R")

_MOST = 8  # one process takes their results, and can't keep up with more


def stream(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """As `threads.stream`. Where there can be no other process, it works in this one."""
    if (pool := _new_pool()) is None:
        yield from map(function, items)
        return
    try:
        yield from threads.stream(function, items, 2 * min(threads.cores(), _MOST), pool.submit)
    except BrokenExecutor as error:
        raise InputError("A process that was reading files died, maybe out of memory.") from error
    finally:
        pool.shutdown(kill_workers=True)


def _new_pool() -> Any:
    from multiprocessing import current_process

    from loky import ProcessPoolExecutor

    if threads.cores() > 1 and not current_process().daemon:
        with suppress(OSError, NotImplementedError):  # some hosts have no semaphores
            workers = min(threads.cores(), _MOST)
            return ProcessPoolExecutor(workers, initializer=_follow, initargs=(os.getpid(),))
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
