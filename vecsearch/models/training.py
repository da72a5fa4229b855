"""Training word vectors with gensim, on the same words that encoding sees."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

from vecsearch.arguments import check_choice, check_count, checks_options
from vecsearch.errors import InputError, UsageError
from vecsearch.models.gensim_types import WordVectors
from vecsearch.option_values import ALGORITHMS, Algorithm
from vecsearch.runtime import threads
from vecsearch.runtime.arrays import slices
from vecsearch.runtime.extras import require
from vecsearch.runtime.feedback import Advance, progress
from vecsearch.runtime.outputs import check_outputs
from vecsearch.runtime.safe_files import StrPath, replacing, writing_to
from vecsearch.runtime.scratch import Scratch
from vecsearch.text.markup import without_tags
from vecsearch.text.words import Text, words_of

_LONGEST_SENTENCE = 10_000  # gensim drops the words after this many
_TINY = 10_000  # words; then all of them count as frequent, and context is scarce
_TEXT_SUFFIXES = (".txt", ".vec")


class TrainingOptions(TypedDict, total=False):
    """The options of `train`, for a `train=` argument."""

    algorithm: Algorithm
    size: int
    window: int | None
    epochs: int | None
    min_count: int | None
    seed: int
    workers: int | None


@dataclass(frozen=True)
class Training:
    """The options of `train`. Those left at None are chosen from the size of the corpus."""

    algorithm: Algorithm = "skipgram"
    size: int = 100
    window: int | None = None
    epochs: int | None = None
    min_count: int | None = None
    seed: int = 1
    workers: int | None = None  # one gives the same vectors on every run

    def __post_init__(self) -> None:
        check_choice("algorithm", self.algorithm, ALGORITHMS)
        check_count("seed", self.seed, least=0)
        for name in ("size", "window", "epochs", "min_count", "workers"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))

    @classmethod
    def of(cls, settings: Any) -> Training:
        if not isinstance(settings, dict):
            raise UsageError("train takes True, or a dict of settings.")
        for name in settings:
            check_choice("A training setting", name, cls.__annotations__)
        return cls(**settings)

    def run(self, texts: Iterable[Text]) -> Any:
        """A trained gensim model. The texts are read once, into a scratch file of words."""
        require("gensim", None, "Training")
        from gensim.models import FastText, Word2Vec
        from gensim.models.word2vec import LineSentence

        with Scratch() as folder:
            corpus = folder / "words.txt"
            words = _write_words(texts, corpus)
            # A small corpus needs every word it has, and many passes to learn from them.
            min_count = self.min_count or (1 if words < 1e6 else 2 if words < 1e7 else 5)
            epochs = self.epochs or min(100, max(5, 5_000_000 // max(words, 1)))
            workers = self.workers or (1 if words < 100_000 else threads.cores())
            settings = {
                "vector_size": self.size,
                "window": self.window or (5 if words > _TINY else 10),
                "min_count": min_count,
                "epochs": epochs,
                "seed": self.seed % 2**32,
                "workers": workers,
                "sg": int(self.algorithm != "cbow"),
                "sample": 1e-3 if words > _TINY else 0,
            }
            if self.algorithm == "fasttext":
                model = FastText(bucket=min(2_000_000, max(10_000, words)), **settings)
            else:
                model = Word2Vec(**settings)
            model.build_vocab(LineSentence(str(corpus)))
            if not len(model.wv):
                fix = f" that occurs {min_count} times; lower the minimum count" if words else ""
                raise InputError(f"There is no word to train on{fix}.")
            # gensim's own file reader scales across cores; the iterator repeats exactly.
            source = (
                {"corpus_file": str(corpus)}
                if workers > 1
                else {"corpus_iterable": LineSentence(str(corpus))}
            )
            with progress("Training", epochs) as advance:
                totals = {"total_examples": model.corpus_count, "total_words": words}
                model.train(**source, **totals, epochs=epochs, callbacks=[_reporter(advance)])
        return model


def _write_words(texts: Iterable[Text], path: Path) -> int:
    total = 0
    with (
        writing_to(f"a scratch file in {path.parents[1]}"),
        path.open("w", encoding="utf-8") as file,
    ):
        for words in (words_of(without_tags(t) if isinstance(t, str) else t) for t in texts):
            total += len(words)
            for part in slices(len(words), _LONGEST_SENTENCE):
                file.write(" ".join(words[part]) + "\n")
    return total


def _reporter(advance: Advance) -> Any:
    from gensim.models.callbacks import CallbackAny2Vec

    class Reporter(CallbackAny2Vec):
        def on_epoch_end(self, model: Any) -> None:
            advance(1)

    return Reporter()


@checks_options
def train(
    texts: Iterable[Text],
    output: StrPath | None = None,
    *,
    algorithm: Algorithm = "skipgram",
    size: int = 100,
    window: int | None = None,
    epochs: int | None = None,
    min_count: int | None = None,
    seed: int = 1,
    workers: int | None = None,
) -> WordVectors:
    """Train word vectors, and return them as gensim `KeyedVectors`, which serve as a model.

    Args:
        texts: Strings or token lists. They are streamed.
        output: A file to write: word2vec text for .txt and .vec, otherwise word2vec binary,
            or for fastText its own binary format, which keeps the subwords.
        size: The length of a vector.
        window: Words of context on each side. Like `epochs` and `min_count` (under which a
            word is left out), it follows the size of the corpus by default.
        workers: Threads. One, with a `seed`, gives the same vectors on every run.
    """
    training = Training(algorithm, size, window, epochs, min_count, seed, workers)
    if isinstance(texts, str | os.PathLike):
        raise InputError("texts must be an iterable of texts; for a file, use read(path).texts().")
    if output is None:
        return training.run(texts).wv
    check_outputs([output], [])
    with replacing(output) as draft:  # entered first, so that a bad path fails before the work
        model = training.run(texts)
        as_text = any(
            suffix in _TEXT_SUFFIXES for suffix in Path(str(output).lower()).suffixes[-2:]
        )
        if training.algorithm == "fasttext" and not as_text:
            from gensim.models.fasttext import save_facebook_model

            save_facebook_model(model, str(draft))
        else:
            model.wv.save_word2vec_format(str(draft), binary=not as_text)
    return model.wv
