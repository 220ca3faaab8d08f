import contextlib
import fcntl
import functools
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

BIN = Path(os.environ.get("STARLA_BIN", Path(__file__).parents[1] / "build" / "bin"))
PACKAGES = BIN.parent / "python"
sys.path.insert(0, str(PACKAGES))
# Open MPI's search for networks and OpenBLAS's threads would take longer than most runs.
QUICK_START = {"OMPI_MCA_pml": "ob1", "OPENBLAS_NUM_THREADS": "1"}


@pytest.fixture(scope="session", autouse=True)
def deliverable_signals():
    """Under nohup or in a background job these are ignored, and the programs would inherit that."""
    for number in (signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)


@pytest.fixture(autouse=True)
def turn(request, tmp_path_factory):
    """A test that is marked `alone` has the machine to itself, in a parallel run too."""
    folder = tmp_path_factory.getbasetemp().parent
    with open(folder / "queue", "w") as queue, open(folder / "turn", "w") as lock:
        fcntl.flock(queue, fcntl.LOCK_EX)  # so that one which waits is not overtaken
        fcntl.flock(lock, fcntl.LOCK_EX if request.node.get_closest_marker("alone") else fcntl.LOCK_SH)
        fcntl.flock(queue, fcntl.LOCK_UN)
        yield


@functools.cache
def has_mpi():
    info = subprocess.run([BIN / "starla", "info", "--json"], capture_output=True, check=True)
    return shutil.which("mpirun") is not None and json.loads(info.stdout)["features"]["mpi"]


@functools.cache
def mpirun():
    is_mpich = b"HYDRA" in subprocess.run(["mpirun", "--version"], capture_output=True, check=False).stdout
    return ["mpirun", *([] if is_mpich else ["--quiet", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"])]


class Starla:
    """Runs the programs in a folder of the test's own."""

    def __init__(self, folder):
        self.folder = folder
        self.program = BIN / "starla"

    @contextlib.contextmanager
    def start(self, *words, ranks=None, env=None, program="starla", wrapper=(), **options):
        launcher = []
        if ranks:
            if not has_mpi():
                pytest.skip("needs MPI")
            launcher = [*mpirun(), "-n", ranks]
        process = subprocess.Popen(
            [str(word) for word in [*launcher, *wrapper, BIN / program, *words]],
            cwd=self.folder,
            # Unbuffered, Python writes a line in pieces, which those of other ranks can come between.
            env={**os.environ, "PYTHONUNBUFFERED": "", **QUICK_START, **(env or {})},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )
        with process:
            try:
                yield process
            finally:
                process.terminate()

    def run(self, *words, **options):
        with self.start(*words, **options) as process:
            out, err = process.communicate(timeout=300)
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def __call__(self, *words, **options):
        """The JSON of a run that must succeed."""
        done = self.run(*words, "--json", **options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def fails(self, code, *words, **options):
        """The one message of a run that must fail."""
        done = self.run(*words, **options)
        assert (done.returncode, done.stdout) == (code, ""), done.stderr
        assert done.stderr.startswith("starla: ")
        assert done.stderr.count("\n") == 1, done.stderr
        return done.stderr


@pytest.fixture
def starla(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Starla(tmp_path)


@pytest.fixture
def gpu(starla):
    if not starla("info")["gpus"]:
        pytest.skip("needs a GPU")


@pytest.fixture
def mock_gpus(tmp_path_factory):
    """Gives the environment in which so many GPUs are mocked in host memory."""
    library = BIN / "libmock_gpus.so"
    if not library.exists():
        pytest.skip("needs a build with CUDA")
    return lambda count: {
        "LD_PRELOAD": str(library),
        "MOCK_GPUS": str(count),
        "STARPU_PERF_MODEL_DIR": str(tmp_path_factory.getbasetemp() / f"{count}-mock-gpus"),
    }


@pytest.fixture
def named_gpus(mock_gpus):
    """Gives the environment in which even a small job takes so many mock GPUs, with one stream each."""
    return lambda count: {**mock_gpus(count), "STARPU_NCUDA": str(count), "STARPU_NWORKER_PER_CUDA": "1"}


@pytest.fixture
def data():
    if "STARLA_TEST_DATA" not in os.environ:
        pytest.skip("STARLA_TEST_DATA does not name the public test data")
    return Path(os.environ["STARLA_TEST_DATA"])


@pytest.fixture
def reference(data):
    header, *rows = (line.split("\t") for line in (data / "reference.tsv").read_text().splitlines())
    return {row[0]: dict(zip(header, row)) for row in rows}


@pytest.fixture
def package():
    """The Python package, in this process."""
    return pytest.importorskip("starla._core") and sys.modules["starla"]


@pytest.fixture
def script(starla, package):
    """Runs Python code that must succeed in a process of its own, and gives what it prints."""

    def run(code, env=None, **options):
        done = starla.run(
            "-c", code, program=sys.executable, env={"PYTHONPATH": str(PACKAGES), **(env or {})}, **options
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture(
    params=[
        "cholesky gen:spd:600",
        "inverse gen:spd:600",
        "lu gen:normal:500x500",
        "inverse gen:normal:400x400",
        "qr gen:normal:500x300",
        "lstsq gen:normal:300x400 gen:normal:300x3",
        "polar gen:normal:300x200",
        "rank gen:normal:300x200",
        "solve gen:normal:400x300 gen:normal:400x3",
        "solve gen:spd:400 gen:normal:400x2 --method cg",
        "logdet gen:spd:600",
        "svd gen:normal:500x400",
        "svd gen:normal:400x300 --vectors",
        "svd gen:spectrum:500x400:cond=1e9 --rank 4 --tol 1e-6",
        "eigh gen:minij:400",
        "eigh gen:minij:400 gen:spd:400 --vectors --subset 20:299",
        "gemm gen:normal:500x400 gen:normal:500x300 --adjoint-a",
        "herk gen:normal:400x300 gen:minij:400",
        "arnoldi gen:normal:400x400 --steps 8",
        "eig gen:minij:400 --count 2",
        "trace gen:spd:400 --method hutchinson",
        "diag gen:spd:400 --method xdiag --probes 64",
        "partition gen:grid:40x30 --parts 3",
    ]
)
def any_command(request):
    """The words of a small checked run of each command and main method."""
    return [*request.param.split(), "--tile", 100, "--check"]
