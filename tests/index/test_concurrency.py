import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import WORDS, made_up_texts, model_of_kind, reopened

from vecsearch import Document, Index

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")


def test_a_search_never_mixes_two_revisions(tiny, kind, small_segments):
    def generation(number):
        return [Document(f"{WORDS[0]} {WORDS[number]}", str(n), {"g": number}) for n in range(50)]

    model = model_of_kind(kind)
    index, done = Index.create("index", generation(1), model=model), threading.Event()

    def write():
        try:
            for number in range(2, 30):
                index.update(generation(number))
                index.add([Document(WORDS[399], metadata={"g": 0})])
                if number % 10 == 0:
                    index.reencode(model)
                    index.compact()
        finally:
            done.set()

    def read(handle, mode):
        seen = 0
        while not done.is_set():
            hits = handle.search(WORDS[0], k=100, where={"g": {"$gt": 0}}, mode=mode)
            assert len(hits) == 50
            [(text, score, number)] = {(hit.text, hit.score, hit.metadata["g"]) for hit in hits}
            assert text.endswith(WORDS[number])
            assert score == pytest.approx(tiny.score_pairs([WORDS[0]], [text])[0], abs=2e-6)
            assert number >= seen
            seen = number

    with ThreadPoolExecutor(4) as pool:
        readers = [(index, "vector"), (index, "keyword"), (reopened("index"), "hybrid")]
        for task in [pool.submit(write), *(pool.submit(read, *reader) for reader in readers)]:
            task.result()


def test_readers_are_not_held_up_and_writers_wait(kind):
    index = Index.create("index", [WORDS[0]], model=model_of_kind(kind))
    inside, release = threading.Event(), threading.Event()

    def slowly():
        yield from made_up_texts(600)
        inside.set()
        release.wait(30)

    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(index.add, slowly())
        inside.wait(30)
        second = pool.submit(index.add, ["second"])
        next(index.path.glob("*.faiss")).unlink()  # even a reader that must rebuild
        assert len(reopened("index").search(WORDS[0])) == len(index) == 1
        assert not second.done()
        release.set()
        assert (first.result().added, second.result().numbered[0]) == (600, 602)


def work(index, worker):
    for step in range(15):
        text = made_up_texts(1, seed=100 * worker + step)[0]
        index.add([Document(text, f"{worker}-{step}")])
        index.add([f"the one shared text number {step}"], skip_duplicates=True)
        assert index.search(text, k=1)[0].id == f"{worker}-{step}"


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_processes_write_and_read_one_index(kind, small_segments, method):
    index = Index.create("index", made_up_texts(3000, seed=999), model=model_of_kind(kind))
    index.search_many(made_up_texts(600))  # starts threads, and leaves a connection open
    unfinished = iter(index)
    next(unfinished)
    context = multiprocessing.get_context(method)
    workers = [context.Process(target=work, args=(index, n), daemon=True) for n in range(3)]
    for worker in workers:
        worker.start()
    assert len(list(unfinished)) == 2999
    index.close()  # were its locks shared with the children, this would discard their log
    for worker in workers:
        worker.join(120)
    assert [worker.exitcode for worker in workers] == [0, 0, 0]
    with Index.open("index") as index:
        assert len(index) == 3000 + 3 * 15 + 15
        assert index.check() == []


def test_only_one_of_two_builds_wins(tiny):
    with ThreadPoolExecutor(4) as pool:
        builds = [
            pool.submit(Index.create, "index", [WORDS[n]] * 100, model=tiny) for n in range(4)
        ]
    [winner] = [n for n, build in enumerate(builds) if not build.exception()]
    assert all(
        "already an index" in str(build.exception()) for build in builds if build.exception()
    )
    assert {document.text for document in Index.open("index")} == {WORDS[winner]}
