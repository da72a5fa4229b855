"""Files that appear whole or not at all."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from vecsearch.errors import StorageError

StrPath = str | os.PathLike[str]


def sync(path: Path) -> None:
    """Make a file's bytes, or a folder's names, survive a power failure."""
    if os.name == "nt" and path.is_dir():
        return  # Windows can't open a folder
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(destination: StrPath) -> Iterator[Path]:
    """Yield a path to write, which takes the destination's place if the block succeeds."""
    target = Path(destination)
    try:
        if target.exists() and not target.is_file() and not target.is_dir():
            yield target  # a pipe or a device must not be renamed over
            return
        target = target.resolve()
        # The draft keeps the suffixes, from which writers choose a format.
        draft = target.with_name(f".draft-{os.urandom(4).hex()}-{target.name[-100:]}")
        try:
            draft.touch(exist_ok=False)
            mode = stat.S_IMODE((target if target.is_file() else draft).stat().st_mode)
            draft.chmod(0o600)
            yield draft
            sync(draft)
            draft.chmod(mode)
            draft.replace(target)
            sync(target.parent)
        finally:
            with suppress(OSError):
                draft.unlink()
    except OSError as error:
        raise StorageError(f"Can't write {destination}: {error.strerror or error}.") from error


def cache_folder(name: str) -> Path:
    """Where downloads and converted models go. Indexes never depend on it."""
    from platformdirs import user_cache_path

    folder = Path(os.environ.get("VECSEARCH_CACHE") or user_cache_path("vecsearch")) / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StorageError(
            f"Can't create {folder}: {error.strerror}; set VECSEARCH_CACHE to a writable folder."
        ) from error
    return folder
