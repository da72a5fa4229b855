"""Private folders for drafts and copies, which a kill doesn't leave behind for good.

A process holds a lock on its folder, and the system drops the lock however the process ends.
So whoever next needs a folder in the same place can tell the dead ones, and removes them.
"""

import os
import platform
import re
import shutil
import sys
import tempfile
import time
import weakref
import zlib
from contextlib import suppress
from pathlib import Path

NAME = re.compile(r"\.vecsearch-[0-9a-f]{8}-\w{8}")
# Locks may not reach other machines that share the disk, so each tidies only its own folders.
_PREFIX = f".vecsearch-{zlib.crc32(platform.node().encode()):08x}-"
_UNLOCKED_SECONDS = 7 * 86_400  # where there are no locks, a folder this old counts as dead
_SWEEP_EVERY_SECONDS = 1.0  # so that writing many files doesn't list their folder for each
_last_sweep = (Path(), 0.0)


class Scratch:
    """A new folder, removed on leaving the `with` block, or else with this object."""

    def __init__(self, parent: Path | None = None) -> None:
        parent = Path(parent or tempfile.gettempdir()).absolute()
        _sweep(parent)
        while True:
            self.path = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
            lock = _lock(self.path, wait=True)
            self.remove = weakref.finalize(self, _remove, self.path, lock, os.getpid())
            if self.path.exists():  # or another process swept it before it was locked
                break

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *error: object) -> None:
        self.remove()


def _lock(folder: Path, wait: bool) -> int | None:
    """The descriptor that holds the folder's lock, or None if it can't be had."""
    if sys.platform == "win32":
        return None
    import fcntl

    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except OSError:
            os.close(descriptor)
            raise
        return descriptor
    return None


def _remove(folder: Path, lock: int | None, owner: int) -> None:
    if os.getpid() == owner:  # not a forked child's to remove
        shutil.rmtree(folder, ignore_errors=True)
    if lock is not None:
        os.close(lock)


def _sweep(parent: Path) -> None:
    global _last_sweep
    if _last_sweep[0] == parent and time.monotonic() < _last_sweep[1] + _SWEEP_EVERY_SECONDS:
        return
    _last_sweep = parent, time.monotonic()
    for folder in parent.glob(_PREFIX + "*"):
        with suppress(OSError):
            is_old = sys.platform == "win32" and (
                time.time() - folder.lstat().st_mtime > _UNLOCKED_SECONDS
            )
            if (lock := _lock(folder, wait=False)) is not None or is_old:
                _remove(folder, lock, os.getpid())
