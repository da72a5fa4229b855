"""Published models by name. Only data is fetched, never code."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import file_digest, md5
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from vecsearch.errors import ModelError
from vecsearch.models.static_models import is_transformer
from vecsearch.models.transformer import WEIGHTS
from vecsearch.runtime.feedback import log, progress
from vecsearch.runtime.safe_files import cache_folder, replacing

# With the MD5 that gensim-data's list.json publishes for each.
GENSIM_DATA = {
    "word2vec-google-news-300": "a5e5354d40acb95f9ec66d5977d140ef",
    "fasttext-wiki-news-subwords-300": "de2bb3a20c46ce65c9c131e1ad9a77af",
    "glove-wiki-gigaword-50": "c289bc5d7f2f02c6dc9f2f9b67641813",
    "glove-wiki-gigaword-100": "40ec481866001177b8cd4cb0df92924f",
    "glove-wiki-gigaword-200": "59652db361b7a87ee73834a6c391dfc1",
    "glove-wiki-gigaword-300": "29e9329ac2241937d55b852e8284e89b",
    "glove-twitter-25": "50db0211d7e7a2dcd362c6b774762793",
    "glove-twitter-50": "c168f18641f8c8a00fe30984c4799b2b",
    "glove-twitter-100": "b04f7bed38756d64cf55b58ce7e97b15",
    "glove-twitter-200": "e52e8392d1860b95d5308a525817d8f9",
}
_GENSIM_RELEASES = "https://github.com/piskvorky/gensim-data/releases/download"


def gensim_data(name: str) -> Path:
    """The model's word2vec file: where gensim's own downloader put it, or else fetched once."""
    relative = f"{name}/{name}.gz"
    theirs = Path(os.environ.get("GENSIM_DATA_DIR", "~/gensim-data")).expanduser() / relative
    if theirs.is_file():
        return theirs
    checksum = GENSIM_DATA[name]
    path = cache_folder("downloads") / f"{name}-{checksum[:8]}.gz"  # only a checked file gets it
    if not path.is_file():
        site = os.environ.get("VECSEARCH_GENSIM_MIRROR", _GENSIM_RELEASES)
        unchecked = path.with_name(f"{name}.gz")  # where earlier downloads lie
        if unchecked.is_file() and _md5(unchecked) == checksum:
            unchecked.replace(path)
        else:
            _download(f"{site}/{relative}", path, checksum)
    return path


def _download(url: str, path: Path, checksum: str) -> None:
    with replacing(path) as draft:
        with draft.open("wb") as file:
            file.writelines(_blocks(url))
        if _md5(draft) != checksum:
            raise ModelError(
                f"What {url} sent is not the published file: it was cut short, or a proxy "
                "answered in its place. Try again."
            )


def _blocks(url: str) -> Iterator[bytes]:
    try:
        with urlopen(url, timeout=60) as response:
            size = int(response.headers.get("Content-Length", 0)) or None
            with progress(f"Downloading {url.rpartition('/')[2]}", size) as advance:
                while block := response.read(1 << 20):
                    yield block
                    advance(len(block))
    except (OSError, HTTPException) as error:
        raise ModelError(f"Can't download {url}: {error}.") from error


def _md5(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, lambda: md5(usedforsecurity=False)).hexdigest()


def is_hub_name(name: str) -> bool:
    """Whether it reads as owner/model, and not as a mistyped path that must stay private."""
    shaped = re.fullmatch(r"[A-Za-z0-9][\w.-]*/\w[\w.-]*", name)
    is_file = re.search(r"\.(bin|txt|vec|gz|xz|bz2|kv|model|onnx|safetensors)$", name)
    return bool(shaped) and not is_file and not Path(name).parent.exists()


def static_model(name: str) -> Path | None:
    """The folder of a static model, or None for a transformer, of which little is fetched."""
    folders = ("", "0_StaticEmbedding/")
    needed = [[f + file for f in folders] for file in ("model.safetensors", "tokenizer.json")]
    if folder := _cached(name, needed):
        return None if is_transformer(folder) else folder
    if _cached(name, [WEIGHTS]):
        return None
    descriptions = ["modules.json", "config.json"]
    folder = from_hub(name, [descriptions])
    described = b"".join(p.read_bytes() for d in descriptions if (p := folder / d).exists())
    is_static = b"StaticEmbedding" in described or b"model2vec" in described
    return from_hub(name, needed) if is_static else None


def _cached(name: str, needed: Sequence[Sequence[str]]) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    def folder_with(choices: Sequence[str]) -> Path | None:
        for file in choices:
            if isinstance(path := try_to_load_from_cache(name, file), str):
                return Path(path).parents[file.count("/")]
        return None

    folders = set(map(folder_with, needed))
    return folders.pop() if len(folders) == 1 else None


def from_hub(name: str, needed: Sequence[Sequence[str]], optional: Sequence[str] = ()) -> Path:
    """The folder of a hub model with one of each group of files. Once cached, it is offline."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    def fetch(choices: Sequence[str]) -> Path:
        failure = f"{name} on Hugging Face has no {choices[0]}."
        for file in choices:
            try:
                return Path(hf_hub_download(name, file)).parents[file.count("/")]
            except Exception as error:  # the hub's errors have no common base
                # Mirrors refuse a file that they lack in many ways, so the next is tried anyway.
                if isinstance(error, LocalEntryNotFoundError) or not isinstance(
                    error, EntryNotFoundError
                ):
                    cause = str(error).strip().splitlines()[0][:200]
                    failure = f"Can't download {file} of {name} from Hugging Face: {cause}"
        raise ModelError(failure)

    if folder := _cached(name, needed):
        return folder
    log.info("Downloading %s from Hugging Face.", name)
    # A needed file comes last, so that a download which stops early isn't taken for whole.
    for choices in needed[:-1]:
        fetch(choices)
    for file in optional:
        with suppress(ModelError):
            fetch([file])
    return fetch(needed[-1])
