"""The kernels for AVX2 and AVX-512, against FAISS and numpy."""

import os
import subprocess
import sys

import numpy as np
import pytest

from vecsearch.neighbors import wide_products, wide_scan
from vecsearch.neighbors.codes import Codes
from vecsearch.neighbors.vectors import CompressedVectors, Selection
from vecsearch.runtime import jit, lanes
from vecsearch.runtime.arrays import unit

ROWS = 20_011


@pytest.fixture(autouse=True)
def processor():
    if not (wide_scan.probe.load() and wide_products.multiply.load()):
        pytest.skip("this processor lacks AVX2")


def vectors(count, dim, seed=0):
    return unit(np.random.default_rng(seed).normal(size=(count, dim)))


def codes_of(rows):
    codes = Codes.empty(*rows.shape)
    codes.fill(rows.copy())
    return codes


@pytest.mark.parametrize("dim", [32, 256, 302])
@pytest.mark.parametrize(("count", "share"), [(1, 1), (1, 0.3), (5, 1), (5, 0.3)])
def test_the_scan_lists_what_faiss_does(dim, count, share, monkeypatch):
    rows = vectors(ROWS, dim)
    compressed, queries = CompressedVectors.build(codes_of(rows)), rows[-count:]
    mask = np.random.default_rng(1).random(ROWS) < share
    mask[-count:] = True
    ours = compressed.probe(queries, 200, Selection(mask), False, 3.0)
    monkeypatch.setattr(jit, "worth_compiling", lambda *job: False)
    theirs = compressed.probe(queries, 200, Selection(mask), False, 3.0)
    assert not np.array_equal(ours.rows, theirs.rows) and mask[ours.rows].all()
    for q in range(count):
        assert (
            len(set(ours.rows[q]) & set(theirs.rows[q])) > 190 and ROWS - count + q in ours.rows[q]
        )
        scores = compressed.decode(ours.rows[q]) @ queries[q]
        np.testing.assert_allclose((ours.lower[q] + ours.upper[q]) / 2, scores, atol=1e-5)
    np.testing.assert_allclose(ours.ceiling, theirs.ceiling, atol=0.03)


def test_of_equal_rows_the_scan_lists_the_first():
    rows = vectors(ROWS, 64)
    rows[::3] = rows[0]
    everything = Selection(np.ones(ROWS, bool))
    found = CompressedVectors.build(codes_of(rows)).probe(rows[:1], 100, everything, False, 3.0)
    assert found.rows[0].tolist() == list(range(0, 300, 3))


@pytest.mark.parametrize("dim", [4, 256, 300])
def test_rough_scores_are_within_their_bound(dim):
    codes, queries, rows = codes_of(vectors(500, dim)), vectors(9, dim, 1), np.arange(1, 500, 3)
    slack = np.arange(9, dtype=np.float32)[:, None]
    scores_at, blur = codes.rough_scorer(queries, slack)
    expected = queries @ codes[rows].decode().T + slack * codes.scales[rows]
    assert (np.abs(scores_at(rows) - expected) <= blur + 1e-6).all()
    assert 0 < blur.max() < 2 / lanes.largest_factor()


def test_the_kernels_for_avx2_hold_on_a_wider_processor_too(tmp_path):
    if lanes.largest_factor() < 127:
        pytest.skip("the other tests have run them")
    narrow = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2"}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", __file__],
        env=os.environ | narrow | {"NUMBA_CACHE_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "passed, 1 skipped" in done.stdout, done.stdout
