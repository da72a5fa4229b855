"""Files that appear whole or not at all."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from urllib.parse import quote

from vecsearch.errors import StorageError
from vecsearch.runtime.scratch import Scratch

StrPath = str | os.PathLike[str]


def sync(path: Path) -> None:
    """Make a file's bytes, or a folder's names, survive a power failure."""
    if os.name == "nt" and path.is_dir():
        return  # Windows can't open a folder
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
        if sys.platform == "darwin":  # where fsync leaves the data in the drive's cache
            import fcntl

            with suppress(OSError):  # not every file system has it
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(destination: StrPath) -> Iterator[Path]:
    """Yield a path to write, which takes the destination's place if the block succeeds."""
    target = Path(destination)
    with writing_to(destination):
        if target.exists() and not target.is_file() and not target.is_dir():
            yield target  # a pipe or a device must not be renamed over
            return
        target = target.resolve()
        with Scratch(target.parent) as folder:
            draft = folder / target.name  # writers choose a format by the name
            draft.touch()
            mode = stat.S_IMODE((target if target.is_file() else draft).stat().st_mode)
            yield draft
            sync(draft)
            draft.chmod(mode)
            draft.replace(target)
        sync(target.parent)


@contextmanager
def writing_to(name: object) -> Iterator[None]:
    """Blames an OSError, such as a full disk, on what is being written."""
    try:
        yield
    except OSError as error:
        raise StorageError(f"Can't write {name}: {error.strerror or error}.") from error


def sqlite_uri(path: PurePath) -> str:
    """For an absolute path. SQLite takes no host in a URI, so a UNC path's stays in the path."""
    name = quote(os.fsencode(path.as_posix()), safe="/:")
    return f"file://{name}" if name.startswith("/") else f"file:///{name}"


def cache_folder(name: str) -> Path:
    """Where downloads and converted models go. Indexes never depend on it."""
    from platformdirs import user_cache_path

    folder = Path(os.environ.get("VECSEARCH_CACHE") or user_cache_path("vecsearch")) / name
    make_folder(folder)
    return folder


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StorageError(f"Can't create {folder}: {error.strerror}.") from error
