"""A text's structure, and finding it in Markdown, reStructuredText and plain text."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

LONGEST_TITLE = 200
SHARED = " · "  # between the titles of sections that share a passage


class Heading(NamedTuple):
    start: int
    end: int
    level: int  # the lower, the more it spans
    title: str


class Outline(NamedTuple):
    """Places in a text, each list in order."""

    headings: Sequence[Heading] = ()
    solid: Sequence[tuple[int, int]] = ()  # code and tables, which a blank line doesn't end
    breaks: Sequence[int] = ()  # where a new page starts


# A full parser would take longer than the rest of a build. These find only the lines that matter.
_MARKED_LINE = re.compile(
    r"\n(?=[ \t`~#=<-])(?:[ \t]*+(?P<fence>`{3,}+(?![^\n]*`)|~{3,}+)"
    r"| {0,3}+(?:(?P<hashes>#{1,6}+)(?![^ \t\n])|(?P<rule>=++|--++)[ \t]*+(?![^\n]))"
    r"|<!--(?![^\n]*-->))[^\n]*+"
)
_RULE = re.compile(r"""\n(?P<rule>([-=~^"'`#*+.:_])\2{2,}+)[ \t]*+(?![^\n])""")
_NO_TITLE = re.compile(r"\W*$|\s{4}|\s*(?:[-*+>|]\s|\.\. |[`~]{3}|#)")
_DECORATION = re.compile(r"\]\([^()]*\)|\{[#:][^{}]*\}|</?a\b[^<>]*>|\s#+\s*$|\*\*|[`\[\]¶\\]")


def markdown_outline(text: str) -> Outline:
    lines, at = "\n" + text, 0  # so a match starts where its line does in `text`
    headings, solid = list[Heading](), list[tuple[int, int]]()
    while found := _MARKED_LINE.search(lines, at):
        at = found.end()
        if hashes := found["hashes"]:
            title = plain_title(lines[found.end("hashes") : at])
            headings.append(Heading(found.start(), at - 1, len(hashes), title))
        elif rule := found["rule"]:
            headings.extend(_underlined(text, found, 1 if rule[0] == "=" else 2))
        else:
            at = _end_of_block(lines, at, found["fence"] or "-->")
            solid.append((found.start(), at - 1))
    return Outline(headings, solid)


def _end_of_block(lines: str, at: int, mark: str) -> int:
    """The end of the line that closes a fence or a comment."""
    while (found := lines.find(mark, at)) >= 0:
        at = lines.find("\n", found) % (len(lines) + 1)
        line = lines[lines.rfind("\n", 0, found) : at]
        if mark == "-->" or not line.strip().strip(mark[0]):
            return at
    return len(lines)


def underlined_outline(text: str) -> Outline:
    """As in reStructuredText: each new style of line is one level further down."""
    headings, levels = list[Heading](), dict[tuple[str, bool], int]()
    for found in _RULE.finditer("\n" + text):
        rule = found["rule"]
        for heading in _underlined(text, found, 0):
            if 2 * len(rule) >= len(heading.title):
                above = heading.start - len(rule) - 1
                is_free = above > (headings[-1].end if headings else -1)
                has_overline = is_free and text.startswith(rule, above)
                level = levels.setdefault((rule[0], has_overline), len(levels) + 1)
                start = above if has_overline else heading.start
                headings.append(heading._replace(start=start, level=level))
    return Outline(headings)


def _underlined(text: str, rule: re.Match[str], level: int) -> Iterator[Heading]:
    """The line above the rule, if it stands alone and can be a title."""
    end = max(rule.start() - 1, 0)
    start = text.rfind("\n", 0, end) + 1
    line, before = text[start:end], text[text.rfind("\n", 0, max(start - 1, 0)) + 1 : start]
    stands_alone = not any(map(str.isalnum, before))
    if stands_alone and len(line) <= LONGEST_TITLE and not _NO_TITLE.match(line):
        yield Heading(start, rule.end() - 1, level, plain_title(line))


def plain_title(written: str) -> str:
    return " ".join(_DECORATION.sub("", written[: 2 * LONGEST_TITLE]).split())[:LONGEST_TITLE]
