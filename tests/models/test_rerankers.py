"""Other ONNX models than the default, against what their files ask for."""

import numpy as np
import pytest
from toy_transformer import POOLED, TABLE, WORDS, model_folder

from vecsearch import Reranker, deduplicate
from vecsearch.duplicates import thresholds
from vecsearch.errors import ModelError


@pytest.mark.parametrize(
    ("config", "mode"),
    [
        *(({"pooling_mode": mode}, mode) for mode in POOLED),
        ({"pooling_mode": ["cls"]}, "cls"),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, "cls"),
        ({"pooling_mode_lasttoken": True}, "lasttoken"),
        ({}, "mean"),
    ],
)
def test_tokens_are_pooled_as_the_model_asks(config, mode):
    texts = ["a b c d a b c", "b d", "c a d", "d c b a"] * 9  # so that short ones get padded
    texts = [f"{text} {'a ' * (n // 4)}d" for n, text in enumerate(texts)]
    vectors = np.array([POOLED[mode](TABLE[[WORDS.index(w) for w in t.split()]]) for t in texts])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    reranker = Reranker.load(model_folder({"1_Pooling/config.json": config}))
    np.testing.assert_allclose(reranker.score_all(texts), vectors @ vectors.T, atol=1e-5)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"1_Pooling/config.json": {"pooling_mode": "attention"}}, "attention"),
        ({"modules.json": [{"type": "sentence_transformers.models.Dense"}]}, "Dense"),
        ({"modules.json": {"type": 1}}, "Can't read"),
    ],
)
def test_what_cannot_be_reproduced_is_refused(files, cause):
    with pytest.raises(ModelError, match=cause):
        Reranker.load(model_folder(files))


@pytest.mark.parametrize("classes", [1, 2])
def test_a_cross_encoder_gives_a_probability(classes):
    reranker = Reranker.load(model_folder(table=TABLE[:, :classes].copy(), output="logits"))
    odds = np.exp([0, *TABLE[1:3, :classes].max(axis=0)][-2:])
    assert reranker.score("a", ["b"]) == pytest.approx([odds[1] / odds.sum()], abs=1e-5)


def test_dedupe_follows_the_rerankers_own_scale(reranker):
    class Flattering(Reranker):
        """Ranks as the default does, with all scores near 1, as the E5 models have them."""

        def __init__(self):
            self.name = "flattering"

        def score_pairs(self, left, right):
            return 0.8 + 0.2 * reranker.score_pairs(left, right)

    flattering = Flattering()
    expected = 0.8 + 0.2 * thresholds.RERANK_THRESHOLD
    assert thresholds.reranker_threshold(flattering) == pytest.approx(expected, abs=5e-4)
    texts = ["How do I clean a leather sofa?", "How do I clean a leather couch at home cheaply?"]
    options = {"guards": False, "threshold": 0.5, "rerank": flattering}
    assert deduplicate(texts, **options).kept == [0, 1]
    assert deduplicate(texts, **options, rerank_threshold=0.9065).kept == [0]
