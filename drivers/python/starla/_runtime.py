"""Starts and ends the workers."""

import atexit
import os
import sys
from pathlib import Path
from typing import Any, Literal, NoReturn

from . import _core, _ranks
from ._report import choice

__all__ = ["close", "configure"]

PROGRAM = Path(_core.__file__).parent / "bin" / "starla"

# A self-contained wheel takes CUDA's libraries from NVIDIA's packages. The command and its programs inherit this.
if Path(_core.__file__).parents[1].joinpath("starla.libs").is_dir():
    for _folder in filter(Path.is_dir, (Path(entry, "nvidia/cu13/lib").absolute() for entry in sys.path)):
        os.environ.setdefault("STARLA_CUDA_LIBRARIES", str(_folder))

atexit.register(_core.close_at_exit)


def configure(
    *,
    cpus: int | None = None,
    gpus: int | None = None,
    gpu_memory: int | None = None,
    host_memory: int | None = None,
    scratch: str | os.PathLike[str] = "",
    trace: str | os.PathLike[str] = "",
    comm: Any = None,
    backend: Literal["auto", "cuda", "opencl"] = "auto",
) -> None:
    """Restarts the workers with these settings, as the command line's options of the same names. Budgets are in bytes.

    With an mpi4py communicator, all its ranks make the same calls and work together. Otherwise a process works alone.
    It frees every operator, as `close` does. After a failure, the defaults hold.
    """
    if comm is not None and not hasattr(comm, "py2f"):
        raise TypeError(f"comm must be a communicator of mpi4py, and is {comm!r}")
    handle = None if comm is None else comm.py2f()
    has_peers = bool(comm) and comm.size > 1
    _ranks.has_peers = False
    try:
        with _ranks.checked_by_all(comm if has_peers else None):
            kind = choice("backend", backend, _core.Backend)
            _core.configure(cpus, gpus, gpu_memory, host_memory, os.fspath(scratch), os.fspath(trace), handle, kind)
        start()
        _ranks.has_peers = has_peers
    except Exception:
        _core.configure(None, None, None, None, "", "", None, _core.Backend.auto)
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
