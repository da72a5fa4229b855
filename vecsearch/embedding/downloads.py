"""Published models by name. Only data is fetched, never code."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from vecsearch.errors import ModelError
from vecsearch.runtime.feedback import log, progress
from vecsearch.runtime.files import cache_folder, replacing

GENSIM_DATA = (
    "word2vec-google-news-300",
    "fasttext-wiki-news-subwords-300",
    *(f"glove-wiki-gigaword-{dim}" for dim in (50, 100, 200, 300)),
    *(f"glove-twitter-{dim}" for dim in (25, 50, 100, 200)),
)
_GENSIM_RELEASES = "https://github.com/piskvorky/gensim-data/releases/download"


def gensim_data(name: str) -> Path:
    """The model's word2vec file: where gensim's own downloader put it, or else fetched once."""
    relative = f"{name}/{name}.gz"
    theirs = Path(os.environ.get("GENSIM_DATA_DIR", "~/gensim-data")).expanduser() / relative
    if theirs.is_file():
        return theirs
    path = cache_folder("downloads") / f"{name}.gz"
    if not path.is_file():
        _download(f"{os.environ.get('VECSEARCH_GENSIM_MIRROR', _GENSIM_RELEASES)}/{relative}", path)
    return path


def _download(url: str, path: Path) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        try:
            with urlopen(url, timeout=60) as response:
                size = int(response.headers.get("Content-Length", 0)) or None
                with progress(f"Downloading {path.name}", size) as advance:
                    while block := response.read(1 << 20):
                        advance(file.write(block))
        except (OSError, HTTPException) as error:
            raise ModelError(f"Can't download {url}: {error}.") from error
        if size and file.tell() != size:
            raise ModelError(f"The download of {url} was cut short; try again.")


def is_hub_name(name: str) -> bool:
    """Whether it reads as owner/model, and not as a mistyped path that must stay private."""
    shaped = re.fullmatch(r"[A-Za-z0-9][\w.-]*/\w[\w.-]*", name)
    is_file = re.search(r"\.(bin|txt|vec|gz|xz|bz2|kv|model|onnx|safetensors)$", name)
    return bool(shaped) and not is_file and not Path(name).parent.exists()


def static_model(name: str) -> Path:
    folders = ("", "0_StaticEmbedding/")
    files = ("model.safetensors", "tokenizer.json")
    return from_hub(name, [[folder + file for folder in folders] for file in files])


def from_hub(name: str, needed: Sequence[Sequence[str]], optional: Sequence[str] = ()) -> Path:
    """The folder of a hub model with one of each group of files. Once cached, it is offline."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    def cached(choices: Sequence[str]) -> Path | None:
        for file in choices:
            if isinstance(path := try_to_load_from_cache(name, file), str):
                return Path(path).parents[file.count("/")]
        return None

    def fetch(choices: Sequence[str]) -> Path:
        for file in choices:
            try:
                return Path(hf_hub_download(name, file)).parents[file.count("/")]
            except Exception as error:  # the hub's errors have no common base
                if isinstance(error, LocalEntryNotFoundError) or not isinstance(
                    error, EntryNotFoundError
                ):
                    cause = str(error).strip().splitlines()[0][:200]
                    raise ModelError(f"Can't download {name} from Hugging Face: {cause}") from error
        raise ModelError(f"{name} on Hugging Face has no {choices[0]}.")

    folders = {cached(choices) for choices in needed}
    if len(folders) == 1 and (folder := folders.pop()):
        return folder
    log.info("Downloading %s from Hugging Face.", name)
    folder = [fetch(choices) for choices in needed][-1]
    for file in optional:
        with suppress(ModelError):
            fetch([file])
    return folder
