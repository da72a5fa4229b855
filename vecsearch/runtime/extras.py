"""Optional dependencies."""

import sys
from importlib import import_module
from typing import Any

from vecsearch.errors import MissingExtraError

# pip can't install these on a later Python, so naming an extra would be no help there.
_NEWEST_PYTHON = {"gensim": (3, 13), "onnxruntime": (3, 14)}


def require(module: str, extra: str | None, purpose: str) -> Any:
    """Import a module, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(f"{purpose} needs {_how_to_get(module, extra)}") from error


def _how_to_get(module: str, extra: str | None) -> str:
    newest = _NEWEST_PYTHON.get(module)
    if newest and sys.version_info[:2] > newest:
        wanted = f"vecsearch[{extra}]" if extra else "vecsearch"
        return (
            f"{module}, which has no build for this Python; "
            f"install {wanted} on Python {newest[0]}.{newest[1]}."
        )
    if extra:
        return f'the {extra} extra: pip install "vecsearch[{extra}]"'
    return f"{module}: pip install {module}"
