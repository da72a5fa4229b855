"""Word2Vec, GloVe and fastText tables: from gensim, or from a file recognised by its content."""

import shutil
import struct
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
from xxhash import xxh3_128_hexdigest

from vecsearch import __version__
from vecsearch.errors import ModelError, StorageError
from vecsearch.models import vocabulary, word2vec_files
from vecsearch.models.model import Model
from vecsearch.runtime.arrays import Array
from vecsearch.runtime.compression import READ_ERRORS, decompressed
from vecsearch.runtime.extras import require
from vecsearch.runtime.feedback import progress
from vecsearch.runtime.safe_files import cache_folder, replacing, writing_to
from vecsearch.runtime.scratch import Scratch

CONVERTED_FROM = 4 << 20  # bytes; smaller files are quicker to parse again than to keep
_PICKLE_MAGIC = b"\x80"
_FASTTEXT_MAGIC = struct.pack("<i", 793712314)


def from_gensim(model: Any, name: str) -> Model:
    vectors = getattr(model, "wv", model)
    # Rows that were reserved but never filled have no key.
    rows = [row for row, key in enumerate(vectors.index_to_key) if key is not None]
    words = [str(vectors.index_to_key[row]) for row in rows]
    table = np.asarray(vectors.vectors, np.float32)[rows]
    if not words:
        raise ModelError(f"There are no words in {name}.")
    if buckets := getattr(vectors, "bucket", 0):
        table = np.concatenate([table, vectors.vectors_ngrams], dtype=np.float32)
    if not np.isfinite(table).all():
        raise ModelError(f"There are NaN or infinite numbers in {name}.")
    result = _word_model(name, words, table)
    if not buckets:
        return result
    settings = {"min_n": vectors.min_n, "max_n": vectors.max_n, "buckets": buckets}
    return replace(result, kind="ngrams", settings={k: int(v) for k, v in settings.items()})


def _word_model(name: str, words: list[str], table: Array) -> Model:
    keys, rows = vocabulary.build_rows(words)
    return Model(name, "words", table, {"keys": keys, "rows": rows})


def from_file(path: Path, name: str, limit: int | None, allow_pickle: bool) -> Model:
    try:
        with _opened(path) as (file, _):
            head = file.read(1 << 18)
        if head[8:9] == b"{" and b'"vecsearch"' in head:
            return Model.open(path)
        is_pickle = _is_pickle(head)
        if is_pickle and not allow_pickle:
            raise ModelError(
                f"{name} is a pickle, which can run any code when loaded; if you trust it, "
                "use `allow_pickle=True`."
            )
        status = path.stat()
        if is_pickle or status.st_size < CONVERTED_FROM:
            with _scratch_file(None) as scratch:
                return _read(path, name, head, limit, scratch)
        identity = (path.resolve(), name, status.st_size, status.st_mtime_ns, limit, __version__)
        key = xxh3_128_hexdigest(repr(identity).encode() + head)
        return _converted(path, name, head, limit, cache_folder("models") / f"{key}.safetensors")
    except READ_ERRORS as error:
        cause = "it is cut short" if isinstance(error, EOFError) else error
        raise ModelError(f"Can't read {name}: {cause}.") from error


def _converted(path: Path, name: str, head: bytes, limit: int | None, cached: Path) -> Model:
    """Parse a large file once; from then on it opens memory-mapped."""
    try:
        return Model.open(cached)
    except ModelError:
        with _scratch_file(cached.parent) as scratch:
            model = _read(path, name, head, limit, scratch)
            with replacing(cached) as draft:
                model.save(draft)
        return Model.open(cached)


@contextmanager
def _scratch_file(folder: Path | None) -> Iterator[IO[bytes]]:
    file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
    try:
        yield file
    finally:
        with suppress(OSError):  # on a full disk, closing repeats the write that has failed
            file.close()


@contextmanager
def _opened(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """The content, and the file under it, whose position shows the progress."""
    with path.open("rb") as raw, decompressed(raw) as file:
        yield file, raw


def _read(path: Path, name: str, head: bytes, limit: int | None, scratch: IO[bytes]) -> Model:
    if head.startswith((_PICKLE_MAGIC, _FASTTEXT_MAGIC)) or _is_old_fasttext(head):
        return from_gensim(_load_with_gensim(path, name, head), name)
    if head.startswith(b"PK\3\4"):
        raise ModelError(f"{name} is a zip archive; unpack it and give the vector file inside.")
    if head[8:10] == b'{"':
        raise ModelError(f"{name} is a safetensors file; give the folder that has its tokenizer.")
    layout = word2vec_files.layout_of(head, name)
    words: list[str] = []
    done = 0
    with _opened(path) as (file, raw), progress(f"Reading {name}", path.stat().st_size) as advance:
        for block, vectors in word2vec_files.read_blocks(file, layout, name, limit):
            words += block
            with writing_to(f"a converted copy of {name}"):
                scratch.write(vectors.data)
                scratch.flush()
            advance(raw.tell() - done)
            done = raw.tell()
    table = np.asarray(np.memmap(scratch, np.float32, "r", shape=(len(words), layout.dim)))
    return replace(_word_model(name, words, table), settings={"limit": limit})


def _is_old_fasttext(head: bytes) -> bool:
    """Before it had a magic number, a file began with its settings."""
    dim, window, *_, loss, kind = struct.unpack("<8i", head[:32].ljust(32))
    return 0 < dim <= 10_000 and 0 < window <= 1000 and loss in (1, 2, 3) and kind in (1, 2, 3)


def _is_pickle(head: bytes) -> bool:
    return head.startswith(_PICKLE_MAGIC) and not _is_old_fasttext(head)  # of 128 dimensions


def _load_with_gensim(path: Path, name: str, head: bytes) -> Any:
    require("gensim", None, f"Reading {name}")
    from gensim.models.fasttext import load_facebook_vectors
    from gensim.utils import SaveLoad

    try:
        if _is_pickle(head):
            loaded = SaveLoad.load(str(path.resolve()))
            if not hasattr(getattr(loaded, "wv", loaded), "index_to_key"):
                raise ValueError("it holds no word vectors")
            return loaded
        with _opened(path) as (file, raw), progress(f"Reading {name}"):
            if file is raw and path.suffix not in (".gz", ".bz2", ".xz"):
                return load_facebook_vectors(str(path.resolve()))
            with Scratch() as folder:
                plain = folder / "model.bin"  # gensim goes by the suffix
                with writing_to(f"an unpacked copy of {name}"), plain.open("wb") as copy:
                    shutil.copyfileobj(file, copy)
                return load_facebook_vectors(str(plain))
    except StorageError:
        raise
    except NotImplementedError as error:
        raise ModelError(
            f"{name} is a supervised fastText model, which has no word table."
        ) from error
    except Exception as error:  # gensim lets through whatever a broken file happens to cause
        raise ModelError(f"{name} is cut short or damaged: {str(error)[:200]}") from error
