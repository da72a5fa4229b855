"""Random use of an index, checked against a dictionary."""

import shutil
import tempfile
from pathlib import Path

import pytest
from conftest import WORDS, brute_force, made_up_texts, model_of_kind, reopened
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from vecsearch import Document, Encoder, Index
from vecsearch.errors import ConflictError
from vecsearch.index import segment_updater, segments
from vecsearch.neighbors import vectors

TEXTS = st.lists(st.sampled_from([*WORDS[:8], "unknown"]), max_size=3).map(" ".join)
IDS = st.integers(1, 30).map(str)
GROUPS = st.integers(0, 3)
DOCUMENTS = st.lists(
    st.builds(Document, TEXTS, IDS, st.fixed_dictionaries({"g": GROUPS})), max_size=9
)


class Machine(RuleBasedStateMachine):
    def __init__(self, kind):
        super().__init__()
        self.model = Encoder.load(model_of_kind(kind))
        self.folder = Path(tempfile.mkdtemp(), "index")
        self.index = Index.create(self.folder, model=self.model)
        self.watcher = reopened(self.folder)
        self.stored = {}

    def teardown(self):
        assert self.index.check() == []
        self.index.close()
        self.watcher.close()
        shutil.rmtree(self.folder.parent)

    @rule(documents=DOCUMENTS)
    def add(self, documents):
        merged = dict(self.stored)
        if all(merged.setdefault(document.id, document) == document for document in documents):
            assert self.index.add(documents).added == len(merged) - len(self.stored)
            self.stored = merged
        else:
            with pytest.raises(ConflictError):
                self.index.add(documents)

    @rule(count=st.sampled_from([1, 30, 700]), group=GROUPS)
    def add_numbered(self, count, group):
        texts = made_up_texts(count, seed=len(self.stored))
        numbered = self.index.add(
            [Document(text, metadata={"g": group}) for text in texts]
        ).numbered
        free = [key for key in map(str, numbered) if key not in self.stored]
        self.stored |= {
            key: Document(text, key, {"g": group}) for key, text in zip(free, texts, strict=True)
        }

    @rule(documents=DOCUMENTS, prune=st.sampled_from([False] * 5 + [True]))
    def update(self, documents, prune):
        given = {document.id: document for document in documents}
        self.index.update(documents, prune=prune and bool(given))
        for key in given.keys() & self.stored.keys() if not prune else ():
            metadata = self.stored[key].metadata | given[key].metadata
            given[key] = Document(given[key].text, key, metadata)
        self.stored = {
            k: d for k, d in (self.stored | given).items() if k in given or not (prune and given)
        }

    @rule(key=IDS, text=TEXTS, note=st.sampled_from([None, "a", "b"]))
    def update_one_key(self, key, text, note):
        if key in self.stored:
            self.index.update([Document(text, key, {"note": note})])
            metadata = self.stored[key].metadata | {"note": note}
            self.stored[key] = Document(
                text, key, {k: v for k, v in metadata.items() if v is not None}
            )

    @rule(ids=st.lists(IDS, max_size=8), newest=st.booleans())
    def delete(self, ids, newest):
        doomed = {*ids, *list(self.stored)[-1:][:newest]} & set(self.stored)
        assert self.index.delete([*ids, *doomed]) == len(doomed)
        self.stored = {key: document for key, document in self.stored.items() if key not in doomed}

    @rule(group=GROUPS)
    def delete_where(self, group):
        self.index.delete(where={"g": group})
        self.stored = {key: d for key, d in self.stored.items() if d.metadata["g"] != group}

    @rule(compact=st.booleans(), lose_a_file=st.booleans())
    def reopen(self, compact, lose_a_file):
        if compact:
            self.index.compact()
        self.index.close()
        self.index = reopened(self.folder)
        for path in sorted(self.folder.glob("*.faiss"), key=lambda p: p.stat().st_size)[
            :lose_a_file
        ]:
            path.unlink()
            self.index.info()

    @rule(query=TEXTS, least=GROUPS, k=st.sampled_from([1, 5, 2000]))
    def search(self, query, least, k):
        allowed = {key: d.text for key, d in self.stored.items() if d.metadata["g"] >= least}
        where = {"g": {"$gte": least}} if least else None
        expected = brute_force(self.model, allowed, query, k)
        assert [
            (h.id, h.score) for h in self.index.search(query, k, where=where, exact=True)
        ] == expected
        hits = self.watcher.search(query, k, where=where)
        assert len(hits) == len(expected)
        assert {(hit.id, hit.score) for hit in hits} <= set(
            brute_force(self.model, allowed, query, 2 * k + 10)
        )
        having = {key for key, text in allowed.items() if set(text.split()) & set(query.split())}
        assert {
            hit.id for hit in self.watcher.search(query, 10**6, where=where, mode="keyword")
        } == having

    @invariant()
    def holds_the_same_documents(self):
        assert list(self.watcher) == list(self.stored.values())
        searchable = sum(bool(set(d.text.split()) - {"unknown"}) for d in self.stored.values())
        assert len(self.watcher.search(WORDS[0], 10**6, where={"g": {"$gte": 0}})) == searchable


@pytest.mark.parametrize(
    ("kind", "search"),
    [("averaged", "exact"), ("averaged", "compressed"), ("stored", "compressed")],
)
def test_an_index_behaves_as_a_dictionary(kind, search, monkeypatch):
    monkeypatch.setattr(segment_updater, "LOOSE_ROWS", 6)
    if search == "compressed":
        monkeypatch.setattr(segments, "EXACT_INDEX_ROWS", 10)
        monkeypatch.setattr(segments, "FLAT_SEGMENT_ROWS", 5)
        monkeypatch.setattr(segments, "SEGMENT_BYTES", 256 * 600)
        monkeypatch.setattr(vectors, "_TRAINING_ROWS", 256)
    run_state_machine_as_test(
        lambda: Machine(kind), settings=settings(max_examples=25, stateful_step_count=25)
    )
