"""Tables for the terminal and for the docs."""

import os
import platform
import re
import statistics
import textwrap
from itertools import compress
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs/reference/performance.md"
MISSED = "MISSED"
# Columns that judge a figure. They are for whoever runs the benchmark, and stay out of the docs.
TARGETS = {"Must", "Goal", "At most"}


class Table:
    """Prints each line as it comes. A negative width aligns a column to the left."""

    def __init__(self, *columns):
        self.titles, self.widths = zip(*columns, strict=True)
        self.lines = []

    def add(self, *cells):
        if not self.lines:
            print()
            self.show(self.titles)
        self.lines.append([*cells] + [""] * (len(self.titles) - len(cells)))
        self.show(self.lines[-1])

    def show(self, cells):
        pairs = zip(cells, self.widths, strict=True)
        padded = (cell.rjust(width) if width > 0 else cell.ljust(-width) for cell, width in pairs)
        print("  ".join(padded).rstrip(), flush=True)

    def missed(self):
        return any(MISSED in cell for line in self.lines for cell in line)

    def markdown(self):
        rule = ["--:" if width > 0 else "---" for width in self.widths]
        shown = [title not in TARGETS for title in self.titles]
        lines = [self.titles, rule, *self.lines]
        return "\n".join(f"| {' | '.join(compress(line, shown))} |" for line in lines)


def duration(nanoseconds):
    return f"{nanoseconds / 1e3:.1f} us" if nanoseconds < 1e6 else f"{nanoseconds / 1e6:.1f} ms"


def median_and_p99(samples):
    p99 = sorted(samples)[len(samples) * 99 // 100]
    return duration(statistics.median(samples)), duration(p99)


def ratio_text(ratio):
    return f"{ratio:.2f}" if abs(ratio) >= 0.1 else f"{ratio:.4f}"


def verdict(figure, most, smoke, failure=MISSED):
    if most is None:
        return ""
    return f"{most:g}" if smoke else f"{most:g} {'met' if figure <= most else failure}"


def hardware():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
        f"{memory:.0f} GiB, {platform.freedesktop_os_release()['PRETTY_NAME']}, "
        f"Linux {platform.release().partition('-')[0]}, Python {platform.python_version()}"
    )


def replace_section(page, mark, *paragraphs):
    """Replaces what the page has between `<!-- MARK -->` and `<!-- /MARK -->`."""
    opening, closing = f"<!-- {mark} -->", f"<!-- /{mark} -->"
    before, _, rest = page.read_text().partition(opening)
    _, found, after = rest.partition(closing)
    if not found:
        raise SystemExit(f"{page} lacks {opening} and {closing}; put them around the figures")
    page.write_text("\n\n".join([before + opening, *paragraphs, closing + after]))


def write_tables(mark, command, *tables, page=PAGE):
    replace_section(page, mark, f"`{command}` on {hardware()}:", *map(Table.markdown, tables))


def write_headline(times):
    cells = {line[0]: line for line in times.lines}
    call, cold = cells["small call, Python"], cells["cold run"]
    execution, fork = cells["execution in a session"], cells["fork, execute and close"]
    ratio = times.titles.index("Ratio")
    headline = (
        f"An execution in a session takes {execution[1]} with one tool call, where ipykernel takes "
        f"{execution[4]} without the call. Forking a session that has imported pandas, executing "
        f"in the fork and closing it takes {fork[1]}, against {fork[4]} to start Python and import "
        "pandas. "
        f"A small call from sandboxed Python to a C function takes {call[1]}, {call[ratio]} times "
        f"a bare Python client and server on a Unix socket. A whole `hostcall run` takes "
        f"{cold[1]}, {cold[ratio]} times starting Python under bare bubblewrap."
    )
    replace_section(ROOT / "README.md", "headline", textwrap.fill(headline, 100))
