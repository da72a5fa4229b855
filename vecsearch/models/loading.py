"""From whatever names a model to a table of word vectors, or a model that reads whole texts."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from vecsearch.arguments import check_count
from vecsearch.errors import ModelError, UsageError
from vecsearch.models.default_model import DEFAULT_MODEL, default_model
from vecsearch.models.model import Model
from vecsearch.models.model_files import files_of_model
from vecsearch.models.sentence_models import SentenceModel, sentence_model
from vecsearch.models.transformer import DEFAULT_TRANSFORMER
from vecsearch.runtime.feedback import excerpt


def load_model(source: Any, limit: int | None, allow_pickle: bool) -> Model | SentenceModel:
    if limit is not None:
        check_count("limit", limit)
    model = _load(source, limit, allow_pickle)
    if limit is None or not isinstance(model, Model) or model.settings.get("limit") == limit:
        return model
    if model.kind != "words" or "own_keys" in model.arrays:
        raise UsageError(f"limit applies to tables of whole words, and {model.name} is not one.")
    kept = model.arrays["rows"] < limit
    vocabulary = {name: model.arrays[name][kept] for name in ("keys", "rows")}
    return replace(model, vectors=model.vectors[:limit], arrays=model.arrays | vocabulary)


def _load(source: Any, limit: int | None, allow_pickle: bool) -> Model | SentenceModel:
    if isinstance(source, Model):
        return source
    if source is None or (isinstance(source, str) and source == DEFAULT_MODEL):
        return default_model()

    from vecsearch.models import downloads, static_models, word_tables

    if not isinstance(source, str | os.PathLike):
        if hasattr(getattr(source, "wv", source), "index_to_key"):
            return word_tables.from_gensim(source, "gensim vectors")
        if callable(getattr(source, "encode", None)):
            return source
        raise UsageError(
            "A model is a name, a path, gensim vectors or an object with encode(texts), "
            f"not {excerpt(source)}."
        )
    name, path = str(source), Path(source).expanduser()
    if name and path.is_dir():
        if static_models.is_transformer(path):
            return sentence_model(name)
        model = static_models.from_folder(path, path.resolve().name)
        return replace(model, read_from=files_of_model(path))
    if path.is_file():
        model = word_tables.from_file(path, path.name, limit, allow_pickle)
        return replace(model, read_from=files_of_model(path))
    if name in downloads.GENSIM_DATA:
        return word_tables.from_file(downloads.gensim_data(name), name, limit, allow_pickle=False)
    if DEFAULT_TRANSFORMER in (name, f"Xenova/{name}"):
        return sentence_model(DEFAULT_TRANSFORMER)
    if isinstance(source, str) and downloads.is_hub_name(name):
        folder = downloads.static_model(name)
        return static_models.from_folder(folder, name) if folder else sentence_model(name)
    raise ModelError(
        f"There is no model {excerpt(name, 200)}: give a file, a folder, a Hugging Face name "
        f"such as minishlab/potion-base-8M, or one of {', '.join(downloads.GENSIM_DATA)}."
    )
