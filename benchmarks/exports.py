"""Building from the formats that sites export, beside plain lines."""

import json
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.sax.saxutils import quoteattr

from benchmarks.harness import Bench, lines_of, ratio, vecsearch
from vecsearch.writers.tables import open_text


def run(bench: Bench) -> None:
    texts = ["".join(filter(str.isprintable, text)) or "-" for text in lines_of(bench.texts())]
    plain = vecsearch("build", bench.fresh("export"), bench.texts())
    for name, pieces in _exports(texts).items():
        path = _written(bench.work / name, pieces)
        done = vecsearch("build", bench.fresh("export"), path)
        least = 1 / (5 if name.endswith(".xml") else 3)
        ratio(
            f"Build from {name}", done.seconds, "plain lines", plain.seconds, "s", round(least, 2)
        )
        ratio("Its peak memory", done.megabytes, "plain lines", plain.megabytes, "MB")
        path.unlink()


def _exports(texts: list[str]) -> dict[str, Iterable[str]]:
    def rows(start: int = 0, stop: int | None = None) -> Iterator[dict[str, str]]:
        numbered = enumerate(texts[start:stop], 10**18 + start)
        return ({"id": str(n), "text": text, "lang": "en"} for n, text in numbered)

    def array(before: str, values: Iterable[object], after: str) -> Iterator[str]:
        yield before
        yield from (",\n" * bool(n) + json.dumps(v, indent=2) for n, v in enumerate(values))
        yield after

    def lines(values: Iterable[object]) -> Iterator[str]:
        return (json.dumps(value) + "\n" for value in values)

    def xml() -> Iterator[str]:
        yield "<posts>\n"
        yield from (
            f'<row Id="{r["id"]}" Title={quoteattr(r["text"])} Body="" />\n' for r in rows()
        )
        yield "</posts>"

    tweets = ({"tweet": {"id_str": r["id"], "lang": "en", "full_text": r["text"]}} for r in rows())
    pages = ({"data": list(rows(n, n + 100)), "meta": {"n": n}} for n in range(0, len(texts), 100))
    turns = (
        [{"role": "user", "content": t}, {"role": "assistant", "content": "OK"}] for t in texts
    )
    return {
        "tweets.js": array("window.YTD.tweets.part0 = [", tweets, "]"),
        "pages.jsonl": lines(pages),
        "wrapped.json": array('{"version": 1, "data": [', rows(), "]}"),
        "chats.jsonl": lines({"messages": chat} for chat in turns),
        "nan.jsonl": lines(row | {"score": float("nan")} for row in rows()),
        "rows.jsonl.zst": lines(rows()),
        "rows.jsonl.zip": lines(rows()),
        "Posts.xml": xml(),
    }


def _written(path: Path, pieces: Iterable[str]) -> Path:
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(path.stem, "".join(pieces))
    else:
        with open_text(path) as out:
            out.writelines(pieces)
    return path
