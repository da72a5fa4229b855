"""The HTML report: `review/`'s page and a run's rows, as one file."""

from base64 import b64encode
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path
from typing import IO, Any

from vecsearch.duplicates.options import DedupeOptions
from vecsearch.duplicates.results import Deduplication
from vecsearch.encoding.encoder import Encoder
from vecsearch.readers.pairs import LabelledPairs
from vecsearch.runtime.feedback import printable
from vecsearch.writers.tables import to_json

_PARTS = Path(__file__).with_name("review")
_OWN = (
    "row",
    "id",
    "text",
    "kept_row",
    "score",
    "kind",
    "confidence",
    "reason",
    "guard",
    "differences",
)


def about_run(
    sources: list[str],
    result: Deduplication,
    options: DedupeOptions,
    decisions: LabelledPairs | None,
) -> dict[str, Any]:
    settings = {
        "source": printable(", ".join(sources[:5]) + " …" * (len(sources) > 5)),
        "match": options.level,
        "threshold": result.threshold,
        "model": Encoder.load(options.model).name,
        "keep": options.keep,
        "ignore": ", ".join(sorted(options.ignored)),
        "within": options.within,
        "guards": None if options.guards else "off",
        "rerank": "on" if options.rerank else None,
    }
    earlier = (
        zip(*decisions[:2], decisions.labels.tolist(), decisions.rows, strict=True)
        if decisions
        else ()
    )
    return {
        "counts": result.summary(),
        "columns": result.differing_columns,
        "settings": {key: value for key, value in settings.items() if value not in (None, "")},
        "decisions": list(earlier),  # so that saving again keeps them
    }


def write_page(out: IO[str], rows: Iterable[dict[str, Any]], about: dict[str, Any]) -> None:
    page, style, script = (
        (_PARTS / f"review.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    digest = b64encode(sha256(script.encode()).digest()).decode()
    out.write(page.replace("SCRIPT_HASH", digest).replace("/* STYLE */", style))
    out.write(f'<script type="application/json" id="data">{{"about":{_inert(about)},"pairs":[\n')
    kept, comma = {}, ""
    for row in rows:
        kept[row["kept_row"]] = row["kept_id"], row["kept_text"]
        row["differences"] = {
            key: {
                side: value if isinstance(value, str) else to_json(value)
                for side, value in both.items()
            }
            for key, both in row["differences"].items()
        }  # as text, since JavaScript rounds long numbers
        is_same = row["text"] == row["kept_text"]
        out.write(comma + _inert([None if is_same and key == "text" else row[key] for key in _OWN]))
        comma = ",\n"
    out.write(
        f'],"kept":{_inert(kept)}}}</script>\n<script type="module">{script}</script>\n</html>\n'
    )


def _inert(value: Any) -> str:
    return to_json(value).replace("<", "\\u003c")  # no text can end the element
