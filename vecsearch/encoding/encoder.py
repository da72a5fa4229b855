"""What every encoder offers. `word_encoder` and `sentence_encoder` have the two kinds."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from vecsearch.arguments import checks_options
from vecsearch.models.gensim_types import TrainedModel, WordVectors
from vecsearch.models.sentence_models import SentenceModel
from vecsearch.option_values import Weighting
from vecsearch.results import Agreement
from vecsearch.runtime.arrays import Doubles, Floats, paired_scores
from vecsearch.runtime.safe_files import StrPath
from vecsearch.text.words import Text

Consume = Callable[[slice, Floats], None]  # some of the texts, and their vectors


class Encoder(ABC):
    """Turns texts into vectors. Safe to share between threads.

    By default a vector is the weighted average of the text's word vectors, the same alone or in a
    batch. A text with no known word gets zeros.
    """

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
        """Load the default model, or one by name or path, or wrap an object.

        Args:
            model: A name, a path, gensim `KeyedVectors` (or a model that has them), an Encoder,
                or any object with `encode(texts)`.
            dim: Keep the first dimensions only.
            weighting: "mean", "damped", "idf", "sif" or "adapted". The last three need `fit`.
            limit: Keep the first (most frequent) words of a word table only.
            allow_pickle: Load gensim's pickle files, which can run any code.
        """
        if isinstance(model, Encoder) and dim is None and weighting is None and limit is None:
            return model

        from vecsearch.encoding.loading import load_encoder  # it knows the subclasses

        return load_encoder(model, dim, weighting, limit, allow_pickle)

    @property
    @abstractmethod
    def name(self) -> str:
        """The model's name, or its file's."""

    @property
    @abstractmethod
    def dim(self) -> int:
        """The length of a vector."""

    @property
    @abstractmethod
    def read_from(self) -> tuple[Path, ...]:
        """The model's files, which no output may overwrite."""

    @property
    def weighting(self) -> str:
        """How much each word counts; see `load`. It is "none" if whole texts are read."""
        return "none"

    @property
    def agreement(self) -> Agreement | None:
        """For what `distill` returns: how well it agrees with its teacher."""
        return None

    @property
    def needs_fitting(self) -> bool:
        """Whether the weighting still needs a corpus, from `fit`."""
        return False

    @property
    def can_adapt(self) -> bool:
        """Whether `suited_to` may give another encoder."""
        return False

    def fit(self, texts: Iterable[Text]) -> Encoder:
        """An encoder whose weights come from these texts, if it has such. This one is unchanged."""
        return self

    def ready_for(self, texts: Iterable[Text]) -> Encoder:
        """This encoder, or if it has yet to be fitted, one fitted on the texts."""
        return self.fit(texts) if self.needs_fitting else self

    def suited_to(self, sample: Sequence[str]) -> Encoder:
        """This encoder, or the default model adapted to a corpus that isn't English prose."""
        return self

    @abstractmethod
    def encode(self, texts: Iterable[Text], normalize: bool = True) -> Floats:
        """A float32 array of shape (texts, dim). Token lists are taken as given."""

    def encode_queries(self, texts: Iterable[Text]) -> Floats:
        """`encode`, with the model's prompt for queries if it has one."""
        return self.encode(texts)

    @abstractmethod
    def encode_each(
        self, texts: Sequence[Text], consume: Consume, *, share: float = 1.0, normalize: bool = True
    ) -> None:
        """Hand each block's vectors to `consume`, on any thread, without holding them all.

        `share` says that the texts are about this part of a job whose rest will follow.
        """

    def word_vectors(self, words: Sequence[str]) -> Floats:
        """Each word's weighted vector: what it adds to a text's sum."""
        return self.encode([[word] for word in words], normalize=False)

    def score_pairs(self, left: Sequence[Text], right: Sequence[Text]) -> Doubles:
        """The cosine of each text with its partner."""
        return paired_scores(self.encode(left), self.encode(right))

    @abstractmethod
    def save(self, path: Path) -> None:
        """Write the file that an index keeps."""

    def __repr__(self) -> str:
        return f"<Encoder {self.name}, {self.dim} dimensions, {self.weighting}>"


type ModelLike = StrPath | Encoder | WordVectors | TrainedModel | SentenceModel
"""A published model's name, a file or a folder, an Encoder, gensim vectors, or any object with
`encode(texts)`."""
