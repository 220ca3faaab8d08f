"""Differentiable linear algebra on PyTorch's tensors, and on operators made of them.

The functions have the arguments of `torch.linalg`, with leading batch dimensions, and the operators those of their
namesakes in `starla`. A derivative that does not exist raises `starla.LinAlgError`, and one that is not built
`NotImplementedError`.
"""

from ._derivatives import hessian, jacobian
from ._factors import cholesky, lstsq, qr
from ._functions import expm, logm, powm, sqrtm
from ._kernels import matern, periodic, rbf
from ._operator import Operator
from ._solvers import diag, inv, logdet, slogdet, solve, trace
from ._spectra import eigh, eigvalsh, svd, svdvals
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

__all__ = [
    "Operator",
    "block_diag",
    "cholesky",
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
    "jacobian",
    "kron",
    "kronsum",
    "logdet",
    "logm",
    "low_rank",
    "lstsq",
    "matern",
    "periodic",
    "permutation",
    "powm",
    "qr",
    "rbf",
    "slogdet",
    "solve",
    "sqrtm",
    "svd",
    "svdvals",
    "toeplitz",
    "trace",
    "tril",
    "triu",
    "vstack",
]
