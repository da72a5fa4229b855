"""A LangChain vector store over an index, and embeddings by any vecsearch model."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from vecsearch import documents
from vecsearch.arguments import as_list
from vecsearch.encoding.encoder import Encoder, ModelLike
from vecsearch.errors import IndexExistsError, UsageError
from vecsearch.filters.conditions import Where
from vecsearch.index import Index
from vecsearch.index_files import DATABASE
from vecsearch.results import Hit
from vecsearch.runtime.extras import require
from vecsearch.runtime.safe_files import StrPath

if not TYPE_CHECKING:
    require("langchain_core", "langchain", "vecsearch.langchain")

from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.vectorstores import VectorStore
from langchain_core.vectorstores.utils import maximal_marginal_relevance


class VecsearchEmbeddings(Embeddings):
    """Unit vectors by the default model, or by any that `Encoder.load` takes."""

    def __init__(self, model: ModelLike | None = None) -> None:
        self.encoder = Encoder.load(model)

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return self.encoder.encode(texts).tolist()

    def embed_query(self, text: str) -> list[float]:
        return self.encoder.encode_queries([text])[0].tolist()


class VecsearchVectorStore(VectorStore):
    """The index at a path, which is made if there is none.

    With no `embedding` it uses the index's own model. Searches take a `filter`, and the options of
    `Index.search`. Scores are cosines.
    """

    def __init__(self, path: StrPath | Index, embedding: Embeddings | None = None) -> None:
        # Our own model goes into the index, which then opens without it.
        model = embedding.encoder if isinstance(embedding, VecsearchEmbeddings) else None
        self._embedding = None if model else embedding
        self.index = path if isinstance(path, Index) else _opened(path, model)

    @classmethod
    def from_texts(  # type: ignore[override]
        cls,
        texts: list[str],
        embedding: Embeddings | None = None,
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: list[str] | None = None,
        path: StrPath | None = None,
    ) -> Self:
        if path is None:
            raise UsageError("Say where the index is kept, with path.")
        store = cls(path, embedding)
        store.add_texts(texts, metadatas, ids=ids)
        return store

    @classmethod
    def from_documents(
        cls, documents: list[Document], embedding: Embeddings | None = None, **options: Any
    ) -> Self:
        return super().from_documents(documents, embedding, **options)  # type: ignore[arg-type]

    @property
    def embeddings(self) -> Embeddings:
        return self._embedding or VecsearchEmbeddings(self.index.encoder)

    def add_texts(
        self,
        texts: Iterable[str],
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: Sequence[str | None] | None = None,
        **unused: Any,  # LangChain's indexing passes a batch size
    ) -> list[str]:
        """A text whose id is stored takes that document's place."""
        texts = as_list(texts, "texts")
        if {len(given) for given in (metadatas, ids) if given} - {len(texts)}:
            raise UsageError(f"metadatas and ids need an item for each of the {len(texts)} texts.")
        keys = [key or str(uuid.uuid4()) for key in ids or [None] * len(texts)]
        if texts:
            rows = map(documents.Document, texts, keys, metadatas or [{}] * len(texts))
            vectors = self._embedding.embed_documents(texts) if self._embedding else None
            self.index.update(rows, vectors=vectors, replace=True)
        return keys

    def delete(  # type: ignore[override]
        self, ids: list[str] | None = None, *, filter: Where | None = None
    ) -> bool:
        self.index.delete(ids, where=filter)
        return True

    def get_by_ids(self, ids: Sequence[str], /) -> list[Document]:
        return list(map(_as_document, self.index.get_many(ids, missing_ok=True)))

    def similarity_search(self, query: str, k: int = 4, **options: Any) -> list[Document]:
        return list(map(_as_document, self._hits(query, None, k, **options)))

    def similarity_search_with_score(
        self, query: str, k: int = 4, **options: Any
    ) -> list[tuple[Document, float]]:
        return [(_as_document(hit), hit.score) for hit in self._hits(query, None, k, **options)]

    def similarity_search_by_vector(
        self, embedding: list[float], k: int = 4, **options: Any
    ) -> list[Document]:
        return list(map(_as_document, self._hits(None, embedding, k, **options)))

    def max_marginal_relevance_search(
        self, query: str, k: int = 4, fetch_k: int = 20, lambda_mult: float = 0.5, **options: Any
    ) -> list[Document]:
        vector = self.embeddings.embed_query(query)
        return self._varied(vector, self._hits(query, vector, fetch_k, **options), k, lambda_mult)

    def max_marginal_relevance_search_by_vector(
        self,
        embedding: list[float],
        k: int = 4,
        fetch_k: int = 20,
        lambda_mult: float = 0.5,
        **options: Any,
    ) -> list[Document]:
        hits = self._hits(None, embedding, fetch_k, **options)
        return self._varied(embedding, hits, k, lambda_mult)

    def _select_relevance_score_fn(self) -> Callable[[float], float]:
        return lambda cosine: max(cosine, 0.0)

    def _hits(
        self,
        query: str | None,
        vector: list[float] | None,
        k: int,
        filter: Where | None = None,
        **options: Any,
    ) -> list[Hit]:
        if self._embedding and vector is None and query is not None:
            vector = self._embedding.embed_query(query)
        options.setdefault("where", filter or None)
        return self.index.search(query, k, vector=vector, **options)

    def _varied(self, query: list[float], hits: list[Hit], k: int, weight: float) -> list[Document]:
        found = self.index.get_many([hit.id for hit in hits], missing_ok=True, vectors=True)
        vectors: list[Any] = [document.vector for document in found]
        chosen = maximal_marginal_relevance(np.array(query), vectors, weight, k)
        return [_as_document(found[place]) for place in chosen]


def _opened(path: StrPath, model: Encoder | None) -> Index:
    if not (Path(path).expanduser() / DATABASE).exists():
        with suppress(IndexExistsError):  # another process has just made it
            return Index.create(path, model=model)
    return Index.open(path, model=model)


def _as_document(found: Hit | documents.Document) -> Document:
    return Document(found.text, id=found.id, metadata=found.metadata)
