"""Sentence vectors for any use: a matrix of cosines, or a file of vectors."""

from __future__ import annotations

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from vecsearch.arguments import as_list, check_texts, checks_options
from vecsearch.batches import Batch
from vecsearch.documents import Documents, TextColumns
from vecsearch.encoding.encoder import Encoder, ModelLike
from vecsearch.encoding.sentence_encoder import SentenceEncoder
from vecsearch.errors import LimitError
from vecsearch.models.reranker import Reranker, RerankerLike, blend
from vecsearch.own_vectors import check_length
from vecsearch.readers.source import Source, as_source_or_path, encoder_for
from vecsearch.runtime import threads
from vecsearch.runtime.arrays import Array, Doubles, as_scores, nonzero_rows
from vecsearch.runtime.feedback import counted, excerpt, log, progress
from vecsearch.runtime.outputs import check_outputs
from vecsearch.runtime.safe_files import StrPath, replacing, writing_to
from vecsearch.runtime.scratch import Scratch
from vecsearch.runtime.workers import DaskClient, workers_for

MOST_COMPARED = 5_000


@checks_options
def compare(
    texts: Iterable[str], *, model: ModelLike | None = None, rerank: RerankerLike = False
) -> Doubles:
    """The cosine of every text with every other; with `rerank`, blended with a transformer's."""
    items = check_texts(as_list(texts, "texts"))
    if len(items) > MOST_COMPARED:
        raise LimitError(f"compare takes at most {MOST_COMPARED:,} texts; for more, use dedupe.")
    vectors = Encoder.load(model).ready_for(items).encode(items).astype(np.float64)
    if unknown := np.flatnonzero(~vectors.any(axis=1)).tolist():
        which = f"{counted(len(unknown), 'text')} with no known word"
        log.warning("%s will score 0, such as %s.", which, excerpt(items[unknown[0]]))
    scores = as_scores(vectors @ vectors.T)
    if not rerank:
        return scores
    return blend(scores, Reranker.load(rerank).score_all(items))


class Embedded(NamedTuple):
    """What `embed` wrote."""

    rows: int
    dim: int
    without_known_words: int


@checks_options
def embed(
    source: Documents | StrPath,
    output: StrPath,
    *,
    text: TextColumns | None = None,
    id: str | None = None,
    model: ModelLike | None = None,
    normalize: bool = True,
    client: DaskClient | None = None,
) -> Embedded:
    """Stream one float32 row for each document, in order, into a .npy file.

    With a Dask `client`, each input file is encoded by a worker that can reach the same paths.
    """
    whole = as_source_or_path(source, text, id)
    encoder = encoder_for(model, whole)
    check_outputs([output], [*whole.read_from, *encoder.read_from])
    target = Path(output).absolute()
    if client is None:
        if encoder.needs_fitting:
            encoder = encoder.fit(whole.rereadable().texts())
        return _write_vectors(whole.for_encoder(encoder), encoder, normalize, target)

    workers = workers_for(client)
    sources = [workers.share(part) for part in whole.by_file(remote=True)]
    shared = workers.share(encoder)
    if encoder.needs_fitting:
        [shared] = workers.hold([workers.defer(_fitted, shared, sources)])
    with writing_to(output), Scratch(target.parent) as folder:
        parts = [folder / f"{number}.npy" for number in range(len(sources))]
        jobs = zip(sources, parts, strict=True)
        counts = workers.gather(
            [workers.defer(_write_vectors, s, shared, normalize, p) for s, p in jobs]
        )
        total = Embedded(
            sum(c.rows for c in counts), encoder.dim, sum(c.without_known_words for c in counts)
        )
        workers.run(_join_parts, parts, total.rows, total.dim, target)
    return total


def _fitted(encoder: Encoder, sources: list[Source]) -> Encoder:
    return encoder.fit(text for source in sources for text in source.texts())


def _write_header(file: IO[bytes], rows: int, dim: int) -> None:
    """numpy pads it so that its length doesn't depend on the number of rows."""
    header = {"descr": "<f4", "fortran_order": False, "shape": (rows, dim)}
    np.lib.format.write_array_header_1_0(file, header)


def _write_vectors(source: Source, encoder: Encoder, normalize: bool, target: Path) -> Embedded:
    rows = blank = 0

    characters = max(source.size_hint, 1)

    def encode(batch: Batch) -> tuple[Array, int]:
        vectors, texts = batch.vectors, batch.texts
        if vectors is None or not isinstance(encoder, SentenceEncoder):
            vectors = np.empty((len(texts), encoder.dim), np.float32)
            share = (1 + sum(map(len, texts))) / characters
            encoder.encode_each(texts, vectors.__setitem__, share=share, normalize=normalize)
        check_length(vectors, encoder.dim, encoder.name)
        return vectors, len(texts) - int(nonzero_rows(vectors).sum())

    # A transformer uses all cores for one batch, and a caller's object expects the caller's thread.
    each = map if isinstance(encoder, SentenceEncoder) else threads.stream
    with replacing(target) as draft, draft.open("wb") as file, progress("Encoding") as advance:
        _write_header(file, 0, encoder.dim)
        for vectors, unknown in each(encode, source.batches()):
            file.write(vectors.data)
            rows, blank = rows + len(vectors), blank + unknown
            advance(len(vectors))
        file.seek(0)
        _write_header(file, rows, encoder.dim)
    return Embedded(rows, encoder.dim, blank)


def _join_parts(parts: list[Path], rows: int, dim: int, target: Path) -> None:
    with replacing(target) as draft, draft.open("wb") as file:
        _write_header(file, rows, dim)
        start = file.tell()
        for part in parts:
            with part.open("rb") as piece:
                piece.seek(start)
                shutil.copyfileobj(piece, file, 1 << 22)
