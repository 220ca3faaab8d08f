"""Differentiable linear algebra on PyTorch's tensors, and on operators made of them.

The functions have the arguments of `torch.linalg`, with leading batch dimensions, and the operators those of their
namesakes in `starla`. A derivative that does not exist raises `LinAlgError`, and one that is not built
`NotImplementedError`.
"""

from ._cholesky import cholesky, cholesky_ex
from ._derivatives import hessian, jacobian
from ._determinants import det
from ._eigh import eigh, eigvalsh
from ._functions import expm, logm, matrix_exp, matrix_power, powm, sqrtm
from ._kernels import matern, periodic, rbf
from ._least_squares import cond, lstsq, matrix_rank, pinv
from ._lu import lu_factor, lu_solve
from ._operator import Operator
from ._ops import LinAlgError
from ._polar import polar
from ._qr import qr
from ._solvers import diag, inv, logdet, slogdet, solve, trace
from ._structure import (
    block_diag,
    diagonal,
    fft,
    hadamard,
    hstack,
    identity,
    kron,
    kronsum,
    low_rank,
    permutation,
    toeplitz,
    tril,
    triu,
    vstack,
)
from ._svd import svd, svdvals
from ._systems import inv_ex, solve_ex
from ._triangular import cholesky_inverse, cholesky_solve, solve_triangular

__all__ = [
    "LinAlgError",
    "Operator",
    "block_diag",
    "cholesky",
    "cholesky_ex",
    "cholesky_inverse",
    "cholesky_solve",
    "cond",
    "det",
    "diag",
    "diagonal",
    "eigh",
    "eigvalsh",
    "expm",
    "fft",
    "hadamard",
    "hessian",
    "hstack",
    "identity",
    "inv",
    "inv_ex",
    "jacobian",
    "kron",
    "kronsum",
    "logdet",
    "logm",
    "low_rank",
    "lstsq",
    "lu_factor",
    "lu_solve",
    "matern",
    "matrix_exp",
    "matrix_power",
    "matrix_rank",
    "periodic",
    "permutation",
    "pinv",
    "polar",
    "powm",
    "qr",
    "rbf",
    "slogdet",
    "solve",
    "solve_ex",
    "solve_triangular",
    "sqrtm",
    "svd",
    "svdvals",
    "toeplitz",
    "trace",
    "tril",
    "triu",
    "vstack",
]
