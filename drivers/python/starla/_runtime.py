"""Starts and ends the workers."""

import atexit
import os
import sys
from pathlib import Path
from typing import NoReturn

from . import _core

PROGRAM = Path(_core.__file__).parent / "bin" / "starla"

atexit.register(_core.close_at_exit)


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
    try:
        _core.configure(cpus, gpus, gpu_memory, host_memory, os.fspath(scratch), os.fspath(trace))
        start()
    except Exception:
        _core.configure(None, None, None, None, "", "")
        raise


def close() -> None:
    """Ends the workers, writes the trace if there is one, and frees every operator. The next call starts anew."""
    if _core.is_running():
        _core.close()


def start() -> None:
    if not _core.is_running():
        _core.start()


def run_command_line() -> NoReturn:
    os.execv(PROGRAM, ["starla", *sys.argv[1:]])
