"""Includes run one way, so no two folders depend on each other."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def within(layer, folders):
    return [f"{layer}/{folder}" for folder in folders.split()]


ORDER = [
    *within("codelets", "base split backend opencl elementwise blas cholesky lu refinement qr band spectral"),
    *within("codelets", "krylov operators partition sparse batched batched_spectra"),
    *within("tasks", "system memory starpu"),
    "tasks",
    "tasks/simgrid",
    *within("graphs", "base blas cholesky lu qr band dc eigh svd dense factors operators krylov solvers"),
    *within("graphs", "functions batched multigrid eigs estimators partition"),
    *within("drivers", "api/starla hdf5 io api"),
    "traces/report",
    *within("drivers", "c/starla c cli python lapack metis examples bench"),
]
"""A folder includes only itself and those before it."""

FRONT_ENDS = within("drivers", "c cli python lapack metis examples")
PLUMBING = {"drivers/io/numbers.hpp", "drivers/io/output_file.hpp", "drivers/io/targets.hpp"}
PLUMBING |= {f"tasks/system/{name}.hpp" for name in ["environment", "leftover", "sizes"]}
"""What a front end may include beside the public headers: nothing that knows of a matrix."""

VENDORS = re.compile(r"#include <(starpu|mpi|hwloc|cuda|cublas|cusolver|cufft)")


def sources():
    layers = ["codelets", "tasks", "graphs", "drivers", "traces"]
    found = [
        path for layer in layers for path in (ROOT / layer).rglob("*") if path.suffix in (".cpp", ".hpp", ".cu", ".cuh")
    ]
    assert len(found) > 100
    return {str(path.relative_to(ROOT)): path.read_text() for path in found}


def folder_of(path):
    if path == "starla/starla.h":
        return "drivers/c/starla"
    return str(Path("drivers/api/" * path.startswith("starla/") + path).parent)


def fault_of(source, header):
    own, other = folder_of(source), folder_of(header)
    if ORDER.index(other) > ORDER.index(own):
        return "comes later"
    if own.startswith("graphs") and other.startswith("tasks/"):
        return "is private to tasks"
    if own == "drivers/api/starla" != other:
        return "is not installed"
    if (
        own in FRONT_ENDS
        and other not in (own, "drivers/api/starla", "drivers/c/starla", "traces/report")
        and header not in PLUMBING
    ):
        return "is not public"
    return None


def test_includes_run_one_way():
    faults = [
        f"{source} includes {header}, which {fault}"
        for source, text in sources().items()
        for header in re.findall(r'#include "(.*/.*)"', text)
        if (fault := fault_of(source, header))
    ]
    assert faults == []


def test_graphs_see_no_starpu_mpi_or_cuda():
    assert [source for source, text in sources().items() if source.startswith("graphs") and VENDORS.search(text)] == []


@pytest.mark.parametrize(
    ("source", "header"),
    [
        ("graphs/operators/sum.cpp", "graphs/solvers/factorise.hpp"),
        ("graphs/lu/lu.cpp", "tasks/starpu/ranks.hpp"),
        ("drivers/api/starla/lu.hpp", "tasks/matrix.hpp"),
        ("drivers/cli/lu.cpp", "drivers/api/internals.hpp"),
    ],
)
def test_a_wrong_include_is_noticed(source, header):
    assert fault_of(source, header)
