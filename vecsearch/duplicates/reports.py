"""The report of dropped rows: CSV, JSON, or one self-contained page."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from vecsearch.duplicates.corpus import Corpus
from vecsearch.duplicates.differences import differences
from vecsearch.duplicates.results import KINDS, Links
from vecsearch.duplicates.review_page import write_page
from vecsearch.duplicates.shards import Description, describe
from vecsearch.duplicates.vetoes import GUARDS
from vecsearch.errors import UsageError
from vecsearch.readers.inputs import format_suffix
from vecsearch.runtime.arrays import Ints
from vecsearch.runtime.safe_files import StrPath
from vecsearch.writers import tables

HELD = "held apart"
_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".html", ".htm")
_COLUMNS = [
    "row", "id", "text", "kept_row", "kept_id", "kept_text", "score", "kind", "reason",
    "place", "kept_place", "confidence", "guard", "differences",
]  # fmt: skip


def check_report_name(path: StrPath) -> None:
    if format_suffix(path) not in _SUFFIXES:
        raise UsageError(
            f"A report's name must end in .csv, .jsonl, .json or .html, unlike {path}."
        )


def write_report(
    path: StrPath, corpus: Corpus, dropped: Links, held: Links, about: dict[str, Any]
) -> None:
    """A worker writes it, so that no text has to come here."""
    numbers = np.unique(np.concatenate([dropped.rows, dropped.targets, held.rows, held.targets]))
    workers, positions = corpus.workers, corpus.positions(numbers)
    described, links = corpus.on_rows(describe, numbers), workers.share((dropped, held))
    workers.run(
        _write,
        str(Path(path).absolute()),
        described,
        numbers,
        positions,
        links,
        workers.share(about),
    )


def _write(
    path: str,
    described: Sequence[Sequence[Description]],
    numbers: Ints,
    positions: Ints,
    links: tuple[Links, Links],
    about: dict[str, Any],
) -> None:
    """`described` and `positions` are those of the corpus's rows with these `numbers`."""
    details = list(chain.from_iterable(described))

    def rows() -> Iterator[dict[str, Any]]:
        for is_held, pairs in enumerate(links):
            places = numbers.searchsorted(pairs.rows), numbers.searchsorted(pairs.targets)
            columns = (column.tolist() for column in (*places, *pairs[2:]))
            for mine, theirs, score, label, confidence, reason in zip(*columns, strict=True):
                own, kept = details[mine], details[theirs]
                yield {
                    "row": int(positions[mine]) + 1,
                    "id": own.id,
                    "text": own.text,
                    "kept_row": int(positions[theirs]) + 1,
                    "kept_id": kept.id,
                    "kept_text": kept.text,
                    "score": score,
                    "kind": HELD if is_held else KINDS[label],
                    "reason": reason,
                    "place": own.place,
                    "kept_place": kept.place,
                    "confidence": confidence,
                    "guard": GUARDS[label] if is_held else None,
                    "differences": {
                        key: {"row": mine, "kept": theirs}
                        for key, (mine, theirs) in differences(own, kept).items()
                    },
                }

    suffix = format_suffix(path)
    with tables.text_output(path) as out:
        if suffix in (".csv", ".tsv"):
            spelled = (row | {"differences": "; ".join(_spelled(row))} for row in rows())
            tables.write_csv(out, _COLUMNS, spelled, "," if suffix == ".csv" else "\t")
        elif suffix == ".json":
            tables.write_json_array(out, map(tables.to_json, rows()))
        elif suffix in (".html", ".htm"):
            write_page(out, rows(), about)
        else:
            tables.write_json_lines(out, rows())


def _spelled(row: dict[str, Any]) -> list[str]:
    return [
        f"{key}: {tables.as_cell(values['row'])} (kept: {tables.as_cell(values['kept'])})"
        for key, values in row["differences"].items()
    ]
