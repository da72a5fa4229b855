"""The values that options can take. Here, so that `--help` needs nothing heavy to list them."""

from typing import Literal, TypeAliasType, get_args

type Format = Literal[
    "lines", "csv", "tsv", "tsv-quoted", "tsv-unquoted", "json", "jsonl", "xml",
    "xlsx", "parquet", "sqlite", "text", "markdown", "html", "pdf", "docx",
]  # fmt: skip
type Split = Literal["passages", "paragraphs", "sentences", "none"]
type Weighting = Literal["mean", "damped", "idf", "sif", "adapted"]
type Algorithm = Literal["cbow", "skipgram", "fasttext"]
type Mode = Literal["vector", "keyword", "hybrid"]
type MatchLevel = Literal["exact", "near", "paraphrase"]
type Ignorable = Literal["links", "handles", "hashtags", "numbers", "case"]

PASSAGE_SIZE = 1_500  # characters, by default
HIT_COLUMNS = ("id", "score", "text")  # those that every table of hits has


def values_of(literal: TypeAliasType) -> tuple[str, ...]:
    return get_args(literal.__value__)


FORMATS, SPLITS, WEIGHTINGS, ALGORITHMS, MODES, MATCH_LEVELS, IGNORABLES = map(
    values_of, (Format, Split, Weighting, Algorithm, Mode, MatchLevel, Ignorable)
)
