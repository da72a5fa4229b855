"""The report of dropped rows: CSV, JSON, or one self-contained page."""

from collections.abc import Iterator, Sequence
from html import escape
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import regex

from vecsearch.duplicates.corpus import Corpus
from vecsearch.duplicates.differences import differences
from vecsearch.duplicates.results import KINDS, Links
from vecsearch.duplicates.shards import Description, describe
from vecsearch.duplicates.vetoes import GUARDS
from vecsearch.errors import UsageError
from vecsearch.readers.inputs import format_suffix
from vecsearch.runtime.arrays import Ints
from vecsearch.runtime.safe_files import StrPath
from vecsearch.text.words import UNSPACED, fold
from vecsearch.writers import tables

HELD = "held apart"
_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".html", ".htm")
_COLUMNS = [
    "row", "id", "text", "kept_row", "kept_id", "kept_text", "score", "kind", "reason",
    "place", "kept_place", "confidence", "guard", "differences",
]  # fmt: skip
_PIECE = regex.compile(rf"[{UNSPACED}]|[[\w']--[{UNSPACED}]]+|\s+|.", regex.V1)
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Duplicates</title>
<style>
:root {{ color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif }}
body {{ max-width: 75rem; margin: 2rem auto; padding: 0 1rem }}
table {{ border-collapse: collapse; width: 100%; table-layout: fixed }}
th, td {{ padding: .5rem .7rem; border-bottom: 1px solid #8884 }}
th, td {{ text-align: left; vertical-align: top }}
th:nth-child(3), th:nth-child(4) {{ width: 3rem }} th:nth-child(5) {{ width: 10rem }}
td {{ overflow-wrap: anywhere; white-space: pre-wrap }}
small {{ display: block; opacity: .65 }}
mark {{ background: #fc38; color: inherit; border-radius: 2px }}
</style>
<h1>Duplicates</h1>
<p>{dropped:,} rows dropped. Words that only one text of a pair has are marked.</p>
<table><tr><th>Row<th>Kept row<th>Score<th>Sure<th>Kind</tr>
"""


def check_report_name(path: StrPath) -> None:
    if format_suffix(path) not in _SUFFIXES:
        raise UsageError(
            f"A report's name must end in .csv, .jsonl, .json or .html, unlike {path}."
        )


def write_report(path: StrPath, corpus: Corpus, dropped: Links, held: Links) -> None:
    """A worker writes it, so that no text has to come here."""
    numbers = np.unique(np.concatenate([dropped.rows, dropped.targets, held.rows, held.targets]))
    workers, positions = corpus.workers, corpus.positions(numbers)
    described, links = corpus.on_rows(describe, numbers), workers.share((dropped, held))
    workers.run(_write, str(Path(path).absolute()), described, numbers, positions, links)


def _write(
    path: str,
    described: Sequence[Sequence[Description]],
    numbers: Ints,
    positions: Ints,
    links: tuple[Links, Links],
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
            _write_page(out, rows(), dropped=len(links[0].rows))
        else:
            tables.write_json_lines(out, rows())


def _spelled(row: dict[str, Any]) -> list[str]:
    return [
        f"{key}: {tables.as_cell(values['row'])} (kept: {tables.as_cell(values['kept'])})"
        for key, values in row["differences"].items()
    ]


def _write_page(out: IO[str], rows: Iterator[dict[str, Any]], dropped: int) -> None:
    out.write(_PAGE.format(dropped=dropped))
    for row in rows:
        mine, theirs = _PIECE.findall(row["text"]), _PIECE.findall(row["kept_text"])
        reason = f"<small>{escape(row['reason'])}</small>"
        columns = "".join(f"<small>{escape(line)}</small>" for line in _spelled(row))
        out.write(
            f"<tr><td>{_marked(mine, theirs)}<small>{escape(row['place'])}</small>{columns}"
            f"<td>{_marked(theirs, mine)}<small>{escape(row['kept_place'])}</small>"
            f"<td>{row['score']:.3f}<td>{row['confidence']:.0%}<td>{row['kind']}{reason}</tr>\n"
        )
    out.write("</table></html>\n")


def _marked(pieces: list[str], others: list[str]) -> str:
    shared = set(map(fold, others))
    marked = (
        escape(p) if p.isspace() or fold(p) in shared else f"<mark>{escape(p)}</mark>"
        for p in pieces
    )
    return "".join(marked).replace("</mark><mark>", "")
