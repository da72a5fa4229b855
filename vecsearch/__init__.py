"""Find similar text, remove duplicates and build searchable corpora."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from vecsearch.analysis.clusters import Cluster, Clustering, cluster
    from vecsearch.analysis.evaluation import Evaluation, evaluate
    from vecsearch.analysis.matrices import compare, embed
    from vecsearch.duplicates.files import deduplicate_files
    from vecsearch.duplicates.results import Deduplication, Duplicate
    from vecsearch.duplicates.texts import deduplicate
    from vecsearch.embedding.encoder import Encoder
    from vecsearch.embedding.training import train
    from vecsearch.embedding.transformer import Reranker
    from vecsearch.errors import VecsearchError
    from vecsearch.formats.source import Source, read
    from vecsearch.index import Index
    from vecsearch.records import Document, Hit, WriteReport

# Loaded on first use, so that `vecsearch --help` imports no numerical library.
_HOMES = {
    "analysis.clusters": ["Cluster", "Clustering", "cluster"],
    "analysis.matrices": ["compare", "embed"],
    "analysis.evaluation": ["Evaluation", "evaluate"],
    "duplicates.files": ["deduplicate_files"],
    "duplicates.results": ["Deduplication", "Duplicate"],
    "duplicates.texts": ["deduplicate"],
    "embedding.encoder": ["Encoder"],
    "embedding.training": ["train"],
    "embedding.transformer": ["Reranker"],
    "errors": ["VecsearchError"],
    "formats.source": ["Source", "read"],
    "index": ["Index"],
    "records": ["Document", "Hit", "WriteReport"],
}

__all__ = [
    "Cluster",
    "Clustering",
    "Deduplication",
    "Document",
    "Duplicate",
    "Encoder",
    "Evaluation",
    "Hit",
    "Index",
    "Reranker",
    "Source",
    "VecsearchError",
    "WriteReport",
    "cluster",
    "compare",
    "deduplicate",
    "deduplicate_files",
    "embed",
    "evaluate",
    "read",
    "train",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"vecsearch.{home}"), name)
    raise AttributeError(f"module 'vecsearch' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
