"""Measures the figures of the manual, and rewrites its tables and its plot."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from peer_versions import version_of
from side_by_side import BIN, command, replace_table
from suite_jobs import SECTIONS, Job, Section
from suite_plot import plot_of
from suite_tables import Results, table_of

FOLDER = Path(__file__).parent


def describe_machine(section: Section, gpus: list[Any]) -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = f"{section.cores or len(os.sched_getaffinity(0))} cores of {processor[1] if processor else 'a CPU'}"
    peers = ", ".join(f"{peer} {version_of(peer)}" for peer in section.peers)
    return (f"{gpus[0]['name']} and {cores}" if section.needs_gpu else cores) + (f", against {peers}" if peers else "")


def run_job(job: Job, cores: int | None) -> list[Any] | None:
    """Its comparisons, or None if it fails."""
    words = [os.path.expandvars(word) for word in job.command.split()]
    program = [sys.executable, str(FOLDER / words.pop(0))] if words[0].endswith(".py") else [str(BIN / "starla-bench")]
    packages = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(BIN.parent / "python")]))
    print(f"$ {job.command}", flush=True)
    with tempfile.NamedTemporaryFile("r") as log:
        done = subprocess.run(
            [*program, *words],
            env={**os.environ, "STARLA_BENCH_LOG": log.name, "PYTHONPATH": packages},
            preexec_fn=lambda: os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores]),
            check=False,
        )
        return [json.loads(line) for line in log] if done.returncode == 0 else None


def measure(names: list[str], results: Results, path: Path) -> list[str]:
    """Adds what `results` lacks, and gives what could not be measured."""
    gpus = command("info")["gpus"]
    missing = []
    for name in names:
        section = SECTIONS[name]
        for job in section.jobs:
            if job.command in results.get(name, {}):
                continue
            can_run = (gpus or not section.needs_gpu) and (section.cores or 1) <= len(os.sched_getaffinity(0))
            comparisons = run_job(job, section.cores) if can_run else None
            if comparisons is None:
                missing.append(f"{name}: {job.command}" if can_run else f"{name}, for which this machine is too small")
                continue
            measured = {"machine": describe_machine(section, gpus), "comparisons": comparisons}
            results.setdefault(name, {})[job.command] = measured
            path.write_text(json.dumps(results))
    return list(dict.fromkeys(missing))


def rewrite(docs: Path, results: Results) -> None:
    """A table changes only when all its jobs have been measured."""
    complete = [
        name for name, section in SECTIONS.items() if all(job.command in results.get(name, {}) for job in section.jobs)
    ]
    for name in complete:
        replace_table(docs / "benchmarks.md", name, table_of(SECTIONS[name], results[name]))
    if {"cholesky", "values"} <= set(complete):
        (docs / "against-size.svg").write_text(plot_of(results))


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench all", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)}; by default all")
    parser.add_argument(
        "--results",
        type=Path,
        default=BIN.parent / "benchmarks.json",
        help="what this file holds is not measured again, so a run can be resumed, also on another machine",
    )
    parser.add_argument("--docs", type=Path, default=FOLDER.parents[1] / "docs", help="the folder of the pages")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"{', '.join(unknown)} is none of {', '.join(SECTIONS)}")
    results = json.loads(arguments.results.read_text()) if arguments.results.exists() else {}
    missing = measure(arguments.sections or list(SECTIONS), results, arguments.results)
    rewrite(arguments.docs, results)
    if missing:
        sys.exit("\n  ".join(["Not measured:", *missing]))


if __name__ == "__main__":
    main()
