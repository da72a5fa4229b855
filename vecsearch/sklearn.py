"""The encoder as a scikit-learn transformer."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vecsearch.arguments import as_list
from vecsearch.documents import Frame
from vecsearch.encoding.encoder import ModelLike
from vecsearch.errors import UsageError
from vecsearch.fitting.recipe import Recipe
from vecsearch.models.training import TrainingOptions
from vecsearch.option_values import Weighting
from vecsearch.runtime.arrays import Floats
from vecsearch.runtime.extras import require
from vecsearch.text.words import Text

require("sklearn", "sklearn", "The scikit-learn transformer")

from sklearn.base import BaseEstimator, TransformerMixin  # noqa: E402
from sklearn.utils.validation import check_is_fitted  # noqa: E402


class SentenceVectorizer(TransformerMixin, BaseEstimator):
    """Texts or token lists to averaged word vectors. The arguments are `Encoder.load`'s.

    With `train` (True, or a dict of `vecsearch.train` settings), `fit` trains the vectors.
    """

    def __init__(
        self,
        model: ModelLike | None = None,
        dim: int | None = None,
        weighting: Weighting | None = None,
        normalize: bool = True,
        train: bool | TrainingOptions = False,
    ) -> None:
        self.model = model
        self.dim = dim
        self.weighting = weighting
        self.normalize = normalize
        self.train = train

    def fit(self, X: Iterable[Text] | Frame, y: object = None) -> SentenceVectorizer:
        """Load the model, and train it or fit its weights on the texts if it needs that."""
        texts = _texts(X)
        recipe = Recipe(self.model, self.dim, self.weighting, self.train)
        self.encoder_ = recipe.make(lambda: texts)
        return self

    def fit_transform(self, X: Iterable[Text] | Frame, y: object = None) -> Floats:
        """`fit` and `transform`, reading an iterator only once."""
        texts = _texts(X)
        return self.fit(texts).transform(texts)

    def transform(self, X: Iterable[Text] | Frame) -> Floats:
        """A float32 row for each text."""
        check_is_fitted(self)
        return self.encoder_.encode(_texts(X), self.normalize)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """A name for each dimension."""
        check_is_fitted(self)
        return np.array([f"vecsearch{i}" for i in range(self.encoder_.dim)], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.transformer_tags.preserves_dtype = []
        return tags


def _texts(X: Any) -> list[Any]:
    if len(getattr(X, "shape", ())) == 2:
        if X.shape[1] != 1:
            raise UsageError(f"SentenceVectorizer takes one column of texts, not {X.shape[1]}.")
        return np.asarray(X)[:, 0].tolist()
    return as_list(X, "X")
