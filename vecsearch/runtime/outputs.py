"""Which paths results may be written to."""

from collections.abc import Sequence
from pathlib import Path

from vecsearch.errors import StorageError, UsageError
from vecsearch.index_files import DATA_FILE, DATABASE_FILES
from vecsearch.runtime.safe_files import StrPath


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
        if _is_part_of_an_index(output.resolve()):
            raise UsageError(f"{output} is part of an index; choose another name.")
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


def _is_part_of_an_index(path: Path) -> bool:
    if path.name.lower() not in DATABASE_FILES and not DATA_FILE.fullmatch(path.name.lower()):
        return False
    return path.parent.is_dir() and any(DATA_FILE.fullmatch(p.name) for p in path.parent.iterdir())
