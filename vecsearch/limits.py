"""Stated limits, far above ordinary use."""

TEXT_CHARACTERS = 10_000_000
ID_CHARACTERS = 4_096
METADATA_BYTES = 1_000_000
NESTING = 32  # levels, in metadata and in filters
FILTER_CONDITIONS = 1_000
FILTER_VALUES = 100_000
ROW_CHARACTERS = 32_000_000  # one line or record of a file
ARTICLE_CHARACTERS = 250_000_000  # a file that is cut into passages
HTML_NESTING = 20_000  # elements that are open at once
DIMENSIONS = 16_384  # of a caller's vectors
