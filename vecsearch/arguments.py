"""Checks of what callers pass, which several layers share."""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import wraps
from numbers import Integral, Real
from typing import Any

from vecsearch.errors import InputError, UsageError
from vecsearch.runtime.feedback import excerpt


def checks_options[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Makes a mistyped option a UsageError that lists the real ones."""
    names = inspect.signature(function).parameters.keys()

    @wraps(function)
    def checked(*arguments: P.args, **options: P.kwargs) -> R:
        for name in options.keys() - names:
            check_choice(
                f"An option of {function.__name__}", name, [n for n in names if n != "self"]
            )
        return function(*arguments, **options)

    return checked


def check_count(name: str, value: object, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise UsageError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def check_dim(dim: int, most: int, model: str) -> None:
    check_count("dim", dim)
    if dim > most:
        raise UsageError(f"dim is {dim}, but {model} has only {most} dimensions.")


def check_between(name: str, value: object, low: float, high: float) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise UsageError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise UsageError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")


def as_list(items: Iterable[Any], name: str) -> list[Any]:
    """A caller's collection as a list. One string is refused rather than split into letters."""
    is_table = hasattr(items, "columns")
    if is_table or isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise UsageError(f"{name} must be a list or other iterable, not {type(items).__name__}.")
    return items if isinstance(items, list) else list(items)


def check_texts(texts: Sequence[Any]) -> Sequence[str]:
    for text in texts:
        if not isinstance(text, str):
            raise UsageError(f"A text must be a string, not {excerpt(text)}.")
        if not text.isascii() and has_surrogate(text):
            raise InputError(f"{excerpt(text)} holds a lone surrogate, which is not text.")
    return texts


def has_surrogate(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return True
    return False


def as_ids(ids: Any) -> list[str]:
    """One id or several, as strings."""
    items = [ids] if isinstance(ids, str | Integral) else as_list(ids, "ids")
    for item in items:
        if isinstance(item, bool) or not isinstance(item, str | Integral):
            raise UsageError(f"An id must be a string, not {excerpt(item)}.")
    return list(check_texts([str(item) for item in items]))
