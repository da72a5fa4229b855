"""The shape of the package: layers, names and start-up."""

import ast
from collections import Counter
from pathlib import Path

from conftest import python, write

import vecsearch

PACKAGE = Path(vecsearch.__file__).parent
# As in docs/architecture.md. A part imports only from the rows above its own.
LAYERS = [
    {"errors", "option_values", "index_files", "limits", "documents", "__version__"},
    {"runtime", "results", "tabular"},
    {"arguments", "citations", "own_vectors"},
    {"text", "batches"},
    {"filters", "models", "neighbors", "store"},
    {"encoding"},
    {"readers", "keywords"},
    {"fitting", "writers"},
    {"sklearn"},
    {"duplicates"},
    {"search", "analysis"},
    {"index"},
    {"server", "langchain", "mcp"},
    {"cli"},
    {"__main__", "__init__"},
]
LEVEL = {part: level for level, parts in enumerate(LAYERS) for part in parts}
HOMES = {
    "faiss": {"neighbors"}, "sqlite3": {"store", "readers"}, "sqlite_utils": {"store"},
    "numba": {"runtime"}, "click": {"cli"}, "fastapi": {"server"},
    "langchain_core": {"langchain"}, "mcp": {"mcp"},
}  # fmt: skip


def imports():
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from (
                    (path.name, part, (prefix + alias.name).split(".")) for alias in node.names
                )


def test_imports_point_one_way():
    ours = [
        (name, part, target[1])
        for name, part, target in imports()
        if target[0] == "vecsearch" and target[1:]
    ]
    assert len(ours) > 500
    assert [item for item in ours if item[1] != item[2] and LEVEL[item[2]] >= LEVEL[item[1]]] == []
    assert [item for item in imports() if item[1] not in HOMES.get(item[2][0], [item[1]])] == []


def test_a_name_means_one_thing():
    trees = {path: ast.parse(path.read_text()) for path in PACKAGE.rglob("*.py")}
    classes = Counter(
        node.name
        for path, tree in trees.items()
        for node in tree.body
        # The server's schemas are named after what they describe, for its OpenAPI page.
        if isinstance(node, ast.ClassDef) and node.name[0] != "_" and path.parent.name != "server"
    )
    assert [name for name, count in classes.items() if count > 1] == []
    nodes = (node for tree in trees.values() for node in ast.walk(tree))
    assert {node.asname for node in nodes if isinstance(node, ast.alias)} <= {
        None,
        "np",
        "pa",
        "pq",
    }


LOADED = """
import sys
from vecsearch.cli import main
main(sys.argv[1:], standalone_mode=False)
print("\\n" + " ".join(sys.modules))
"""


def modules_loaded(*arguments):
    return set(python(LOADED, *arguments, check=True).stdout.splitlines()[-1].split())


def test_start_up_loads_little():
    assert "numpy" not in modules_loaded("--help") | modules_loaded("dedupe", "--help")
    assert not {"numba", "gensim"} & modules_loaded(
        "build", "i", write("t.txt", "some text\n" * 1000)
    )
    assert not {
        "numba",
        "gensim",
        "narwhals",
        "pandas",
        "sqlite_utils",
        "tokenizers",
        "ssl",
    } & modules_loaded("query", "i", "text")
    assert not {"numba", "gensim"} & modules_loaded("dedupe", "t.txt")
