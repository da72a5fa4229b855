"""Files unlike the million short English texts, made from them."""

import csv
import random
from pathlib import Path

from benchmarks.harness import Bench, lines_of

_CYRILLIC = str.maketrans("abcdefghijklmnopqrstuvwxyz", "абцдефгхийклмнопярстувшжыз")


def _saved(bench: Bench, name: str, lines: list[str]) -> Path:
    (bench.work / name).write_bytes("".join(line + "\n" for line in lines).encode())
    return bench.work / name


def long_documents(bench: Bench, count: int) -> Path:
    """Of about 15,000 characters."""
    texts = lines_of(bench.texts())
    joined = [" ".join(texts[n : n + 200]) for n in range(0, 200 * count, 200)]
    return _saved(bench, f"long-{count}.txt", joined)


def one_template(bench: Bench, count: int) -> Path:
    texts, draw = lines_of(bench.texts()), random.Random(0)
    orders = [
        f"Your order of {draw.choice(texts).split()[0]} has shipped from our warehouse "
        f"and will arrive in {draw.randint(1, 99)} days"
        for _ in range(count)
    ]
    return _saved(bench, "template.txt", orders)


def of_every_kind(bench: Bench) -> dict[str, Path]:
    texts, draw, size = lines_of(bench.texts()), random.Random(0), bench.size // 5
    rows = lines_of(bench.data / "pairs/stsb_zh_test.tsv")[1:]
    sentences = [sentence for row in rows for sentence in row.split("\t")[:2]]
    chinese = [draw.choice(sentences)[:12] + draw.choice(sentences)[-12:] for _ in range(size)]
    cyrillic = [text.lower().translate(_CYRILLIC) for text in texts[:size]]
    with (wide := bench.work / "wide.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["text", *(f"column{n}" for n in range(100))])
        writer.writerows([text, *range(n, n + 100)] for n, text in enumerate(texts[: size // 2]))
    copies = draw.choices(texts[:200], k=size)
    return {
        f"{bench.size // 200:,} long documents": long_documents(bench, bench.size // 200),
        f"{size:,} Chinese": _saved(bench, "zh.txt", chinese),
        f"{size:,} Cyrillic": _saved(bench, "cyrillic.txt", cyrillic),
        f"{size // 2:,} with 100 columns": wide,
        f"{size:,} copies of 200 texts": _saved(bench, "copies.txt", copies),
        f"{size // 2:,} of one template": one_template(bench, size // 2),
    }
