"""Files of a given content, for benchmarks and tests."""

from collections.abc import Sequence


def pdf(
    pages: Sequence[Sequence[str] | None],
    bookmarks: Sequence[tuple[str, int]] = (),
    trailer: str = "",
) -> bytes:
    """Lines of text on each page, or for None a picture. A bookmark is a title and a page."""
    first_bookmark = 4 + 2 * len(pages)
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    outline = f"/Outlines << /First {first_bookmark} 0 R >>" if bookmarks else ""
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R {outline} >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    ]
    for lines in pages:
        drawn = "BI /W 1 /H 1 /BPC 8 /CS /G ID x EI"
        if lines is not None:
            shown = " ".join(f"{_string(line)} '" for line in lines)
            drawn = f"BT /F 8 Tf 12 TL 20 780 Td {shown} ET"
        objects += [
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents {len(objects) + 2} 0 R"
            " /Resources << /Font << /F 3 0 R >> >> >>",
            f"<< /Length {len(drawn)} >>\nstream\n{drawn}\nendstream",
        ]
    for number, (title, page) in enumerate(bookmarks, 1):
        after = f"/Next {first_bookmark + number} 0 R" if number < len(bookmarks) else ""
        objects.append(f"<< /Title {_string(title)} /Dest [{2 + 2 * page} 0 R /Fit] {after} >>")
    parts, table, size = ["%PDF-1.4\n"], [], 9
    for number, body in enumerate(objects, 1):
        parts.append(f"{number} 0 obj\n{body}\nendobj\n")
        table.append(f"{size:010} 00000 n \n")
        size += len(parts[-1])
    count = len(objects) + 1
    end = f"trailer\n<< /Size {count} /Root 1 0 R {trailer} >>\nstartxref\n{size}\n%%EOF\n"
    return "".join([*parts, f"xref\n0 {count}\n0000000000 65535 f \n", *table, end]).encode()


def _string(text: str) -> str:
    return f"<{text.encode('cp1252', 'replace').hex()}>"
