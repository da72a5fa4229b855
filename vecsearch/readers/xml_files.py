"""XML with one element for each record, streamed. No entity that a file defines is expanded."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from html import unescape
from itertools import chain
from typing import Any, NamedTuple
from xml.parsers import expat

from vecsearch.batches import Places
from vecsearch.errors import InputError, LimitError
from vecsearch.limits import NESTING, ROW_CHARACTERS
from vecsearch.readers.decoding import too_long
from vecsearch.readers.options import Records

_DECLARED = re.compile(rb"<\?xml[^>]*encoding=[\"'](?!utf)([\w.-]+)", re.IGNORECASE)
_SAMPLE_CHARACTERS = 1_000_000


class Element:
    __slots__ = ("attributes", "content", "end", "line", "start", "tag")

    def __init__(self, tag: str, attributes: dict[str, str], line: int, start: int) -> None:
        self.tag, self.attributes, self.line = tag, attributes, line
        self.start, self.end = start, start  # in UTF-8: where its start tag and its end tag begin
        self.content: list[Element | str] = []

    @property
    def children(self) -> list["Element"]:
        return [part for part in self.content if isinstance(part, Element)]

    def text(self) -> str:
        return "".join(part if isinstance(part, str) else part.text() for part in self.content)


class Parsed(NamedTuple):
    data: bytes  # the next stretch of the file
    records: list[Element]  # those that end in it
    settled: int  # no later record starts before this


def declared_encoding(head: bytes) -> str | None:
    """Unless it says UTF, which editors leave standing whatever they save."""
    found = _DECLARED.match(head)
    return found[1].decode() if found else None


def xml_records(blocks: Iterable[str], name: str) -> Iterator[Records]:
    for _, records, _ in parsed(blocks, name):
        places = Places(f"{name}, line ", [record.line for record in records])
        yield Records(list(map(_fields, records)), places, omits_blanks=True)


def parsed(blocks: Iterable[str], name: str) -> Iterator[Parsed]:
    blocks, sample, survey = iter(blocks), list[str](), _Parser(name, ())
    for block in blocks:
        sample.append(block)
        survey.feed(block.encode())
        if sum(map(len, sample)) > _SAMPLE_CHARACTERS:
            break
    parser = _Parser(name, _record_path(survey.root) if survey.root else ())
    del survey
    for data in filter(None, map(str.encode, chain(sample, blocks))):
        yield Parsed(data, parser.feed(data), parser.settled)
    yield Parsed(b"", parser.feed(b""), parser.settled)


class _Parser:
    """Keeps the elements at the end of the path. With no path, it keeps all."""

    def __init__(self, name: str, path: tuple[str, ...]) -> None:
        self.root: Element | None = None
        self.settled = 0
        self._name, self._path = name, list(path)
        self._above: list[str] = []
        self._open: list[Element] = []
        self._done: list[Element] = []
        self._fed = 0
        parser = self._parser = expat.ParserCreate("utf-8")
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler, parser.EntityDeclHandler = self._text, self._refuse_entity
        parser.SkippedEntityHandler = lambda entity, _: self._text(unescape(f"&{entity};"))

    def feed(self, data: bytes) -> list[Element]:
        """No data is the end."""
        try:
            self._parser.Parse(data, not data)
        except expat.ExpatError as error:
            cause = expat.ErrorString(error.code)
            raise InputError(
                f"{self._name}, line {error.lineno}: not valid XML ({cause})."
            ) from error
        self._fed += len(data)
        if self._fed - self.settled > ROW_CHARACTERS:
            raise too_long(self._place)
        done, self._done = self._done, []
        return done

    @property
    def _place(self) -> str:
        return f"{self._name}, line {self._parser.CurrentLineNumber}"

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        parser, opened = self._parser, self._open
        if len(opened) + len(self._above) > NESTING:
            raise LimitError(f"{self._place}: the XML is nested over {NESTING} deep.")
        if not opened:
            self.settled = parser.CurrentByteIndex
            if self._path and [*self._above, tag] != self._path:
                return self._above.append(tag)
        element = Element(tag, attributes, parser.CurrentLineNumber, parser.CurrentByteIndex)
        if opened:
            opened[-1].content.append(element)
        self.root = self.root or element
        return opened.append(element)

    def _end(self, tag: str) -> None:
        if not self._open:
            self._above.pop()
            return
        element = self._open.pop()
        is_empty_file = not (self._open or self._above or element.attributes or element.children)
        if not self._open and not (is_empty_file and not element.text().strip()):
            element.end = self._parser.CurrentByteIndex
            self._done.append(element)

    def _text(self, text: str) -> None:
        if self._open:
            self._open[-1].content.append(text)

    def _refuse_entity(self, entity: str, *_: object) -> None:
        raise InputError(
            f"{self._place}: it defines the entity {entity[:40]!r}, and entities are never "
            "expanded; if you trust the file, expand them with xmllint --noent --dropdtd."
        )


def _record_path(element: Element) -> tuple[str, ...]:
    """Down through the elements that hold most of the file, to where one of them repeats."""
    groups = defaultdict(list)
    for child in element.children:
        groups[child.tag].append(child)
    largest = max(groups.values(), key=lambda group: sum(map(_size, group)), default=[])
    if len(largest) > 1:
        return element.tag, largest[0].tag
    has_fields = largest and (largest[0].children or len(largest[0].attributes) > 1)
    return element.tag, *(_record_path(largest[0]) if has_fields else ())


def _size(element: Element) -> int:
    inside = (len(p.strip()) if isinstance(p, str) else _size(p) for p in element.content)
    return 1 + sum(map(len, element.attributes.values())) + sum(inside)


def _fields(element: Element) -> dict[str, Any]:
    """Its attributes and its children by name; a name that repeats gives a list."""
    fields: dict[str, Any] = element.attributes
    if not element.content:
        return fields
    if _is_text(element):
        return fields | {"text": element.text().strip()}
    found = defaultdict[str, list[Any]](list)
    for child in element.children:
        if _is_text(child) and (child.content or not child.attributes):
            found[child.tag].append(child.text().strip())
            for key, value in child.attributes.items():
                found[f"{child.tag}_{key}"].append(value)
        else:
            found[child.tag].append(_fields(child))
    return fields | {key: values if values[1:] else values[0] for key, values in found.items()}


def _is_text(element: Element) -> bool:
    """Without children, or with words between them."""
    texts = [part for part in element.content if isinstance(part, str)]
    return len(texts) == len(element.content) or any(map(str.strip, texts))
