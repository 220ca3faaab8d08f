"""The table and the picture of drawn.py."""

import math
import statistics
from typing import Any

from svg import BOTTOM, LEFT, RIGHT, TOP, element, picture_of

Cell = dict[str, Any]
Results = dict[str, Any]
"""By family: the seed, the machine, and the cells by name."""

COLOURS = {
    "cholesky": "#0072b2",
    "solve": "#56b4e9",
    "inv": "#009e73",
    "qr": "#999999",
    "eigh": "#d55e00",
    "svd": "#e69f00",
    "expm": "#cc79a7",
}


def scored(family: Any) -> list[Cell]:
    """A cell has no score if Starla alone was right."""
    return [cell for cell in family["cells"].values() if cell["score"] is not None]


def summary_of(cells: list[Cell]) -> str:
    scores = [cell["score"] for cell in cells]
    if not scores:
        return ""
    return f"{statistics.geometric_mean(scores) if min(scores) > 0 else 0:.2f} ({min(scores):.2f})"


def table_of(results: Results) -> str:
    rows = [["family", "cells", "all", *(f"`{routine}`" for routine in COLOURS)], ["---"] * (3 + len(COLOURS))]
    for name, family in results.items():
        cells = scored(family)
        by_routine = [summary_of([cell for cell in cells if cell["routine"] == routine]) for routine in COLOURS]
        rows.append([name, str(len(cells)), summary_of(cells), *by_routine])
    machines = dict.fromkeys(f"Seed {family['seed']} on {family['machine']}." for family in results.values())
    return "".join(f"| {' | '.join(row)} |\n" for row in rows) + f"\n{' '.join(machines)}\n"


def panel_of(name: str, cells: list[Cell]) -> list[str]:
    """Both axes run between powers of two. A wrong result lies on the lower edge."""
    orders = [math.log2(cell["shape"][-1]) for cell in cells]
    scores = [math.log2(cell["score"] or 0.25) for cell in cells]
    left, right = math.floor(min(orders)), math.floor(max(orders)) + 1
    low, high = math.floor(min(*scores, -1)), math.ceil(max(*scores, 1))

    def x(power: float) -> float:
        return LEFT + (RIGHT - LEFT) * (power - left) / (right - left)

    def y(power: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * (power - low) / (high - low)

    parts = [element("text", name, x=LEFT, y=TOP - 16, font_weight="bold")]
    for power in range(low, high + 1):
        colour = "#ddd" if power else "black"
        parts.append(element("line", x1=LEFT, x2=RIGHT, y1=y(power), y2=y(power), stroke=colour))
        parts.append(element("text", f"{2.0**power:g}×", x=LEFT - 8, y=y(power) + 4, text_anchor="end"))
    for power in range(left, right + 1, 1 + (right - left) // 6):
        parts.append(element("text", 2**power, x=x(power), y=BOTTOM + 18, text_anchor="middle"))
    parts.append(element("text", "n", x=RIGHT, y=BOTTOM + 34, text_anchor="end"))
    for cell, order, score in zip(cells, orders, scores, strict=True):
        parts.append(element("circle", cx=x(order), cy=y(score), r=2.5, fill=COLOURS[cell["routine"]]))
    return parts


def plot_of(results: Results) -> str:
    panels = [panel_of(name, scored(family)) for name, family in results.items() if scored(family)]
    legend = " ".join(element("tspan", routine, fill=colour) for routine, colour in COLOURS.items())
    panels[0].append(element("text", legend, x=8, y=BOTTOM + 36, font_weight="bold"))
    return picture_of(panels)
