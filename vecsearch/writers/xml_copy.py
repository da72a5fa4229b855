"""An XML file as it is written, without some of its records."""

import re
from codecs import iterdecode
from collections.abc import Iterable, Iterator

from vecsearch.readers.xml_files import parsed

_TAG = re.compile(rb"""<(?:[^>"']++|"[^"]*+"|'[^']*+')*+>""")


def xml_without(blocks: Iterable[str], name: str, kept: Iterator[bool]) -> Iterator[str]:
    return iterdecode(_kept_bytes(blocks, name, kept), "utf-8")


def _kept_bytes(blocks: Iterable[str], name: str, kept: Iterator[bool]) -> Iterator[bytes]:
    held, offset = b"", 0  # the bytes from this offset on that are neither written nor dropped
    for data, records, settled in parsed(blocks, name):
        held, done = held + data, 0
        for record in (record for record in records if not next(kept, True)):
            start = record.start - offset
            tag = _TAG.match(held, start)
            assert tag
            yield held[done:start].rstrip()  # its line goes with it
            done = (
                tag.end() if tag[0].endswith(b"/>") else held.index(b">", record.end - offset) + 1
            )
        ready = held[done : max(done, settled - offset)].rstrip()
        yield ready
        held, offset = held[done + len(ready) :], offset + done + len(ready)
    yield held
