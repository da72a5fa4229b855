"""Texts in, vectors out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from vecsearch.arguments import as_list, check_texts, checks_options
from vecsearch.encoding.lexicon import Bags, Lexicon
from vecsearch.encoding.pooling import pool
from vecsearch.encoding.protocol import Consume
from vecsearch.encoding.weighting import fit_weights, needs_fitting, with_weighting
from vecsearch.errors import InputError
from vecsearch.models.gensim_types import TrainedModel, WordVectors
from vecsearch.models.model import Model
from vecsearch.option_values import Weighting
from vecsearch.runtime import jit, threads
from vecsearch.runtime.arrays import Array, Doubles, Floats, offsets, paired_scores
from vecsearch.runtime.feedback import excerpt
from vecsearch.runtime.safe_files import StrPath
from vecsearch.text.words import Text, words_of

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
    @checks_options
    def load(
        cls,
        model: ModelLike | None = None,
        *,
        dim: int | None = None,
        weighting: Weighting | None = None,
        limit: int | None = None,
        allow_pickle: bool = False,
    ) -> Encoder:
        """Load the default model, or one by name or path, or wrap gensim vectors.

        Args:
            model: A name, a path, gensim `KeyedVectors` (or a model that has them), or an Encoder.
            dim: Keep the first dimensions only.
            weighting: "mean", "damped", "idf" or "sif". The last two need `fit`.
            limit: Keep the first (most frequent) words of a word table only.
            allow_pickle: Load gensim's pickle files, which can run any code.
        """
        from vecsearch.models.loading import load_model  # an index's own model has no need of it

        if isinstance(model, Encoder) and dim is None and weighting is None and limit is None:
            return model
        source = model.model if isinstance(model, Encoder) else model
        loaded = load_model(source, limit, allow_pickle)
        if dim is not None:
            loaded = loaded.cut(dim)
        if weighting is not None:
            loaded = with_weighting(loaded, weighting)
        return cls(loaded)

    @property
    def name(self) -> str:
        """The model's name, or its file's."""
        return self.model.name

    @property
    def dim(self) -> int:
        """The length of a vector."""
        return self.model.dim

    @property
    def weighting(self) -> str:
        """How much each word counts; see `load`."""
        return self.model.weighting

    @property
    def needs_fitting(self) -> bool:
        """Whether the weighting still needs a corpus, from `fit`."""
        return needs_fitting(self.model)

    def fit(self, texts: Iterable[Text]) -> Encoder:
        """An encoder whose idf or sif weights come from these texts. This one is unchanged."""
        fitted = fit_weights(self.model, map(self.words, texts))
        return self if fitted is self.model else Encoder(fitted)

    def ready_for(self, texts: Iterable[Text]) -> Encoder:
        """This encoder, or if it has yet to be fitted, one fitted on the texts."""
        return self.fit(texts) if self.needs_fitting else self

    def encode(self, texts: Iterable[Text], normalize: bool = True) -> Floats:
        """A float32 array of shape (texts, dim). Token lists are taken as given."""
        items = as_list(texts, "texts")
        out = np.empty((len(items), self.dim), np.float32)
        self._encode(items, normalize, out.__getitem__, lambda block, vectors: None)
        return out

    def encode_each(
        self, texts: Sequence[Text], consume: Consume, *, share: float = 1.0, normalize: bool = True
    ) -> None:
        """`encode` a block at a time, without holding all vectors; see `TextEncoder`."""
        if share < 1:
            jit.foresee(sum(map(len, texts)) / share * _SECONDS_PER_CHARACTER)
        self._encode(
            texts, normalize, lambda b: np.empty((b.stop - b.start, self.dim), np.float32), consume
        )

    def _encode(
        self,
        texts: Sequence[Text],
        normalize: bool,
        room_for: Callable[[slice], Floats],
        consume: Consume,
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

    def score_pairs(self, left: Sequence[Text], right: Sequence[Text]) -> Doubles:
        """The cosine of each text with its partner."""
        return paired_scores(self.encode(left), self.encode(right))

    def __reduce__(self) -> tuple[Any, ...]:
        return Encoder, (self.model,)

    def __repr__(self) -> str:
        return f"<Encoder {self.name}, {self.dim} dimensions, {self.weighting}>"


ModelLike: TypeAlias = StrPath | Encoder | WordVectors | TrainedModel
"""A published model's name, a file or a folder, an Encoder, or gensim vectors."""


def _blocks(sizes: Array) -> Iterator[slice]:
    ends, start = sizes.cumsum(), 0
    while start < len(sizes):
        fitting = int(ends.searchsorted(ends[start] + _BLOCK_SIZE, "right"))
        stop = min(fitting, start + _BLOCK_TEXTS)
        yield slice(start, stop)
        start = stop
