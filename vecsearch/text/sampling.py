"""A sample of a corpus that streams by."""

from collections.abc import Iterable

from xxhash import xxh3_64_intdigest


def sample_texts(texts: Iterable[str], count: int, characters: int) -> list[str]:
    """Distinct texts in random order, within both bounds, whatever order they came in."""
    kept: dict[int, str] = {}
    bar, size = 1 << 64, 0

    def trimmed() -> dict[int, str]:
        least, room = {}, characters
        for key in sorted(kept)[:count]:
            if room <= 0:
                break
            least[key] = kept[key]
            room -= len(kept[key])
        return least

    for text in texts:
        key = xxh3_64_intdigest(text.encode("utf-8", "surrogatepass"))
        if key < bar and key not in kept:
            kept[key], size = text, size + len(text)
            if len(kept) > 2 * count or size > 2 * characters:
                kept = trimmed()
                bar, size = max(kept), sum(map(len, kept.values()))
    return list(trimmed().values())
