"""Draws the workers and the transfers of a trace: plot.py paje.trace[.xz] PICTURE.png [FROM_MS TO_MS]."""

import lzma
import shlex
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import matplotlib.pyplot as plt

Spans = dict[tuple[str, str], list[tuple[float, float]]]  # by row and task name: start and length
TRANSFERS = {"to": "to the GPU", "from": "from the GPU"}


def events(path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """A Paje file defines its own events, with the names of their fields."""
    layouts: dict[str, list[str]] = {}
    with (lzma.open if path.suffix == ".xz" else open)(path, "rt") as lines:
        for line in lines:
            words = shlex.split(line) if '"' in line else line.split()
            if words[:1] == ["%EventDef"]:
                layout = layouts[words[2]] = [words[1]]
            elif words[:1] == ["%"]:
                layout.append(words[1])
            elif words and words[0] in layouts:
                kind, *fields = layouts[words[0]]
                yield kind, dict(zip(fields, words[1:]))


def read(path: Path) -> Spans:
    spans: Spans = defaultdict(list)
    names: dict[str, str] = {}
    running: dict[str, tuple[float, str]] = {}
    sent: dict[str, float] = {}
    for kind, event in events(path):
        time = float(event.get("Time", 0))
        if kind == "PajeCreateContainer":
            names[event["Alias"]] = event["Name"]
        elif kind == "PajeSetState" and event["Type"] == "WS":
            worker = event["Container"]
            if worker in running:
                start, task = running.pop(worker)
                spans[names[worker], task].append((start, time - start))
            if event["Value"].islower():  # StarPU's own states have capitals
                running[worker] = time, event["Value"]
        elif kind == "PajeStartLink" and event["Type"] in ("F", "PF", "TF", "IF"):
            sent[event["Key"]] = time
        elif kind == "PajeEndLink" and event["Key"] in sent:
            start = sent.pop(event["Key"])
            row = TRANSFERS["from" if event["EndContainer"].endswith("mm0") else "to"]
            spans[row, "transfer"].append((start, time - start))
    return spans


def main(trace: str, picture: str, *window: str) -> None:
    spans = read(Path(trace))
    rows = sorted({row for row, _ in spans})
    tasks = sorted({task for _, task in spans})
    colours = {task: plt.get_cmap("tab20")((2 * k + k // 10) % 20) for k, task in enumerate(tasks)}
    figure, axes = plt.subplots(figsize=(12, 1.6 + 0.35 * len(rows)), layout="constrained")
    handles = {}
    for (row, task), bars in spans.items():
        axes.broken_barh(bars, (rows.index(row) - 0.4, 0.8), facecolors=colours[task], linewidth=0)
        handles[task] = plt.Rectangle((0, 0), 1, 1, color=colours[task])
    axes.set_yticks(range(len(rows)), rows)
    axes.invert_yaxis()
    axes.set_xlabel("milliseconds")
    if window:
        axes.set_xlim(*map(float, window))
    figure.legend(handles.values(), handles.keys(), loc="upper center", bbox_to_anchor=(0.5, 0), ncols=7, frameon=False)
    figure.savefig(picture, dpi=110, bbox_inches="tight")


if __name__ == "__main__":
    main(*sys.argv[1:])
