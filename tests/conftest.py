import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

BIN = Path(os.environ.get("STARLA_BIN", Path(__file__).parents[1] / "build" / "bin"))


class Starla:
    """Runs the programs in a folder of the test's own."""

    def __init__(self, folder):
        self.folder = folder
        self.program = BIN / "starla"

    def run(self, *words, ranks=None, env=None, program="starla", **options):
        launcher = []
        if ranks:
            if not shutil.which("mpirun") or not self("info")["features"]["mpi"]:
                pytest.skip("needs MPI")
            launcher = ["mpirun", "--quiet", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", ranks]
        return subprocess.run(
            [str(word) for word in [*launcher, BIN / program, *words]],
            cwd=self.folder,
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
            **options,
        )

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
    """Gives the environment in which so many GPUs are imitated in host memory."""
    library = BIN / "libmock_gpus.so"
    if not library.exists():
        pytest.skip("needs a build with CUDA")
    return lambda count: {
        "LD_PRELOAD": str(library),
        "MOCK_GPUS": str(count),
        "STARPU_PERF_MODEL_DIR": str(tmp_path_factory.getbasetemp() / f"{count}-mock-gpus"),
    }


@pytest.fixture
def data():
    if "STARLA_TEST_DATA" not in os.environ:
        pytest.skip("STARLA_TEST_DATA does not name the public test data")
    return Path(os.environ["STARLA_TEST_DATA"])


@pytest.fixture
def reference(data):
    header, *rows = (line.split("\t") for line in (data / "reference.tsv").read_text().splitlines())
    return {row[0]: dict(zip(header, row)) for row in rows}
