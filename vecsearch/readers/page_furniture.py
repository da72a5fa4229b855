"""What printing adds to a text: running headers and footers, page numbers and contents pages.

Only what the document also says elsewhere is taken away.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping
from typing import NamedTuple

_END_LINES = 2  # at each end of a page's text
_FEWEST_REPEATS = 3
_MOST_APART = 2  # pages, since left and right ones differ
_CONTENTS_SHARE = 0.6  # of a page's lines
_NUMBERING = re.compile(r"^(?:(?:chapter|section|appendix|part) )?(?:\d+|[a-z])(?:\.\d+)*[.:]? ")
_NUMBER = r"(?:[Pp]age )?(?P<number>\d{1,5})(?: (?:of|/) \d+)?"
_NUMBER_FIRST = re.compile(rf"{_NUMBER}(?: (?P<rest>.*))?")
_NUMBER_LAST = re.compile(rf"(?P<rest>.{{1,200}}?) {_NUMBER}")

type End = tuple[int, int]  # a page, and the place of one of its outer lines


class Page(NamedTuple):
    lines: list[str]
    margins: str  # the text that lies near its top or its bottom


def bare(line: str) -> str:
    """A title without its numbering, case and punctuation."""
    return "".join(filter(str.isalnum, _NUMBERING.sub("", line.casefold())))


def without_furniture(
    pages: dict[int, Page], titles: Mapping[int, set[str]]
) -> dict[int, list[str]]:
    """The lines of each page. `titles` are the `bare` ones of the sections that start on each."""
    every_title = set().union(*titles.values())
    pages = {
        n: own for n, own in pages.items() if not _is_contents(own.lines, every_title)
    } or pages
    ends = {(n, place): page.lines[place] for n, page in pages.items() for place in _ends(page)}
    unnumbered, lines = _without_page_numbers(ends), {n: [*page.lines] for n, page in pages.items()}
    repeats = {end for run in _runs(unnumbered) for end in run[1:]}
    for (page, place), text in unnumbered.items():
        is_said = text != ends[page, place] and (not text or bare(text) in every_title)
        is_heading = bare(ends[page, place]) in titles.get(page, ())
        if (is_said or (page, place) in repeats) and not is_heading:
            lines[page][place] = ""
    return {page: list(filter(None, own)) for page, own in lines.items()}


def _ends(page: Page) -> list[int]:
    """The places of its outer lines: 0 and 1 at the start, -2 and -1 at the end."""
    lines, margins = page.lines, "".join(page.margins.split())
    outer = [n if n < _END_LINES else n - len(lines) for n in range(len(lines))]
    outer = [n for n in outer if n >= -_END_LINES and any(map(str.isalnum, lines[n]))]
    return [n for n in outer if "".join(lines[n].split()) in margins]


def _runs(values: Mapping[End, Hashable]) -> list[list[End]]:
    """The ends that have the same value at the same place, page after page."""
    runs: dict[Hashable, list[list[End]]] = defaultdict(list)
    for (page, place), value in values.items():
        own = runs[place, value]
        if not own or page - own[-1][-1][0] > _MOST_APART:
            own.append([])
        own[-1].append((page, place))
    return [run for own in runs.values() for run in own if len(run) >= _FEWEST_REPEATS]


def _without_page_numbers(ends: dict[End, str]) -> dict[End, str]:
    """A page's number is one that keeps step with the pages, and is never ahead of them."""
    lags, rests = dict[End, int](), dict[End, str]()
    for end, line in ends.items():
        if found := _NUMBER_FIRST.fullmatch(line) or _NUMBER_LAST.fullmatch(line):
            lags[end], rests[end] = end[0] - int(found["number"]), found["rest"] or ""
    usual = {lags[run[0]] for run in _runs(lags)}
    return ends | {end: rests[end] for end, lag in lags.items() if lag >= 0 and lag in usual}


def _is_contents(lines: list[str], titles: set[str]) -> bool:
    entries = [line.rstrip("0123456789") for line in lines if line[-1:].isdigit()]
    if len(entries) < max(_FEWEST_REPEATS, _CONTENTS_SHARE * len(lines)):
        return False
    return sum(bare(entry) in titles for entry in entries) >= _CONTENTS_SHARE * len(lines)
