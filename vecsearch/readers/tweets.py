"""What is particular to tweets: a whole text beside one that was cut short."""

from typing import Any

# In order. In a flat table, the path with its dots is a column's name.
_WHOLE_TEXTS = (
    "note_tweet.text",
    "note_tweet.note_tweet_results.result.text",
    "extended_tweet.full_text",
    "full_text",
)
KEYS = {key for name in _WHOLE_TEXTS for key in (name, name.partition(".")[0])}
_PATHS = [path for name in _WHOLE_TEXTS for path in {(name,): 0, tuple(name.split(".")): 0}]
_COMPARED = 15  # characters


def whole_text_path(record: dict[Any, Any], text: str) -> tuple[str, ...] | None:
    for path in _PATHS:
        value: Any = record
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        # A column of that name could also be an article, beside its summary.
        if (
            value
            and isinstance(value, str)
            and (path != ("full_text",) or text[:_COMPARED] in value)
        ):
            return path
    return None


def is_notice(record: Any) -> bool:
    """Twitter's stream has these among its tweets."""
    return len(record) == 1 and not {"delete", "limit", "scrub_geo"}.isdisjoint(record)
