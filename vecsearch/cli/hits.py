"""Hits and documents, for people: rows as a table, and passages as a search engine shows them."""

import sys

import click

from vecsearch.cli import output
from vecsearch.cli.output import Record
from vecsearch.runtime.feedback import counted, printable

# Of those that a hit has, the first is the one that the list is sorted by.
_SCORES = ("rerank_score", "hybrid_score", "keyword_score", "score")


def print_hits(hits: list[Record], full: bool) -> None:
    from vecsearch.citations import citation_of

    if all("snippet" in hit for hit in hits) and any(citation_of(h["metadata"]) for h in hits):
        sys.stdout.write("\n".join(_as_passage(hit, full) for hit in hits))
    else:
        print_documents(hits, full)


def print_documents(rows: list[Record], full: bool = False) -> None:
    """With any metadata and explanation on lines under the text."""
    lines: list[Record] = []
    for row in rows:
        scores = {key.removesuffix("_score"): row[key] for key in _SCORES if key in row}
        others = {key: row[key] for key in ("duplicates", "id") if key in row}
        lines.append(scores | others | {"text": row["text"]})
        lines += [{"text": line} for line in (*_facts(row["metadata"]), *_explained(row))]
    output.print_table(lines, full)


def _as_passage(hit: Record, full: bool) -> str:
    from vecsearch.citations import KEYS, citation_of

    score = f"{next(hit[key] for key in _SCORES if key in hit):z.3f}"
    place, headings = hit["id"], []
    if citation := citation_of(hit["metadata"]):
        shown = hit["snippet"]
        line, headings = (
            (citation.line, citation.headings) if full else (shown["line"], shown["headings"])
        )
        where = f", page {citation.page}" if citation.page else f":{line}" if line else ""
        place = citation.source + where
    title = _styled(place, fg="cyan"), _styled(" › ".join(headings), bold=True)
    text = hit["text"] if full else hit["snippet"]["text"]
    lines = [_marked(line, set(hit["matched"])) for line in text.split("\n")]
    notes = _explained(hit)
    if hit.get("duplicates"):
        notes.append(f"and {counted(hit['duplicates'], 'duplicate')}")
    if full:
        notes += _facts(
            {"id": hit["id"]} | {k: v for k, v in hit["metadata"].items() if k not in KEYS}
        )
    lines += [_styled(note, dim=True) for note in notes]
    indent = " " * (len(score) + 2)
    lines = ["  ".join([score, *title]), *(indent + line for line in lines)]
    return "".join(line.rstrip() + "\n" for line in lines)


def _styled(text: str, fg: str | None = None, **style: bool) -> str:
    shown = printable(text.replace("\n", " "))
    return click.style(shown, fg, **style) if shown and sys.stdout.isatty() else shown  # type: ignore[arg-type]


def _marked(line: str, matched: set[str]) -> str:
    from vecsearch.text.words import with_words_changed

    return with_words_changed(
        printable(line), lambda word: _styled(word, "red", bold=True) if word in matched else word
    )


def _facts(metadata: Record) -> list[str]:
    from vecsearch.writers.tables import as_cell

    return ["· " + " · ".join(f"{k}: {as_cell(v)}" for k, v in metadata.items())] * bool(metadata)


def _explained(hit: Record) -> list[str]:
    if not (explanation := hit.get("explanation")):
        return []
    shown = [match for match in explanation["matches"][:6] if match["score"] >= 0.005]
    terms = [f"{match['query']} ~ {match['document']} {match['score']:+.3f}" for match in shown]
    terms.append(f"other pairs {hit['score'] - sum(match['score'] for match in shown):+.3f}")
    unknown = (
        ["? unknown words: " + ", ".join(explanation["unknown"])] if explanation["unknown"] else []
    )
    return ["= " + ", ".join(terms), *unknown]
