"""The values that options can take. Here, so that `--help` needs nothing heavy to list them."""

FORMATS = (
    "lines", "csv", "tsv", "tsv-quoted", "tsv-unquoted", "json", "jsonl",
    "xlsx", "parquet", "sqlite", "text", "html",
)  # fmt: skip
SPLITS = ("sentences", "paragraphs")
WEIGHTINGS = ("mean", "damped", "idf", "sif")
ALGORITHMS = ("cbow", "skipgram", "fasttext")
MODES = ("vector", "keyword", "hybrid")
