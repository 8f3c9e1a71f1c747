"""Times that are written with colons."""

import pytest

from mechfit.data.table.clocks import seconds


@pytest.mark.parametrize(
    ("text", "heading", "time"),
    [
        ("1:30", "Time (hh:mm)", 5400),
        ("1:30", "Time [min:sec]", 90),
        ("90:00,5", "t (mm:ss)", 5400.5),
        ("25:30", "Time ([h]:mm)", 91800),
        ("1:30", "Time", None),
        ("1:30", "Time (hh:mm:ss)", None),
        ("0:01:30", "", 90),
        ("1:30:00", "Time (hh:mm)", 5400),
        ("1:02:30", "d:hh:mm", 95400),
        ("1.02:00:30", "", 93630),
        ("-0:00:15", "", -15),
        ("1:75", "hh:mm", None),
    ],
)
def test_a_heading_says_what_the_parts_are(text, heading, time):
    assert seconds(text, heading) == time
