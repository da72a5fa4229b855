"""Distilling, from teachers whose minds are known."""

import random
import zlib
from itertools import pairwise

import numpy as np
import pytest
from conftest import WORDS, WholeTexts, made_up_texts, write

from vecsearch import Encoder, Index, distill
from vecsearch.errors import InputError, UsageError
from vecsearch.fitting import lessons
from vecsearch.runtime import jit

CORPUS, UNSEEN = (made_up_texts(n, seed, WORDS[:20]) for n, seed in ((2000, 0), (200, 1)))


class KnowsOrder:
    """Its vectors depend on which word follows which, and have nothing to do with the base's."""

    def __init__(self):
        self.table, self.read = np.random.default_rng(5).normal(size=(9973, 48)), []

    def encode(self, texts):
        self.read += texts
        terms = ([*words, *map(" ".join, pairwise(words))] for words in map(str.split, texts))
        return [self.table[[zlib.crc32(t.encode()) % 9973 for t in own]].sum(0) for own in terms]


@pytest.fixture
def student(tiny):
    return distill(CORPUS, teacher=KnowsOrder(), model=tiny)


def test_the_student_imitates_its_teacher_on_new_texts(student, tiny):
    def cosines(encoder):
        return Encoder.load(encoder).score_pairs(UNSEEN[:100], UNSEEN[100:])

    before, after = (np.corrcoef(cosines(KnowsOrder()), cosines(e))[0, 1] for e in (tiny, student))
    assert after > before + 0.3
    assert student.agreement.after > student.agreement.before + 0.2
    assert student.score_pairs([" ".join(WORDS[:3])], [" ".join(WORDS[2::-1])])[0] < 0.9


def test_words_that_the_corpus_lacks_keep_their_likeness(student, tiny):
    left, right = WORDS[100:200], WORDS[200:300]
    assert np.corrcoef(student.score_pairs(left, right), tiny.score_pairs(left, right))[0, 1] > 0.6


def test_compiled_and_plain_vectors_are_equal(student, monkeypatch):
    texts, found = [*UNSEEN, "", WORDS[0], f"{WORDS[0]}, {WORDS[1]} unknown {WORDS[2]}"], []
    for compiled in (False, True):
        monkeypatch.setattr(jit, "worth_compiling", lambda *job, compiled=compiled: compiled)
        found.append(student.encode(texts))
    np.testing.assert_array_equal(*found)
    np.testing.assert_array_equal(student.encode(texts[5:6]), found[0][5:6])


def test_an_index_needs_no_teacher_afterwards_and_explanations_add_up(tiny):
    Index.create("index", CORPUS, model=tiny, distill=True, teacher=KnowsOrder()).close()
    index = Index.open("index")
    [hit] = index.search(UNSEEN[0], k=1, explain=True)
    assert sum(match.score for match in hit.explanation.matches) == pytest.approx(
        hit.score, abs=1e-4
    )
    assert any(" " in match.query for match in hit.explanation.matches)
    index.add(UNSEEN)
    assert index.check() == []


def test_the_file_is_an_ordinary_model(tiny, cli):
    student = distill(CORPUS, "own.model", teacher=KnowsOrder(), model=tiny, dim=40)
    cli("embed", write("new.txt", "\n".join(UNSEEN)), "-m", "own.model", "-o", "X.npy")
    np.testing.assert_array_equal(np.load("X.npy"), student.encode(UNSEEN))
    assert student.dim == 40


def test_the_teacher_reads_a_bounded_sample_once(tiny, monkeypatch):
    monkeypatch.setattr(lessons, "_PASSAGES", 500)
    teacher = KnowsOrder()
    distill(iter(CORPUS * 3), teacher=teacher, model=tiny)
    read = [text for text in teacher.read if text in CORPUS]
    assert len(read) == len(set(read)) == 500


@pytest.mark.parametrize(
    ("texts", "cause"), [(CORPUS, "gains too little"), (CORPUS[:50] * 9, "100 distinct texts")]
)
def test_the_base_is_kept_where_nothing_is_gained(texts, cause, tiny, caplog):
    kept = distill(texts, teacher=WholeTexts(), model=tiny)
    assert cause in caplog.text
    np.testing.assert_array_equal(kept.encode(UNSEEN), tiny.encode(UNSEEN))


def test_mistakes_are_named(tiny):
    with pytest.raises(InputError, match="no text"):
        distill(["", " "], teacher=KnowsOrder())
    with pytest.raises(UsageError, match="needs `distill"):
        Index.create("index", CORPUS, teacher=KnowsOrder())
    with pytest.raises(UsageError, match="as `teacher"):
        distill(CORPUS, model=KnowsOrder(), teacher=tiny)
    source = write("texts.txt", "\n".join(CORPUS))
    with pytest.raises(UsageError, match="texts"):
        distill(source, source, teacher=tiny)


def test_a_multilingual_teacher_links_languages(cli):
    from toy_transformer import model_folder

    cyrillic = str.maketrans("abdfgiklmoprstuvz", "абдфгиклмопрстувз")
    words = WORDS[:200]
    meanings = np.random.default_rng(0).normal(size=(200, 64)).astype(np.float32)
    teacher = model_folder(
        table=np.vstack([meanings[:1], meanings, meanings]),
        words=["?", *words, *(word.translate(cyrillic) for word in words)],
    )
    texts = made_up_texts(300, words=words)
    cli("build", "i", "-", "--distill", "--teacher", teacher, input="\n".join(texts))
    asked = random.Random(0).sample(texts, 50)
    found = Index.open("indexes/i").search_many([text.translate(cyrillic) for text in asked], k=1)
    assert [hits[0].text for hits in found] == asked


def test_the_commands_with_the_default_teacher(reranker, data, cli):
    lines = (data / "labelled/banking77_train.tsv").read_text().splitlines()
    source = write("bank.tsv", "\n".join(lines[::8]))
    done = cli("distill", source, "-o", "bank.model")
    assert "held-back" in done.stderr
    assert "distilled from all-MiniLM-L6-v2" in done.stdout
    cli("build", "bank", source)
    cli("reencode", "bank", "--distill")
    ours, saved = Index.open("indexes/bank").encoder, Encoder.load("bank.model")
    assert ours.agreement == saved.agreement
    assert "card" in cli.json("query", "bank", "my card never came")[0]["text"]
