"""Zip files, which spreadsheets and Word documents also are."""

import zipfile

from vecsearch.errors import LimitError

READ_ERRORS = (zipfile.BadZipFile, NotImplementedError, RuntimeError)  # the last, if encrypted
_ANY_RATIO_BYTES = 20_000_000
_MOST_RATIO = 200  # real documents stay under a quarter of it


def check_unpacked_size(archive: zipfile.ZipFile, name: str, most: int) -> None:
    """For a format that is loaded whole, so a small file must not unpack to a huge one."""
    members = archive.infolist()
    unpacked, packed = sum(m.file_size for m in members), sum(m.compress_size for m in members)
    if unpacked > min(most, max(_ANY_RATIO_BYTES, _MOST_RATIO * packed)):
        raise LimitError(f"{name} would unpack to {unpacked:,} bytes, which is too much to load.")
    is_usual = all(m.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members)
    if not is_usual or archive.testzip():  # which a false size fails
        raise zipfile.BadZipFile("its parts are damaged")
