"""Fits a machine file's kernel times to this GPU: fit_kernels.py MACHINE.json ORDER...

Each job of `starla simulate` runs once on a single stream, and its trace is laid beside the simulator's list of the
same tasks. Runs are kept in the folder `fit`, and are not repeated, so they can come from another machine.
A single stream cannot show how kernels overlap, so each `gpu_share` is left as it is. So is each `split_speedup`.
"""

import json
import os
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls
from side_by_side import command

JOBS = ["cholesky", "inverse", "lu", "svd", "eigh", "svd --vectors", "eigh --vectors"]
TERMS = ["fixed_us", "us_per_launch", "us_per_gflop", "us_per_gb"]


def measured(job: str, order: str) -> list[tuple[str, float]]:
    """The kernels of the timed graph and their microseconds, in the order of submission."""
    folder = Path("fit", f"{job}-{order}".replace(" ", ""))
    if not folder.exists():
        os.environ["STARPU_NWORKER_PER_CUDA"] = "1"
        command(*job.split(), f"gen:spd:{order}", "--gpus", 1, "--resident", "--repeat", 1, "--trace", folder)
    events = [
        line.split()
        for line in (folder / "paje.trace").read_text().splitlines()
        if "prog_event" in line and "graph_" in line
    ]
    begin, end = (float(event[1]) for event in events[-2:])
    tasks = []
    for text in (folder / "tasks.rec").read_text().split("\n\n"):
        task = dict(line.split(": ", 1) for line in text.splitlines() if ": " in line)
        if "Model" in task and begin <= float(task.get("StartTime", -1)) <= end:
            took = float(task["EndTime"]) - float(task["StartTime"])
            tasks.append((int(task["SubmitOrder"]), task["Model"], 1e3 * took))
    return [(kernel, took) for _, kernel, took in sorted(tasks)]


def listed(job: str, order: str, machine: str) -> list[tuple[str, list[float]]]:
    """The same kernels, and the amounts that the terms multiply."""
    folder = Path("fit", "simulated")
    command("simulate", *job.split(), f"gen:spd:{order}", "--gpus", 1, "--machine", machine, "--trace", folder)
    timed = (folder / "graph.txt").read_text().partition("graph_begins\n")[2].partition("graph_ends\n")[0]
    tasks = [line.split() for line in timed.splitlines() if line.startswith("task ")]
    return [(task[1], [1, float(task[11]), float(task[9]) / 1e9, float(task[10]) / 1e9]) for task in tasks]


def fitted(rows: NDArray[np.float64]) -> dict[str, float]:
    """Tasks of one size cannot tell the terms apart, so each further term must earn its place."""
    table = rows / np.sqrt(rows[:, -1:])  # long tasks count for more, but not for all
    best, least = np.zeros(len(TERMS)), np.inf
    for chosen in ([2], [3], [0, 2], [0, 3], [1, 2], [0, 2, 3], [0, 1, 2, 3]):
        terms, error = nnls(table[:, chosen], table[:, -1])
        if error < 0.8 * least:
            best, least = np.zeros(len(TERMS)), error
            best[chosen] = terms
    return {name: float(f"{x:.4g}") for name, x in zip(TERMS, best, strict=True)}


def main(machine: str, *orders: str) -> None:
    samples = defaultdict(list)
    for job in JOBS:
        for order in orders:
            real, planned = measured(job, order), listed(job, order, machine)
            if [kernel for kernel, _ in real] != [kernel for kernel, _ in planned]:
                sys.exit(f"the tasks of {job} at order {order} are not the simulator's")
            for (kernel, took), (_, amounts) in zip(real, planned, strict=True):
                samples[kernel].append([*amounts, took])
    described = json.loads(Path(machine).read_text())
    for kernel, rows in sorted(samples.items()):
        times = {**described["kernels"].get(kernel, {}), **fitted(np.array(rows))}
        described["kernels"][kernel] = times | {"gpu_share": times.get("gpu_share", 1)}
    kernels = ",\n".join(f'    "{name}": {json.dumps(times)}' for name, times in described.pop("kernels").items())
    Path(machine).write_text(f'{json.dumps(described, indent=2)[:-2]},\n  "kernels": {{\n{kernels}\n  }}\n}}\n')


if __name__ == "__main__":
    main(*sys.argv[1:])
