"""From whatever names a model to a `Model`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from vecsearch.arguments import check_count
from vecsearch.errors import ModelError, UsageError
from vecsearch.models.default_model import DEFAULT_MODEL, default_model
from vecsearch.models.model import Model, files_of_model
from vecsearch.runtime.feedback import excerpt


def load_model(source: Any, limit: int | None, allow_pickle: bool) -> Model:
    if limit is not None:
        check_count("limit", limit)
    model = _load(source, limit, allow_pickle)
    if limit is None or model.settings.get("limit") == limit:
        return model
    if model.kind != "words":
        raise UsageError(f"limit applies to tables of whole words, and {model.name} is not one.")
    kept = model.arrays["rows"] < limit
    vocabulary = {name: model.arrays[name][kept] for name in ("keys", "rows")}
    return replace(model, vectors=model.vectors[:limit], arrays=model.arrays | vocabulary)


def _load(source: Any, limit: int | None, allow_pickle: bool) -> Model:
    if isinstance(source, Model):
        return source
    if source is None or (isinstance(source, str) and source == DEFAULT_MODEL):
        return default_model()

    from vecsearch.models import downloads, static_models, word_tables

    if not isinstance(source, str | os.PathLike):
        if hasattr(getattr(source, "wv", source), "index_to_key"):
            return word_tables.from_gensim(source, "gensim vectors")
        raise UsageError(f"A model is a name, a path or gensim vectors, not {excerpt(source)}.")
    name, path = str(source), Path(source).expanduser()
    if name and path.is_dir():
        model = static_models.from_folder(path, path.resolve().name)
        return replace(model, read_from=files_of_model(path))
    if path.is_file():
        model = word_tables.from_file(path, path.name, limit, allow_pickle)
        return replace(model, read_from=files_of_model(path))
    if name in downloads.GENSIM_DATA:
        return word_tables.from_file(downloads.gensim_data(name), name, limit, allow_pickle=False)
    if isinstance(source, str) and downloads.is_hub_name(name):
        return static_models.from_folder(downloads.static_model(name), name)
    raise ModelError(
        f"There is no model {excerpt(name, 200)}: give a file, a folder, a Hugging Face name "
        f"such as minishlab/potion-base-8M, or one of {', '.join(downloads.GENSIM_DATA)}."
    )
