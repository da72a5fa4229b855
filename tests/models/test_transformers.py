"""ONNX sentence encoders as an index's model."""

import shutil

import numpy as np
import pytest
from toy_transformer import TABLE, WORDS, model_folder

from vecsearch import Encoder, Index, compare
from vecsearch.errors import ModelError, UsageError

PROMPTS = {"config_sentence_transformers.json": {"prompts": {"query": "a a ", "passage": "d "}}}


def mean_of(text):
    total = TABLE[[WORDS.index(word) for word in text.split()]].sum(axis=0)
    return total / np.linalg.norm(total)


def test_queries_and_documents_get_their_own_prompts():
    index = Index.create("index", ["b c"], model=model_folder(PROMPTS))
    assert index.search("c")[0].score == pytest.approx(
        mean_of("a a c") @ mean_of("d b c"), abs=1e-5
    )


def test_a_prompt_can_be_left_out_of_the_pooling():
    encoder = Encoder.load(model_folder(PROMPTS | {"1_Pooling/config.json": {"include_prompt": 0}}))
    np.testing.assert_allclose(encoder.encode_queries(["b c"]), [mean_of("b c")], atol=1e-6)


def test_an_index_keeps_its_own_copy(cli):
    folder = model_folder(PROMPTS | {"1_Pooling/config.json": {"pooling_mode": "max"}})
    cli("build", "i", "-", "-m", folder, "--dim", 4, input="b c\na\n")
    before = cli.json("query", "i", "b")
    shutil.rmtree(folder)
    assert cli.json("query", "i", "b") == before
    assert cli.json("add", "i", "-", input="c d\n")["added"] == 1
    assert cli.json("info", "i")["dimensions"] == 4
    assert cli.json("check", "i")["ok"]


def test_what_is_for_word_vectors_is_refused():
    with pytest.raises(UsageError, match="for word vectors"):
        Encoder.load(model_folder(), weighting="idf")
    with pytest.raises(UsageError, match="averaged"):
        Index.create("index", ["a"], model=model_folder()).search("a", explain=True)
    with pytest.raises(ModelError, match="scores pairs"):
        Encoder.load(model_folder(table=TABLE[:, :1].copy(), output="logits"))


def test_a_published_model_by_name(reranker):
    texts = ["the food is good", "a tasty meal", "interest rates rose"]
    scores = compare(texts, model="all-MiniLM-L6-v2")
    np.testing.assert_allclose(scores, reranker.score_all(texts), atol=1e-4)
    assert scores[0, 1] > 0.5 > scores[0, 2]
