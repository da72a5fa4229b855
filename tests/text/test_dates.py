from datetime import UTC, datetime, timedelta, timezone
from email.utils import format_datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vecsearch.text.dates import readings


def as_iso(cell):
    start = datetime(1970, 1, 1)
    return [(start + timedelta(microseconds=instant)).isoformat() for instant in readings(cell)]


@pytest.mark.parametrize(
    "cell",
    [
        "2015-03-04", "2015-3-4", " 2015/03/04 ", "2015.03.04", "20150304", "2015-W10-3",
        "2015年3月4日", "Wed Mar  4 00:00:00 2015",
        "4 March 2015", "4th of March, 2015", "March 4, 2015", "MAR. 4 2015", "04-Mar-15",
        "04MAR2015", "2015-Mar-04", "Wednesday, 4 March 2015", "2015-03-04 00:00:00+00",
        "2015-3-4T1:30+01:30", "2015-03-03 16:00:00 -0800", "2015-03-04 00:00:00 UTC",
        "2015-03-04 00:00:00 +0000 UTC", "2015-03-03t24:00:00z", "20150304T000000Z",
        "Tue, 3 Mar 2015 19:00:00 EST", "Wed Mar 04 00:00:00 +0000 2015",
        "Wed Mar 04 2015 01:00:00 GMT+0100 (Central European Time)", "Mar 4, 2015 at 12:00 AM",
        "12:00 a.m. 4 Mar 2015", "2015-03-04T00:00:00.000000000Z",
    ],
)  # fmt: skip
def test_spellings_of_one_instant(cell):
    assert as_iso(cell) == ["2015-03-04T00:00:00"]


@pytest.mark.parametrize(
    ("cell", "days"),
    [
        ("03/04/2024", ["2024-03-04", "2024-04-03"]),
        ("04.03.25", ["2004-03-25", "2025-03-04", "2025-04-03"]),
        ("25.03.24", ["2024-03-25", "2025-03-24"]),
        ("4/4/2024", ["2024-04-04"]),
        ("13/04/2024 10:00", ["2024-04-13"]),
        ("12/31/99", ["1999-12-31"]),
        ("2024-03", ["2024-03-01"]),
        ("Sept 2024", ["2024-09-01"]),
        *(
            (cell, [])
            for cell in ("", "N/A", "12", "may", "March 3", "45352", "2024-02-30", "10:30")
        ),
        ("2024-01-01 10:00 IST", []),
        ("2024-01-01 25:00", []),
        ("2024-01-01-12", []),
    ],
)
def test_cells_with_no_reading_one_or_several(cell, days):
    assert [moment[:10] for moment in as_iso(cell)] == days


@given(st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1)), st.integers(-48, 56))
def test_what_python_writes_reads_back(moment, quarters):
    moment = moment.replace(microsecond=0, tzinfo=timezone(timedelta(minutes=15 * quarters)))
    expected = [moment.astimezone(UTC).replace(tzinfo=None).isoformat()]
    for form in ("%a %b %d %H:%M:%S %z %Y", "%B %d, %Y %I:%M:%S %p %z", "%Y-%m-%d %H:%M:%S %z"):
        assert as_iso(moment.strftime(form)) == expected
    assert as_iso(moment.isoformat()) == as_iso(format_datetime(moment)) == expected


@given(st.lists(st.sampled_from([*"0129:-/.T +Z²٣", "2024", "mar", "pm", "0000"])).map("".join))
def test_any_cell_has_at_most_three_readings(cell):
    assert len(readings(cell)) <= 3
