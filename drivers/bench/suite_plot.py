"""Draws time against size, for Starla and its fastest peer, as SVG."""

import math

from suite_jobs import SECTIONS
from suite_tables import Results
from svg import BOTTOM, LEFT, RIGHT, TOP, element, picture_of

PANELS = [
    ("Cholesky", "cholesky", "cholesky"),
    ("Inverse", "cholesky", "inverse"),
    ("Singular values", "values", "svd"),
]
"""The heading, the section, and the job of starla-bench."""
OTHER_SETTINGS = ("--precision", "--gpu-memory", "--cpus")
COLOURS = {"Starla": "#1565c0", "cuSOLVER": "#d9660b"}


def curves_of(results: Results, section: str, kind: str) -> dict[int, tuple[float, float]]:
    """By order, the seconds of both sides in FP64."""
    points = {}
    for job in SECTIONS[section].jobs:
        is_plain = job.command.startswith(kind) and not any(flag in job.command for flag in OTHER_SETTINGS)
        for comparison in results[section][job.command]["comparisons"] if is_plain else []:
            if comparison["peers"]:
                order = int(comparison["title"].split(":")[2].split("x")[0])
                points[order] = comparison["starla"][0]["seconds"], min(peer["seconds"] for peer in comparison["peers"])
    return dict(sorted(points.items()))


def panel_of(heading: str, points: dict[int, tuple[float, float]]) -> list[str]:
    low = math.floor(math.log10(min(map(min, points.values()))))
    high = math.floor(math.log10(max(map(max, points.values())))) + 1

    def x(order: int) -> float:
        return LEFT + (RIGHT - LEFT) * math.log(order / min(points)) / math.log(max(points) / min(points))

    def y(seconds: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * (math.log10(seconds) - low) / (high - low)

    parts = [element("text", heading, x=LEFT, y=TOP - 16, font_weight="bold")]
    for seconds in (10.0**power for power in range(low, high + 1)):
        parts.append(element("line", x1=LEFT, x2=RIGHT, y1=y(seconds), y2=y(seconds), stroke="#ddd"))
        label = f"{seconds:g} s" if seconds >= 1 else f"{1e3 * seconds:g} ms"
        parts.append(element("text", label, x=LEFT - 8, y=y(seconds) + 4, text_anchor="end"))
    parts += [element("text", order, x=x(order), y=BOTTOM + 18, text_anchor="middle") for order in points]
    parts.append(element("text", "n", x=(LEFT + RIGHT) / 2, y=BOTTOM + 36, text_anchor="middle"))
    for side, (name, colour) in enumerate(COLOURS.items()):
        places = [(x(order), y(seconds[side])) for order, seconds in points.items()]
        path = " ".join(f"{across:.1f},{down:.1f}" for across, down in places)
        parts.append(element("polyline", points=path, fill="none", stroke=colour, stroke_width=2))
        parts += [element("circle", cx=across, cy=down, r=3, fill=colour) for across, down in places]
        parts.append(element("text", name, x=LEFT + 6, y=TOP + 32 - 16 * side, fill=colour))
    return parts


def plot_of(results: Results) -> str:
    return picture_of([panel_of(heading, curves_of(results, section, kind)) for heading, section, kind in PANELS])
