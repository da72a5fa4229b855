"""The keys that documents have, with their commonest values: what there is to filter by."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from vecsearch.documents import Metadata
from vecsearch.filters.columns import is_empty
from vecsearch.results import Facet

_DEEPEST = 3
_LONGEST_VALUE = 200  # characters; a longer one is prose, by which nobody filters


def facets_of(blocks: Iterable[list[Metadata]], top: int) -> list[Facet]:
    counts: dict[str, Counter[tuple[bool, Any]]] = defaultdict(Counter)
    having: Counter[str] = Counter()

    def count(objects: list[Any], prefix: str, depth: int) -> None:
        for key in {key: None for row in objects for key in row}:
            cells = [row[key] for row in objects if key in row]
            kinds = set(map(type, cells))
            if dict in kinds and depth < _DEEPEST:
                count([cell for cell in cells if type(cell) is dict], f"{prefix}{key}.", depth + 1)
            if kinds == {str}:
                found = Counter(cells)
                own = {(False, value): n for value, n in found.items() if _is_offered(value)}
                having[prefix + key] += sum(own.values())
                counts[prefix + key].update(own)
                continue
            for cell in cells:
                # Python takes True for 1.
                items = {(type(v) is bool, v): 1 for v in _items(cell) if _is_offered(v)}
                having[prefix + key] += bool(items)
                counts[prefix + key].update(items)

    for block in blocks:
        count(block, "", 1)
    return [
        Facet(key, having[key], len(found), [(v, n) for (_, v), n in found.most_common(top)])
        for key, found in counts.items()
        if found
    ]


def _items(cell: Any) -> list[Any]:
    return cell if type(cell) is list else [cell]


def _is_offered(value: Any) -> bool:
    if type(value) is str:
        return len(value) <= _LONGEST_VALUE and not is_empty(value)
    return type(value) in (int, float, bool)
