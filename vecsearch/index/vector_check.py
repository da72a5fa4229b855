"""Verifying the vectors against the texts."""

import numpy as np

from vecsearch.errors import IndexDamagedError
from vecsearch.index.document_vectors import DocumentVectors
from vecsearch.neighbors.vector_files import VectorFile, VectorFileError
from vecsearch.neighbors.vectors import SearchableVectors
from vecsearch.runtime.arrays import Ints
from vecsearch.runtime.feedback import Advance, counted, progress
from vecsearch.store import folder
from vecsearch.store.snapshot import Snapshot

_TOLERANCE = 0.5 / 127 + 1e-4  # of one-byte rounding, as a share of the largest dimension


def vector_problems(snapshot: Snapshot, source: DocumentVectors) -> list[str]:
    try:
        home = snapshot.connection.folder
        files = [(s, folder.data_file(home, s.name)) for s in snapshot.segments()]
    except IndexDamagedError:
        return ["The list of vector files is damaged."]
    problems = []
    changed = snapshot.changes()
    covered = [snapshot.positions(among=changed)]
    stored = snapshot.positions()
    for _ in source.at(snapshot, covered[0]):
        pass  # these are in no file yet, and a stored vector could be missing
    with progress("Checking vectors", len(stored)) as advance:
        for segment, path in files:
            rows = np.flatnonzero(segment.live & ~np.isin(segment.positions, changed))
            covered.append(segment.positions[rows])
            try:
                file = VectorFile(path, segment.checksum, len(segment.positions), source.dim)
            except VectorFileError as error:
                problems.append(f"The FAISS file {segment.name} is {error}.")
                continue
            rows = rows[np.isin(segment.positions[rows], stored)]
            positions = segment.positions[rows]
            if wrong := _count_wrong(snapshot, source, file.vectors, rows, positions, advance):
                problems.append(f"{counted(wrong, 'vector')} in {segment.name} and texts differ.")
    if not np.array_equal(np.sort(np.concatenate(covered)), stored):
        problems.append("The vectors don't cover each document exactly once.")
    return problems


def _count_wrong(
    snapshot: Snapshot,
    source: DocumentVectors,
    vectors: SearchableVectors,
    rows: Ints,
    positions: Ints,
    advance: Advance,
) -> int:
    wrong = 0
    for some, block in source.at(snapshot, positions):
        expected = block.array()
        error = np.abs(vectors.decode(rows[some]) - expected).max(axis=1)
        wrong += int((~(error <= _TOLERANCE * np.abs(expected).max(axis=1))).sum())
        advance(len(block))
    return wrong
