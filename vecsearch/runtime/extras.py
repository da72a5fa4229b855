"""Optional dependencies."""

from importlib import import_module
from typing import Any

from vecsearch.errors import MissingExtraError


def require(module: str, extra: str, purpose: str) -> Any:
    """Import a module, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f'{purpose} needs the {extra} extra: pip install "vecsearch[{extra}]"'
        ) from error
