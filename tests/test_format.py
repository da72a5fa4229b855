"""What users have stored must go on opening. Never rebuild the files in data/ to pass these."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from vecsearch import Encoder, Index

DATA = Path(__file__).with_name("data")


def test_format_version_1_opens_whole(caplog):
    """It has a compressed segment, a flat one, masked rows and changes not yet folded."""
    expected = json.loads((DATA / "format-1.json").read_bytes())
    with Index.open(shutil.copytree(DATA / "format-1", "index")) as index:
        assert len(list(index)) == expected["documents"]
        for search in expected["searches"]:
            hits = index.search(k=3, **search["query"])
            assert [
                [h.id, pytest.approx(h.score, abs=2e-6), h.text, h.metadata] for h in hits
            ] == search["hits"]
        assert index.check() == []
        assert index.add(["more"]).numbered[0] == 601
    assert caplog.text == ""  # nothing had to be rebuilt


def test_texts_keep_their_vectors():
    """Stored vectors rest on how words are split and spelled; changing that takes a migration."""
    texts = ["Don't panic: it's only C++ in 2024!", "ein schönes Mädchen", "北京 😀 நன்றாக"]
    expected = [
        [0.03299, -0.15848, -0.00741],
        [-0.03972, 0.0661, -0.00336],
        [-0.13982, 0.04106, -0.05164],
    ]
    np.testing.assert_allclose(Encoder.load().encode(texts)[:, :3], expected, atol=1e-5)
