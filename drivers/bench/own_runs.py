"""Measures Starla against itself: own_runs.py once|first|ranks COMMAND INPUT [OPTION...].

once    one run
first   the first run on a machine, with no calibration files, beside the next process
ranks   4 ranks that share out the cores, beside one process, with the peak memory of the largest
"""

import json
import os
import subprocess
import sys
import tempfile

from side_by_side import BIN, command, gpu_traffic, report

LAUNCHER = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "4"]


def once(*words: str) -> None:
    result = command(*words)
    figures = ({"cut": result["cut"]} if "cut" in result else {}) | gpu_traffic(result)
    if "check" in result:
        figures["error"] = result["check"]["ratio"]
        figures["% of tasks on CPUs"] = 100 * result["tasks"]["cpu"] / sum(result["tasks"].values())
    report(words[1], {"Starla": (result["seconds"], figures)}, {})


def first(*words: str) -> None:
    with tempfile.TemporaryDirectory() as os.environ["STARPU_PERF_MODEL_DIR"]:
        cold, warm = (command(*words)["seconds"] for _ in range(2))
    report(words[1], {"Starla": (cold, {})}, {"the next process": (warm, {})})


def seconds_and_memory(*line: str) -> tuple[float, dict[str, float]]:
    with subprocess.Popen([*line, "--json"], stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), line)
    return json.loads(output)["seconds"], {"host GiB": usage.ru_maxrss / 2**20}


def ranks(*words: str) -> None:
    line = [str(BIN / "starla"), *words]
    report(words[1], {"Starla": seconds_and_memory(*LAUNCHER, *line)}, {"one rank": seconds_and_memory(*line)})


if __name__ == "__main__":
    {"once": once, "first": first, "ranks": ranks}[sys.argv[1]](*sys.argv[2:])
