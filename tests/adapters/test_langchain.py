"""LangChain's own suites, and what is particular to this store."""

import pytest
from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.indexing import InMemoryRecordManager
from langchain_core.indexing import index as keep_in_step
from langchain_tests import integration_tests, unit_tests

from vecsearch import Index, errors
from vecsearch.langchain import VecsearchEmbeddings, VecsearchVectorStore

TEXTS = ["orange juice", "fresh orange juice", "apple juice", "steam train"]


class TestWithAnEmbedding(integration_tests.VectorStoreIntegrationTests):
    @pytest.fixture
    def vectorstore(self):
        return VecsearchVectorStore("store", self.get_embeddings())


class TestWithItsOwnModel(integration_tests.VectorStoreIntegrationTests):
    @pytest.fixture
    def vectorstore(self):
        return VecsearchVectorStore("store")


class TestEmbeddingsAlone(unit_tests.EmbeddingsUnitTests):
    embeddings_class = VecsearchEmbeddings


class TestEmbeddings(integration_tests.EmbeddingsIntegrationTests):
    embeddings_class = VecsearchEmbeddings


@pytest.mark.parametrize("embedding", [None, VecsearchEmbeddings()])
def test_a_store_is_an_ordinary_index(embedding):
    years = [{"year": 2020 + n} for n in range(4)]
    store = VecsearchVectorStore.from_texts(TEXTS, embedding, years, path="store")
    hits = Index.open("store").search("fruit", 2, where={"year": {"$gt": 2020}})
    found = store.similarity_search_with_score("fruit", 2, filter={"year": {"$gt": 2020}})
    assert [(d.id, d.page_content, d.metadata, score) for d, score in found] == [
        (hit.id, hit.text, hit.metadata, hit.score) for hit in hits
    ]
    with pytest.raises(errors.UsageError, match="what to delete"):
        store.delete()
    assert len(VecsearchVectorStore("store").index) == 4


def test_retrievers():
    store = VecsearchVectorStore.from_documents(list(map(Document, TEXTS)), path="store")

    def found(kind, **options):
        retriever = store.as_retriever(search_type=kind, search_kwargs=options)
        return [document.page_content for document in retriever.invoke("orange juice")]

    assert found("similarity", k=2) == TEXTS[:2]
    assert found("similarity", mode="keyword") == TEXTS[:3]
    assert found("similarity_score_threshold", score_threshold=0.99) == TEXTS[:1]
    assert found("mmr", k=2, lambda_mult=0.2) == [TEXTS[0], TEXTS[3]]


def test_langchain_keeps_a_store_in_step():
    store, records = (
        VecsearchVectorStore("s", DeterministicFakeEmbedding(size=8)),
        InMemoryRecordManager("n"),
    )
    for texts in (TEXTS, TEXTS[2:]):
        keep_in_step(map(Document, texts), records, store, cleanup="full", key_encoder="sha256")
        assert [document.text for document in store.index] == texts
