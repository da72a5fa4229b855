"""Which words of a hit match the query, and the few lines that have the most of them."""

import re
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from vecsearch.citations import citation_of
from vecsearch.encoding.encoder import Encoder
from vecsearch.encoding.word_encoder import WordEncoder
from vecsearch.keywords.terms import respell_all, terms_of
from vecsearch.results import Hit, Snippet
from vecsearch.runtime.arrays import Floats, unit
from vecsearch.text.outline import SHARED, plain_title
from vecsearch.text.word_classes import FUNCTION_WORDS
from vecsearch.text.words import fold, split_words, written_words

_LINES = 3
_LIKE = 0.55  # the cosine from which two words count as a match
_MOST_QUERY_WORDS = 64
_WIDTH = 110
_WHOLE_LINE = 135  # cutting one that is a little too long would leave a word or two for the next
# A line, or of a long one, as much as fits up to the end of a sentence or a word.
_LINE = re.compile(
    rf"\S.{{0,{_WHOLE_LINE}}}$|\S.{{30,{_WIDTH}}}[.!?。](?!\w)"
    rf"|\S.{{0,{_WIDTH}}}(?=\s)|\S.{{0,{_WIDTH}}}",
    re.MULTILINE,
)
_NUMBERING = re.compile(r"^\d[\d.]* ")
_ONLY_MARKUP = re.compile(r"[`~]{3}|\W+$|\.\. _\S+:$")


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
        cover = np.zeros((len(own), len(asked)), np.float32)
        for number, some in enumerate(found):
            if some:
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


class _Section(NamedTuple):
    title: str | None
    heading: list[int]  # the numbers of its heading's lines
    body: list[int]


def _snippet(hit: Hit, lines: list[tuple[int, int]], cover: Floats) -> Snippet:
    """The lines are all of one section, so that they read as they were meant."""
    text, citation = hit.text, citation_of(hit.metadata)
    line, headings = (citation.line, citation.headings) if citation else (None, [])
    if not lines:
        return Snippet("", line, headings)
    sharing = headings[-1].split(SHARED) if headings else []
    sections = _sections([text[start:end].rstrip() for start, end in lines], headings + sharing)
    _, shown, title = max((_best_window(own, cover) for own in sections), key=itemgetter(0))
    if citation and line and citation.end_line == line + text.count("\n"):  # the file's own lines
        line += text.count("\n", 0, lines[shown[0]][0])
    headings = [*headings[:-1], title] if title in sharing else headings
    return Snippet("\n".join(text[slice(*lines[n])].rstrip() for n in shown), line, headings)


def _sections(lines: list[str], titles: list[str]) -> list[_Section]:
    """A heading is known by its title, since in a listing "#" starts a comment or a command."""
    sections = [_Section(None, [], [])]
    for number, line in enumerate(lines):
        if titles and (title := _title_in(line, titles)):
            sections.append(_Section(title, [number], []))
        elif not _ONLY_MARKUP.match(line):
            sections[-1].body.append(number)
    return [own for own in sections if own.body] or [_Section(None, [], list(range(len(lines))))]


def _title_in(line: str, titles: list[str]) -> str | None:
    written = plain_title(line.lstrip("#"))
    unnumbered = _NUMBERING.sub("", written)  # a PDF's bookmarks often lack the numbers
    return next((title for title in titles if title in (written, unnumbered)), None)


def _best_window(section: _Section, cover: Floats) -> tuple[float, list[int], str | None]:
    body = cover[section.body]
    padded = np.pad(body, ((0, _LINES), (0, 0)))
    windows = np.max([padded[step : step + len(body)] for step in range(_LINES)], axis=0)
    with_heading = np.maximum(windows, cover[section.heading].max(axis=0, initial=0))
    # Of equal windows, take the one that says it itself, and that starts with a match.
    merits = (with_heading + windows + 0.2 * body).sum(axis=1)
    first = max(0, min(int(merits.argmax()), len(body) - (_LINES - 1)))
    return float(merits.max()), section.body[first : first + _LINES], section.title
