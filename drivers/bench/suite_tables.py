"""Sets the suite's results as Markdown."""

import re
from collections.abc import Iterator
from typing import Any

from suite_jobs import Job, Section

Results = dict[str, dict[str, Any]]
"""By section and command: the machine, and the comparisons as STARLA_BENCH_LOG has them."""


def number(value: float | None) -> str:
    if value is None:
        return "-"
    if value == int(value) or abs(value) >= 100:
        return f"{value:.0f}"
    return f"{value:#.3g}".rstrip(".") if abs(value) >= 0.01 else f"{value:.1e}".replace("e-0", "e-")


def duration(seconds: float) -> str:
    return f"{number(seconds)} s" if seconds >= 1 else f"{number(1e3 * seconds)} ms"


def readable(title: str) -> str:
    """A generator by its size."""
    if not (sizes := re.match(r"gen:\w+:(\d+)(?:x(\d+))?", title)):
        return title
    return f"n = {sizes[1]}" if sizes[2] in (None, sizes[1]) else f"width {sizes[2]}"


def borrowed_peers(section: Section, measured: dict[str, Any], job: Job) -> list[Any]:
    lender = next(other for other in section.jobs if other.label == job.against)
    comparison = measured[lender.command]["comparisons"][0]
    return list(comparison["peers"][:1]) or [{**comparison["starla"][0], "name": f"Starla in {job.against}"}]


def lines_of(section: Section, measured: dict[str, Any]) -> Iterator[dict[str, str]]:
    """One for each pair of Starla and a peer."""
    for job in section.jobs:
        for comparison in measured[job.command]["comparisons"]:
            peers = borrowed_peers(section, measured, job) if job.against else comparison["peers"]
            for ours in comparison["starla"]:
                variant = ours["name"].removeprefix("Starla, ") if len(comparison["starla"]) > 1 else ""
                label = ", ".join(filter(None, [job.label.format(readable(comparison["title"])), variant]))
                for peer in peers or [None]:
                    yield {"job": label, "Starla": duration(ours["seconds"]), **cells_of(ours, peer)}


def cells_of(ours: Any, peer: Any) -> dict[str, str]:
    cells = {}
    if peer:
        ratio = peer["seconds"] / ours["seconds"]
        cells = {"peer": peer["name"], "its time": duration(peer["seconds"]), "ratio": number(ratio)}
    for key, value in ours["figures"].items():
        theirs = [peer["figures"][key]] if peer and key in peer["figures"] else []
        cells[key] = " / ".join(map(number, [value, *theirs]))
    return cells


def table_of(section: Section, measured: dict[str, Any]) -> str:
    lines = list(lines_of(section, measured))
    columns = list(dict.fromkeys(key for line in lines for key in line))
    rows = [columns, *([line.get(key, "") for key in columns] for line in lines)]
    text = [f"| {' | '.join(row)} |" for row in rows]
    text.insert(1, "|" + "---|" * len(columns))
    machines = dict.fromkeys(measured[job.command]["machine"] for job in section.jobs)
    return "\n".join([*text, "", f"On {'; '.join(machines)}.", ""])
