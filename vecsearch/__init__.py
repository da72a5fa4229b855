"""Find similar text, remove duplicates and build searchable corpora."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from vecsearch.analysis.clusters import Cluster, Clustering, cluster
    from vecsearch.analysis.evaluation import Evaluation, evaluate
    from vecsearch.analysis.matrices import compare, embed
    from vecsearch.documents import Document, Documents, Ids, Metadata, TextColumns, Vector, Vectors
    from vecsearch.duplicates.api import deduplicate, deduplicate_files
    from vecsearch.duplicates.options import Ignore
    from vecsearch.duplicates.results import Deduplication, Duplicate, HeldApart, StoredDuplicates
    from vecsearch.encoding.encoder import Encoder, ModelLike
    from vecsearch.errors import VecsearchError
    from vecsearch.filters.conditions import Where
    from vecsearch.fitting.distilling import distill
    from vecsearch.index import Index
    from vecsearch.models.reranker import Reranker, RerankerLike
    from vecsearch.models.sentence_models import SentenceModel
    from vecsearch.models.training import TrainingOptions, train
    from vecsearch.readers.pairs import PairsLike
    from vecsearch.readers.source import Source, read
    from vecsearch.results import (
        Agreement,
        Explanation,
        Facet,
        Hit,
        IndexInfo,
        Match,
        Snippet,
        WriteReport,
    )
    from vecsearch.search.request import SearchOptions
    from vecsearch.tabular import FrameLibrary, Results

# Loaded on first use, so that `vecsearch --help` imports no numerical library.
_HOMES = {
    "analysis.clusters": ["Cluster", "Clustering", "cluster"],
    "analysis.evaluation": ["Evaluation", "evaluate"],
    "analysis.matrices": ["compare", "embed"],
    "readers.pairs": ["PairsLike"],
    "documents": ["Document", "Documents", "Ids", "Metadata", "TextColumns", "Vector", "Vectors"],
    "duplicates.api": ["deduplicate", "deduplicate_files"],
    "duplicates.options": ["Ignore"],
    "duplicates.results": ["Deduplication", "Duplicate", "HeldApart", "StoredDuplicates"],
    "encoding.encoder": ["Encoder", "ModelLike"],
    "errors": ["VecsearchError"],
    "filters.conditions": ["Where"],
    "fitting.distilling": ["distill"],
    "models.sentence_models": ["SentenceModel"],
    "index": ["Index"],
    "models.reranker": ["Reranker", "RerankerLike"],
    "models.training": ["TrainingOptions", "train"],
    "readers.source": ["Source", "read"],
    "results": [
        "Agreement",
        "Explanation",
        "Facet",
        "Hit",
        "IndexInfo",
        "Match",
        "Snippet",
        "WriteReport",
    ],
    "search.request": ["SearchOptions"],
    "tabular": ["FrameLibrary", "Results"],
}

__all__ = [
    "Agreement",
    "Cluster",
    "Clustering",
    "Deduplication",
    "Document",
    "Documents",
    "Duplicate",
    "Encoder",
    "Evaluation",
    "Explanation",
    "Facet",
    "FrameLibrary",
    "HeldApart",
    "Hit",
    "Ids",
    "Ignore",
    "Index",
    "IndexInfo",
    "Match",
    "Metadata",
    "ModelLike",
    "PairsLike",
    "Reranker",
    "RerankerLike",
    "Results",
    "SearchOptions",
    "SentenceModel",
    "Snippet",
    "Source",
    "StoredDuplicates",
    "TextColumns",
    "TrainingOptions",
    "VecsearchError",
    "Vector",
    "Vectors",
    "Where",
    "WriteReport",
    "cluster",
    "compare",
    "deduplicate",
    "deduplicate_files",
    "distill",
    "embed",
    "evaluate",
    "read",
    "train",
]


def __getattr__(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"vecsearch.{home}"), name)
    raise AttributeError(f"module 'vecsearch' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
