"""What the comparisons with Python libraries share."""

import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

BIN = Path(os.environ.get("STARLA_BIN", Path(__file__).parents[2] / "build" / "bin"))
Result = TypeVar("Result")


def starla(*words: object) -> Any:
    """The JSON of a run."""
    command = [str(word) for word in [BIN / "starla", *words, "--json"]]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def timed(work: Callable[[], Result], repeat: int, wait: Callable[[], object] = lambda: None) -> tuple[float, Result]:
    """The median time after a warm-up, and the last result."""
    seconds = []
    for _ in range(repeat + 1):
        wait()
        start = time.perf_counter()
        result = work()
        wait()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[1:]), result


def print_table(rows: Mapping[str, tuple[float, Mapping[str, float]]]) -> None:
    """Each row has its seconds and its other figures. The peer comes last."""
    peer_seconds, columns = list(rows.values())[-1]
    print(f"{'':<22}{'ms':>10}{'peer / this':>14}" + "".join(f"{name:>18}" for name in columns))
    for name, (seconds, figures) in rows.items():
        others = "".join(f"{figures[column]:>18.5g}" for column in columns)
        print(f"{name:<22}{seconds * 1e3:>10.3f}{peer_seconds / seconds:>14.2f}{others}", flush=True)
