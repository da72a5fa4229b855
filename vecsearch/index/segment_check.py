"""Verifying the segments against the rows."""

import numpy as np

from vecsearch.errors import IndexDamagedError
from vecsearch.index.document_vectors import DocumentVectors
from vecsearch.index.segment_files import Contents, SegmentFile, SegmentFileError
from vecsearch.index.segments import listings_of
from vecsearch.neighbors.vectors import SearchableVectors
from vecsearch.runtime.arrays import Ints
from vecsearch.runtime.feedback import Advance, counted, progress
from vecsearch.store import folder
from vecsearch.store.snapshot import Snapshot

_TOLERANCE = 0.5 / 127 + 1e-4  # of one-byte rounding, as a share of the largest dimension


def segment_problems(snapshot: Snapshot, source: DocumentVectors) -> list[str]:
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
                file = SegmentFile(path, segment.checksum, len(segment.positions), source.dim)
            except SegmentFileError as error:
                problems.append(f"The FAISS file {segment.name} is {error}.")
                continue
            rows = rows[np.isin(segment.positions[rows], stored)]
            positions = segment.positions[rows]
            if wrong := _count_wrong(
                snapshot, source, file.contents.vectors, rows, positions, advance
            ):
                problems.append(f"{counted(wrong, 'vector')} in {segment.name} and texts differ.")
            if not _lists_truly(snapshot, file.contents, segment.positions, rows):
                problems.append(f"The keywords or filters in {segment.name} and the rows differ.")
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


def _lists_truly(snapshot: Snapshot, stored: Contents, positions: Ints, rows: Ints) -> bool:
    stands = np.zeros(len(positions), bool)
    stands[rows] = True
    listed = listings_of(snapshot, positions, stands)
    for name, truth in listed.groups.result().items():
        if (codes := stored.groups.get(name)) is not None:
            value_of = np.zeros(int(codes.max()) + 1, truth.dtype)
            value_of[codes[rows]] = truth[rows]
            if (value_of[codes[rows]] != truth[rows]).any():
                return False
    return not stored.postings or np.array_equal(
        stored.postings.digests()[rows], listed.postings.result().digests()[rows]
    )
