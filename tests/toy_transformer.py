"""An ONNX model small enough to work out by hand."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from conftest import write
from tokenizers import Tokenizer, models, pre_tokenizers

pytest.importorskip("onnxruntime", reason="transformers need the onnx extra")
helper, numpy_helper, TensorProto = onnx.helper, onnx.numpy_helper, onnx.TensorProto

WORDS = ["?", "a", "b", "c", "d"]
TABLE = np.random.default_rng(0).normal(size=(len(WORDS), 6)).astype(np.float32)
POOLED = {
    "cls": lambda rows: rows[0],
    "lasttoken": lambda rows: rows[-1],
    "mean": lambda rows: rows.mean(axis=0),
    "max": lambda rows: rows.max(axis=0),
    "weightedmean": lambda rows: np.average(rows, 0, range(1, len(rows) + 1)),
}


def model_folder(files=None, table=TABLE, output="last_hidden_state", words=WORDS):
    """A model that looks each token up; as a cross-encoder, it takes their largest values."""
    nodes = [helper.make_node("Gather", ["table", "input_ids"], ["last_hidden_state"])]
    if output == "logits":
        nodes += [helper.make_node("ReduceMax", nodes[0].output, [output], axes=[1], keepdims=0)]
    graph = helper.make_graph(
        nodes,
        "model",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["texts", "tokens"])],
        [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)],
        [numpy_helper.from_array(table, "table")],
    )
    tokenizer = Tokenizer(models.WordLevel({w: n for n, w in enumerate(words)}, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    write("model/tokenizer.json", tokenizer.to_str())
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    onnx.save(model, "model/model.onnx")
    for name, content in (files or {}).items():
        write(f"model/{name}", json.dumps(content))
    return Path("model").absolute()
