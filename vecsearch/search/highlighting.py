"""Which words of a hit match the query, and the few lines that have the most of them."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from vecsearch.citations import citation_of
from vecsearch.encoding.encoder import Encoder
from vecsearch.encoding.word_encoder import WordEncoder
from vecsearch.keywords.terms import respell_all, terms_of
from vecsearch.results import Hit, Snippet
from vecsearch.runtime.arrays import Floats, unit
from vecsearch.text.word_classes import FUNCTION_WORDS
from vecsearch.text.words import fold, split_words, written_words

_LINES = 3
_LIKE = 0.55  # the cosine from which two words count as a match
_MOST_QUERY_WORDS = 64
_WIDTH = 110
# A line, or of a long one, as much as fits up to the end of a sentence or a word.
_LINE = re.compile(
    rf"\S.{{0,{_WIDTH}}}$|\S.{{30,{_WIDTH}}}[.!?。](?!\w)|\S.{{0,{_WIDTH}}}(?=\s)|\S.{{0,{_WIDTH}}}",
    re.MULTILINE,
)
_ONLY_MARKUP = re.compile(r"#{1,6} |[`~]{3}|\W+$")


def highlight(encoder: Encoder, query: str, hits: Sequence[Hit], by_meaning: bool) -> None:
    """Words match by their stems, as keywords do; `by_meaning`, also by their vectors."""
    asked = list(dict.fromkeys(split_words(query)))
    asked = ([word for word in asked if word not in FUNCTION_WORDS] or asked)[:_MOST_QUERY_WORDS]
    lines = [list(_lines(hit.text)) for hit in hits]
    words = list({word: None for own in lines for _, _, written in own for word in written})
    likeness = _likeness(encoder, asked, list(map(fold, words)), by_meaning)
    matches = {words[row]: likeness[row] for row in np.flatnonzero(likeness.any(axis=1))}
    for hit, own in zip(hits, lines, strict=True):
        found = [[word for word in written if word in matches] for _, _, written in own]
        hit.matched = list({word: None for some in found for word in some})
        cover = np.zeros((len(own) + _LINES, len(asked)), np.float32)
        for number, some in enumerate(found):
            if some and not _ONLY_MARKUP.match(hit.text, *own[number][:2]):
                cover[number] = np.max([matches[word] for word in some], axis=0)
        hit.snippet = _snippet(hit, [line[:2] for line in own], cover)


def _lines(text: str) -> Iterator[tuple[int, int, list[str]]]:
    for found in _LINE.finditer(text):
        yield *found.span(), written_words(found[0])


def _likeness(encoder: Encoder, asked: list[str], words: list[str], by_meaning: bool) -> Floats:
    """What each word adds for each of the query's: their cosine, by the weight of the query's."""
    stems = terms_of([word.strip() for word in respell_all([*asked, *words])])
    likeness = np.equal.outer(stems[len(asked) :], stems[: len(asked)]).astype(np.float32)
    if not isinstance(encoder, WordEncoder):
        return likeness
    theirs = encoder.word_vectors(asked)
    if by_meaning:
        cosines = unit(encoder.word_vectors(words)) @ unit(theirs).T
        is_telling = np.array([word not in FUNCTION_WORDS for word in words], bool)
        likeness = np.maximum(likeness, cosines * ((cosines >= _LIKE) & is_telling[:, None]))
    lengths = np.linalg.norm(theirs, axis=1)
    return likeness * np.where(lengths, lengths, lengths.max(initial=1))


def _snippet(hit: Hit, lines: list[tuple[int, int]], cover: Floats) -> Snippet:
    text, citation = hit.text, citation_of(hit.metadata)
    shown = [n for n, line in enumerate(lines) if not _ONLY_MARKUP.match(text, *line)]
    shown = shown or list(range(len(lines)))
    line = citation.line if citation else None
    if not shown:
        return Snippet("", line)
    cover = cover[[*shown, *[-1] * _LINES]]
    windows = np.max([cover[step : step + len(shown)] for step in range(_LINES)], axis=0)
    # Of equal windows, take the one that starts with a match.
    best = int((windows.sum(axis=1) + 0.1 * cover[: len(shown)].sum(axis=1)).argmax())
    best = max(0, min(best, len(shown) - (_LINES - 1)))
    chosen = [lines[n] for n in shown[best : best + _LINES]]
    if citation and line and citation.end_line == line + text.count("\n"):  # the file's own lines
        line += text.count("\n", 0, chosen[0][0])
    return Snippet("\n".join(text[start:end].rstrip() for start, end in chosen), line)
