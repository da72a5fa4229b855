"""An encoder that may first have to see the corpus: to be trained, distilled or weighted."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from vecsearch.encoding.encoder import Encoder, ModelLike
from vecsearch.encoding.sentence_encoder import encoder_of_vectors
from vecsearch.errors import UsageError
from vecsearch.models.training import Training, TrainingOptions
from vecsearch.option_values import Weighting
from vecsearch.runtime.arrays import Array
from vecsearch.text.words import Text

if TYPE_CHECKING:
    from vecsearch.fitting.distilling import Distiller


@dataclass(frozen=True)
class Recipe:
    model: ModelLike | None = None
    dim: int | None = None
    weighting: Weighting | None = None
    train: bool | TrainingOptions = False
    distill: bool = False
    teacher: ModelLike | None = None
    refit: bool = False  # fit weights even if the model has them

    def __post_init__(self) -> None:
        if self.teacher is not None and not self.distill:
            raise UsageError("`teacher=` needs `distill=True`.")
        if self.train is not False and (self.model is not None or self.distill):
            raise UsageError("Give a model or ask for training, not both.")

    @property
    def learns(self) -> bool:
        """Whether it makes new word vectors."""
        return self.train is not False or self.distill

    def ready(self) -> Encoder | None:
        """The encoder, if it needs no corpus. Mistakes show here, before any long work."""
        if self.train is not False:
            self._training()
            return None
        if self.distill:
            _ = self._distiller  # which loads the teacher
            return None
        return None if self.base.needs_fitting else self.base

    def for_vectors(self, vectors: Array) -> Encoder:
        """What stands for the caller's own vectors."""
        if self.learns:
            raise UsageError(
                "Give `vectors=`, or have word vectors trained or distilled; not both."
            )
        is_chosen = (self.model, self.dim, self.weighting) != (None, None, None)
        return encoder_of_vectors(vectors, self.base if is_chosen else None)

    def make(self, texts: Callable[[], Iterable[Text]]) -> Encoder:
        """`texts` gives the corpus, as often as it is needed."""
        if self.distill:
            return self._distiller.run(t if isinstance(t, str) else " ".join(t) for t in texts())
        encoder = self.base if self.train is False else self._load(self._training().run(texts()).wv)
        # A model that adapts by itself is left to the index, which knows when it has to.
        refits = self.refit and not encoder.can_adapt
        return encoder.fit(texts()) if refits else encoder.ready_for(texts())

    @cached_property
    def base(self) -> Encoder:
        """The model as it is before it has seen the corpus."""
        return self._load(self.model)

    @cached_property
    def _distiller(self) -> "Distiller":
        from vecsearch.fitting.distilling import Distiller  # a query has no need of it

        return Distiller(self.teacher, Encoder.load(self.model, weighting=self.weighting), self.dim)

    def _load(self, model: ModelLike | None) -> Encoder:
        return Encoder.load(model, dim=self.dim, weighting=self.weighting)

    def _training(self) -> Training:
        return Training.of({} if self.train is True else self.train)
