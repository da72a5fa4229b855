"""The names of the files in an index folder."""

import re

DATABASE = "index.sqlite"
DATABASE_FILES = tuple(DATABASE + suffix for suffix in ("-wal", "-shm", "-journal", ""))
DATA_FILE = re.compile(r"model-[0-9a-f]{16}\.safetensors|vectors-[0-9a-f]{16}\.faiss")
