"""Two messages laid side by side, word by word, and what is left over in each."""

from typing import NamedTuple

from rapidfuzz.distance import LCSseq, Levenshtein

from vecsearch.duplicates.tokens import CONTENT, FUNCTION, Tokens
from vecsearch.text.english import CommonWords, are_kin, stem, without_accents
from vecsearch.text.messages import HANDLE, QUOTED, TAG, TICKER

INSIDE, BEFORE, AFTER = range(3)  # the last two are set apart from what the messages share
_WORDS_OF_A_POST = 10  # in common, or half as many if both texts show that they were passed on
_LONGEST_MENDED_GAP = 12  # tokens
_LONG_TEXT = 2_000
_MOST_LEFT_OVER = 200  # with more, two texts differ whatever these tokens are


class Gap(NamedTuple):
    """The tokens that each side has between the same two shared ones, by their places."""

    place: int
    left: list[int]
    right: list[int]


class Alignment:
    """The gaps hold only what nothing explains. What is explained is counted by its kind."""

    def __init__(self, a: Tokens, b: Tokens, common: CommonWords) -> None:
        self.a, self.b, self._common = a, b, common
        self.runs = _shared_runs(a, b)  # (start in a, start in b, length)
        self.respelled = self.inflected = 0
        self.is_cut = False
        self.moved: list[tuple[int, int]] = []  # a token's places in a and in b
        self.moved_inside: list[tuple[int, int]] = []  # those that weren't part of a label
        self.gaps: list[Gap] = []
        at_a = at_b = 0
        for number, (start_a, start_b, length) in enumerate(
            [*self.runs, (len(a.words), len(b.words), 0)]
        ):
            if at_a < start_a or at_b < start_b:
                left, right = list(range(at_a, start_a)), list(range(at_b, start_b))
                if not self.runs or 0 < number < len(self.runs):
                    self._add(INSIDE, left, right)
                elif number:
                    self._add_end(left, right)
                else:
                    self._add_start(left, right)
            at_a, at_b = start_a + length, start_b + length
        if len(self.gaps) > 1 and self.left_over <= _MOST_LEFT_OVER:
            self._pair_moved()

    @property
    def left_over(self) -> int:
        return sum(len(gap.left) + len(gap.right) for gap in self.gaps)

    @property
    def shared(self) -> int:
        return sum(length for _, _, length in self.runs) + len(self.moved)

    @property
    def are_questions(self) -> bool:
        return self.a.is_question and self.b.is_question and not self.are_posts

    @property
    def is_same_text(self) -> bool:
        """Whether they differ in nothing but punctuation, markup and case."""
        a, b = self.a, self.b
        return a.words == b.words and a.wrapped(HANDLE + TAG + TICKER) == b.wrapped(
            HANDLE + TAG + TICKER
        )

    @property
    def are_posts(self) -> bool:
        """Whether this is a whole post that went round, which people trim and comment on."""
        posts = self.a.is_post + self.b.is_post
        return posts > 0 and self.shared * posts >= _WORDS_OF_A_POST

    def words(self, gap: Gap) -> tuple[list[str], list[str]]:
        return [self.a.words[i] for i in gap.left], [self.b.words[i] for i in gap.right]

    def _add_start(self, left: list[int], right: list[int]) -> None:
        """What comes before the last pause is set apart."""
        sides = (self.a, left), (self.b, right)
        i, j = (max(p for p in text.pauses if p <= len(own)) for text, own in sides)
        self._add(BEFORE, left[:i], right[:j])
        self._add(INSIDE, left[i:], right[j:])

    def _add_end(self, left: list[int], right: list[int]) -> None:
        """What comes after the first pause is set apart. What a cut took away doesn't count."""
        a, b = self.a, self.b
        for cut, own, other, theirs in ((a, left, b, right), (b, right, a, left)):
            # Its last word may be a part of one. "no" has been read as "not".
            part = "".join(cut.words[i] for i in own[:3]).replace("not", "no")
            if (
                cut.is_cut
                and len(own) < 3
                and "".join(other.words[j] for j in theirs[:3]).startswith(part)
            ):
                self.is_cut = True
                return
        i, j = (
            min(p for p in text.pauses if p >= own[0]) - own[0] if own else 0
            for text, own in ((a, left), (b, right))
        )
        self._add(INSIDE, left[:i], right[:j])
        self._add(AFTER, left[i:], right[j:])

    def _add(self, place: int, left: list[int], right: list[int]) -> None:
        a, b = self.a, self.b
        if left and right and len(left) + len(right) <= _LONGEST_MENDED_GAP:
            self._mend(left, right)
        # A word that the other text has as a tag or a handle isn't missing from it.
        for text, own, other in ((a, left, b), (b, right, a)):
            if own and other.wrapping:
                tags = other.wrapped(TAG + TICKER + HANDLE + QUOTED)
                own[:] = [
                    i
                    for i in own
                    if text.words[i].lstrip("@") not in tags
                    or not (i in text.pauses or i + 1 in text.pauses)
                ]
        if left or right:
            self.gaps.append(Gap(place, left, right))

    def _mend(self, left: list[int], right: list[int]) -> None:
        """Take out the tokens that are the same word, spelled another way."""
        a, b = self.a, self.b
        for text, own, other, theirs in ((a, left, b, right), (b, right, a, left)):
            wholes = {other.words[j]: j for j in theirs}
            for i in own[:-1]:  # e-mail, email
                whole = text.words[i] + text.words[i + 1]
                if whole in wholes and whole.isalpha() and i in own and i + 1 in own:
                    own.remove(i)
                    own.remove(i + 1)
                    theirs.remove(wholes.pop(whole))
                    self.respelled += 1
        for i in left[:]:
            for j in right:
                if self._is_same_word(i, j):
                    left.remove(i)
                    right.remove(j)
                    break

    def _is_same_word(self, i: int, j: int) -> bool:
        a, b = self.a, self.b
        one, other = a.words[i], b.words[j]
        if one.isascii() != other.isascii():
            # Someone who types no accents at all has left them out; anyone else means it.
            is_plain = all(map(str.isascii, (a if one.isascii() else b).words))
            is_same = is_plain and without_accents(one) == without_accents(other)
        elif one[0] != other[0]:
            is_same = {one, other} in ({"1", "one"}, {"u", "you"}, {"r", "are"})
        elif a.is_post and b.is_post and _is_clipped(*sorted((one, other), key=len)):
            is_same = True
        elif not (a.kinds[i] == b.kinds[j] == CONTENT) or a.is_name(i) or b.is_name(j):
            return False
        elif (
            a.is_english
            and b.is_english
            and (
                stem(one) == stem(other)
                or (a.is_question and b.is_question and are_kin(one, other))
            )
        ):
            self.inflected += 1
            return True
        else:
            is_same = self._common.is_misspelling(one, other, a.is_english)
        self.respelled += is_same
        return is_same

    def _pair_moved(self) -> None:
        a, b = self.a, self.b
        waiting: dict[str, list[tuple[Gap, int]]] = {}
        for gap in self.gaps:
            for j in gap.right:
                waiting.setdefault(_form(b, j), []).append((gap, j))
        for gap in self.gaps:
            for i in gap.left[:]:
                if found := waiting.get(_form(a, i)):
                    other, j = found.pop(0)
                    other.right.remove(j)
                    gap.left.remove(i)
                    self.moved.append((i, j))
                    if INSIDE in (gap.place, other.place) or not (a.is_post and b.is_post):
                        self.moved_inside.append((i, j))
        self.gaps = [gap for gap in self.gaps if gap.left or gap.right]


def _is_clipped(short: str, long: str) -> bool:
    """As people do to make room: avail, Jan. Not Niger for Nigeria, nor 100 for 100000."""
    return (
        3 <= len(short) <= len(long) - 3
        and long.startswith(short)
        and long.isalpha()
        and not long.endswith("less")
    )


def _form(text: Tokens, place: int) -> str:
    word = text.words[place]
    return stem(word) if word[-1] in "sge" and text.is_english and not text.is_name(place) else word


def _shared_runs(a: Tokens, b: Tokens) -> list[tuple[int, int, int]]:
    if max(len(a.words), len(b.words)) <= _LONG_TEXT:
        edits = LCSseq.editops(a.words, b.words)
    elif Levenshtein.distance(a.words, b.words, score_cutoff=_MOST_LEFT_OVER) <= _MOST_LEFT_OVER:
        edits = Levenshtein.editops(a.words, b.words, score_hint=_MOST_LEFT_OVER)  # in linear time
    else:
        return []
    runs = [(block.a, block.b, block.size) for block in edits.as_matching_blocks()[:-1]]
    # Two different endings have a "the" or an "of" in common by chance. So do two beginnings.
    for edge, inner in ((-1, -2), (0, 1)):
        while len(runs) > 1 and runs[edge][2] == 1 and a.kinds[runs[edge][0]] == FUNCTION:
            first, second = sorted((runs[edge], runs[inner]))
            if max(second[0] - first[0], second[1] - first[1]) - first[2] < 3:
                break
            del runs[edge]
    return runs
