"""The files of an index folder, by name."""

import os
import re
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from vecsearch.errors import IndexDamagedError
from vecsearch.index_files import DATA_FILE, DATABASE_FILES
from vecsearch.runtime import scratch

# What a killed write can leave: a folder of drafts, or in format 1 a draft, ours or safetensors'.
_OWN_FILE = re.compile(
    rf"{scratch.NAME.pattern}|(\.draft-[0-9a-f]{{8}}-)?({DATA_FILE.pattern})|\.tmp[0-9A-Za-z]{{6}}"
)


def new_model_name() -> str:
    return f"model-{os.urandom(8).hex()}.safetensors"


def new_vectors_name() -> str:
    """Names are never reused, so a reader can't take a newer file for the one it wants."""
    return f"vectors-{os.urandom(8).hex()}.faiss"


def data_file(folder: Path, name: object) -> Path:
    """The path of a file that the database names, which must lie inside the folder."""
    if not isinstance(name, str) or not DATA_FILE.fullmatch(name):
        raise damaged(folder, "its database names a file that is not part of an index")
    return folder / name


def damaged(folder: Path, cause: str) -> IndexDamagedError:
    return IndexDamagedError(f"The index at {folder} is damaged ({cause}); restore a backup.")


def check_no_links(folder: Path) -> None:
    for name in DATABASE_FILES:
        path = folder / name
        if path.is_symlink() or (path.exists() and not path.is_file()):
            raise damaged(folder, f"{name} is a link or a special file")


def own_files(folder: Path) -> list[str]:
    return [name for name in os.listdir(folder) if _OWN_FILE.fullmatch(name)]  # noqa: PTH208


def foreign_files(folder: Path) -> list[str]:
    ours = {*own_files(folder), *DATABASE_FILES}
    return sorted(path.name for path in folder.iterdir() if path.name not in ours)


def remove_unused(folder: Path, segments: Collection[str], models: Collection[str]) -> None:
    """Delete superseded files and drafts. Call it only while holding the write lock."""
    present = own_files(folder)
    if any(model not in present for model in models):
        return  # the database may be what is wrong, and a model can't be made again
    for name in present:
        if name not in segments and name not in models:
            with suppress(OSError):  # Windows keeps a file that a reader has open
                shutil.rmtree(folder / name, ignore_errors=True)
                (folder / name).unlink()


def remove_database(folder: Path) -> None:
    for name in DATABASE_FILES:
        (folder / name).unlink(missing_ok=True)


def size_in_bytes(folder: Path) -> int:
    total = 0
    for name in [*own_files(folder), *DATABASE_FILES]:
        with suppress(FileNotFoundError):
            total += (folder / name).lstat().st_size
    return total
