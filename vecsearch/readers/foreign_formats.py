"""Formats that aren't read, known well enough to name them instead of taking them for lines."""

import re

from vecsearch.errors import InputError

_TO_TABLE = "export its rows as CSV, JSON lines or Parquet"
_TO_DOCUMENT = "save it as PDF or .docx, or convert it with pandoc"
_UNPACK = "unpack it, and give the files inside"
_NO_TEXT = "give a file that holds text"

_BINARY = [
    (rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar[\0 ]|\x04\x22\x4d\x18", "a packed archive", _UNPACK),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*", "a picture", "run OCR on it first"),
    (rb"ID3[\2-\4]|OggS\0|fLaC\0|RIFF.{4}(WAVE|AVI |WEBP)|\0.{3}ftyp", "a media file", _NO_TEXT),
    (rb"\x7fELF|MZ\x90\0", "a program", _NO_TEXT),
    (rb"\x80[\2-\5]", "a Python pickle", _TO_TABLE),
    (rb"\x93NUMPY", "a numpy array", "give it as `vectors=`, beside its texts"),
    (rb"ARROW1|FEA1|\xff{4}.{2}\0\0", "an Arrow or Feather file", _TO_TABLE),
    (rb"Obj\x01", "an Avro file", _TO_TABLE),
    (rb"\x89HDF", "an HDF5 file", _TO_TABLE),
    (rb"\$FL[23]@|<stata_dta>|RD[AX][23]\n|X\n\0\0\0", "an SPSS, Stata or R file", _TO_TABLE),
    (rb".{8}DUCK.\0", "a DuckDB database", _TO_TABLE),
    (rb"!BDN", "an Outlook mailbox", _TO_TABLE),
]
_STRUCTURED = [
    (
        r"\d+\s+\d\d?:\d\d:\d\d[,.]\d+ +--> |WEBVTT\b|\[Script Info\]",
        "subtitles",
        "keep only the spoken lines",
    ),
    (r"From \S+ +\w{3},? .*\d\d:\d\d.*\n[\w-]+: ", "an mbox mailbox", _TO_TABLE),
    (r"(?=(?:.+\n){0,60}?(?i:mime-version|message-id): )[\w-]+: ", "an e-mail", _TO_TABLE),
    (r"\{\\rtf", "an RTF document", _TO_DOCUMENT),
    (r"%!PS|(?:%.*\n\s*){0,50}\\documentclass", "PostScript or LaTeX", _TO_DOCUMENT),
    (r"BEGIN:V(?:CALENDAR|CARD)\b", "a calendar or an address book", _TO_TABLE),
    (r"@\w+\{[^,\s]+,\s+\w+ *=|TY  - |PMID- ", "a bibliography", _TO_TABLE),
    (
        r"(?:--.*\n){0,3}-- \w+ (?:database )?dump|PRAGMA \w+=|BEGIN TRANSACTION;",
        "an SQL dump",
        _TO_TABLE,
    ),
    (r"version https://git-lfs", "a Git LFS pointer", "fetch the file itself with git lfs pull"),
]
_BY_SUFFIX = {
    ".yaml": ("YAML", "convert it to JSON"), ".yml": ("YAML", "convert it to JSON"),
    ".toml": ("TOML", "convert it to JSON"), ".sql": ("SQL", "load it into a SQLite file"),
    ".js": ("JavaScript that is more than data", "convert its data to JSON"),
    ".po": ("a translation catalogue", _TO_TABLE), ".arff": ("an ARFF table", _TO_TABLE),
    ".conllu": ("a CoNLL-U treebank", _TO_TABLE),
}  # fmt: skip
PACKED = {
    "zip": ("a zip archive", "give it by its path, and not piped or packed again"),
    "pptx": ("a PowerPoint presentation", "save it as PDF"),
    "odt": ("an OpenDocument file", _TO_DOCUMENT),
    "epub": ("an EPUB book", _TO_DOCUMENT),
    ".doc": ("an old Word document", _TO_DOCUMENT),
    ".ppt": ("an old PowerPoint presentation", "save it as PDF"),
    ".msg": ("an Outlook message", _TO_TABLE),
}
_SAMPLE = 4_000
_CONTROL = re.compile("[\0-\x08\x0e-\x1a]")


def refusal(name: str, what: str, fix: str) -> InputError:
    return InputError(f"{name} is {what}, which vecsearch doesn't read; {fix}.")


def refuse_binary(name: str, head: bytes) -> None:
    for pattern, what, fix in _BINARY:
        if re.match(pattern, head, re.DOTALL):
            raise refusal(name, what, fix)


def refuse_structured(name: str, suffix: str, head: str) -> None:
    """For a text that would otherwise be read as lines."""
    sample = head[:_SAMPLE].lstrip().replace("\r\n", "\n")
    if 10 * len(_CONTROL.findall(sample)) > max(len(sample), 40):
        raise refusal(name, "a binary file", _NO_TEXT)
    known = ((what, fix) for pattern, what, fix in _STRUCTURED if re.match(pattern, sample))
    if found := next(known, _BY_SUFFIX.get(suffix)):
        raise refusal(name, found[0], f'{found[1]}, or for its raw lines use `format="lines"`')
