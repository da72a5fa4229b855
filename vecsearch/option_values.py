"""The values that options can take. Here, so that `--help` needs nothing heavy to list them."""

from typing import Literal, TypeAlias, get_args

Format: TypeAlias = Literal[
    "lines", "csv", "tsv", "tsv-quoted", "tsv-unquoted", "json", "jsonl", "xml",
    "xlsx", "parquet", "sqlite", "text", "markdown", "html", "pdf", "docx",
]  # fmt: skip
Split: TypeAlias = Literal["passages", "paragraphs", "sentences", "none"]
Weighting: TypeAlias = Literal["mean", "damped", "idf", "sif", "adapted"]
Algorithm: TypeAlias = Literal["cbow", "skipgram", "fasttext"]
Mode: TypeAlias = Literal["vector", "keyword", "hybrid"]
MatchLevel: TypeAlias = Literal["exact", "near", "paraphrase"]
Ignorable: TypeAlias = Literal["links", "handles", "hashtags", "numbers", "case"]

PASSAGE_SIZE = 1_500  # characters, by default

MATCH_LEVELS, IGNORABLES = get_args(MatchLevel), get_args(Ignorable)
FORMATS, SPLITS, WEIGHTINGS, ALGORITHMS, MODES = map(
    get_args, (Format, Split, Weighting, Algorithm, Mode)
)
