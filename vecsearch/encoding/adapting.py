"""Fitting the default model to a corpus that isn't English prose: another language, or names.

The table's lengths say which English words matter, and it spells other words in pieces that mean
little. So words are weighted by how rare they are here, their trigrams get a share, and the
directions that most texts have in common are shrunk.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from vecsearch.encoding.encoder import Encoder
from vecsearch.encoding.misspellings import slip_arrays
from vecsearch.encoding.weighting import ADAPTED, unadapted
from vecsearch.models.model import Model
from vecsearch.runtime.arrays import Floats, hash_strings, sample_of
from vecsearch.text.markup import without_tags
from vecsearch.text.sampling import sample_texts
from vecsearch.text.word_classes import FUNCTION_WORDS
from vecsearch.text.words import split_words

FEWEST_TEXTS = 10
GLANCED_AT = 500  # texts, to tell whether adapting is needed
SAMPLE_TEXTS = 20_000
READ_CHARACTERS = 2_000  # of each text
_SAMPLE_CHARACTERS = 2_000_000
_OWN_ROWS = 30_000
_UNFAMILIAR_TEXTS = 0.3  # the share from which a corpus gains more than it loses
# Trigrams' shares beside a word that is one piece, and beside any other.
_SETTINGS = {"damping": 0.6, "trigram_shares": [0.5, 1.0]}
# At 0.5, all directions would be equally common, and a corpus's topics would drown.
_WHITENING, _CENTRE_KEPT = 0.15, 0.6
_LONGEST_NAME = 5  # words
_IN_LOWER_CASE = re.compile(r"(?<!\S)[a-z]")
_MARKED = re.compile(r"[@#$]\w+")


def is_needed(sample: Sequence[str]) -> bool:
    if len(sample) < FEWEST_TEXTS:
        return False
    glanced = (
        without_tags(sample[row][:READ_CHARACTERS])[:300]
        for row in sample_of(len(sample), GLANCED_AT)
    )
    verdicts = [verdict for text in glanced if (verdict := _is_unfamiliar(text)) is not None]
    return bool(verdicts) and sum(verdicts) >= _UNFAMILIAR_TEXTS * len(verdicts)


def _is_unfamiliar(text: str) -> bool | None:
    """Whether it is a name, or half its words are not everyday English. None if it has no words."""
    from vecsearch.text.english import common_words  # a query has no need of it

    text = _MARKED.sub(" ", text)
    words = [word for word in split_words(text) if word[0].isalpha() and "'" not in word]
    if not words:
        return None
    is_name = not _IN_LOWER_CASE.search(text) and FUNCTION_WORDS.isdisjoint(words)
    everyday = sum(map(common_words().is_everyday, words))
    return (is_name and len(words) <= _LONGEST_NAME) or 2 * everyday <= len(words)


def adapted(model: Model, texts: Iterable[str], encoder_of: Callable[[Model], Encoder]) -> Model:
    starts = (without_tags(text[:READ_CHARACTERS]) for text in texts)
    sample = list(map(split_words, sample_texts(starts, SAMPLE_TEXTS, _SAMPLE_CHARACTERS)))
    base = unadapted(model)
    settings = base.settings | _SETTINGS | {"can_adapt": model.can_adapt}
    base = replace(base, weighting=ADAPTED, settings=settings)

    counts = dict(
        Counter(w for words in sample for w in dict.fromkeys(words)).most_common(_OWN_ROWS)
    )
    idf = np.log((1 + len(sample)) / (1 + np.array([*counts.values(), 0]))) + 1
    rows = encoder_of(base).word_vectors(list(counts))
    rows *= (idf[:-1, None] / idf[-1]).astype(np.float32)  # so a word with no row here weighs 1

    keys = hash_strings(counts)
    weighted = base.with_own_rows(None, keys, rows)
    whitening = _whitening(encoder_of(weighted).encode(sample))
    fitted = base.with_own_rows(whitening, keys, rows @ whitening)
    return replace(fitted, arrays=fitted.arrays | slip_arrays(list(counts)))


def _whitening(vectors: Floats) -> Floats:
    """Shrinks each direction by how much of the corpus lies along it. Few texts show little."""
    count, dim = vectors.shape
    amounts, directions = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))
    factors = (1 + amounts * dim / (count + dim)) ** -_WHITENING
    factors[-1] *= _CENTRE_KEPT
    factors /= np.sqrt(np.mean(factors**2))
    return ((directions * factors) @ directions.T).astype(np.float32)
