import enum
from collections.abc import Sequence
from typing import Annotated, overload

import numpy
from numpy.typing import NDArray

def version() -> str: ...
def configure(
    cpus: int | None,
    gpus: int | None,
    gpu_memory: int | None,
    host_memory: int | None,
    scratch: str,
    trace: str,
    comm: int | None,
) -> None: ...
def start() -> None: ...
def close() -> None: ...
def close_at_exit() -> None: ...
def is_running() -> bool: ...

class Precision(enum.Enum):
    f64 = 0

    f32 = 1

    f16 = 2

    bf16 = 3

    c128 = 4

    c64 = 5

    @staticmethod
    def spellings() -> list[tuple[str, Precision]]: ...

class Uplo(enum.Enum):
    lower = 0

    upper = 1

    @staticmethod
    def spellings() -> list[tuple[str, Uplo]]: ...

class Math(enum.Enum):
    strict = 0

    fast = 1

    @staticmethod
    def spellings() -> list[tuple[str, Math]]: ...

class SolveMethod(enum.Enum):
    auto = 0

    cholesky = 1

    lu = 5

    qr = 2

    cg = 3

    gmres = 4

    @staticmethod
    def spellings() -> list[tuple[str, SolveMethod]]: ...

class LogdetMethod(enum.Enum):
    auto = 0

    cholesky = 1

    lu = 4

    qr = 2

    slq = 3

    @staticmethod
    def spellings() -> list[tuple[str, LogdetMethod]]: ...

class SvdMethod(enum.Enum):
    auto = 0

    two_stage = 1

    gram = 2

    randomized = 3

    @staticmethod
    def spellings() -> list[tuple[str, SvdMethod]]: ...

class Which(enum.Enum):
    LM = 0

    SM = 1

    LR = 2

    SR = 3

    @staticmethod
    def spellings() -> list[tuple[str, Which]]: ...

class EigMethod(enum.Enum):
    auto = 0

    arnoldi = 1

    lanczos = 2

    lobpcg = 3

    @staticmethod
    def spellings() -> list[tuple[str, EigMethod]]: ...

class Preconditioner(enum.Enum):
    auto = 0

    none = 1

    jacobi = 2

    polynomial = 3

    multilevel = 4

    @staticmethod
    def spellings() -> list[tuple[str, Preconditioner]]: ...

class Estimator(enum.Enum):
    auto = 0

    exact = 1

    hutchinson = 2

    hutch__ = 3

    xtrace = 4

    xdiag = 5

    @staticmethod
    def spellings() -> list[tuple[str, Estimator]]: ...

class Probe(enum.Enum):
    rademacher = 0

    normal = 1

    @staticmethod
    def spellings() -> list[tuple[str, Probe]]: ...

class Laplacian(enum.Enum):
    auto = 0

    combinatorial = 1

    normalized = 2

    generalized = 3

    @staticmethod
    def spellings() -> list[tuple[str, Laplacian]]: ...

def promoted_precision(arg0: Precision, arg1: Precision, /) -> Precision: ...
def working_precision(arg: Precision, /) -> Precision: ...

class Options:
    def __init__(self, math: Math, check: bool, seed: int) -> None: ...

class Report:
    @property
    def method(self) -> str: ...
    @property
    def seconds(self) -> float: ...
    @property
    def cpu_tasks(self) -> int: ...
    @property
    def cuda_tasks(self) -> int: ...
    @property
    def bytes_to_gpu(self) -> int: ...
    @property
    def bytes_from_gpu(self) -> int: ...
    @property
    def gpu_peak_bytes(self) -> int: ...
    @property
    def warnings(self) -> list[str]: ...
    @property
    def check(self) -> float | None: ...

class Solution:
    @property
    def residual(self) -> float: ...
    @property
    def converged(self) -> bool: ...
    @property
    def iterations(self) -> int: ...
    @property
    def report(self) -> Report: ...

class LogDeterminant:
    @property
    def value(self) -> float: ...
    @property
    def sign(self) -> complex | None: ...
    @property
    def standard_error(self) -> float: ...
    @property
    def converged(self) -> bool: ...
    @property
    def is_real(self) -> bool: ...
    @property
    def report(self) -> Report: ...

class LstsqSolution:
    @property
    def rank(self) -> int: ...
    @property
    def residual(self) -> float: ...
    @property
    def report(self) -> Report: ...
    @property
    def residual_norms(self) -> NDArray[numpy.float64]: ...
    @property
    def singular_values(self) -> NDArray[numpy.float64]: ...

class Centring:
    @property
    def means(self) -> NDArray[numpy.complex128]: ...
    @property
    def explained_variance(self) -> NDArray[numpy.float64]: ...
    @property
    def explained_variance_ratio(self) -> NDArray[numpy.float64]: ...

class Svd:
    @property
    def centring(self) -> Centring | None: ...
    @property
    def passes(self) -> int: ...
    @property
    def converged(self) -> bool: ...
    @property
    def report(self) -> Report: ...
    @property
    def values(self) -> NDArray[numpy.float64]: ...
    @property
    def residuals(self) -> NDArray[numpy.float64]: ...

class Eigh:
    @property
    def report(self) -> Report: ...
    @property
    def values(self) -> NDArray[numpy.float64]: ...

class Eigenpairs:
    @property
    def pair_converged(self) -> list[bool]: ...
    @property
    def converged(self) -> bool: ...
    @property
    def products(self) -> int: ...
    @property
    def restarts(self) -> int: ...
    @property
    def report(self) -> Report: ...
    @property
    def values(self) -> NDArray[numpy.complex128]: ...
    @property
    def residuals(self) -> NDArray[numpy.float64]: ...

class ArnoldiDecomposition:
    @property
    def breakdowns(self) -> list[int]: ...
    @property
    def report(self) -> Report: ...
    @property
    def ritz_values(self) -> NDArray[numpy.complex128]: ...

class Estimate:
    @property
    def standard_error(self) -> float: ...
    @property
    def products(self) -> int: ...
    @property
    def converged(self) -> bool: ...
    @property
    def rule(self) -> str: ...
    @property
    def report(self) -> Report: ...

class Trace(Estimate):
    @property
    def value(self) -> complex: ...

class Diagonal(Estimate):
    @property
    def values(self) -> NDArray[numpy.complex128]: ...
    @property
    def standard_errors(self) -> NDArray[numpy.float64]: ...

class Partition:
    @property
    def cut(self) -> float: ...
    @property
    def imbalance(self) -> float: ...
    @property
    def balanced(self) -> bool: ...
    @property
    def part_sizes(self) -> list[int]: ...
    @property
    def part_weights(self) -> list[int]: ...
    @property
    def report(self) -> Report: ...
    @property
    def labels(self) -> NDArray[numpy.int32]: ...

class Held:
    @property
    def shape(self) -> tuple[int, int]: ...
    @property
    def precision(self) -> Precision: ...
    @property
    def is_hermitian(self) -> bool: ...

class Target:
    def __init__(self, array: NDArray, stream: int) -> None: ...

def matrix_of(
    array: Annotated[NDArray, dict(writable=False)], name: str, precision: Precision, tile: int | None, stream: int
) -> Held: ...
def form(a: Held, tile: int | None) -> Held: ...
def copy_into(arg0: Held, arg1: Target, /) -> None: ...
def function_float64(arg0: int, arg1: int, arg2: object, arg3: bool, /) -> Held: ...
@overload
def sparse(
    cols: int,
    starts: Annotated[NDArray[numpy.int64], dict(shape=(None,), order="C", device="cpu", writable=False)],
    columns: Annotated[NDArray[numpy.int64], dict(shape=(None,), order="C", device="cpu", writable=False)],
    values: Annotated[NDArray[numpy.float64], dict(shape=(None,), order="C", device="cpu", writable=False)],
    tile: int | None,
) -> Held: ...
@overload
def sparse(
    cols: int,
    starts: Annotated[NDArray[numpy.int64], dict(shape=(None,), order="C", device="cpu", writable=False)],
    columns: Annotated[NDArray[numpy.int64], dict(shape=(None,), order="C", device="cpu", writable=False)],
    values: Annotated[NDArray[numpy.float32], dict(shape=(None,), order="C", device="cpu", writable=False)],
    tile: int | None,
) -> Held: ...
@overload
def sparse(
    cols: int,
    starts: Annotated[NDArray[numpy.int64], dict(shape=(None,), order="C", device="cpu", writable=False)],
    columns: Annotated[NDArray[numpy.int64], dict(shape=(None,), order="C", device="cpu", writable=False)],
    values: Annotated[NDArray[numpy.complex128], dict(shape=(None,), order="C", device="cpu", writable=False)],
    tile: int | None,
) -> Held: ...
@overload
def sparse(
    cols: int,
    starts: Annotated[NDArray[numpy.int64], dict(shape=(None,), order="C", device="cpu", writable=False)],
    columns: Annotated[NDArray[numpy.int64], dict(shape=(None,), order="C", device="cpu", writable=False)],
    values: Annotated[NDArray[numpy.complex64], dict(shape=(None,), order="C", device="cpu", writable=False)],
    tile: int | None,
) -> Held: ...
def function_float32(arg0: int, arg1: int, arg2: object, arg3: bool, /) -> Held: ...
def function_complex128(arg0: int, arg1: int, arg2: object, arg3: bool, /) -> Held: ...
def function_complex64(arg0: int, arg1: int, arg2: object, arg3: bool, /) -> Held: ...
def dense(arg: Held, /) -> Held: ...
def identity(arg0: int, arg1: Precision, /) -> Held: ...
def permutation(
    arg0: Annotated[NDArray[numpy.int64], dict(shape=(None,), order="C", device="cpu", writable=False)],
    arg1: Precision,
    /,
) -> Held: ...
def diagonal(arg: Held, /) -> Held: ...
def toeplitz(arg: Held, /) -> Held: ...
def low_rank(arg0: Held, arg1: Held, /) -> Held: ...
def kernel(x: Held, y: Held | None, length: float, nu: float | None) -> Held: ...
def promoted(arg0: Held, arg1: Precision, /) -> Held: ...
def add(arg0: Held, arg1: Held, /) -> Held: ...
def multiply(arg0: Held, arg1: Held, /) -> Held: ...
def scale(arg0: Held, arg1: complex, /) -> Held: ...
def adjoint(arg: Held, /) -> Held: ...
def inv(arg: Held, /) -> Held: ...
def kron(arg0: Held, arg1: Held, /) -> Held: ...
def kronsum(arg0: Held, arg1: Held, /) -> Held: ...
def tril(arg: Held, /) -> Held: ...
def triu(arg: Held, /) -> Held: ...
def block_diag(arg: Sequence[Held], /) -> Held: ...
def load(path: bytes, precision: Precision | None, tile: int | None, seed: int) -> tuple[Held, list[str]]: ...
def hermitian_from(triangle: Uplo, a: Held) -> Held: ...
def cholesky(a: Held, jitter: float, l: Target, options: Options) -> Report: ...
def lu(a: Held, factors: Target, options: Options) -> tuple[Report, NDArray[numpy.int64], float]: ...
def qr(a: Held, q: Target | None, r: Target, options: Options) -> Report: ...
def inverse(a: Held, x: Target, options: Options) -> Report: ...
def pinv(a: Held, rcond: float | None, options: Options) -> tuple[Report, Held]: ...
def lstsq(a: Held, b: Held, rcond: float | None, options: Options) -> tuple[LstsqSolution, Held]: ...
def solve_triangular(
    a: Held, b: Held, lower: bool, adjoint: bool, unit_diagonal: bool, options: Options
) -> tuple[Report, Held]: ...
def solve_with_cholesky(factor: Held, b: Held, lower: bool, options: Options) -> tuple[Report, Held]: ...
def solve_with_lu(
    factors: Held,
    b: Held,
    pivots: Annotated[NDArray[numpy.int64], dict(shape=(None,), order="C", device="cpu", writable=False)],
    adjoint: bool,
    options: Options,
) -> tuple[Report, Held]: ...
def gemm(
    a: Held, b: Held, c: Held | None, result: Target, adjoint_a: bool, alpha: complex, beta: complex, options: Options
) -> Report: ...
def apply(a: Held, x: Held, options: Options) -> tuple[Report, Held]: ...
def solve(
    a: Held, b: Held, x: Target, method: SolveMethod, tol: float | None, maxiter: int | None, options: Options
) -> Solution: ...
def logdet(
    a: Held, allows_singular: bool, method: LogdetMethod, tol: float | None, maxiter: int | None, options: Options
) -> LogDeterminant: ...
def svd(
    a: Held,
    u: Target | None,
    vt: Target | None,
    method: SvdMethod,
    rank: int | None,
    vectors: bool,
    center: bool,
    tol: float | None,
    maxiter: int | None,
    full_matrices: bool,
    options: Options,
) -> tuple[Svd, Held | None, Held | None]: ...
def eigh(
    a: Held,
    b: Held | None,
    vectors: bool,
    by_index: tuple[int, int] | None,
    by_value: tuple[float, float] | None,
    options: Options,
) -> tuple[Eigh, Held | None]: ...
def eig(
    a: Held,
    k: int | None,
    which: Which,
    method: EigMethod,
    preconditioner: Preconditioner,
    tol: float | None,
    maxiter: int | None,
    vectors: bool,
    options: Options,
) -> tuple[Eigenpairs, Held | None]: ...
def arnoldi(a: Held, start: Held | None, steps: int, options: Options) -> tuple[ArnoldiDecomposition, Held, Held]: ...

class EstimateOptions:
    def __init__(self, method: Estimator, tol: float | None, probes: int | None, probe: Probe) -> None: ...

def trace(a: Held, how: EstimateOptions, options: Options) -> Trace: ...
def diag(a: Held, offset: int, how: EstimateOptions, options: Options) -> Diagonal: ...

class PartitionOptions:
    def __init__(
        self, parts: int, imbalance: float, refine: bool, laplacian: Laplacian, preconditioner: Preconditioner
    ) -> None: ...

def partition_file(path: bytes, weighted: bool, how: PartitionOptions, options: Options) -> Partition: ...
def partition_rows(
    starts: Annotated[NDArray[numpy.int64], dict(shape=(None,), order="C", device="cpu", writable=False)],
    neighbours: Annotated[NDArray[numpy.int64], dict(shape=(None,), order="C", device="cpu", writable=False)],
    edge_weights: Annotated[NDArray[numpy.float64], dict(shape=(None,), order="C", device="cpu", writable=False)]
    | None,
    vertex_weights: Annotated[NDArray[numpy.int64], dict(shape=(None,), order="C", device="cpu", writable=False)]
    | None,
    how: PartitionOptions,
    options: Options,
) -> Partition: ...
