"""Inside a user's MPI program, and under a launcher's limits."""

import json
import re
import shutil

import pytest

PRELUDE = """
import numpy as np, pytest, starla
from mpi4py import MPI
world = MPI.COMM_WORLD
"""


@pytest.fixture
def on_ranks(script):
    pytest.importorskip("mpi4py")
    return lambda ranks, code: script(PRELUDE + code, ranks=ranks)


def test_python_works_alone_without_a_communicator(on_ranks):
    code = """
for _ in range(world.rank + 1):
    assert starla.logdet((2 + world.rank) * np.eye(300)) == pytest.approx(300 * np.log(2 + world.rank))
print(starla.last_report().warnings)
"""
    assert on_ranks(2, code).count("[]") == 2


def test_groups_work_side_by_side_and_leave_the_callers_messages_alone(on_ranks):
    code = """
half = world.Split(world.rank // 2)
half.Set_errhandler(MPI.ERRORS_ARE_FATAL)
letters = [half.isend(tag, 1 - half.rank, tag) for tag in range(40, 46)]
starla.configure(comm=half, cpus=1)
scale = 2 + world.rank // 2
for _ in range(scale):
    assert starla.eigvalsh(scale * np.eye(100) + 1, tile=20)[0] == pytest.approx(scale)
with pytest.raises(ValueError, match="differs between ranks 0 and 1"):
    starla.logdet((1 + world.rank) * np.eye(9))
assert [half.recv(source=1 - half.rank, tag=tag) for tag in range(40, 46)] == list(range(40, 46))
assert half.Get_errhandler() == MPI.ERRORS_ARE_FATAL
MPI.Request.waitall(letters)
with pytest.raises(ValueError, match="all of MPI_COMM_WORLD"):
    starla.configure(comm=half, trace="t")
print("done")
"""
    assert on_ranks(4, code).count("done") == 4


def test_the_caller_may_finalise_under_a_runtime(on_ranks):
    code = """
starla.configure(comm=world)
kept = starla.Operator(np.eye(50))
MPI.Finalize()
with pytest.raises(ValueError, match="finalised"):
    starla.logdet(kept)
print("done")
"""
    assert on_ranks(2, code).count("done") == 2


def test_bad_communicators_are_refused(script):
    pytest.importorskip("mpi4py")
    code = """
with pytest.raises(TypeError, match="mpi4py"):
    starla.configure(comm=0)
with pytest.raises(ValueError, match="null"):
    starla.configure(comm=MPI.COMM_NULL)
with pytest.raises(ValueError, match="MPI_THREAD_MULTIPLE"):
    starla.configure(comm=world)
print(starla.logdet([[1]]))
"""
    assert script("import mpi4py; mpi4py.rc.thread_level = 'funneled'" + PRELUDE + code, ranks=2).count("0.0") == 2


def test_the_grid_is_chosen_and_reported(starla):
    words = ["cholesky", "gen:spd:300", "--tile", 40, "--check"]
    runs = [starla(*words, *grid, ranks=4) for grid in ([], ["--grid", "1x4"])]
    assert [run["grid"] for run in runs] == [[2, 2], [1, 4]]
    assert runs[0]["logdet"] == pytest.approx(runs[1]["logdet"], rel=1e-14)
    assert "2x3 does not have the 1 ranks" in starla.fails(2, *words, "--grid", "2x3")
    assert "is not PxQ" in starla.fails(2, *words, "--grid", "4")


def test_copies_that_are_not_joined_are_reported(starla):
    warnings = starla("logdet", "gen:spd:9", env={"SLURM_STEP_NUM_TASKS": "4"})["warnings"]
    assert any("4 copies" in warning for warning in warnings)


def test_a_rank_on_too_few_cores_is_reported(starla):
    if starla("info")["topology"]["cores"] < 2 or not shutil.which("taskset"):
        pytest.skip("needs two cores")
    warnings = starla("logdet", "gen:spd:9", ranks=1, wrapper=["taskset", "-c", "0"])["warnings"]
    assert any("bound this rank to 1 of" in warning for warning in warnings)
    assert not any("bound" in warning for warning in starla("logdet", "gen:spd:9", ranks=1)["warnings"])


def test_ranks_share_a_gpu_only_if_it_is_the_same(starla, mock_gpus):
    def budget(first_gpu):
        wrapper = ["sh", "-c", f'MOCK_FIRST_GPU={first_gpu} exec "$@"', "sh"]
        done = starla.run("info", "--json", "--cpus", 0, ranks=2, wrapper=wrapper, env=mock_gpus(1))
        return json.loads(done.stdout)["gpu_budget_bytes"]

    assert budget("$OMPI_COMM_WORLD_RANK$PMI_RANK") > 1.9 * budget(0)


@pytest.mark.parametrize(("ranks", "words"), [(1, [70, 8, 1]), (4, [301, 16, 2]), (3, [500, 64, 1])])
def test_starla_takes_the_place_of_scalapack(starla, ranks, words):
    if not (starla.program.parent / "starla-scalapack").exists():
        pytest.skip("needs ScaLAPACK")
    done = starla.run(*words, program="starla-scalapack", ranks=ranks)
    assert done.returncode == 0, done.stderr
    differences = [float(gap) for gap in re.findall(r"difference (\S+)", done.stdout)]
    assert len(differences) == 2
    assert max(differences) < 1e-10
