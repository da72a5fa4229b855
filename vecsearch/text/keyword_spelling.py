"""A text as keyword search sees it."""

import re
import unicodedata
from collections.abc import Sequence

from vecsearch.text.markup import unescaped, without_tags

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: no spaces, or none before endings.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3"
    "\U00020000-\U0003ffff"
)
_SYMBOLS = "\u2190-\u2bff\U0001f000-\U0001faff©®°"
# One class up front lets the regex engine skip quickly to where there is work.
_NEEDS_RESPELLING = re.compile(
    f"[{_UNSPACED}{_SYMBOLS}\ufe0fß](?:(?<=[{_UNSPACED}])([{_UNSPACED}]*))?"
)
# Apart, since a pattern that starts with a fixed sign is found several times faster.
_PLUS_PLUS = re.compile(r"\+\+(?<=\b[A-Za-z]\+\+)(?!\w)")
_SHARP = re.compile(r"#(?<=\b[A-Za-z]#)(?!\w)")


def respell(text: str, query: bool = False) -> str:
    """The text as FTS5's tokenizer should see it, which splits only at spaces and punctuation.

    Unspaced scripts become letters and pairs of letters (pairs only, in a query), each emoji
    stands alone, c++ and c# stay apart from c, and HTML loses its tags.
    """

    def spaced(match: re.Match[str]) -> str:
        run = match[0]
        if match[1] is None:
            return "ss" if run == "ß" else " " if run == "\ufe0f" else f" {run} "
        pairs = list(map(str.__add__, run, run[1:]))
        return f" {' '.join(pairs if query and pairs else [*run, *pairs])} "

    if (shown := without_tags(text)) is not text:
        text = unescaped(shown)
    if not text.isascii():
        text = _NEEDS_RESPELLING.sub(spaced, unicodedata.normalize("NFKC", text))
    text = _SHARP.sub("sharp", text) if "#" in text else text
    return _PLUS_PLUS.sub("plusplus", text) if "+" in text else text


def respell_all(texts: Sequence[str]) -> list[str]:
    """`respell` for storing: "" where the text can be indexed as it is."""
    result = [""] * len(texts)
    for row in [
        i for i, t in enumerate(texts) if not t.isascii() or "#" in t or "+" in t or "<" in t
    ]:
        if (respelled := respell(texts[row])) != texts[row]:
            result[row] = respelled
    return result
