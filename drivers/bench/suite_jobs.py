"""The rows of the manual's tables."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Job:
    label: str
    """`{}` stands for the title of each of its comparisons."""
    command: str
    """A script of this folder with its arguments, or the arguments of starla-bench."""
    against: str = ""
    """An earlier job of the section, whose first peer, or else whose Starla, is the peer here."""


@dataclass(frozen=True)
class Section:
    jobs: list[Job]
    peers: tuple[str, ...] = ()
    """The libraries whose versions stand under the table."""
    needs_gpu: bool = True
    cores: int | None = None


def inputs(pattern: str, *sizes: int) -> str:
    return " ".join(pattern.format(n=n, rows=2**28 // n) for n in sizes)


SPD = inputs("gen:spd:{n}", 2048, 4096, 8192, 16384)
SPECTRUM = "gen:spectrum:{n}x{n}:cond=10"
TALL = inputs("gen:normal:{rows}x{n}", 1, 2, 3, 4, 8, 16, 32, 64, 96, 128)
RESIDENT = "--start gpu --repeat 1"
LARGE_SVD = "svd gen:minij:32768 --peers none " + RESIDENT
SVD_VECTORS = "--vectors --peers gesvdp " + RESIDENT
LARGE_LU = "lu gen:normal:32768x32768 --repeat 1"

ORDERS = "256 1024 4096 16384"

SECTIONS = {
    "calls": Section(
        [
            Job("{}", f"wall_clock.py tensors float64 {ORDERS}"),
            Job("{}, FP32", f"wall_clock.py tensors float32 {ORDERS}"),
        ],
        ("PyTorch",),
    ),
    "general": Section(
        [
            Job("{}", f"wall_clock.py general float64 {ORDERS}"),
            Job("{}", "wall_clock.py tall float64 1048576"),
            Job("{}, FP32", "wall_clock.py tall float32 1048576"),
        ],
        ("PyTorch",),
    ),
    "tensor-cores": Section(
        [
            Job("{}, FP32", "wall_clock.py tensors float32 8192 gemm"),
            Job("{}, FP32", "wall_clock.py tensors float32 32768 cholesky svdvals"),
            Job("general {}, FP32", "wall_clock.py general float32 16384 solve inv qr"),
            Job("general {}, FP32", "wall_clock.py general float32 32768 solve"),
            Job("{}, FP32", "wall_clock.py spectra float32 16384"),
            Job("{}", "wall_clock.py mixed float64 32768"),
        ],
        ("PyTorch",),
    ),
    "streamed-lu": Section(
        [
            Job("resident", f"own_runs.py once {LARGE_LU} --resident"),
            Job("full memory, from the host", f"own_runs.py once {LARGE_LU}"),
            Job(
                "… with `--gpu-memory 2G`",
                f"own_runs.py once {LARGE_LU} --gpu-memory 2G",
                against="full memory, from the host",
            ),
        ]
    ),
    "factors-16-cores": Section([Job("{}", "scipy_factors.py 8192")], ("SciPy",), needs_gpu=False, cores=16),
    "other-calls": Section(
        [Job("{}", "wall_clock.py others float64 1024 8192"), Job("{}", "wall_clock.py pencil float64 16384")]
    ),
    "numpy": Section([Job("{}", "wall_clock.py numpy float64 16384 cholesky")], ("PyTorch",)),
    "cholesky": Section(
        [
            Job("Cholesky, {}", f"cholesky {SPD} --start gpu"),
            Job("Cholesky, n = 32768", "cholesky gen:spd:32768"),
            Job("… with `--cpus 0`", "cholesky gen:spd:32768 --cpus 0 " + RESIDENT),
            Job("… with `--gpu-memory 2G`", "cholesky gen:spd:32768 --gpu-memory 2G"),
            Job("… with no calibration files, from the host", "own_runs.py first cholesky gen:spd:32768"),
            Job("Cholesky, n = 2000, `--tile 100`", "own_runs.py once cholesky gen:spd:2000 --tile 100 --check"),
            Job("inverse, {}", f"inverse {SPD} gen:spd:32768 {RESIDENT}"),
            Job("… in FP32", "inverse gen:spd:32768 --precision f32 " + RESIDENT),
            Job("… with `--gpu-memory 2G`", "inverse gen:spd:32768 --gpu-memory 2G --repeat 1"),
        ],
        ("cuSOLVER",),
    ),
    "values": Section(
        [
            Job("{}", f"svd {inputs(SPECTRUM, 4096, 8192, 16384)} --peers gesvdp {RESIDENT}"),
            Job("{}, FP32", f"svd {inputs(SPECTRUM, 16384)} --precision f32 --peers gesvdp {RESIDENT}"),
            Job("n = 32768", "svd gen:minij:32768 --peers gesvd,gesvdp " + RESIDENT),
            Job("… with `--gpu-memory 2G`", LARGE_SVD + " --gpu-memory 2G", against="n = 32768"),
            Job("FP32", LARGE_SVD + " --precision f32"),
            Job("… with `--math strict`", LARGE_SVD + " --precision f32 --math strict", against="FP32"),
            Job("… with 1G", LARGE_SVD + " --precision f32 --gpu-memory 1G"),
            Job("FP16", LARGE_SVD + " --precision f16", against="FP32"),
            Job("… with 512M", LARGE_SVD + " --precision f16 --gpu-memory 512M"),
            Job("BF16", LARGE_SVD + " --precision bf16", against="FP32"),
            Job("… with 512M", LARGE_SVD + " --precision bf16 --gpu-memory 512M"),
            Job("n = 106496, which is 91 GB", "svd gen:minij:106496 --peers none --start host"),
        ],
        ("cuSOLVER",),
    ),
    "vectors": Section(
        [
            Job("{}", f"svd {inputs(SPECTRUM, 512, 1024, 2048, 4096, 8192, 16384)} {SVD_VECTORS}"),
            Job("{}, complex", f"svd {inputs(SPECTRUM, 512, 1024, 2048)} --precision c128 {SVD_VECTORS}"),
        ],
        ("cuSOLVER",),
    ),
    "eigh": Section(
        [
            Job("values, {}", f"eigh {inputs('gen:spd:{n}', 1024, 4096, 16384, 32768)} {RESIDENT}"),
            Job("vectors, {}", f"eigh {inputs('gen:spd:{n}', 256, 1024, 2048, 4096)} --vectors --start gpu --repeat 9"),
            Job("vectors, {}", f"eigh {inputs('gen:spd:{n}', 8192, 16384, 32768)} --vectors {RESIDENT}"),
            Job("… with `--gpu-memory 4G`", "eigh gen:spd:32768 --vectors --peers none --gpu-memory 4G"),
            Job("a tenth of them, {}", f"eigh gen:spd:16384 --vectors --count 1638 --peers none {RESIDENT}"),
            Job("vectors, {}, complex", f"eigh gen:spd:16384 --vectors --precision c128 --peers none {RESIDENT}"),
            Job("all of `gen:minij:65536`, from the host", "eigh gen:minij:65536 --vectors --peers none --start host"),
        ],
        ("cuSOLVER",),
    ),
    "gram": Section([Job("{}", "torch_svd.py gram")], ("PyTorch",)),
    "top": Section(
        [
            Job("{}", "torch_svd.py lowrank"),
            Job("… from the host, with `--gpu-memory 4G`", "torch_svd.py streamed"),
        ],
        ("PyTorch",),
    ),
    "gemm": Section(
        [
            Job("FP32, {}", f"gemm {TALL} --precision f32 --start gpu --repeat 5"),
            Job("FP64, {}", f"gemm {TALL} --start gpu --repeat 5"),
        ],
        ("cuBLAS",),
    ),
    "arnoldi": Section([Job("{}", "cola_arnoldi.py 2000 20000")], ("CoLA", "PyTorch")),
    "eig": Section([Job("{}", "grid_eigsh.py cupy 160x150x140")], ("CuPy",)),
    "estimates": Section(
        [
            Job("diagonal, {}", "cola_diag.py"),
            Job("trace, {}", "opaque_trace.py"),
            Job("RBF solve, {}", "gpytorch_solve.py"),
        ],
        ("CoLA", "GPyTorch"),
    ),
    "training": Section(
        [
            Job("{}", "training.py likelihood 20000"),
            Job("{}", "training.py likelihood 100000 alone"),
            Job("{}", "training.py heat 160x150x140"),
            Job("{}", "training.py root 8192"),
        ],
        ("GPyTorch", "CoLA", "PyTorch"),
    ),
    "unchanged": Section(
        [Job("{}", "unchanged_numpy.py svdvals:2048 svd:2048 svd:8192 eigh:8192 solve:12288")], ("NumPy",), cores=16
    ),
    "opencl": Section([Job("{}", "opencl.py cholesky 32768"), Job("{}", "opencl.py svd 16384")], cores=16),
    "partition": Section(
        [
            Job("{}", "metis_partition.py 2,8,64 100x100x100 delaunay:1200000 delaunay:50000"),
            Job("{}, on the cores", "metis_partition.py 2,8,64 cpus 100x100x100 delaunay:1200000"),
            *(
                Job(f"`{graph}` into 64, a first run", f"own_runs.py once partition {graph} --parts 64")
                for graph in ["gen:grid:100x100x100", "gen:grid:215x215x215", "gen:rmat:18"]
            ),
        ],
        ("METIS",),
    ),
    "partition-2-cores": Section(
        [
            Job("{}", "metis_partition.py 2,8,24,64 cpus $STARLA_TEST_DATA/graphs/4elt.graph"),
            Job("{}", "metis_partition.py 8,64 cpus delaunay:50000 200x200+edges delaunay:50000+vertices rmat:16"),
            Job("{}", "metis_partition.py 8,64 cpus 500x500 delaunay:500000 100x100x100"),
        ],
        ("METIS",),
        needs_gpu=False,
        cores=2,
    ),
    "ranks-2-cores": Section([Job("{}", "eigh_on_ranks.py 4096 2")], needs_gpu=False, cores=2),
    "16-cores": Section(
        [
            Job("Cholesky, {}", "cholesky gen:spd:8192 --gpus 0"),
            Job("Cholesky on 4 ranks, {}", "own_runs.py ranks cholesky gen:spd:16384 --gpus 0 --repeat 1"),
            Job("{}", "scalapack.py 16384"),
            Job("singular values, {}", f"svd {inputs(SPECTRUM, 8192)} --gpus 0 --repeat 1"),
            Job("eigenvalues, {}", "eigh gen:spd:4096 --gpus 0"),
            Job("… with vectors", "eigh gen:spd:4096 --vectors --gpus 0"),
        ],
        ("OpenBLAS",),
        needs_gpu=False,
        cores=16,
    ),
    "2-cores": Section(
        [
            Job("Cholesky, {}", "cholesky gen:spd:8192 --gpus 0"),
            Job("singular values, {}", f"svd {inputs(SPECTRUM, 4096)} --gpus 0 --repeat 1"),
            Job("Cholesky on 4 ranks, {}", "own_runs.py ranks cholesky gen:spd:16384 --gpus 0"),
            Job("singular values on 4 ranks, {}", "own_runs.py ranks svd gen:minij:12288 --gpus 0"),
        ],
        ("OpenBLAS",),
        needs_gpu=False,
        cores=2,
    ),
    "sparse-2-cores": Section(
        [
            Job("10 eigenvalues of a {} grid", "grid_eigsh.py scipy 60x50x40"),
            Job("Matrix Market, {}", "matrix_market.py"),
        ],
        ("SciPy",),
        needs_gpu=False,
        cores=2,
    ),
    "modes-2-cores": Section(
        [Job("{}", "lowest_modes.py $STARLA_TEST_DATA/matrices/bcsstk13.mtx 100")], ("SciPy",), needs_gpu=False, cores=2
    ),
    "python": Section([Job("`{}`", "small_calls.py")], ("NumPy",), needs_gpu=False, cores=2),
}
