"""A sandbox that hostcall makes has the host's time zone."""

import shutil

import pytest

CODE = "import time; print(*(time.strftime('%z', time.localtime(t)) for t in (1.705e9, 1.72e9)))"


@pytest.mark.parametrize(
    ("zone", "offsets"),
    [
        ("Europe/Berlin", "+0100 +0200"),
        (":/usr/share/zoneinfo/Asia/Tokyo", "+0900 +0900"),
        ("<+0545>-5:45", "+0545 +0545"),
        ("", "+0000 +0000"),
    ],
)
def test_each_form_of_tz_reaches_the_guest(host, zone, offsets):
    host.env["TZ"] = zone
    assert host.output(CODE) == offsets


def test_a_zone_file_that_the_guest_cannot_see_gives_its_rule(host):
    host.env["TZ"] = str(shutil.copy("/usr/share/zoneinfo/America/New_York", host.dir / "zone"))
    assert host.output(CODE) == "-0500 -0400"
