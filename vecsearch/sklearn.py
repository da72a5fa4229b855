"""The encoder as a scikit-learn transformer."""

from typing import Any

import numpy as np

from vecsearch.embedding.recipe import Recipe
from vecsearch.errors import UsageError
from vecsearch.records import as_list
from vecsearch.runtime.arrays import Array, Floats
from vecsearch.runtime.extras import require

require("sklearn", "sklearn", "The scikit-learn transformer")

from sklearn.base import BaseEstimator, TransformerMixin  # noqa: E402
from sklearn.utils.validation import check_is_fitted  # noqa: E402


class SentenceVectorizer(TransformerMixin, BaseEstimator):
    """Texts or token lists to averaged word vectors. The arguments are `Encoder.load`'s.

    With `train` (True, or a dict of `vecsearch.train` settings), `fit` trains the vectors.
    """

    def __init__(
        self,
        model: Any = None,
        dim: int | None = None,
        weighting: str | None = None,
        normalize: bool = True,
        train: bool | dict[str, Any] = False,
    ) -> None:
        self.model = model
        self.dim = dim
        self.weighting = weighting
        self.normalize = normalize
        self.train = train

    def fit(self, X: Any, y: Any = None) -> "SentenceVectorizer":
        texts = _texts(X)
        recipe = Recipe(self.model, self.dim, self.weighting, self.train)
        self.encoder_ = recipe.make(lambda: texts)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        texts = _texts(X)  # an iterator can be read only once
        return self.fit(texts).transform(texts)

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.encoder_.encode(_texts(X), self.normalize)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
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
