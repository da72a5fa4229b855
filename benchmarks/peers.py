"""The peers, used as their docs advise. Each job can run as a process of its own."""

import re
import sys
from itertools import compress
from pathlib import Path
from typing import Any

from benchmarks.harness import Bench, isolated, lines_of, metadata_of

_LINK = re.compile(r"https?://\S+")


def model_folder(bench: Bench) -> Path:
    folder = bench.work / "model2vec"
    if not folder.exists():
        isolated(_save_model, folder)
    return folder


def _save_model(folder: Path) -> None:
    """Our word vectors behind a WordPiece tokenizer, with which Model2Vec is fastest."""
    from huggingface_hub import hf_hub_download
    from model2vec import StaticModel
    from tokenizers import Tokenizer

    from vecsearch import Encoder

    tokenizer = Tokenizer.from_file(
        hf_hub_download("google-bert/bert-base-uncased", "tokenizer.json")
    )
    tokens = [
        tokenizer.id_to_token(i).removeprefix("##") for i in range(tokenizer.get_vocab_size())
    ]
    StaticModel(Encoder.load().word_vectors(tokens), tokenizer, normalize=True).save_pretrained(
        folder
    )


def model2vec(folder: str | Path) -> Any:
    from model2vec import StaticModel

    return StaticModel.from_pretrained(str(folder))


def lance_build(model: str, texts: str, folder: str, extras: str = "") -> None:
    _lance_table(model, lines_of(Path(texts)), folder, extras)


def lance_passages(model: str, files: str, folder: str) -> None:
    from semantic_text_splitter import MarkdownSplitter

    texts = [path.read_text() for path in sorted(Path(files).rglob("*.md"))]
    passages = MarkdownSplitter(1500).chunk_all(texts)  # on all cores
    _lance_table(model, [passage for own in passages for passage in own], folder, "keywords")


def _lance_table(model: str, items: list[str], folder: str, extras: str) -> None:
    import lancedb
    import pyarrow as pa
    from lancedb.index import FTS, BTree, IvfPq

    vectors = model2vec(model).encode(items)
    columns = {
        "id": pa.array(range(len(items))),
        "text": items,
        "vector": pa.FixedSizeListArray.from_arrays(vectors.reshape(-1), vectors.shape[1]),
    }
    if extras == "metadata":
        columns |= pa.Table.from_pylist(list(map(metadata_of, range(len(items))))).to_pydict()
    table = lancedb.connect(folder).create_table("texts", pa.table(columns))
    table.create_index("vector", config=IvfPq(distance_type="dot"))
    if extras == "keywords":
        table.create_index("text", config=FTS())
    if extras == "metadata":
        table.create_index("bucket", config=BTree())


class Lance:
    def __init__(self, model: str | Path, folder: str | Path) -> None:
        import lancedb

        self.model = model2vec(model)
        self.table = lancedb.connect(folder).open_table("texts")

    def search(self, text: str, where: str | None = None, exact: bool = False) -> list[Any]:
        query = self._tuned(self.table.search(self.model.encode([text])[0]))
        query = query.where(where, prefilter=True) if where else query
        return (
            (query.bypass_vector_index() if exact else query)
            .select(["id", "text", "_distance"])
            .to_list()
        )

    def hybrid(self, text: str) -> list[Any]:
        query = self.table.search(query_type="hybrid").vector(self.model.encode([text])[0])
        return self._tuned(query.text(text.replace('"', " "))).select(["id", "text"]).to_list()

    @staticmethod
    def _tuned(query: Any) -> Any:
        return query.distance_type("dot").nprobes(40).refine_factor(20).limit(10)


def lance_query(model: str, folder: str, text: str) -> None:
    print(Lance(model, folder).search(text))


def chroma_collection(folder: str | Path) -> Any:
    import chromadb

    client = chromadb.PersistentClient(folder, chromadb.Settings(anonymized_telemetry=False))
    settings = {"hnsw": {"space": "ip"}}
    return client.get_or_create_collection("texts", configuration=settings, embedding_function=None)


def chroma_build(model: str, texts: str, folder: str) -> None:
    items, collection = lines_of(Path(texts)), chroma_collection(folder)
    vectors = model2vec(model).encode(items)
    for start in range(0, len(items), 5000):
        batch = slice(start, start + 5000)
        ids = list(map(str, range(len(items))[batch]))
        collection.add(ids=ids, embeddings=vectors[batch], documents=items[batch])


def semhash_kept(model: Any, texts: list[str]) -> list[str]:
    from semhash import SemHash

    return SemHash.from_records(texts, model=model).self_deduplicate().selected


def semhash_dedupe(model: str, texts: str, output: str) -> None:
    _write_lines(output, semhash_kept(model2vec(model), lines_of(Path(texts))))


def minhash_kept(texts: list[str]) -> list[str]:
    """Jaccard 0.8 of character 5-grams, in lower case and without links."""
    from rensa import RMinHashDeduplicator

    def grams(text: str) -> list[str]:
        text = " ".join(_LINK.sub(" ", text).lower().split())
        return [text[start : start + 5] for start in range(max(len(text) - 4, 1))]

    seen = RMinHashDeduplicator(threshold=0.8, num_perm=128, use_lsh=True, num_bands=16)
    is_new = seen.add_pairs((str(number), grams(text)) for number, text in enumerate(texts))
    return list(compress(texts, is_new))


def minhash_dedupe(texts: str, output: str) -> None:
    _write_lines(output, minhash_kept(lines_of(Path(texts))))


def _write_lines(path: str, lines: list[str]) -> None:
    Path(path).write_bytes("".join(line + "\n" for line in lines).encode())


if __name__ == "__main__":
    jobs = (lance_build, lance_passages, lance_query, chroma_build, semhash_dedupe, minhash_dedupe)
    {job.__name__: job for job in jobs}[sys.argv[1]](*sys.argv[2:])
