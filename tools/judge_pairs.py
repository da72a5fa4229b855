"""The labelled pairs that the dedupe judge is fitted on, as (text, text, label, source)."""

import lzma
import random
import re
from pathlib import Path

Labelled = tuple[str, str, str, str]  # the label: copy, paraphrase, same (either) or different

QUORA = "quora"
# These two are no fair sample. They teach the judge, but neither set its thresholds nor measure it.
TEACHING_ONLY = ("million", "made")
# Model-labelled pairs of lines of million.txt, on which an earlier fit was unsure.
_OWN_LABELS = Path(__file__).with_name("million_labels.tsv")

_MADE_PAIRS = 700
_LABELS = """Video Watch Breaking Photo Photos Live News Report Exclusive Opinion Podcast Gallery
    Listen ICYMI Blog Story Audio Latest Read Alert Analysis Trending Link"""
_REACTIONS = (
    "Wow.|Whoa!|So true!|This.|Amazing!|OMG|Ha!|Interesting.|Must read:|So sad.|Yes!|Love this."
)
_PLACES = "City County Daily Evening Morning Sunday Metro Valley National Global Tech Local"
_OUTLETS = "Herald Times Post News Tribune Journal Gazette Observer Star Mail Wire Chronicle"
_TAGS = "news tech funny sports music life today politics science travel weather food"


def million(data: Path) -> list[str]:
    return lzma.decompress((data / "million.txt.xz").read_bytes()).decode().split("\n")


def labelled_pairs(data: Path) -> list[Labelled]:
    lines = million(data)
    return [
        *((a, b, label, source) for a, b, label, source in _rows(data / "pairs/near_pairs.tsv")),
        *(
            (a, b, "paraphrase" if float(label) else "different", QUORA)
            for a, b, label in _rows(data / "pairs/quora_a.tsv")
        ),
        *(
            (lines[int(a) - 1], lines[int(b) - 1], label, "million")
            for a, b, label in _rows(_OWN_LABELS)
        ),
        *_made_copies(lines),
    ]


def _rows(path: Path) -> list[list[str]]:
    return [line.split("\t") for line in path.read_bytes().decode().split("\n")[1:-1]]


def _made_copies(lines: list[str]) -> list[Labelled]:
    """Plain sentences in ordinary wrapping. Real copies nearly all have a link as well."""
    draw = random.Random(0)
    plain = re.compile(r"[A-Z][a-z']*(?: [A-Za-z']+,?){5,14}[.?!]?").fullmatch
    pairs = []
    for text in draw.sample(list(filter(plain, lines[:200_000])), _MADE_PAIRS):
        label = draw.choice([str.upper, str])(draw.choice(_LABELS.split()))
        outlet = f"{draw.choice(_PLACES.split())} {draw.choice(_OUTLETS.split())}"
        before = draw.choice(
            ["", "", f"{label}: ", f"[{label}] ", f"{draw.choice(_REACTIONS.split('|'))} RT @a: "]
        )
        tags = " #" + " #".join(draw.sample(_TAGS.split(), draw.randint(1, 3)))
        after = draw.choice([f" - {outlet}", f" | {outlet}", tags, *[""] * 2 * bool(before)])
        pairs.append((text, before + text + after, "copy", "made"))
    return pairs
