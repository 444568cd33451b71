"""Measures hostcall against baselines, interleaved, so that both meet the same machine."""

import statistics
import sys

import chart
import egress_timings
import monty
import on_qemu
import options
import report
import resources
import session_resources
import session_timings
import timings
from host import Host

ROWS = session_timings.ROWS + timings.ROWS + egress_timings.ROWS + monty.ROWS + on_qemu.ROWS
GROUPS = session_resources.GROUPS | resources.GROUPS
ABILITIES = "what hostcall and Monty can run"


def time_row(row, host, smoke, table):
    """Adds the row to the table, and returns its ratio if both sides ran."""
    size = row.smoke_size if smoke else row.size
    ours, baseline = [], []
    try:
        for _ in range(1 if smoke else row.rounds):
            ours += row.ours(host, size)
            baseline += row.baseline(host, size)
    except timings.Unavailable as reason:
        figures = report.median_and_p99(ours) if ours else ("", "")
        table.add(row.name, *figures, f"not measured, as {reason}")
        return None
    # The peer's coarse clock may not move during a smoke run.
    ratio = statistics.median(ours) / max(statistics.median(baseline), 1)
    table.add(
        row.name,
        *report.median_and_p99(ours),
        row.baseline_name,
        *report.median_and_p99(baseline),
        report.ratio_text(ratio),
        report.verdict(ratio, row.must, smoke),
        report.verdict(ratio, row.goal, smoke, failure="not met"),
    )
    return ratio


def main():
    names = [*(row.name for row in ROWS), *GROUPS, ABILITIES]
    chosen = options.parse("scripts/bench", __doc__, names)
    host = Host(chosen.build)

    times = report.Table(
        ("Work", -33), ("Median", 9), ("p99", 9), ("Baseline", -18), ("Median", 9), ("p99", 9),
        ("Ratio", 6), ("Must", -11), ("Goal", -12),
    )  # fmt: skip
    rows = [row for row in ROWS if chosen.word in row.name]
    ratios = [(row, time_row(row, host, chosen.smoke, times)) for row in rows]

    uses = report.Table(("Resource", -64), ("Figure", 8), ("Unit", -11), ("At most", -10))
    for name, measure in GROUPS.items():
        for figure in measure(host, chosen.smoke) if chosen.word in name else []:
            verdict = report.verdict(figure.value, figure.most, chosen.smoke)
            uses.add(figure.name, f"{figure.value:z.2f}", figure.unit, verdict)

    abilities = report.Table(("A program that", -37), ("hostcall", -8), ("Monty", -5))
    if chosen.word in ABILITIES:
        monty.compare_abilities(host, abilities)

    if chosen.write:
        report.replace_section(report.PAGE, "abilities", abilities.markdown())
        report.write_tables("figures", "scripts/bench --write", times, uses)
        report.write_headline(times)
        # Rows without a target are for reference, and some would dwarf the rest.
        charted = [(row, ratio) for row, ratio in ratios if ratio and row.must]
        bars = {f"{row.name} / {row.baseline_name}": ratio for row, ratio in charted}
        report.PAGE.with_suffix(".svg").write_text(chart.draw(bars))
    return int(times.missed() or uses.missed())


if __name__ == "__main__":
    sys.exit(main())
