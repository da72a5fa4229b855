"""An encoder that may first have to see the corpus: to train its vectors, or fit its weights."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from vecsearch.encoding.encoder import Encoder, ModelLike
from vecsearch.errors import UsageError
from vecsearch.models.training import Training, TrainingOptions
from vecsearch.option_values import Weighting
from vecsearch.text.words import Text


@dataclass(frozen=True)
class Recipe:
    model: ModelLike | None = None
    dim: int | None = None
    weighting: Weighting | None = None
    train: bool | TrainingOptions = False
    refit: bool = False  # fit idf or sif weights even if the model has them

    def ready(self) -> Encoder | None:
        """The encoder, if it needs no corpus. Mistakes show here, before any long work."""
        if self.train is not False:
            self._training()
            return None
        encoder = self._load(self.model)
        is_stale = self.refit and encoder.weighting in ("idf", "sif")
        return None if encoder.needs_fitting or is_stale else encoder

    def make(self, texts: Callable[[], Iterable[Text]]) -> Encoder:
        """`texts` gives the corpus, as often as it is needed."""
        model = self.model if self.train is False else self._training().run(texts()).wv
        encoder = self._load(model)
        return encoder.fit(texts()) if self.refit else encoder.ready_for(texts())

    def _load(self, model: ModelLike | None) -> Encoder:
        return Encoder.load(model, dim=self.dim, weighting=self.weighting)

    def _training(self) -> Training:
        if self.model is not None:
            raise UsageError("Give a model or ask for training, not both.")
        return Training.of({} if self.train is True else self.train)
