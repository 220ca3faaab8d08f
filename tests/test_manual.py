"""The manual's examples, read from its pages and run in order, as a reader would run them."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
REFERENCE_PAGES = [
    "docs/batches.md",
    "docs/jobs.md",
    "docs/matrix-functions.md",
    "docs/operators.md",
    "docs/pytorch.md",
    "docs/running.md",
    "docs/sparse.md",
    "docs/tuning.md",
    "traces/README.md",
]
# A block that contains one of these is not run. The first two install Starla, and test_jobs.py runs the third.
NOT_RUN = ["pip install", "cmake --install", "torchrun"]
# The reference pages show sizes that suit a GPU. Each side of their generated matrices is cut down to this.
LONGEST_SIDE = 216

# Slurm is replaced by scripts that start the ranks of a job on this machine. ViTE would open a window.
STAND_INS = {
    "python": f'exec "{sys.executable}" "$@"',
    "sbatch": """
        script=${!#}
        asked() { sed -n "s/^#SBATCH --$1=//p" "$script"; }
        export SLURM_NTASKS=$(($(asked nodes) * $(asked ntasks-per-node))) SLURM_CPUS_PER_TASK=$(asked cpus-per-task)
        exec bash -eu "$script"
    """,
    "srun": """
        while [[ $1 == --* ]]; do shift; done
        exec mpirun -n "$SLURM_NTASKS" --bind-to none "$@"
    """,
    "vite": 'test -s "$1"',
}
OPEN_MPI_ON_ANY_MACHINE = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


def examples_of(page):
    """The language and the text of each block of code that can be run."""
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)
    assert {language for language, _ in blocks} <= {"sh", "python"}
    return [(language, code) for language, code in blocks if not any(words in code for words in NOT_RUN)]


def cut_down(code):
    def smaller(generator):
        return re.sub(r"\d+", lambda size: str(min(int(size[0]), LONGEST_SIDE)), generator[0])

    # A grid of 6³ points has that order too.
    return re.sub(r"gen:\w+:[\dx]+", smaller, code.replace("gen:grid:30x30x30", "gen:grid:6x6x6"))


class Reader:
    """Follows examples in the test's folder."""

    def __init__(self, starla):
        self.starla = starla
        self.programs = starla.program.parent
        tools = starla.folder / "tools"
        tools.mkdir()
        for name, body in STAND_INS.items():
            (tools / name).write_text(f"#!/bin/bash\n{body}\n")
            (tools / name).chmod(0o755)
        self.env = {
            **OPEN_MPI_ON_ANY_MACHINE,
            "OMP_NUM_THREADS": "1",  # on a busy machine, PyTorch's threads would mostly wait for each other
            "PATH": os.pathsep.join([str(tools), str(self.programs), os.environ["PATH"]]),
            "PYTHONPATH": str(self.programs.parent / "python"),
        }

    def can_run(self, code):
        if "mpirun" in code:
            return shutil.which("mpirun") is not None and self.starla("info")["features"]["mpi"]
        if "starla simulate" in code:
            return (self.programs / "starla-replay").exists()
        if "--backend opencl" in code:
            return self.starla.run("info", "--backend", "opencl").returncode == 0
        return True

    def follow(self, language, code):
        """Runs a block, and gives what it prints. A block whose first comment is a file's name is saved instead."""
        if named := re.match(r"(?:#!.*\n)?# (\w+\.(?:py|sh))\n", code):
            Path(named[1]).write_text(code)
            return ""
        if language == "python":
            done = self.starla.run("-c", code, program=sys.executable, env=self.env)
        else:
            # The shell goes on after a failure on the left of &&, so each command gets a line of its own.
            done = self.starla.run("-euc", code.replace(" && ", "\n"), program=shutil.which("bash"), env=self.env)
        assert done.returncode == 0, code + done.stdout + done.stderr
        return done.stdout

    def follow_page(self, page):
        return "".join(self.follow(*example) for example in examples_of(page))


@pytest.fixture
def reader(starla):
    return Reader(starla)


def assert_has_lines(output, *names):
    assert not [name for name in names if not re.search(f"^{name} ", output, re.MULTILINE)], output


def test_the_first_run_with_pytorch(reader, package):
    output = reader.follow_page("docs/first-run-pytorch.md")
    assert "fxt yes" in output
    assert_has_lines(output, "gpus", "features", "PyTorch:", "Starla:", "method", "idle", "critical path", "kernel")
    assert Path("eigh-trace/report.html").exists()


def test_the_first_run_on_a_cluster(reader):
    if not reader.can_run("mpirun"):
        pytest.skip("needs MPI")
    output = reader.follow_page("docs/first-run-cluster.md")
    assert "mpi yes" in output
    assert_has_lines(output, "seconds", "total seconds", "check", "ranks", "grid", "bytes sent", "idle", "transfers")
    result = json.loads(Path("result.json").read_text())
    assert (result["ranks"], result["check"]["passed"]) == (2, True)
    for folder in ("cholesky-trace", "job-trace"):
        assert "rank 1" in Path(folder, "report.html").read_text()


@pytest.mark.parametrize("page", REFERENCE_PAGES)
def test_the_examples_of_a_reference_page(reader, package, page):
    shutil.copytree(ROOT / "traces", "traces", ignore=shutil.ignore_patterns("*.trace", "*.dot"))
    examples = examples_of(page)
    possible = [(language, code) for language, code in examples if reader.can_run(code)]
    assert possible
    for language, code in possible:
        reader.follow(language, cut_down(code))
    if possible != examples:
        pytest.skip("some examples need MPI, OpenCL or the simulator; the others have passed")
