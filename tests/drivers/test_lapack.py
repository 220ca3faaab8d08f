"""Unchanged programs, with Starla's LAPACK in front of their own."""

import collections
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EVERY_CALL = {"STARLA_LAPACK_MIN_ORDER": "1", "STARLA_LAPACK_LOG": "1", "STARLA_LAPACK_TILE": "8", "STARPU_NCPU": "1"}
ENDING = ["T", "T", "T", "1"]  # test the routines, the drivers and the error exits, with the usual seed


def netlib_input(group, letter):
    """Its program, its input, and the routines that it must reach."""
    sy = "sy" if letter in "sd" else "he"
    blocks = ["1", "3", "2", "1"]
    return {
        "sep": (
            "xeigtst",
            ["SEP", "4", "0 1 5 33", *blocks, "50", "F", *ENDING[1:], "SEP 21"],
            [f"{sy}ev", f"{sy}evd", f"{sy}evr", f"{sy}evx"],
        ),
        "sg": (
            "xeigtst",
            [f"{letter}SG".upper(), "3", "1 3 19", *blocks, "20", *ENDING, f"{letter}SG 21".upper()],
            [f"{sy}gv", f"{sy}gvd", f"{sy}gvx"],
        ),
        "svd": (
            "xeigtst",
            ["SVD", "5", "0 1 3 17 70", "1 2 3 30 20", *blocks, "2", "50", "F", *ENDING[1:], "SVD 16"],
            ["gesvd", "gesdd"],
        ),
        "lin": (
            "xlintst",
            [
                "",
                "3",
                "0 3 45",
                "4",
                "0 1 3 45",
                "2",
                "1 9",
                "1",
                "3",
                "1",
                "1",
                "50",
                "30",
                *ENDING[:3],
                f"{letter}GE 11".upper(),
                f"{letter}PO 9".upper(),
            ],
            ["getrf", "gesv", "potrf", "potri", "posv"],
        ),
    }[group]


def taken(log):
    return collections.Counter(re.findall(r"^starla: (\w+), \d+ x \d+, [\d.]+ s$", log, re.MULTILINE))


@pytest.mark.parametrize("letter", "sdcz")
@pytest.mark.parametrize("group", ["sep", "sg", "svd", "lin"])
def test_netlibs_programs_pass(starla, group, letter):
    name, lines, routines = netlib_input(group, letter)
    program = next(Path("/usr/lib").glob(f"*/lapack/{name}{letter}"), None)
    if program is None:
        pytest.skip("needs Debian's liblapack-test")
    Path("input").write_text("\n".join(lines) + "\n")
    # They count on the reference's error exits, and some on a large stack.
    env = {**EVERY_CALL, "LD_LIBRARY_PATH": str(program.parent)}
    done = starla.run("exec", "sh", "-c", f'ulimit -s "$(ulimit -Hs)"; exec {program} <input', env=env)
    assert done.returncode == 0, done.stderr[-2000:]
    assert not re.findall(r".*(?:fail|\*\*\*|returned INFO).*", done.stdout, re.IGNORECASE), done.stdout[:4000]
    assert "passed the threshold" in done.stdout
    assert "passed the tests of the error exits" in done.stdout or group == "sg"  # which has none
    assert all(taken(done.stderr)[letter + routine] > 10 for routine in routines), taken(done.stderr)


@pytest.fixture
def python(starla):
    def run(code, **env):
        prelude = "import numpy as np, scipy.linalg as sl\nrng = np.random.default_rng(0)\n"
        spoil_freed_memory = {"MALLOC_PERTURB_": "165"}
        done = starla.run("exec", sys.executable, "-c", prelude + code, env={**EVERY_CALL, **spoil_freed_memory, **env})
        assert done.returncode == 0, done.stderr
        return taken(done.stderr)

    return run


def test_numpy_and_scipy_are_served_under_their_own_names(python):
    code = """
for dtype in "fdFD":
    a = (rng.normal(size=(60, 60)) + 1j * rng.normal(size=(60, 60)))
    a = (a if dtype.isupper() else a.real).astype(dtype)
    h, eps = a @ a.conj().T + 60 * np.eye(60, dtype=dtype), 3e4 * np.finfo(dtype).eps
    def same(x, y): assert np.linalg.norm(x - y) < eps * np.linalg.norm(y)
    for module in (np.linalg, sl):
        u, s, vh = module.svd(a[:, :40])
        same(u[:, :40] * s @ vh, a[:, :40])
        w, v = module.eigh(h)
        same(v * w @ v.conj().T, h)
    same(a @ np.linalg.solve(a, h), h)
    l = np.linalg.cholesky(h)
    same(l @ l.conj().T, h)
    w, v = sl.eigh(h, subset_by_index=[3, 7])
    same(h @ v, v * w)
    same(sl.lu_solve(sl.lu_factor(a), a), np.eye(60))
"""
    assert {"dgesdd", "cgesdd", "zheevd", "ssyevr", "dgesv", "zpotrf", "sgetrf"} <= set(python(code))


def test_what_starla_would_refuse_goes_on_with_its_input_intact(python):
    code = """
a = np.eye(30); a[20, 20] = -1
factor, info = sl.lapack.dpotrf(a)
assert info == 21
assert sl.lapack.dgetrf(np.ones((30, 30)))[2] == 2
assert sl.lapack.dgetrf(rng.normal(size=(30, 20)))[2] == 0
a[3, 3] = np.nan
assert np.isnan(sl.lapack.dgesv(a, np.ones(30))[2]).any()
"""
    assert not python(code)
    assert not python("np.testing.assert_allclose(np.linalg.eigvalsh(np.eye(900)), 1)", STARPU_LIMIT_CPU_MEM="1")
    assert not python("np.testing.assert_allclose(np.linalg.eigvalsh(np.eye(9)), 1)", STARPU_SCHED="none such")


def test_the_other_triangle_is_neither_read_nor_written(python):
    code = """
for lower in (0, 1):
    a = np.asfortranarray(np.where(np.tri(30, dtype=bool), np.eye(30) + 1, np.nan))
    a = a if lower else a.T.copy("F")
    factor = sl.lapack.dpotrf(a, lower=lower, clean=0)[0]
    inverse = sl.lapack.dpotri(factor, lower=lower)[0]
    np.testing.assert_allclose(inverse, np.where(np.isnan(a), np.nan, np.eye(30) - 1 / 31))
"""
    assert python(code) == {"dpotrf": 2, "dpotri": 2}


def test_threads_and_forked_children_are_served(python):
    code = """
import concurrent.futures, multiprocessing
def work(k): return np.linalg.eigvalsh(k * np.eye(50) + 1)[0]
work(1)
with multiprocessing.get_context("fork").Pool(2) as pool:
    np.testing.assert_allclose(pool.map(work, range(9)), range(9), atol=1e-12)
with concurrent.futures.ThreadPoolExecutor(4) as pool:
    np.testing.assert_allclose(list(pool.map(work, range(40))), range(40), atol=1e-12)
"""
    assert 2 <= python(code)["dsyevd"] <= 41


def test_small_calls_load_nothing(python):
    code = 'np.linalg.svd(np.eye(20)); assert "libstarla.so" not in open("/proc/self/maps").read()'
    assert not python(code, STARLA_LAPACK_MIN_ORDER="21")


@pytest.mark.parametrize(
    ("before", "orders"),
    [("", []), ("values(2048)", [2048, 600]), ("while time.monotonic() < start + 9: values(600)", [600])],
    ids=["nothing", "a large call", "many small calls"],
)
def test_a_gpu_starts_only_where_that_pays(starla, mock_gpus, before, orders):
    code = f"""
import numpy as np, time
def values(n): np.linalg.svdvals(np.tri(n))
start = time.monotonic()
{before}
values(500), values(600)
"""
    done = starla.run("exec", sys.executable, "-c", code, env={**mock_gpus(1), "STARLA_LAPACK_LOG": "1"})
    assert done.returncode == 0, done.stderr
    assert list(dict.fromkeys(map(int, re.findall(r"dgesdd, (\d+)", done.stderr)))) == orders


@pytest.mark.parametrize(
    ("arguments", "routines"),
    [
        ("driver='evd', eigvals_only=True", ["ssyevd"]),
        ("driver='ev'", ["ssyev"]),
        ("driver='evd'", []),
        ("driver='evr'", []),
        ("a", []),
    ],
)
def test_cpus_take_eigenvectors_only_from_the_qr_iteration(starla, arguments, routines):
    code = f"import numpy, scipy.linalg; a = numpy.eye(4096, dtype='float32'); scipy.linalg.eigh(a, {arguments})"
    done = starla.run("exec", sys.executable, "-c", code, env={"CUDA_VISIBLE_DEVICES": "", "STARLA_LAPACK_LOG": "1"})
    assert done.returncode == 0, done.stderr
    assert list(taken(done.stderr).elements()) == routines


def test_a_program_may_link_it_alone(starla):
    Path("main.c").write_text("""
#include <stdio.h>
void dposv_(const char*, int*, int*, double*, int*, double*, int*, int*, unsigned long);
int main(void) {
  double a[] = {4, 2, 0, 5}, b[] = {8, 12};
  int n = 2, one = 1, info = 7;
  dposv_("L", &n, &one, a, &n, b, &n, &info, 1);
  printf("%g %g %g %d", b[0], b[1], a[3], info);
}
""")
    folder = starla.program.parents[1]
    subprocess.run(["cc", "main.c", f"-L{folder}", "-lstarla_lapack", f"-Wl,-rpath,{folder}"], check=True)
    for env in ({}, EVERY_CALL):
        done = starla.run(program=starla.folder / "a.out", env=env)
        assert (done.stdout, set(taken(done.stderr))) == ("1 2 2 0", {"dposv"} if env else set())


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_an_r_script(starla):
    code = "a <- crossprod(matrix(rnorm(2500), 50));"
    code += "stopifnot(all.equal(eigen(a)$values, svd(a)$d), all.equal(crossprod(chol(a)), a))"
    done = starla.run("exec", "Rscript", "-e", code, env=EVERY_CALL)
    assert (done.returncode, set(taken(done.stderr))) == (0, {"dsyevr", "dgesdd", "dpotrf"}), done.stderr


def test_exec_passes_words_and_the_exit_code_on(starla):
    done = starla.run("exec", "sh", "-c", 'printf "%s|" "$@"; exit 7', "sh", "--json", "a b", "$HOME")
    assert (done.returncode, done.stdout) == (7, "--json|a b|$HOME|")
    assert "cannot run none-such: No such file" in starla.fails(2, "exec", "none-such")
    assert "exec needs a program" in starla.fails(2, "exec")
