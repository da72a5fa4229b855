"""A message as the judge sees it: tokens in order, each of a kind."""

import re
from functools import cached_property
from itertools import chain

import regex

from vecsearch.text import word_classes
from vecsearch.text.english import common_words
from vecsearch.text.links import LINK, address
from vecsearch.text.messages import CUT_LINK, QUOTED, RETWEET, SHORT_LINK, Unwrapped
from vecsearch.text.normalising import folded
from vecsearch.text.words import EMOJI, WORD

# A text's kinds are a string, with one of these letters for each token.
CONTENT, FUNCTION, NEGATION, NUMBER, SYMBOL, FACE, ADDRESS, HANDLE = "cfnqsxlh"
_CAPITALISED = {CONTENT: "C", FUNCTION: "F"}
_IN_CAPITALS = "U"  # a function word, or a name that is spelled like one: US, IT, vitamin A
_SHARING = SHORT_LINK + CUT_LINK + RETWEET + QUOTED

FACES = regex.compile(
    rf"(?<!\w)[:;=]'?-?[()dp/|](?!\w)|(?<=[a-z]):-?[()]|</?3(?!\d)|[★☆]|{EMOJI}", regex.V1
)
_PIECES = {
    FACE: FACES.pattern,
    HANDLE: r"(?<!\w)@\w+",
    "i": r"(?<!\w)(?:[a-z]\.){1,5}[a-z](?!\w)\.?",  # initials
    "t": r"(?<!\w)[#$](?=\p{L})",  # a tag inside a sentence is a word of it
    "d": r"[-=]+>+|[<>]{2,}|[|~•·►▶»«→⇒]",  # decoration
    SYMBOL: "|".join([
        r"(?<![\w.])[-−–.](?=[\d$€£.]?\d)|(?<=^(?:[a-z]|ab))-$|(?<=\d)[-−–/:*](?=\d)",
        r"^\(+(?=[-$€£]?[\d.,]+%?\W*$)|(?<=^\W*[\d.,]+%?)\)|^--(?=[a-z])|^-(?=[a-z]{1,3}$)",
        r"[[\p{S}%‰§]--[`´\p{Emoji_Modifier}]]|!(?==)|&&|#(?!\w)",
        r"^[*/]$|(?<=\w)\*(?=\w)|(?<=^[\d.]+)['\"′″]",
    ]),
    "w": WORD + "|^&$",
    "a": r"[?؟]",
    "m": ",",
    "p": r"[:;!…()\[\]{}【】\"“”。、–—]|(?<!\w)-|-(?!\w)|\.(?!\w)|\.\.",
}  # fmt: skip
_PIECE = regex.compile("|".join(f"(?P<{kind}>{p})" for kind, p in _PIECES.items()), regex.V1)
_PUNCTUATION = {"t": "", "d": "|", "p": "|", "a": "?", "m": ","}  # marked between the tokens
_THOUSANDS = re.compile(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?")
_ORDINAL = re.compile(r"(\d+)(?:st|nd|rd)")

Chunk = tuple[tuple[str, ...], str]  # tokens, and their kinds with the pauses among them


class _Chunks(dict[str, Chunk]):
    """The tokens of each run between spaces, most of which have been seen before."""

    def __missing__(self, chunk: str) -> Chunk:
        if len(self) > 200_000:
            self.clear()
        tokens = _tokens_of(chunk)
        result = tuple(token for _, token in tokens if token), "".join(kind for kind, _ in tokens)
        self[chunk] = result
        return result


_chunk = _Chunks().__getitem__


def _tokens_of(chunk: str) -> list[tuple[str, str]]:
    if chunk.isascii() and chunk.isalpha():
        tokens = _word(chunk.lower())
    elif link := LINK.search(chunk):
        before, after = _tokens_of(chunk[: link.start()]), _tokens_of(chunk[link.end() :])
        return [*before, (ADDRESS, address(link[0])), *after]
    else:
        tokens = list(chain.from_iterable(map(_piece, _PIECE.finditer(folded(chunk)))))
    letters = chunk.strip("\"“([#$*'")
    if letters[:1].isupper():
        for place, (kind, token) in enumerate(tokens):
            if kind in _CAPITALISED:
                is_capitals = kind == FUNCTION and letters.isupper() and token != "i"
                tokens[place] = _IN_CAPITALS if is_capitals else _CAPITALISED[kind], token
                break
    return tokens


def _piece(found: regex.Match[str]) -> list[tuple[str, str]]:
    kind, text = str(found.lastgroup), found[0]
    if kind in "wi":
        return _word(text.replace(".", "") if kind == "i" else "and" if text == "&" else text)
    if kind in _PUNCTUATION:
        return [(_PUNCTUATION[kind], "")]
    return [(kind, text)]


def _word(word: str) -> list[tuple[str, str]]:
    """As (kind, token). A contraction is two."""
    if word.endswith("n't") or (word in word_classes.NEGATIONS and word.endswith(("nt", "nnot"))):
        verb = "can" if word == "cannot" else word.replace("'", "")[:-2]
        return [*_word(word_classes.NEGATED_STEMS.get(verb, verb) or "do"), (NEGATION, "not")]
    head, apostrophe, ending = word_classes.WITHOUT_APOSTROPHE.get(word, word).partition("'")
    if head.isalpha() and (full := word_classes.CONTRACTIONS.get(apostrophe + ending)):
        return [*_word(head), *_word(full)]
    if word in word_classes.NEGATIONS:
        return [(NEGATION, "not" if word == "no" else word)]
    if word in word_classes.FUNCTION_WORDS:
        return [(FUNCTION, word)]
    if word in word_classes.NUMBERS or word in word_classes.AMOUNTS:
        return [(NUMBER, word_classes.NUMBERS.get(word, word))]
    if not word.isalpha() and any(map(str.isnumeric, word)):
        word = word.replace(",", "") if _THOUSANDS.fullmatch(word) else word
        return [(NUMBER, _ORDINAL.sub(r"\1th", word))]
    return [(CONTENT, word)]


class Tokens:
    def __init__(self, text: Unwrapped) -> None:
        self.message, self.wrapping, self.leading, self.is_cut = text
        chunks = list(map(_chunk, self.message.replace("\n", " | ").split()))
        self.words = [word for words, _ in chunks for word in words]
        self._marked = "".join([kinds for _, kinds in chunks])
        self._cased = self._marked.replace("|", "").replace("?", "").replace(",", "")
        self._wrapped: dict[str, set[str]] = {}

    @cached_property
    def kinds(self) -> str:
        """A function word in capitals is content, and so is any word in another language."""
        kinds = self._cased
        if not self.is_english:
            return kinds.replace(_IN_CAPITALS, CONTENT).lower().replace(FUNCTION, CONTENT)
        if not self._is_headline:
            for place in (found.start() for found in re.finditer(_IN_CAPITALS, kinds)):
                if len(self.words[place]) > 1 or place not in self.pauses:
                    kinds = kinds[:place] + CONTENT + kinds[place + 1 :]
        return kinds.replace(_IN_CAPITALS, FUNCTION).lower()

    @cached_property
    def pauses(self) -> set[int]:
        """The places, between tokens, where punctuation or wrapping stands. Both ends count."""
        places, place = {0}, 0
        # In a plain sentence, a comma brings in more of the same sentence.
        marked = self._marked.replace(",", "|" if self.is_post else "")
        for run in marked.replace("?", "|").split("|"):
            place += len(run)
            places.add(place)
        return places

    def is_name(self, place: int) -> bool:
        """Whether the token has a capital that its place doesn't explain."""
        return self._cased[place] in "CU" and place not in self.pauses and not self._is_headline

    @cached_property
    def _is_headline(self) -> bool:
        """In which any word may have a capital."""
        small = self._cased.count(CONTENT) + self._cased.count(FUNCTION) / 4
        return (small < 1 and len(self.words) > 3) or small <= len(self.words) / 6

    @cached_property
    def is_english(self) -> bool:
        if not word_classes.SURELY_ENGLISH.isdisjoint(self.words):
            return True
        return sum(map(common_words().is_everyday, self.words)) >= max(2, 0.7 * len(self.words))

    @property
    def has_question_mark(self) -> bool:
        return "?" in self._marked or any(
            "?" in chunk for kind, chunk in self.wrapping if kind not in _SHARING
        )

    @cached_property
    def is_question(self) -> bool:
        first = self.words[0] if self.words else ""
        opens = first in word_classes.OPENERS or first in word_classes.AUXILIARIES
        return opens or self.has_question_mark

    @cached_property
    def is_post(self) -> bool:
        """Whether it was shared or passed on, and so may have been trimmed on the way."""
        return (
            self.is_cut
            or ADDRESS in self._cased
            or any(kind in _SHARING for kind, _ in self.wrapping)
        )

    def wrapped(self, kinds: str) -> set[str]:
        """The handles, tags or links of the wrapping that are of these kinds, without marks."""
        if not self.wrapping:
            return set()
        if kinds not in self._wrapped:
            chunks = (chunk for kind, chunk in self.wrapping if kind in kinds)
            self._wrapped[kinds] = {chunk.strip('"“”()[].,:;!?…#$@').lower() for chunk in chunks}
        return self._wrapped[kinds]
