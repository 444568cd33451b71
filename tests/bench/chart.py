"""Draws each row's ratio to its baseline as an SVG bar chart."""

import math
from html import escape

WIDTH, LEFT, RIGHT, TOP, STEP = 860, 340, 60, 56, 28
INK, GOAL, MUST, MISSED = "#24292f", "#2b7a4b", "#3572b0", "#c2412d"


def text(x, y, words, anchor="start"):
    return f'<text x="{x:.1f}" y="{y}" text-anchor="{anchor}" fill="{INK}">{escape(words)}</text>'


def line(x, top, bottom, style):
    return f'<path d="M{x:.1f} {top}V{bottom}" {style}/>'


def box(x, y, width, height, colour):
    return f'<rect x="{x}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def legend():
    for x, colour, words in (0, GOAL, "goal met"), (100, MUST, "must met"), (200, MISSED, "missed"):
        yield box(LEFT + x, 16, 12, 12, colour)
        yield text(LEFT + x + 18, 27, words)
    yield line(LEFT + 296, 13, 31, f'stroke="{INK}" stroke-width="2"')
    yield text(LEFT + 304, 27, "must")
    yield text(LEFT - 10, 27, "Time over the baseline's; shorter is better", "end")


def draw(ratios):
    """`ratios` holds pairs of a row that has targets and its ratio."""
    most = math.ceil(max(max(ratio, row.must) for row, ratio in ratios))
    unit = (WIDTH - LEFT - RIGHT) / most
    bottom = TOP + STEP * len(ratios)
    parts = [box(0, 0, WIDTH, bottom + 32, "#fff"), *legend()]
    for tick in range(0, most + 1, math.ceil(most / 10)):
        parts.append(line(LEFT + tick * unit, TOP - 6, bottom, 'stroke="#d0d7de"'))
        parts.append(text(LEFT + tick * unit, bottom + 18, f"{tick}x", "middle"))
    for index, (row, ratio) in enumerate(ratios):
        y = TOP + STEP * index
        colour = GOAL if ratio <= row.goal else MUST if ratio <= row.must else MISSED
        parts += [
            text(LEFT - 10, y + 13, f"{row.name} / {row.baseline_name}", "end"),
            box(LEFT, y, ratio * unit, 18, colour),
            line(LEFT + row.must * unit, y - 2, y + 20, f'stroke="{INK}" stroke-width="2"'),
            text(WIDTH - 10, y + 13, f"{ratio:.2f}x", "end"),
        ]
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 32}" '
        'font-family="sans-serif" font-size="13">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])
