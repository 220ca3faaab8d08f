"""One rank fails or ends, and the others must not wait for it."""

import sys
from pathlib import Path

import pytest

PRELUDE = """
import sys, numpy as np, pytest, scipy.sparse, starla
from mpi4py import MPI
world = MPI.COMM_WORLD
starla.configure(comm=world, cpus=1)
odd = world.rank == 1
"""


@pytest.fixture
def program(starla, package):
    pytest.importorskip("mpi4py")

    def run(code, *options, ranks=2):
        Path("program.py").write_text(PRELUDE + code)
        env = {"PYTHONPATH": str(starla.program.parents[1] / "python")}
        with starla.start(*options, "program.py", program=sys.executable, ranks=ranks, env=env) as process:
            out, err = process.communicate(timeout=90)
        return process.returncode, out, err

    return run


@pytest.mark.parametrize(
    ("options", "ending", "others"),
    [
        (["-m", "mpi4py"], "raise KeyError('mine')", "starla.inv(np.eye(40), tile=8)"),
        (["-m", "mpi4py"], "sys.exit('mine')", "world.barrier()"),
        ([], "raise KeyError('mine')", "starla.inv(np.eye(40), tile=8)"),
    ],
)
def test_all_end_when_one_does(program, options, ending, others):
    code, out, err = program(f"if odd: {ending}\n{others}\nprint('went on')", *options)
    assert code != 0
    assert "mine" in err
    assert "went on" not in out


def test_the_others_are_told_of_a_rank_that_has_closed(program):
    code = """
if odd:
    starla.close()
for _ in range(0 if odd else 2):
    with pytest.raises(starla.ResourceError, match="rank 1 has ended"):
        starla.logdet(np.eye(3))
starla.configure(comm=world, cpus=1)
print(starla.logdet(np.eye(30), tile=8))
"""
    assert program(code, ranks=3)[:2] == (0, "0.0\n" * 3)


def test_bad_input_on_one_rank_raises_on_all(program):
    code = """
good = np.eye(20) + 1
kept = starla.Operator(good, tile=8)
bad_arrays = [
    np.full((20, 20), "x"), None, np.ones((20, 20, 2, 2)), np.ones(20), good[:, :7], np.eye(9), np.eye(0),
    good * np.nan, good.astype("f"), good + 0j, scipy.sparse.csr_array(good), kept, "none-such.npy", "gen:spd:20",
    np.stack([good] * 2),
]
calls = [starla.cholesky, starla.svdvals, starla.trace]
calls += [lambda a: starla.solve(a, good), lambda a: starla.solve(good, a)]
trials = [(call, bad, good) for bad in bad_arrays for call in calls]
trials += [
    (lambda tile: starla.inv(good, tile=tile), 4, 8), (lambda k: starla.eigs(kept, k), 2, 3),
    (lambda f: f(good), starla.inv, starla.logdet), (lambda x: kept @ x, np.ones(3), np.ones(20)),
    (lambda text: starla.logdet(text), "gen:spd:21", "gen:spd:20"),
]
for number, (call, bad, usual) in enumerate(trials):
    try:
        call(bad if odd else usual)
        has_raised = False
    except Exception:
        has_raised = True
    assert world.allgather(has_raised) == [True] * world.size, number
    assert starla.logdet(good, tile=8) == pytest.approx(np.log(21))
with pytest.raises((TypeError, ValueError), match="backend"):
    starla.configure(comm=world, backend="none" if odd else "auto")
with pytest.raises(ValueError, match="negative"):
    starla.configure(comm=world, cpus=-1 if odd else 1)
"""
    code, _, err = program(code, "-m", "mpi4py", ranks=3)
    assert code == 0, err


def run_library_test(starla, name, **options):
    return starla.run("--gtest_also_run_disabled_tests", f"--gtest_filter={name}", program="starla-tests", **options)


def test_a_rank_that_throws_in_the_middle_of_a_graph_ends_all_with_a_message(starla):
    done = run_library_test(starla, "*OneThrowsInTheMiddleOfAGraph", ranks=2)
    assert done.returncode == 3
    assert "rank 1 has failed in the middle of a graph: out of host memory" in done.stderr


def test_a_starpu_that_the_program_has_started_is_refused(starla, tmp_path):
    env = {"STARPU_HOME": str(tmp_path), "STARPU_NCUDA": "0", "CUDA_VISIBLE_DEVICES": ""}
    done = run_library_test(starla, "*AStartBeforeAnyRuntime", env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "PASSED  ] 1 test" in done.stdout
