from conftest import python

QUERIES = """
import os, sys, threading, time
from vecsearch import Index
from vecsearch.runtime import jit
from vecsearch.runtime.compiling import Kernel

loads, load = [], Kernel._compile
Kernel._compile = lambda self: loads.append(threading.current_thread().name) or load(self)
index = Index.create("index", ["orange juice", "steam train"])
first, interval = index.search("fruit drink"), sys.getswitchinterval()
while not loads:
    assert index.search("fruit drink") == first
"""


def test_no_query_waits_for_the_compiler():
    script = """
while not all(kernel.is_ready for kernel in index.encoder._kernels) or jit._Background._thread:
    assert index.search("fruit drink") == first
time.sleep(0.1)
assert index.search("fruit drink") == first and sys.getswitchinterval() == interval
print(set(loads))
"""
    assert python(QUERIES + script, check=True).stdout == "{'vecsearch-jit'}\n"


def test_a_process_can_fork_and_end_while_kernels_load():
    script = """
if not os.fork():
    print(len(index.encoder.encode(["some more words"] * 300_000)), flush=True)
    os._exit(0)
os.wait()
"""
    result = python(QUERIES + script)
    assert (result.returncode, result.stdout) == (0, "300000\n")
