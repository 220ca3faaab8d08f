"""Unchanged programs, with Starla's ScaLAPACK in front of their own."""

import collections
import ctypes.util
import re
import subprocess
import sys
from pathlib import Path

import pytest

EVERY_CALL = {"STARLA_LAPACK_MIN_ORDER": "1", "STARLA_LAPACK_LOG": "1", "STARLA_LAPACK_TILE": "16", "STARPU_NCPU": "1"}
EVERY_CALL |= {"OMPI_MCA_mpi_yield_when_idle": "1"}
GRIDS = ["2", "2 1", "2 3"]  # 2 x 2, and 1 x 3, which leaves a rank out


def taken(log):
    return collections.Counter(
        re.findall(r"^starla: (p[sdcz]\w{5}|p[sdcz]gesv), \d+ x \d+, [\d.]+ s$", log, re.MULTILINE)
    )


def netlib_program(name):
    found = next(Path("/usr/lib").glob(f"*/scalapack/openmpi-tests/{name}"), None)
    return found or pytest.skip("needs Debian's scalapack-mpi-test")


def netlib_input(group, letter):
    """Its program, the name and the lines of its input, and the routines that it must reach."""
    sy = "sy" if letter in "sd" else "he"
    start = ["'title'", "'machine'", "'out'", "6"]
    sides = ["1", "3", "1", "2"]  # then no condition estimates, which hang in Debian's ScaLAPACK itself
    subsets = ["1", "9", "2", "'L' 'U'", "1", "2", "2", "2", "1", "8", "'Y'", "250", "-1", "' '"]
    types = ["1", "19", "1", "'L'", "1", "1", "3", "4", "5", "1 2 9 10 22", "'N'", "250", "-1", "' '"]
    eigen = [
        *start,
        "4",
        "'Y'" if group == "evr" else "'N'",
        "' '",
        "'subsets'",
        *subsets,
        "'types'",
        *types,
        "'end'",
        "-1",
    ]
    return {
        "llt": ("llt", "LLT", [*start, "'U'", "2", "4 37", "1", "3", *sides, *GRIDS, "3", "F"], ["potrf"]),
        "lu": ("lu", "LU", [*start, "2", "4 37", "4 37", "1", "3", *sides, *GRIDS, "3", "F"], ["getrf"]),
        "inv": (
            "inv",
            "INV",
            [*start, "3", "'GEN' 'UPD' 'LPD'", "2", "2 37", "1", "3", *GRIDS, "3"],
            ["getrf", "potri"],
        ),
        "sep": ("sep", "SEP", eigen, [f"{sy}evx", f"{sy}evd"]),
        "gsep": ("gsep", "SEP", eigen, [f"{sy}gvx"]),
        "evr": (f"{sy}evr", "SEPR", eigen, [f"{sy}evr"]),
        "svd": (
            "svd",
            "SVD",
            [
                "'title'",
                "6",
                "4",
                "' '",
                "'shapes'",
                "20",
                "2",
                "24 7",
                "9 18",
                "1",
                "2",
                "2",
                "4",
                "' '",
                "'end'",
                "-1",
            ],
            ["gesvd"],
        ),
    }[group]


@pytest.mark.parametrize(
    ("group", "letter"),
    [*((group, letter) for group in ["llt", "lu", "inv", "sep", "gsep", "evr"] for letter in "dc"), ("svd", "d")],
)
def test_scalapacks_own_programs_pass(starla, group, letter):
    name, file, lines, routines = netlib_input(group, letter)
    program = netlib_program(f"x{letter}{name}")
    Path(f"{file}.dat").write_text("\n".join(lines) + "\n")
    done = starla.run("exec", program, ranks=4, env=EVERY_CALL)
    assert done.returncode == 0, done.stderr[-2000:]
    assert re.search("passed", done.stdout, re.IGNORECASE), done.stdout
    faults = re.findall(
        r".*(?:FAILED|Failed|ERROR|overwrite|ILLEGAL|[1-9]\d* tests (?:completed and failed|skipped)).*", done.stdout
    )
    assert not faults, done.stdout
    assert all(taken(done.stderr)[f"p{letter}{routine}"] >= 2 for routine in routines), taken(done.stderr)


@pytest.fixture
def program(starla):
    """Runs a function of scalapack_program.py with the ScaLAPACK library alone, so that NumPy is a fair judge."""
    if not ctypes.util.find_library("scalapack-openmpi"):
        pytest.skip("needs Debian's libscalapack-openmpi-dev")

    def run(function, **env):
        wrapper = ["env", f"LD_PRELOAD={starla.program.parents[1] / 'libstarla_scalapack.so'}"]
        source = Path(__file__).with_name("scalapack_program.py")
        done = starla.run(source, function, program=sys.executable, wrapper=wrapper, ranks=4, env=EVERY_CALL | env)
        assert done.returncode == 0, done.stderr[-4000:]
        return taken(done.stderr)

    return run


def test_drawn_grids_and_sub_matrices_are_served(program):
    stems = ["syevd", "syevr", "syevx", "sygvx", "potrf", "potri", "getrf", "gesv", "gesvd"]
    names = [f"p{letter}{stem if letter in 'sd' else stem.replace('sy', 'he')}" for letter in "sdcz" for stem in stems]
    assert program("drawn_calls") == dict.fromkeys(names, 3)


def test_what_is_not_served_gets_scalapacks_own_info(program):
    assert not program("declined_calls")


def test_all_ranks_go_on_if_one_cannot_serve(program):
    assert not program("one_cholesky_with_other_variables")
    assert not program("one_cholesky", STARPU_LIMIT_CPU_MEM="1")


def test_by_default_small_calls_go_on_even_beside_a_gpu(starla, mock_gpus):
    _, file, lines, _ = netlib_input("llt", "d")
    program = netlib_program("xdllt")
    Path(f"{file}.dat").write_text("\n".join(lines) + "\n")
    env = {name: value for name, value in EVERY_CALL.items() if "MIN_ORDER" not in name} | mock_gpus(1)
    done = starla.run("exec", program, ranks=4, env=env)
    assert "4 tests completed and passed" in done.stdout
    assert done.stderr == ""


def test_a_serial_program_gets_no_other_library(starla):
    listing = subprocess.run(
        ["ldd", starla.program.parents[1] / "libstarla_scalapack.so"], capture_output=True, text=True, check=True
    )
    assert set(re.findall(r"lib(\w+)\.so\S* =>", listing.stdout)) <= {"c", "dl", "pthread"}
    maps = starla.run("exec", "cat", "/proc/self/maps").stdout
    assert "libstarla_scalapack.so" in maps
    assert "libmpi" not in maps
