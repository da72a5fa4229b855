"""What a web page has around its content: menus, tables of contents and footers."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from vecsearch.text.outline import LONGEST_TITLE


def _named(*names: str) -> str:
    return ", ".join(f".{name}, #{name}" for name in names)


_DECLARED = "nav, footer, [role=navigation], [role=contentinfo], [role=search], a.headerlink"
_LIKELY = "[role=banner], body > header, " + _named(
    "nav", "navbar", "navigation", "navheader", "navfooter", "breadcrumb", "breadcrumbs", "footer"
)
_MENUS = _named("sidebar", "menu", "toc")  # content, unless they are all links
_HEADINGS = "h1, h2, h3, h4, h5, h6"
_MOST_TRIED, _MOST_TITLES = 30, 2_000  # since each may hold most of the page
_FEWEST_LINKS, _LINKED_SHARE = 3, 0.8


def surroundings(tree: Any) -> set[int]:
    """The `mem_id` of each such element."""
    marks = [node for node in tree.css("a[href^='#']") if node.text(deep=False) in ("#", "¶")]
    return {node.mem_id for node in (*tree.css(_DECLARED), *marks, *_by_custom(tree))}


def _by_custom(tree: Any) -> Iterator[Any]:
    """These are guesses, so what holds the page's title or most of its text stays."""
    whole = _size(tree.root)
    for node in islice(tree.css(_LIKELY), _MOST_TRIED):
        # A section about footers has the id "footer" too, but also a heading and prose.
        is_guessed = _size(node) < whole / 2 and not node.css_first("h1")
        if is_guessed and (not node.css_first(_HEADINGS) or _is_links(node)):
            yield node
    for node in islice(tree.css(_MENUS), _MOST_TRIED):
        if _size(node) < whole / 2 and _is_links(node):
            yield node
    titles = {_letters(heading) for heading in islice(tree.css(_HEADINGS), _MOST_TITLES)}
    for node in islice(tree.css("ul, ol, dl"), _MOST_TRIED):
        if _is_links(node, titles):  # the page's own table of contents
            yield node


def _is_links(node: Any, titles: set[str] | None = None) -> bool:
    links = [link for link in node.css("a[href]") if titles is None or _letters(link) in titles]
    return len(links) >= _FEWEST_LINKS and sum(map(_size, links)) >= _LINKED_SHARE * _size(node)


def _letters(node: Any) -> str:
    return "".join(filter(str.isalpha, node.text()[:LONGEST_TITLE]))


def _size(node: Any) -> int:
    return len("".join(node.text().split()))
