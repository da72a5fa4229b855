"""What we ask of gensim's objects, since it ships no types and may not be installed."""

from collections.abc import Sequence
from typing import Protocol

from vecsearch.runtime.arrays import Floats


class WordVectors(Protocol):
    """gensim's `KeyedVectors`."""

    @property
    def index_to_key(self) -> Sequence[str]: ...

    @property
    def vector_size(self) -> int: ...

    def __getitem__(self, word: str, /) -> Floats: ...

    def __len__(self) -> int: ...


class TrainedModel(Protocol):
    """A gensim model that has word vectors, such as `Word2Vec`."""

    @property
    def wv(self) -> WordVectors: ...
