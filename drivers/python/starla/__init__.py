"""Tiled linear algebra on CPUs and NVIDIA GPUs.

The functions take arrays of NumPy, PyTorch and CuPy, SciPy's sparse matrices and linear operators, and the names of
files. Results return to the library and the device that the inputs came from. `last_report()` tells how they were
computed, and how good they are.
"""

from . import _core
from ._errors import LinAlgError, NoConvergence, ResourceError, StarlaWarning
from ._estimates import diag, trace
from ._operator import Operator
from ._partition import partition
from ._report import Report, last_report
from ._runtime import close, configure
from ._solvers import cholesky, gemm, inv, logdet, solve
from ._spectra import arnoldi, eigs, svd, svdvals
from ._structure import (
    block_diag,
    diagonal,
    identity,
    kron,
    kronsum,
    low_rank,
    matern,
    permutation,
    rbf,
    toeplitz,
    tril,
    triu,
)

__version__: str = _core.version
__all__ = [
    "LinAlgError",
    "NoConvergence",
    "Operator",
    "Report",
    "ResourceError",
    "StarlaWarning",
    "arnoldi",
    "block_diag",
    "cholesky",
    "close",
    "configure",
    "diag",
    "diagonal",
    "eigs",
    "gemm",
    "identity",
    "inv",
    "kron",
    "kronsum",
    "last_report",
    "logdet",
    "low_rank",
    "matern",
    "partition",
    "permutation",
    "rbf",
    "solve",
    "svd",
    "svdvals",
    "toeplitz",
    "trace",
    "tril",
    "triu",
]
