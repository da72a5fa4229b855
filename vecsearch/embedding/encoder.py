"""Texts in, vectors out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from vecsearch.embedding import weighting as weightings
from vecsearch.embedding.lexicon import Bags, Lexicon
from vecsearch.embedding.model import Model
from vecsearch.embedding.pooling import pool
from vecsearch.embedding.words import split_words
from vecsearch.errors import InputError, UsageError
from vecsearch.records import as_list, check_texts
from vecsearch.runtime import jit, threads
from vecsearch.runtime.arrays import Array, Floats, offsets, paired_scores
from vecsearch.runtime.feedback import excerpt

Text = str | Sequence[str]  # a string, or its words

_BLOCK_SIZE = 1 << 20  # characters, or words; a block's work stays in the processor's cache
_BLOCK_TEXTS = 1 << 13
_SECONDS_PER_CHARACTER = 4e-7  # without the compiler
_SECONDS_PER_CALL = 2e-4


class Encoder:
    """Turns a text into the weighted average of its word vectors. Safe to share between threads.

    A text gets the same vector alone or in a batch. One with no known word gets zeros.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self._lexicon = Lexicon(model)
        self._lock = threads.ForkSafeLock()

    @classmethod
    def load(
        cls,
        model: Any = None,
        *,
        dim: int | None = None,
        weighting: str | None = None,
        limit: int | None = None,
        allow_pickle: bool = False,
    ) -> "Encoder":
        """Load the default model, or one by name or path, or wrap gensim vectors.

        Args:
            model: A name, a path, gensim `KeyedVectors` (or a model that has them), or an Encoder.
            dim: Keep the first dimensions only.
            weighting: "mean", "damped", "idf" or "sif". The last two need `fit`.
            limit: Keep the first (most frequent) words of a word table only.
            allow_pickle: Load gensim's pickle files, which can run any code.
        """
        from vecsearch.embedding.loading import load_model

        if isinstance(model, Encoder) and dim is None and weighting is None and limit is None:
            return model
        source = model.model if isinstance(model, Encoder) else model
        loaded = load_model(source, limit, allow_pickle)
        if dim is not None:
            loaded = loaded.cut(dim)
        if weighting is not None:
            loaded = weightings.with_weighting(loaded, weighting)
        return cls(loaded)

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def dim(self) -> int:
        return self.model.dim

    @property
    def weighting(self) -> str:
        return self.model.weighting

    @property
    def needs_fitting(self) -> bool:
        return weightings.needs_fitting(self.model)

    def fit(self, texts: Iterable[Text]) -> "Encoder":
        """An encoder whose idf or sif weights come from these texts. This one is unchanged."""
        fitted = weightings.fit(self.model, map(self.words, texts))
        return self if fitted is self.model else Encoder(fitted)

    def ready_for(self, texts: Iterable[Text]) -> "Encoder":
        """This encoder, or if it has yet to be fitted, one fitted on the texts."""
        return self.fit(texts) if self.needs_fitting else self

    def encode(self, texts: Iterable[Text], normalize: bool = True) -> Floats:
        """A float32 array of shape (texts, dim). Token lists are taken as given."""
        items = as_list(texts, "texts")
        out = np.empty((len(items), self.dim), np.float32)
        self._encode(items, normalize, out.__getitem__, lambda block, vectors: None)
        return out

    def encode_each(self, texts: Sequence[Text], consume: Callable[[slice, Floats], None]) -> None:
        """Hand each block's vectors to `consume`, on any thread, without holding them all."""
        self._encode(
            texts, True, lambda b: np.empty((b.stop - b.start, self.dim), np.float32), consume
        )

    @staticmethod
    def expect(characters: int) -> None:
        """Say that this much text is coming in pieces, so that the first is compiled too."""
        jit.foresee(characters * _SECONDS_PER_CHARACTER)

    def _encode(
        self,
        texts: Sequence[Text],
        normalize: bool,
        room_for: Callable[[slice], Floats],
        consume: Callable[[slice, Floats], None],
    ) -> None:
        whole = set(map(type, texts)) <= {str}
        items: Sequence[Any] = texts if whole else [self.words(text) for text in texts]
        sizes = np.fromiter(map(len, items), np.int64, len(items))
        characters = int(sizes.sum()) * (1 if whole else 4)
        compiled = jit.worth_compiling(_SECONDS_PER_CALL + characters * _SECONDS_PER_CHARACTER)

        def average(job: tuple[Bags, slice]) -> None:
            bags, block = job
            out = room_for(block)
            pool(
                self.model.vectors,
                bags.entries,
                bags.ids,
                bags.bounds,
                out,
                normalize=normalize,
                compiled=compiled,
            )
            if not normalize:
                known = np.diff(offsets(bags.known_words[bags.ids])[bags.bounds])
                out /= np.maximum(known, 1).astype(np.float32)[:, None]
            consume(block, out)

        blocks = list(_blocks(sizes))
        jobs = ((self._bag(items[block], whole, compiled), block) for block in blocks)
        # Splitting is the slowest stage, so it may run far ahead and never waits for the sums.
        for _ in (
            map(average, jobs) if len(blocks) == 1 else threads.stream(average, jobs, ahead=64)
        ):
            pass

    def _bag(self, texts: Sequence[Any], whole: bool, compiled: bool) -> Bags:
        with self._lock:
            lexicon = Lexicon(self.model) if self._lexicon.is_full else self._lexicon
            try:
                if whole and compiled:
                    bags = lexicon.bag_texts(texts)
                else:
                    words = list(map(self.words, check_texts(texts))) if whole else texts
                    bags = lexicon.bag_words(words, compiled)
            except BaseException as error:
                self._lexicon = Lexicon(self.model)  # it may be half updated
                if isinstance(error, UnicodeEncodeError):
                    raise InputError(f"{excerpt(error.object)} holds a lone surrogate.") from error
                raise
            self._lexicon = lexicon
            return bags

    def words(self, text: Text) -> Sequence[str]:
        """The words whose vectors are averaged."""
        return words_of(text, self.model.whole_runs)

    def word_vectors(self, words: Sequence[str]) -> Floats:
        """Each word's weighted vector: what it adds to a text's sum."""
        return self.encode([[word] for word in words], normalize=False)

    def score_pairs(self, left: Sequence[Text], right: Sequence[Text]) -> Array:
        """The cosine of each text with its partner."""
        return paired_scores(self.encode(left), self.encode(right))

    def __reduce__(self) -> tuple[Any, ...]:
        return Encoder, (self.model,)

    def __repr__(self) -> str:
        return f"<Encoder {self.name}, {self.dim} dimensions, {self.weighting}>"


def words_of(text: Text, whole_runs: bool = False) -> Sequence[str]:
    if isinstance(text, str):
        return split_words(text, whole_runs)
    if isinstance(text, list | tuple | np.ndarray) and all(isinstance(w, str) for w in text):
        return text
    raise UsageError(f"A text must be a string or a list of strings, not {excerpt(text)}.")


def _blocks(sizes: Array) -> Iterator[slice]:
    ends, start = sizes.cumsum(), 0
    while start < len(sizes):
        fitting = int(ends.searchsorted(ends[start] + _BLOCK_SIZE, "right"))
        stop = min(fitting, start + _BLOCK_TEXTS)
        yield slice(start, stop)
        start = stop
