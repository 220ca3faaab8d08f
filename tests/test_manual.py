"""The manual's examples, read from its pages and run in order, as a reader would run them."""

import json
import os
import re
import shutil
import struct
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", "traces/README.md", *sorted(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))]
# A block that contains one of these is not run. The first two install Starla, and test_jobs.py runs the third.
NOT_RUN = ["pip install", "cmake --install", "torchrun"]
# Some blocks list commands that do not depend on each other. Only these lines of them are left out, since they run the
# tests, build or install Starla, or measure for hours. test_installation.py and test_bench.py cover them.
PAGES_WITH_LISTS = ["README.md", "docs/benchmarks.md"]
LINES_NOT_RUN = r"^(\./run (test|wheel|bench all|bench drawn)|cmake --install)\b.*\n"
# The reference pages show sizes that suit a GPU. Each side of their generated matrices is cut down to this.
LONGEST_SIDE = 216

# Slurm is replaced by scripts that start the ranks of a job on this machine. ViTE would open a window, and Quantum
# ESPRESSO is not installed.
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
    "pw.x": "[[ $LD_PRELOAD == *libstarla_scalapack.so* ]]",
    "vite": 'test -s "$1"',
}
OPEN_MPI_ON_ANY_MACHINE = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


def blocks_of(page, *languages):
    """The language and the text of each block of code, or of those in the given languages."""
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)
    return [(language, code) for language, code in blocks if language in languages or not languages]


def examples_of(page):
    """The blocks that a reader can run, and the files that those need."""
    blocks = blocks_of(page, "sh", "python", "text")
    if page in PAGES_WITH_LISTS:
        blocks = [(language, re.sub(LINES_NOT_RUN, "", code, flags=re.MULTILINE)) for language, code in blocks]
    return [(language, code) for language, code in blocks if not any(words in code for words in NOT_RUN)]


# The blocks of building.md build Starla, and the first runs have tests of their own.
REFERENCE_PAGES = [page for page in PAGES if examples_of(page) and not re.search("building|first-run", page)]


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
        # The real ./run would build first.
        Path("run").write_text('#!/bin/bash\n[[ $1 != bench ]] || exec starla-bench "${@:2}"\nexec starla "$@"\n')
        Path("run").chmod(0o755)
        self.env = {
            **OPEN_MPI_ON_ANY_MACHINE,
            "OMP_NUM_THREADS": "1",  # on a busy machine, PyTorch's threads would mostly wait for each other
            "LD_LIBRARY_PATH": os.pathsep.join(filter(None, ["PREFIX/lib", os.environ.get("LD_LIBRARY_PATH")])),
            "PATH": os.pathsep.join([str(tools), str(self.programs), os.environ["PATH"]]),
            "PYTHONPATH": str(self.programs.parent / "python"),
        }

    def can_run(self, code):
        if "mpirun" in code:
            return shutil.which("mpirun") is not None and self.starla("info")["features"]["mpi"]
        if ".h5" in code:
            return Path("run.h5").exists()
        if "gfortran" in code:
            return (self.programs.parent / "libstarla_fortran.a").exists()
        if "exec gpmetis" in code:
            return shutil.which("gpmetis") is not None
        if "./run bench" in code:
            return (self.programs / "starla-bench").exists()
        if "starla simulate" in code:
            return (self.programs / "starla-replay").exists()
        if "--backend opencl" in code:
            return self.starla.run("info", "--backend", "opencl").returncode == 0
        return True

    def follow(self, language, code):
        """Runs a block, and gives what it prints. A block whose first comment is a file's name is saved instead."""
        if named := re.match(r"(?:#!.*\n)?# (\w+\.(?:py|sh|txt))\n", code):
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


def lay_out_prefix(build):
    """Makes PREFIX look like an installation. test_installation.py tests real ones."""
    headers = Path("PREFIX/include/starla")
    for folder in (ROOT / "drivers/api/starla", ROOT / "drivers/c/starla", build / "include/starla"):
        shutil.copytree(folder, headers, dirs_exist_ok=True)
    (headers / "fortran").symlink_to(build / "include/fortran")
    Path("PREFIX/lib").symlink_to(build)


def write_inputs(page, build):
    """Writes small versions of the files that the examples of a page expect the reader to have."""
    random = np.random.default_rng(0).normal(size=(100, 100))
    definite = random @ random.T + np.eye(100)
    if page in ("README.md", "docs/command-line.md"):
        tensor = {"dtype": "F64", "shape": random.shape, "data_offsets": [0, random.nbytes]}
        header = json.dumps({"layer.weight": tensor}).encode()
        Path("model.safetensors").write_bytes(struct.pack("<Q", len(header)) + header + random.tobytes())
    if page in ("README.md", "docs/partitioning.md"):
        ring = "".join(f"{(vertex - 1) % 256 + 1} {(vertex + 1) % 256 + 1}\n" for vertex in range(256))
        Path("mesh.graph").write_text("256 256\n" + ring)
    if page in ("README.md", "docs/lapack.md"):
        Path("script.py").write_text("import numpy\nassert abs(numpy.linalg.svd([[3, 4]])[1] - 5) < 1e-14\n")
    if page == "README.md":
        np.save("matrix.npy", random)
        np.save("a.npy", definite)
        Path("b.mtx").write_text("%%MatrixMarket matrix array real symmetric\n2 2\n2\n1\n2\n")
    if page == "docs/files.md" and (build / "libstarla_hdf5.so").exists():
        with pytest.importorskip("h5py").File("run.h5", "w") as file:
            file["H"], file["S"] = random + random.T, definite
    if page == "docs/lapack.md":
        lay_out_prefix(build)
        Path("program.f90").write_text("a = 4\ncall spotrf('L', 1, a, 1, info)\nif (a /= 2) error stop\nend\n")
    if page == "docs/c-and-fortran.md":
        lay_out_prefix(build)
        shutil.copy(ROOT / "drivers/examples/lowest_modes.c", "program.c")
        shutil.copy(ROOT / "drivers/examples/self_consistent.f90", "program.f90")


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
    write_inputs(page, reader.programs.parent)
    examples = examples_of(page)
    possible = [(language, code) for language, code in examples if reader.can_run(code)]
    for language, code in possible:
        reader.follow(language, cut_down(code))
    if possible != examples:
        pytest.skip("some examples need MPI, OpenCL, HDF5, Fortran, METIS or the simulator; any others have passed")


# The C++ blocks of these pages are fragments. Each comes between code that gives it its variables, and a condition
# that must hold after it.
RING = """
    const int vertices = 256;
    std::vector<int> starts{0}, ends;
    for (int v = 0; v < vertices; ++v) {
      ends.insert(ends.end(), {(v + vertices - 1) % vertices, (v + 1) % vertices});
      starts.push_back(2 * v + 2);
    }
"""
AROUND_FRAGMENTS = {
    "docs/cpp-api.md": [
        ("const int n = 2, lda = 2, ldl = 2; double entries[] = {4, 2, 2, 10}, factor[4];", "factor[3] == 3"),
        ("const int n = 50;", "pairs.converged && std::abs(std::abs(pairs.values[1]) - 1) < 1e-8"),
    ],
    "docs/partitioning.md": [
        (RING + "const int *row_starts = starts.data(), *neighbours = ends.data();", "found.balanced"),
        (
            RING + "const int vtxdist[] = {0, vertices}, *xadj = starts.data(), *adjncy = ends.data(), ncon = 1;"
            "const double* edge_weights = nullptr; const std::int64_t* vertex_weights = nullptr;",
            "own_labels.size() == vertices",
        ),
    ],
}


def test_the_fragments_of_cpp(reader):
    program = "#include <algorithm>\n#include <cassert>\n#include <starla/starla.hpp>\n"
    program += "int main() {\nconst starla::Runtime runtime;\n"
    for page, surroundings in AROUND_FRAGMENTS.items():
        for (_, code), (before, condition) in zip(blocks_of(page, "cpp"), surroundings, strict=True):
            program += f"{{\n{before}\n{code}assert({condition});\n}}\n"
    Path("program.cpp").write_text(program + "}\n")
    lay_out_prefix(reader.programs.parent)
    reader.follow("sh", "c++ -std=c++20 program.cpp -IPREFIX/include -LPREFIX/lib -lstarla && ./a.out")


def test_the_architecture_quotes_the_sources():
    def lines_of(code):
        return filter(None, (line.split("//")[0].strip() for line in code.splitlines()))

    for _, code in blocks_of("docs/architecture.md", "cpp"):
        source = lines_of((ROOT / re.match(r"// From (\S+)", code)[1]).read_text())
        # Each search goes on where the last one ended, so the lines must also be in order.
        assert not [line for line in lines_of(code) if line not in source]


@pytest.mark.parametrize("page", [page for page in PAGES if page != "docs/building.md"])
def test_no_block_is_in_a_language_that_the_tests_skip(page):
    tested = {"sh", "python", "text"}
    if page in (*AROUND_FRAGMENTS, "docs/architecture.md"):
        tested.add("cpp")
    if page == "README.md":  # test_installation.py builds its program
        tested |= {"cpp", "cmake"}
    assert {language for language, _ in blocks_of(page)} <= tested


def test_every_link_has_a_target():
    def anchors_of(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = []
    for page in (ROOT / name for name in (*PAGES, "CHANGELOG.md")):
        for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append((page.name, path, anchor))
    assert not broken
