"""Starts and ends the workers."""

import atexit
import os
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

from . import _core

PROGRAM = Path(_core.__file__).parent / "bin" / "starla"

_wants_gpus = True


def configure(
    *,
    cpus: int | None = None,
    gpus: int | None = None,
    gpu_memory: int | None = None,
    host_memory: int | None = None,
    scratch: str | os.PathLike[str] = "",
    trace: str | os.PathLike[str] = "",
) -> None:
    """Restarts the workers with these settings, as the command line's options of the same names. Budgets are in bytes.

    It frees every operator, as `close` does. After a failure, the defaults hold.
    """
    global _wants_gpus
    _core.configure(cpus, gpus, gpu_memory, host_memory, os.fspath(scratch), os.fspath(trace))
    _wants_gpus = gpus != 0
    try:
        start()
    except Exception:
        _core.configure(None, None, None, None, "", "")
        _wants_gpus = True
        raise


@atexit.register
def close() -> None:
    """Ends the workers, writes the trace if there is one, and frees every operator. The next call starts anew."""
    if _core.is_running():
        _core.close()


def start() -> None:
    if _core.is_running():
        return
    # StarPU resets the GPUs when it first measures the bus, which would destroy this program's arrays on them.
    if _core.is_built_with_cuda() and _wants_gpus and _has_gpu_driver():
        alone = {name: value for name, value in os.environ.items() if not name.startswith(("OMPI_", "PMIX_", "PMI_"))}
        subprocess.run([PROGRAM, "info"], env=alone, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    _core.start()


def _has_gpu_driver() -> bool:
    return b"libcuda.so" in Path("/proc/self/maps").read_bytes()


def run_command_line() -> NoReturn:
    os.execv(PROGRAM, ["starla", *sys.argv[1:]])
