"""Plain text, source code and Markdown, with its front matter."""

import re
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import msgspec

from vecsearch.documents import Metadata
from vecsearch.errors import InputError
from vecsearch.readers.articles import Article, WrittenLayout, check_size
from vecsearch.text.outline import Outline, markdown_outline, underlined_outline

_PROSE_SUFFIXES = ("", ".txt", ".rst")  # in any other file, a line of dashes is no heading's
_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(.*?\n)(?:\1|\.\.\.)[ \t]*(?:\n|\Z)", re.S)
_LONGEST_FRONT_MATTER = 20_000  # each passage gets a copy
_MOST_NESTING_SIGNS = 2_000  # libyaml's recursion has no limit of its own


def whole_text(blocks: Iterable[str], name: str) -> str:
    pieces, size = list[str](), 0
    for block in blocks:
        if not pieces and "\0" in block[:1000]:
            raise InputError(f"{name} is not a text file.")
        pieces.append(block)
        size += len(block)
        check_size(size, name)
    text = "".join(pieces)
    return text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")


def text_article(text: str, suffix: str, is_markdown: bool) -> Article:
    metadata, start = _front_matter(text) if is_markdown else ({}, 0)
    body = text[start:].strip()
    first_line = 1 + text.count("\n", 0, text.find(body[:1], start))
    outline = underlined_outline if suffix in _PROSE_SUFFIXES else _no_outline
    layout = WrittenLayout(markdown_outline if is_markdown else outline, first_line)
    return Article(body, None, metadata, layout=layout)


def _no_outline(text: str) -> Outline:
    return Outline()


def _front_matter(text: str) -> tuple[Metadata, int]:
    """Its keys, and where the text starts. What isn't keys and values stays part of the text."""
    found = _FRONT_MATTER.match(text, 0, _LONGEST_FRONT_MATTER)
    if found and sum(map(found[2].count, "[{-?:")) <= _MOST_NESTING_SIGNS:
        with suppress(ValueError, RecursionError):
            metadata = _yaml(found[2]) if found[1] == "---" else tomllib.loads(found[2])
            if isinstance(metadata, dict):
                return metadata, found.end()
    return {}, 0


def _yaml(text: str) -> Any:
    """A value is text unless JSON spells it so: YAML itself makes False of no, and 1.1 of 1.10."""
    import yaml

    room = 2 * len(text)  # aliases can multiply a value without end

    def value_of(node: Any) -> Any:
        nonlocal room
        room -= 1 + len(node.value)
        if room < 0:
            raise ValueError("too many aliases")
        if isinstance(node, yaml.MappingNode):
            return {str(value_of(key)): value_of(value) for key, value in node.value}
        if isinstance(node, yaml.SequenceNode):
            return list(map(value_of, node.value))
        with suppress(ValueError):
            typed = msgspec.json.decode(node.value)
            if not node.style and msgspec.json.encode(typed).decode() == node.value:
                return typed
        return node.value

    try:
        root = yaml.compose(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except yaml.YAMLError as error:
        raise ValueError(error) from error
    return root and value_of(root)
