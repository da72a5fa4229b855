"""What a text is about: the text without its addressees, and the terms that could name that."""

import re
from collections.abc import Iterable, Sequence

import regex

from vecsearch.text.markup import without_tags
from vecsearch.text.word_classes import FUNCTION_WORDS, NEGATIONS
from vecsearch.text.words import UNSPACED, split_words

_HANDLE = re.compile(r"@(?<!\w@)\w++:?")
_PASSED_ON = re.compile(r"\b(?:RT|MT|via|cc)\s+(?=@)")
_MARKED = ("#", "$", "http")
_FEWEST_WORDS = 4  # with fewer, the tags at a text's end are its subject
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_JAPANESE_NOUNS = regex.compile(r"\p{Han}{2,}|[\p{Katakana}ー]{2,}")
_IS_UNSPACED = regex.compile(rf"[{UNSPACED}]").match
_CHINESE_GRAMMAR = "mqrdpcuf"  # jieba's tags for numerals, measures, pronouns and particles
_LANGUAGE_SHARE = 0.12  # of all words, from which a language's stop words count


def subjects_of(texts: Sequence[str]) -> list[str]:
    """Without handles, retweet marks, and the tags at the end; a text with nothing else stays."""
    return [_subject(text) if "@" in text or "#" in text or "$" in text else text for text in texts]


def _subject(text: str) -> str:
    rest = text
    if "@" in text:
        is_passed_on = "T @" in text or "via @" in text or "cc @" in text
        rest = _HANDLE.sub("", _PASSED_ON.sub("", text) if is_passed_on else text)
    if "#" in rest or "$" in rest:
        words = rest.split()
        while (
            len(words) > _FEWEST_WORDS
            and words[-1].startswith(_MARKED)
            and words[-1][1:2].isalpha()
        ):
            words.pop()
        rest = " ".join(words)
    return rest if rest.strip() else text


def terms_of(text: str) -> list[str]:
    """Its words, also where a script has no spaces."""
    terms = []
    for word in split_words(without_tags(text), whole_runs=True):
        if not _IS_UNSPACED(word):
            terms.append(word)
        elif _KANA.search(word):
            # In Japanese, a change of script ends a word.
            terms += _JAPANESE_NOUNS.findall(word)
        else:
            from rjieba import tag

            terms += [t for t, kind in tag(word) if len(t) > 1 and kind[0] not in _CHINESE_GRAMMAR]
    return terms


class StopWords:
    """Those of the languages that some texts are in."""

    def __init__(self, texts: Iterable[str]) -> None:
        from stop_words import AVAILABLE_LANGUAGES, get_stop_words

        words = [word for text in texts for word in split_words(text[:500])]
        self._words = set(FUNCTION_WORDS | NEGATIONS)
        for language in set(AVAILABLE_LANGUAGES) - {"english"}:  # whose list has many real words
            own = {word.casefold() for word in get_stop_words(language)}
            telltale = own - FUNCTION_WORDS
            if sum(word in telltale for word in words) >= _LANGUAGE_SHARE * len(words):
                self._words |= own

    def __contains__(self, term: str) -> bool:
        is_stray = len(term) == 1 and term.isalnum()  # what an apostrophe has left over
        return (
            is_stray
            or term in self._words
            or term.partition("'")[0] in self._words
            or term.endswith("n't")
        )
