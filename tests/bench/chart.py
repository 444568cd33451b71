"""Draws each row's ratio to its baseline as an SVG bar chart."""

import math
from html import escape

WIDTH, LEFT, RIGHT, TOP, STEP = 860, 340, 60, 56, 28
INK, BAR = "#24292f", "#3572b0"


def text(x, y, words, anchor="start"):
    return f'<text x="{x:.1f}" y="{y}" text-anchor="{anchor}" fill="{INK}">{escape(words)}</text>'


def line(x, top, bottom, style):
    return f'<path d="M{x:.1f} {top}V{bottom}" {style}/>'


def box(x, y, width, height, colour):
    return f'<rect x="{x}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def draw(ratios):
    """`ratios` maps each bar's label to its length."""
    most = math.ceil(max(ratios.values()))
    unit = (WIDTH - LEFT - RIGHT) / most
    bottom = TOP + STEP * len(ratios)
    title = text(LEFT, 27, "Time divided by the baseline's; shorter is better")
    parts = [box(0, 0, WIDTH, bottom + 32, "#fff"), title]
    for tick in range(0, most + 1, math.ceil(most / 10)):
        parts.append(line(LEFT + tick * unit, TOP - 6, bottom, 'stroke="#d0d7de"'))
        parts.append(text(LEFT + tick * unit, bottom + 18, f"{tick}x", "middle"))
    for index, (label, ratio) in enumerate(ratios.items()):
        y = TOP + STEP * index
        parts += [
            text(LEFT - 10, y + 13, label, "end"),
            box(LEFT, y, ratio * unit, 18, BAR),
            text(WIDTH - 10, y + 13, f"{ratio:.2f}x", "end"),
        ]
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 32}" '
        'font-family="sans-serif" font-size="13">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])
