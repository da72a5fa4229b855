"""Indexes by name, as the command line has them."""

import os
from pathlib import Path

from vecsearch.errors import UsageError


def home() -> Path:
    return Path(os.environ.get("VECSEARCH_HOME") or "indexes").expanduser()


def index_path(name: str) -> Path:
    """A name lies in the home folder; anything with a separator is a path."""
    if "/" in name or os.sep in name or name in (".", ".."):
        return Path(name)
    if not name.strip():
        raise UsageError("An index needs a name.")
    return home() / name


def is_index(path: Path) -> bool:
    from vecsearch.index_files import DATABASE

    return os.path.exists(path / DATABASE)  # noqa: PTH110 - this one doesn't raise


def index_names() -> list[str]:
    return sorted(path.name for path in home().glob("*") if is_index(path))
