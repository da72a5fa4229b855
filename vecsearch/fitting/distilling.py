"""Word vectors for one corpus, taught by a transformer, and whether they are worth having."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from statistics import median

import numpy as np

from vecsearch.arguments import check_count, checks_options
from vecsearch.documents import Documents, TextColumns
from vecsearch.encoding import adapting
from vecsearch.encoding.encoder import Encoder, ModelLike
from vecsearch.encoding.word_encoder import WordEncoder
from vecsearch.errors import InputError, UsageError
from vecsearch.fitting.lessons import Lessons, lessons_from
from vecsearch.fitting.student import taught
from vecsearch.fitting.teacher_table import multilingual_table
from vecsearch.models.sentence_models import DEFAULT_FOR_TORCH
from vecsearch.models.transformer import DEFAULT_TRANSFORMER
from vecsearch.readers.source import as_source_or_path
from vecsearch.results import Agreement
from vecsearch.runtime.arrays import Floats, Ints
from vecsearch.runtime.feedback import counted, log, progress
from vecsearch.runtime.outputs import check_outputs
from vecsearch.runtime.safe_files import StrPath, replacing

MULTILINGUAL_TEACHER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_DIM = 384
_FEWEST_PASSAGES = 100
_NEIGHBOURS = 10
_LEAST_GAIN = 0.02  # in agreement
_LONG_PASSAGE = 300  # characters; in such, common words drown the rest unless weights are adapted


@checks_options
def distill(
    documents: Documents | StrPath,
    output: StrPath | None = None,
    *,
    text: TextColumns | None = None,
    id: str | None = None,
    teacher: ModelLike | None = None,
    model: ModelLike | None = None,
    dim: int | None = None,
) -> Encoder:
    """Fit word and word-pair vectors to a transformer, on a sample of the documents.

    The result averages words as quickly as any model. Its `agreement` says what was gained. Where
    that is too little, it is the base model.

    Args:
        output: A file to write, for use as `model=`.
        teacher: Any encoder; all-MiniLM-L6-v2 by default.
        model: The word vectors to start from. By default, a multilingual teacher's own vocabulary,
            and otherwise the default model.
        dim: The length of the vectors; 384 by default.
    """
    source, distiller = (
        as_source_or_path(documents, text, id),
        Distiller(teacher, Encoder.load(model), dim),
    )
    if output is not None:
        models = [*distiller.base.read_from, *distiller.teacher.read_from]
        check_outputs([output], [*source.read_from, *models])
    encoder = distiller.run(source.texts())
    if output is not None:
        with replacing(output) as draft:
            encoder.save(draft)
    return encoder


class Distiller:
    def __init__(self, teacher: ModelLike | None, base: Encoder, dim: int | None) -> None:
        if not isinstance(base, WordEncoder):
            raise UsageError(
                f"{base.name} has no word vectors to start from; use it as `teacher=`."
            )
        if dim is not None:
            check_count("dim", dim)
        self.base, self._dim = base, dim
        self.teacher = Encoder.load(DEFAULT_TRANSFORMER if teacher is None else teacher)

    def run(self, corpus: Iterable[str]) -> WordEncoder:
        with progress("Sampling"):
            lessons = lessons_from(corpus)
        if not lessons.texts:
            raise InputError("There is no text to distil on.")
        texts, held = lessons.texts, lessons.held_back
        base = self._base_for(texts[: lessons.passages])
        if cause := self._why_not(lessons):
            return self._kept(base, cause, None)
        wanted = self.teacher.ready_for(texts).encode(texts)
        start = self._start_for(base, lessons)
        dim = self._dim or _DIM
        with progress("Fitting"):
            model = taught(start, texts[held:], wanted[held:], dim)
            passages = texts[: lessons.passages]
            theirs = _neighbours(wanted[: lessons.passages], held)
            before, after = (
                _shared(theirs, _neighbours(encoder.encode(passages), held))
                for encoder in (base, WordEncoder(model))
            )
            agreement = Agreement(
                self.teacher.name, held, before, after, after >= before + _LEAST_GAIN
            )
            log.info(
                "Of the teacher's %d nearest neighbours of %s, the base model finds %.0f%% and "
                "the distilled one %.0f%%.",
                *(_NEIGHBOURS, counted(held, "held-back text"), 100 * before, 100 * after),
            )
            if not agreement.is_distilled:
                return self._kept(base, "it gains too little on these texts", agreement)
            if 50 * held > len(texts):  # too many to do without
                model = taught(start, texts, wanted, dim)
        about = {"teacher": self.teacher.name, "agreement": asdict(agreement), "can_adapt": False}
        name = f"distilled from {self.teacher.name.rpartition('/')[2]}"
        return WordEncoder(replace(model, name=name, settings=model.settings | about, read_from=()))

    def _base_for(self, passages: list[str]) -> WordEncoder:
        """What the user would have without the teacher's lessons."""
        if self.base.can_adapt and (table := multilingual_table(self.teacher)):
            return WordEncoder(table)
        return self.base.fit(passages) if self.base.needs_fitting else self.base.suited_to(passages)

    def _start_for(self, base: WordEncoder, lessons: Lessons) -> WordEncoder:
        passages = lessons.texts[lessons.held_back : lessons.passages]
        if base.can_adapt and median(map(len, passages)) > _LONG_PASSAGE:
            return WordEncoder(adapting.adapted(base.model, passages, WordEncoder))
        return base

    def _why_not(self, lessons: Lessons) -> str | None:
        if lessons.passages < _FEWEST_PASSAGES:
            return f"it takes {_FEWEST_PASSAGES} distinct texts, and there are {lessons.passages}"
        is_english_only = self.teacher.name in (DEFAULT_TRANSFORMER, DEFAULT_FOR_TORCH)
        if is_english_only and adapting.is_needed(lessons.texts):
            return (
                "the default teacher knows only English prose, and these texts aren't that; "
                f"give `teacher=` a multilingual one, such as {MULTILINGUAL_TEACHER}"
            )
        return None

    def _kept(self, base: WordEncoder, cause: str, agreement: Agreement | None) -> WordEncoder:
        log.warning("Distilling would not help: %s. The base model, %s, is kept.", cause, base.name)
        model = base.model if self._dim is None else base.model.cut(min(self._dim, base.dim))
        settings = model.settings | {"agreement": agreement and asdict(agreement)}
        return WordEncoder(replace(model, settings=settings))


def _neighbours(vectors: Floats, held_back: int) -> Ints:
    """For each of the first vectors, the nearest among the others."""
    scores = vectors[:held_back] @ vectors[held_back:].T
    return np.argpartition(-scores, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]


def _shared(theirs: Ints, ours: Ints) -> float:
    return round(float((theirs[:, :, None] == ours[:, None, :]).sum() / theirs.size), 4)
