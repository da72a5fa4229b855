"""What users have stored must go on opening. Never rebuild the files in data/ to pass these."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import contents, write

from vecsearch import Encoder, Index, read
from vecsearch.errors import InputError
from vecsearch.models.default_model import default_model
from vecsearch.store.schema import FORMAT_VERSION

DATA = Path(__file__).parents[1] / "data"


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


def restored(name):
    """Of the default model's 18 MB only the header is kept; the checksum proves the rest."""
    folder = shutil.copytree(DATA / name, Path(name))
    for header in folder.glob("*.header"):
        content, model = header.read_bytes(), default_model()
        arrays = model.arrays | {"vectors": model.vectors}
        entries = json.loads(content[8:])
        order = sorted(arrays, key=lambda key: entries[key]["data_offsets"])
        body = b"".join(arrays[key].tobytes() for key in order)
        header.with_suffix(".safetensors").write_bytes(content + body)
        header.unlink()
    return folder


@pytest.mark.parametrize("name", ["format-1-default", "format-1-tokenizer"])
def test_format_1_is_read_as_it_is_and_migrated_by_a_write(name, caplog):
    expected = json.loads((DATA / f"{name}.json").read_bytes())
    folder = restored(name)
    before = contents(folder)

    def check(index, version):
        assert [document.as_dict() for document in index] == expected["documents"]
        for search in expected["searches"]:
            hits = index.search(k=3, **search["query"])
            found = [[h.id, pytest.approx(h.score, abs=2e-6), h.text, h.metadata] for h in hits]
            assert found == search["hits"]
        assert index.check() == []
        assert index.info()["format_version"] == version

    with Index.open(folder) as index:
        check(index, 1)
        with pytest.raises(InputError):
            index.add(["a write that fails", None])
    assert contents(folder) == before
    with Index.open(folder) as index:
        index.delete(map(str, index.add(["more"]).numbered))
        check(index, FORMAT_VERSION)
    assert "rebuilding" not in caplog.text


def test_files_of_a_format_1_index_keep_their_ids():
    write("N/README.md", "About the harbour")
    with Index.open(restored("format-1-default")) as index:
        assert index.update(read(write("N/sub/README.md", "edited"))).replaced == 1
        assert [index.get(key).text for key in ("README.md", "sub/README.md")] == [
            "About the harbour",
            "edited",
        ]


def test_tags_stay_words_in_format_1_until_it_is_encoded_anew():
    pair = ["<p>an egg</p>"], ["an egg"]
    with Index.open(restored("format-1-default")) as index:
        index.reencode()
        assert Index.open(index.path).encoder.score_pairs(*pair)[0] < 1
        index.reencode("wordllama")
        assert Index.open(index.path).encoder.score_pairs(*pair)[0] == 1


def test_texts_keep_their_vectors():
    """Stored vectors rest on how words are split and spelled; changing that takes a migration."""
    texts = ["Don't panic: it's only C++ in 2024!", "ein schönes Mädchen", "北京 😀 நன்றாக"]
    expected = [
        [0.03299, -0.15848, -0.00741],
        [-0.03972, 0.0661, -0.00336],
        [-0.13982, 0.04106, -0.05164],
    ]
    np.testing.assert_allclose(Encoder.load().encode(texts)[:, :3], expected, atol=1e-5)
