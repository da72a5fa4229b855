"""embed and dedupe on a real Dask scheduler with two worker processes, all on loopback."""

import os
import signal
from pathlib import Path

import pytest
from conftest import WORDS, near_copies, tiny_encoder, write
from distributed import Client, LocalCluster, WorkerPlugin

from vecsearch.duplicates import vector_candidates


class KillOnce(WorkerPlugin):
    """Kills the first worker that starts a task of this name."""

    def __init__(self, task, marker):
        self.task, self.marker = task, marker

    def transition(self, key, start, finish, **details):
        if finish == "executing" and str(key).startswith(self.task):
            try:
                self.marker.touch(exist_ok=False)
            except FileExistsError:
                return
            os.kill(os.getpid(), signal.SIGKILL)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as connected,
    ):
        yield connected


@pytest.fixture
def inputs(monkeypatch):
    monkeypatch.setattr(vector_candidates, "EXACT_ROWS", 1000)
    monkeypatch.setattr(vector_candidates, "TASK_ROWS", 5000)
    texts = near_copies(6000)
    for part in range(4):
        write(
            f"in/{part}.csv",
            "text,n\n" + "".join(f"{text},{n}\n" for n, text in enumerate(texts[part::4])),
        )
    write("in/4.csv", "text,n\n")
    rows = zip(WORDS, tiny_encoder(64).model.vectors, strict=True)
    write("model.txt", "".join(f"{word} {' '.join(map(str, vector))}\n" for word, vector in rows))
    return ["in", "-m", "model.txt", "--weighting", "idf"]


def run_both(cli, client, kill, arguments):
    Path("local").mkdir(exist_ok=True)
    Path("remote").mkdir(exist_ok=True)
    local = cli.json(*arguments("local"))
    client.wait_for_workers(2)
    client.register_plugin(KillOnce(kill or "nothing", Path("killed").absolute()), name="killer")
    assert cli.json(*arguments("remote"), "--scheduler", client.scheduler.address) == local
    assert Path("killed").exists() == bool(kill)
    local_files, remote_files = (
        {p.relative_to(f): p.read_bytes() for p in Path(f).rglob("*") if p.is_file()}
        for f in ("local", "remote")
    )
    assert local_files == remote_files != {}
    return local


@pytest.mark.parametrize("kill", [None, "near_pairs"])
def test_dedupe(cli, client, inputs, kill):
    options = ["--no-guards", "--threshold", 0.88, "--keep", "max:n"]
    result = run_both(
        cli,
        client,
        kill,
        lambda to: ["dedupe", *inputs, *options, "-o", f"{to}/clean", "--report", f"{to}/r.csv"],
    )
    assert result["semantic"] > 500


@pytest.mark.parametrize("kill", [None, "_write_vectors"])
def test_embed(cli, client, inputs, kill):
    assert (
        run_both(cli, client, kill, lambda to: ["embed", *inputs, "-o", f"{to}/X.npy"])["rows"]
        == 6000
    )


def test_a_workers_error_reads_as_a_local_one(cli, client):
    remote = ["--scheduler", client.scheduler.address]
    assert "bad.jsonl, line 2" in cli.error("dedupe", write("bad.jsonl", '"a"\n{\n'), *remote)
    assert "workers can reach" in cli.error("dedupe", "-", *remote, input="a\n", status=2)


def test_the_judge_on_workers(cli, client, inputs):
    text = "Council votes to reopen the old harbour bridge after months of repairs"
    write("in/0.csv", Path("in/0.csv").read_text() + f"{text},1\n")
    write("in/4.csv", f"text,n\n{text} #news,2\n")
    result = run_both(
        cli, client, None, lambda to: ["dedupe", "in", "-o", f"{to}/c", "--report", f"{to}/r.csv"]
    )
    assert result["duplicates"][-1]["reason"] == "adds tags"
    assert result["differing_columns"]["n"] >= 1
    write("no.tsv", f"text_a\ttext_b\tlabel\n{text}\t{text} #news\t0\n")
    decided = run_both(
        cli, client, None, lambda to: ["dedupe", "in", "-o", f"{to}/d", "--decisions", "no.tsv"]
    )
    assert decided["duplicates"] == result["duplicates"][:-1]
