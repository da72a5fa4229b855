"""Files that appear whole or not at all."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from vecsearch.errors import StorageError, UsageError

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
    make_folder(folder)
    return folder


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StorageError(f"Can't create {folder}: {error.strerror}.") from error


def check_outputs(
    outputs: Sequence[StrPath], inputs: Sequence[Path], new_folders: bool = False
) -> None:
    """Refuse, before any long work, outputs that can't be written or would destroy something."""
    taken = {_identity(path): "an input" for path in inputs}
    for output in map(Path, outputs):
        if output.exists() and not output.is_file() and not output.is_dir():
            continue  # a pipe or a device
        if clash := taken.get(_identity(output)):
            raise UsageError(f"{output} is also {clash}; choose another name.")
        if output.is_dir() or not (new_folders or output.parent.is_dir()):
            fault = "it is a folder" if output.is_dir() else "its folder doesn't exist"
            raise StorageError(f"Can't write {output}: {fault}.")
        taken[_identity(output)] = "another output"


def _identity(path: Path) -> object:
    """The same for every name of a file, links included."""
    try:
        status = path.stat()
    except OSError:
        return path.resolve()
    return status.st_dev, status.st_ino
