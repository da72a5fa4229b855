"""The weighted average of a text's word vectors."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vecsearch.arguments import as_list, check_texts
from vecsearch.encoding import adapting, kernels
from vecsearch.encoding.chunks import CHUNK_KERNELS
from vecsearch.encoding.encoder import Consume, Encoder
from vecsearch.encoding.lexicon import Bags, Lexicon
from vecsearch.encoding.pooling import pool
from vecsearch.encoding.weighting import ADAPTED, fit_weights, needs_fitting
from vecsearch.encoding.word_pairs import known_pairs, with_pairs
from vecsearch.errors import InputError, UsageError
from vecsearch.models.model import Model
from vecsearch.results import Agreement
from vecsearch.runtime import jit, threads
from vecsearch.runtime.arrays import Array, Floats, offsets
from vecsearch.runtime.feedback import excerpt
from vecsearch.text.markup import without_tags
from vecsearch.text.words import Text, split_words, words_of

_BLOCK_SIZE = 1 << 20  # characters, or words; a block's work stays in the processor's cache
_BLOCK_TEXTS = 1 << 13
_SECONDS_PER_CHARACTER = 4e-7  # without the compiler
_SECONDS_PER_CALL, _SECONDS_PER_WORD = 2e-4, 2e-6


class WordEncoder(Encoder):
    def __init__(self, model: Model) -> None:
        self.model = model
        self._lexicon = Lexicon(model)
        self._lock = threads.ForkSafeLock()
        spelling = {"pieces": [kernels.spell_pieces], "ngrams": [kernels.spell_ngrams]}
        own = kernels.POOL[model.vectors.dtype], *spelling.get(model.kind, ())
        self._kernels = *CHUNK_KERNELS, *own

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def dim(self) -> int:
        return self.model.dim

    @property
    def read_from(self) -> tuple[Path, ...]:
        return self.model.read_from

    @property
    def weighting(self) -> str:
        return self.model.weighting

    @property
    def agreement(self) -> Agreement | None:
        found = self.model.settings.get("agreement")
        return found and Agreement(**found)

    @property
    def needs_fitting(self) -> bool:
        return needs_fitting(self.model)

    @property
    def can_adapt(self) -> bool:
        return self.model.can_adapt

    def fit(self, texts: Iterable[Text]) -> WordEncoder:
        if "teacher" in self.model.settings:  # its weights are part of what it was taught
            return self
        if self.weighting == ADAPTED:
            whole = (t if isinstance(t, str) else " ".join(self.words(t)) for t in texts)
            return WordEncoder(adapting.adapted(self.model, whole, WordEncoder))
        fitted = fit_weights(self.model, map(self.words, texts))
        return self if fitted is self.model else WordEncoder(fitted)

    def suited_to(self, sample: Sequence[str]) -> WordEncoder:
        if self.can_adapt and self.weighting != ADAPTED and adapting.is_needed(sample):
            return WordEncoder(adapting.adapted(self.model, sample, WordEncoder))
        return self

    def encode(self, texts: Iterable[Text], normalize: bool = True) -> Floats:
        items = as_list(texts, "texts")
        out = np.empty((len(items), self.dim), np.float32)
        self._encode(items, normalize, out.__getitem__, lambda block, vectors: None)
        return out

    def encode_each(
        self, texts: Sequence[Text], consume: Consume, *, share: float = 1.0, normalize: bool = True
    ) -> None:
        if share < 1:
            jit.foresee(sum(map(len, texts)) / share * _SECONDS_PER_CHARACTER, *self._kernels)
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
        if self.needs_fitting:
            raise UsageError(
                f"The {self.weighting} weighting needs a corpus: use encoder.fit(texts) first."
            )
        whole = set(map(type, texts)) <= {str}
        items: Sequence[Any] = texts if whole else [self.words(text) for text in texts]
        if whole and self.model.skips_markup:
            items = [without_tags(text) if "<" in text else text for text in items]
        sizes = np.fromiter(map(len, items), np.int64, len(items))
        characters = int(sizes.sum()) * (1 if whole else 4)
        compiled = jit.worth_compiling(
            _SECONDS_PER_CALL + characters * _SECONDS_PER_CHARACTER, *self._kernels
        )

        def average(job: tuple[Bags, slice]) -> None:
            bags, block = job
            out = room_for(block)
            pool(
                self.model.vectors,
                bags.entries,
                *with_pairs(self.model, bags),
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
                    runs = self.model.whole_runs
                    words = [split_words(t, runs) for t in check_texts(texts)] if whole else texts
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
        if isinstance(text, str) and self.model.skips_markup:
            text = without_tags(text)
        return words_of(text, self.model.whole_runs)

    def sums(self, texts: Sequence[Sequence[str]]) -> Floats:
        """For lists of words: their vectors before averaging."""
        compiled = jit.worth_compiling(
            _SECONDS_PER_CALL + sum(map(len, texts)) * _SECONDS_PER_WORD, *self._kernels
        )
        bags, out = self._bag(texts, False, compiled), np.empty((len(texts), self.dim), np.float32)
        pool(
            self.model.vectors, bags.entries, *with_pairs(self.model, bags), out, compiled=compiled
        )
        return out

    def terms(self, text: str) -> tuple[list[str], Floats]:
        """The text's words, and the pairs of them that the model knows, with what each adds."""
        words = self.words(text)
        counts = Counter(words)
        pairs, rows = known_pairs(self.model, words)
        vectors = (
            self.word_vectors(list(counts)) * np.array([*counts.values()], np.float32)[:, None]
        )
        return [*counts, *pairs], np.concatenate([vectors, rows])

    def save(self, path: Path) -> None:
        self.model.save(path)

    def __reduce__(self) -> tuple[Any, ...]:
        return WordEncoder, (self.model,)


def _blocks(sizes: Array) -> Iterator[slice]:
    ends, start = sizes.cumsum(), 0
    while start < len(sizes):
        fitting = int(ends.searchsorted(ends[start] + _BLOCK_SIZE, "right"))
        stop = min(fitting, start + _BLOCK_TEXTS)
        yield slice(start, stop)
        start = stop
