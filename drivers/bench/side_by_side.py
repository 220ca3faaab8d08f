"""What the comparisons with Python libraries share."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

BIN = Path(os.environ.get("STARLA_BIN", Path(__file__).parents[2] / "build" / "bin"))
Result = TypeVar("Result")
Rows = Mapping[str, tuple[float, Mapping[str, float]]]
"""By name: the seconds, and the other figures."""


def command(*words: object) -> Any:
    """The JSON of a run of the command line."""
    line = [str(word) for word in [BIN / "starla", *words, "--json"]]
    return json.loads(subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout)


def details() -> dict[str, Any]:
    """Of the last call of the Python package: its report's own figures and the shared ones."""
    found = sys.modules["starla"].last_report()
    return {**vars(found), **found.details}


def gpu_traffic(result: Any) -> dict[str, float]:
    moved = result["bytes_to_gpu"] + result["bytes_from_gpu"]
    return {"GPU GiB": result["gpu_peak_bytes"] / 2**30, "GiB moved": moved / 2**30}


def timed(
    work: Callable[[], Result], repeat: int, wait: Callable[[], object] = lambda: None, patience: float = 10
) -> tuple[float, Result]:
    """The median time after a warm-up, and the last result. A first run of over `patience` seconds stands alone."""
    seconds = []
    for _ in range(repeat + 1):
        wait()
        start = time.perf_counter()
        result = work()
        wait()
        seconds.append(time.perf_counter() - start)
        if seconds[0] > patience:
            return seconds[0], result
    return statistics.median(seconds[1:]), result


def records_of(rows: Rows) -> list[dict[str, Any]]:
    return [{"name": name, "seconds": seconds, "figures": figures} for name, (seconds, figures) in rows.items()]


def report(title: str, ours: Rows, peers: Rows) -> None:
    """Prints a comparison, and appends it to the file that STARLA_BENCH_LOG names, as starla-bench does."""
    print(title)
    for name, (seconds, figures) in {**ours, **peers}.items():
        ratios = [f"peer / this {theirs / seconds:.2f}" for theirs, _ in peers.values() if name in ours]
        others = [f"{key} {value:.5g}" for key, value in figures.items()]
        print(f"  {name:<28}{seconds * 1e3:>12.3f} ms", *ratios, *others, sep="   ", flush=True)
    if "STARLA_BENCH_LOG" in os.environ:
        with open(os.environ["STARLA_BENCH_LOG"], "a") as log:
            print(json.dumps({"title": title, "starla": records_of(ours), "peers": records_of(peers)}), file=log)


def replace_table(page: Path, name: str, table: str) -> None:
    """Puts a table between the comments that mark its place in a page of the manual."""
    before, opening, rest = page.read_text().partition(f"<!-- {name} -->\n")
    _, closing, after = rest.partition("<!-- end -->")
    if not closing:
        sys.exit(f"{page} has no place for the table {name}")
    page.write_text(before + opening + table + closing + after)
