"""Tiled linear algebra on CPUs and NVIDIA GPUs.

The functions take arrays of NumPy, PyTorch and CuPy, SciPy's sparse matrices and linear operators, and the names of
files. Results return to the library and the device that the inputs came from. `last_report()` tells how they were
computed, and how good they are.
"""

# ruff: noqa: F403
import typing as _typing

from . import _loading  # noqa: F401

# isort: split
from . import _core, _ranks
from ._eigh import *
from ._errors import *
from ._estimates import *
from ._factors import *
from ._functions import *
from ._operator import *
from ._partition import *
from ._report import *
from ._runtime import *
from ._solvers import *
from ._spectra import *
from ._structure import *

__version__: str = _core.version()
# Each module lists its public names in its own __all__, where type checkers find them too.
if not _typing.TYPE_CHECKING:
    __all__ = [name for name in dir() if not name.startswith("_")]

_ranks.join_functions(globals(), but={"close", "configure", "last_report"})
