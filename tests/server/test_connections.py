"""A real server on loopback, with clients that idle and stall."""

import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest
from conftest import WORDS

from vecsearch import Index

SERVER = """
import resource, sys
from vecsearch.cli import main
from vecsearch.server import connections
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
connections.HEAD_SECONDS = connections.STALL_SECONDS = float(sys.argv[1])
sys.modules["uvloop"] = None
main(["serve", "./index", "--port", "0"])
"""
UPLOAD = (
    b"POST /search HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    b"Content-Length: %d\r\n\r\n"
)


class Server:
    def __init__(self, stack, seconds):
        self._stack = stack
        log = stack.enter_context(Path("log").open("w"))  # noqa: SIM115
        command = [sys.executable, "-c", SERVER, str(seconds)]
        self.process = stack.enter_context(subprocess.Popen(command, stderr=log))
        stack.callback(self.process.kill)
        while not (found := re.search(r":(\d+)/", self.log)):
            assert self.process.poll() is None, self.log
            time.sleep(0.05)
        self.port = int(found[1])
        assert self.answers()

    @property
    def log(self):
        return Path("log").read_text()

    def connect(self, sending=b""):
        client = self._stack.enter_context(socket.create_connection(("127.0.0.1", self.port), 20))
        client.sendall(sending)
        return client

    def answers(self):
        url = f"http://127.0.0.1:{self.port}/search?q={WORDS[0]}&k=1"
        return httpx.get(url, trust_env=False, timeout=20).json()["hits"]


@pytest.fixture
def start(tiny):
    Index.create("index", [f"{WORDS[0]} " * 20_000] * 200, model=tiny).close()
    with ExitStack() as stack:
        yield lambda seconds: Server(stack, seconds)


def read_to_end(client):
    received = b""
    with suppress(ConnectionResetError):
        while block := client.recv(1 << 20):
            received += block
    return received


@pytest.mark.parametrize("sending", [b"", UPLOAD % 99 + b"{", b"nonsense\r\n\r\n"], ids=len)
def test_more_clients_than_files(start, sending):
    server = start(600)
    for _ in range(600):
        server.connect(sending)
    assert server.answers()
    assert len(server.log.splitlines()) <= 2


def test_a_client_that_stalls_is_dropped_and_a_slow_one_is_not(start):
    server = start(0.5)
    stalled = [server.connect(sent) for sent in (b"", b"GET /hea", UPLOAD % 99 + b"{")]
    not_reading = server.connect(
        b"GET /search?q=%s&k=200 HTTP/1.1\r\nHost: localhost\r\n\r\n" % WORDS[0].encode()
    )
    body = b'{"queries": []' + b" " * 1_000_000 + b"}"
    slow = server.connect(UPLOAD % len(body))
    for at in range(0, len(body), 30_000):
        slow.sendall(body[at : at + 30_000])
        time.sleep(0.1)
    assert read_to_end(slow).startswith(b"HTTP/1.1 200")
    assert list(map(read_to_end, stalled)) == [b""] * 3
    assert not read_to_end(not_reading).endswith(b"]}")
    assert len(server.log.splitlines()) == 1


def test_a_stalled_upload_does_not_outlast_sigterm(start):
    server = start(600)
    server.connect(UPLOAD % 99 + b"{")
    assert server.answers()
    server.process.send_signal(signal.SIGTERM)
    assert server.process.wait(30) == 0
    assert "Traceback" not in server.log
