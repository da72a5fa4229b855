"""What is particular to tweets: a whole text beside one that was cut short."""

import re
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
_RETWEET = re.compile(r"(RT @\w+: )(.*)", re.DOTALL)
_NOTICES = {"delete", "limit", "scrub_geo", "errors"}


def whole_text_path(record: Any, text: str) -> tuple[str, ...] | None:
    for path in _PATHS:
        value = _at(record, path)
        # A column of that name could also be an article, beside its summary.
        if (
            value
            and isinstance(value, str)
            and (path != ("full_text",) or text[:_COMPARED] in value)
        ):
            return path
    return None


def complete_retweets(texts: list[Any], records: list[Any]) -> None:
    """A retweet is cut at 140 characters, but its record holds the original."""
    for row in [n for n, text in enumerate(texts) if type(text) is str and text[:4] == "RT @"]:
        originals = [_at(records[row], ("retweeted_status",)), *_references(records[row])]
        texts[row] = _completed(texts[row], originals)


def with_whole_retweets(page: Any) -> Any:
    """A page of the second API lists the originals apart from its tweets."""
    included, own = _at(page, ("includes", "tweets")), _at(page, ("data",))
    if not (isinstance(included, list) and isinstance(own, list)):
        return page
    by_id = {str(_at(tweet, ("id",))): tweet for tweet in included}

    def whole(tweet: Any) -> Any:
        if not isinstance(text := _at(tweet, ("text",)), str):
            return tweet
        originals = [by_id.get(str(_at(other, ("id",)))) for other in _references(tweet)]
        return tweet | {"text": _completed(text, originals)}

    return page | {"data": list(map(whole, own))}


def is_notice(record: Any) -> bool:
    """Twitter's stream has these among its tweets. twarc notes when it fetched each."""
    keys = record.keys() - {"__twarc"}
    return len(keys) == 1 and keys <= _NOTICES


def _references(tweet: Any) -> list[Any]:
    return found if isinstance(found := _at(tweet, ("referenced_tweets",)), list) else []


def _completed(text: str, originals: list[Any]) -> str:
    if retweet := _RETWEET.match(text):
        lead, cut = retweet.groups()
        for original in originals:
            whole = _at(original, whole_text_path(original, cut) or ("text",))
            if isinstance(whole, str) and len(whole) > len(cut) and cut[:_COMPARED] in whole:
                return lead + whole
    return text


def _at(value: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value
