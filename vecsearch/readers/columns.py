"""A sample of records as columns, and which of those is the text."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from vecsearch.readers import chats
from vecsearch.readers.headers import FAMILIAR_NAMES, simplified

Path = tuple[str, ...]  # keys from the record down to a value

SAMPLE_ROWS = 500
_DEEPEST = 8
_BODIES = ("body", "selftext", "body_markdown")
_INSTRUCTED = ("input", "context", "output", "response")  # what follows an instruction
_PROSE_WORD = re.compile(r"[\u3040-\u9fff]{2}|[\u0e00-\u0eff]{4}|(?<!\S)\W?[^\W\d_]\S*")


def find_column(names: Iterable[str], wanted: str) -> str | None:
    """An exact match, or else one that differs in case or spacing."""
    names = list(names)
    return next((n for n in names if n == wanted), None) or next(
        (n for n in names if simplified(n) == simplified(wanted)), None
    )


class Columns:
    """A name has dots for the way into nested objects. A list is one value."""

    def __init__(self, sample: Sequence[Mapping[Any, Any]]) -> None:
        self.rows = len(sample)
        self.paths: dict[str, Path] = {}
        self.values: dict[str, list[Any]] = {}
        for record in sample:
            for path, value in _leaves(record, ()):
                name = ".".join(path)
                self.paths.setdefault(name, path)
                self.values.setdefault(name, []).append(value)
        self.chats = [name for name, values in self.values.items() if chats.are_chats(values)]

    def find(self, wanted: str) -> str | None:
        """A chat also goes by the key of what is said in it, as `messages.content`."""
        chat, _, key = wanted.rpartition(".")
        is_of_chat = simplified(key) in chats.CONTENT_KEYS and find_column(self.chats, chat)
        return find_column(self.paths, wanted) or is_of_chat or None

    def wrapper(self) -> str | None:
        """The key under which a record has all its fields, or its text with those that matter."""
        keys = {path[0] if path[1:] else None for path in self.paths.values()}
        is_enveloped = self.find("data.text") and not self.named_text()
        return keys.pop() if len(keys) == 1 else "data" if is_enveloped and "data" in keys else None

    def named_text(self) -> list[str]:
        """The columns that are the text by their names or their shape."""
        if text := self.find("text") or self.find("full_text"):
            return [text]
        title, body = self.find("title"), next(filter(None, map(self.find, _BODIES)), None)
        if title and body:
            return [title, body]
        rest = list(filter(None, map(self.find, _INSTRUCTED)))
        if (instruction := self.find("instruction")) and rest:
            return [instruction, *rest]
        return self.chats if len(self.chats) == 1 else []

    def words(self, name: str) -> float:
        """On average, in a row."""
        texts = (value[:2000] for value in self.values[name] if isinstance(value, str))
        return sum(len(_PROSE_WORD.findall(text)) for text in texts) / self.rows

    def prose(self, without: str | None) -> str | None:
        """The only column, or the one with far more words than any other that varies."""
        names = [name for name in self.paths if name != without]
        if len(names) == 1:
            return names[0]
        varying = [name for name in names if not self._is_constant(name)]
        familiar = [name for name in names if simplified(name) in FAMILIAR_NAMES]
        if self.chats:
            return None
        if not any(map(self.words, varying)):  # a file can be all copies of one text
            return self._wordiest(familiar)
        return self._wordiest(varying) or find_column(varying, "body")

    def _wordiest(self, names: list[str]) -> str | None:
        words = {name: self.words(name) for name in names}
        if words:  # a second form of the same text is no rival
            top = max(words.values())
            first = next(name for name in names if words[name] >= 0.9 * top)
            words = {n: w for n, w in words.items() if n == first or not self._repeats(n, first)}
        best, second, *_ = [*sorted(words.values(), reverse=True), 0, 0]
        is_clear = best >= 2 * second and second < 4 and best > 1.5
        return max(words, key=words.__getitem__) if is_clear or best > second == 0 else None

    def _repeats(self, name: str, other: str) -> bool:
        """Whether most of its texts are the other column's."""
        own, theirs = ({v for v in self.values[n] if isinstance(v, str)} for n in (name, other))
        return 2 * len(own & theirs) > len(own) and len(own) <= len(theirs)

    def _is_constant(self, name: str) -> bool:
        first, *others = self.values[name]
        is_scalar = isinstance(first, str | int | float | None)
        return (
            is_scalar
            and len(others) + 1 == self.rows > 1
            and all(str(v) == str(first) for v in others)
        )


def _leaves(record: Mapping[Any, Any], above: Path) -> Iterator[tuple[Path, Any]]:
    for key, value in record.items():
        if isinstance(value, Mapping) and value and len(above) < _DEEPEST:
            yield from _leaves(value, (*above, str(key)))
        else:
            yield (*above, str(key)), value.tolist() if getattr(value, "ndim", 0) else value
