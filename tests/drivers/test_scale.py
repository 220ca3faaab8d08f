"""Several ranks, several GPUs, and each scheduler."""

import json
import re
import sys

import numpy as np
import pytest
import scipy.linalg


@pytest.fixture
def run_and_compare(starla, package, any_command):
    """Runs the command, and compares its result with SciPy's."""
    command = any_command[0]
    a, b = ([package.Operator(word).toarray() for word in any_command if str(word).startswith("gen:")] * 2)[:2]

    def run(*words, **options):
        out = {
            "logdet": [],
            "trace": [],
            "rank": [],
            "partition": ["--out", "out.txt"],
            "arnoldi": ["--out-q", "q.npy", "--out", "out.npy"],
        }
        result = starla(*any_command, *out.get(command, ["--out", "out.npy"]), *words, **options)
        assert result["check"]["passed"]
        x = None if command in ("logdet", "trace", "partition", "rank") else np.load("out.npy")
        found, expected, tolerance = {
            "cholesky": lambda: (x, np.linalg.cholesky(a), 1e-10),
            "inverse": lambda: (x, np.linalg.inv(a), 1e-8),
            "lu": lambda: (x, scipy.linalg.lu_factor(a)[0], 1e-9),
            "qr": lambda: (abs(x), abs(np.linalg.qr(a, "r")), 1e-10),
            "lstsq": lambda: (x, np.linalg.lstsq(a, b)[0], 1e-10),
            "polar": lambda: (x, scipy.linalg.polar(a)[0], 1e-10),
            "rank": lambda: (result["rank"], np.linalg.matrix_rank(a), 0),
            "solve": lambda: (x, np.linalg.lstsq(a, b)[0], 1e-6),
            "logdet": lambda: (result["logdet"], np.linalg.slogdet(a)[1], 1e-10),
            "svd": lambda: (x[:, 0], scipy.linalg.svdvals(a)[: len(x)], 1e-3 if "--rank" in any_command else 1e-12),
            "eigh": lambda: (
                x[:, 0],
                scipy.linalg.eigvalsh(a, b)[20:300] if b is not a else np.linalg.eigvalsh(a),
                1e-12,
            ),
            "gemm": lambda: (x, a.T @ b, 1e-12),
            "herk": lambda: (x, b + a @ a.T, 1e-12),
            "arnoldi": lambda: (x, np.load("q.npy").T @ a @ np.load("q.npy")[:, :-1], 1e-12),
            "eig": lambda: (x[:, 0], np.linalg.eigvalsh(a)[:-3:-1], 1e-10),
            "trace": lambda: (result["trace"], np.trace(a), 2e-2),
            "diag": lambda: (x[:, 0], np.diag(a), 10 * result["standard_error"] / np.linalg.norm(x)),
            "partition": lambda: (result["cut"], ((a < 0) & np.less.outer(*[np.loadtxt("out.txt")] * 2)).sum(), 0),
        }[command]()
        np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * np.abs(expected).max())
        return result

    return run


def assert_same_answer(result, expected):
    for key in {"logdet", "singular_values", "eigenvalues", "ritz_values", "trace"} & set(expected):
        np.testing.assert_allclose(result[key], expected[key], rtol=1e-6, atol=1e-9)


def test_every_command_on_1_to_4_ranks(run_and_compare):
    expected = run_and_compare(ranks=1)
    for ranks in [2, 3, 4]:
        result = run_and_compare(ranks=ranks)
        assert result["ranks"] == ranks
        assert_same_answer(result, expected)


def test_least_squares_do_not_count_on_fresh_memory(starla, mock_gpus):
    """A GPU's tiles start with what others have left there."""
    env = {**mock_gpus(1), "STARPU_NCPU": "0"}
    done = starla.run("--gtest_filter=*AnyRank*", program="starla-tests", env=env)
    assert "PASSED  ] 4 tests" in done.stdout, done.stdout


def test_a_users_operator_stays_on_its_gpu(starla, mock_gpus):
    done = starla.run("--gtest_filter=UserDevice.*", program="starla-tests", env=mock_gpus(3))
    assert "PASSED  ] 1 test" in done.stdout, done.stdout
    assert done.returncode == 0


@pytest.mark.parametrize("words", ["eigh gen:minij:700", "svd gen:normal:700x610", "svd gen:normal:300x650"])
@pytest.mark.parametrize("gpus", [2, 8])
def test_updates_may_lag_behind_the_panels(starla, named_gpus, words, gpus):
    env = named_gpus(gpus)
    assert starla(*words.split(), "--vectors", "--tile", 64, "--cpus", 0, "--check", env=env)["check"]["passed"]


def test_every_command_on_four_gpus(run_and_compare, named_gpus):
    result = run_and_compare("--cpus", 0, env=named_gpus(4))
    assert result["gpu_peak_bytes"] > 0
    assert_same_answer(result, run_and_compare("--gpus", 0))


@pytest.mark.parametrize("words", ["inverse gen:spd:800", "svd gen:normal:800x800", "gemm gen:spd:800 gen:spd:800"])
def test_dense_jobs_use_all_gpus(starla, named_gpus, words):
    starla(*words.split(), "--tile", 100, "--cpus", 0, "--trace", "t", env=named_gpus(4))
    tasks = [worker["tasks"] for worker in starla("report", "t")["workers"]]
    assert len(tasks) == 4
    assert min(tasks) > sum(tasks) / 10


def test_ranks_on_one_node_take_different_gpus(starla, mock_gpus):
    starla("cholesky", "gen:spd:400", "--tile", 100, "--cpus", 0, "--trace", "t", ranks=2, env=mock_gpus(2))
    busy = {worker["name"].split("_")[0] for worker in starla("report", "t")["workers"] if worker["tasks"]}
    assert busy == {"rank 0 CUDA0", "rank 1 CUDA1"}


def test_gpus_can_be_chosen_by_number(starla, mock_gpus):
    env = {**mock_gpus(4), "STARPU_WORKERS_CUDAID": "3 1", "STARPU_NWORKER_PER_CUDA": "1"}
    assert starla("inverse", "gen:spd:400", "--tile", 100, "--cpus", 0, "--check", "--trace", "t", env=env)["check"][
        "passed"
    ]
    assert {worker["name"][:5] for worker in starla("report", "t")["workers"]} == {"CUDA1", "CUDA3"}
    assert "from 0 to 3" in starla.fails(2, "info", env={**env, "STARPU_WORKERS_CUDAID": "4"})


PEAK = """
import os, sys
usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2]
os.write(2, b"%d " % (usage.ru_maxrss << 10))
"""


@pytest.mark.parametrize(("command", "order"), [("cholesky", 6000), ("svd", 3500)])
def test_a_rank_holds_only_its_part(starla, command, order):
    def peak(order, ranks):
        done = starla.run(command, f"gen:minij:{order}", "--gpus", 0, ranks=ranks, wrapper=[sys.executable, "-c", PEAK])
        assert "seconds" in done.stdout, done.stderr
        return max(int(word) for word in done.stderr.split() if word.isdigit())

    # At this size the libraries take more than the matrix.
    assert peak(order, 4) - peak(10, 4) < 8 * order**2 / 2


def test_the_svd_sends_panels_and_no_tiles(starla):
    order = 2048
    starla("svd", f"gen:minij:{order}", "--tile", 256, "--gpus", 0, "--trace", "t", ranks=4)
    # The panels add up to one matrix, and go to three ranks. With the tiles, over 15 matrices would travel.
    assert starla("report", "t")["transfers"]["bytes"] < 7 * 8 * order**2


def schedulers(starla):
    return re.search("none of (.*)", starla.fails(2, "info", env={"STARPU_SCHED": "best"}))[1].split(", ")


@pytest.mark.parametrize("gpus", [0, 2])
def test_every_scheduler_gives_right_answers(starla, script, request, gpus):
    env = {**request.getfixturevalue("mock_gpus")(gpus), "STARPU_NWORKER_PER_CUDA": "1"} if gpus else {}
    names = schedulers(starla)
    assert {"eager", "prio", "ws", "lws", "dmda", "dmdas"} <= set(names)
    names = names[::4] if gpus else names  # each start takes a second there
    code = f"""
import os, starla
for os.environ["STARPU_SCHED"] in {names}:
    starla.configure(cpus={2 - gpus}, gpus={gpus})
    starla.svd("gen:normal:100x80", tile=32, check=True)
    starla.inv("gen:spd:100", tile=32, check=True)
"""
    script(code, env=env)


def test_ranks_share_out_the_cores(starla, script):
    if starla("info")["topology"]["cores"] < 2:
        pytest.skip("needs two cores")
    code = """
import json, os, pathlib, starla
from mpi4py import MPI
allowed = os.sched_getaffinity(0)
starla.configure(gpus=0, comm=MPI.COMM_WORLD)
threads = pathlib.Path("/proc/self/task").iterdir()
workers = [int(thread.name) for thread in threads if (thread / "comm").read_text().startswith("CPU")]
os.write(1, json.dumps([sorted(os.sched_getaffinity(worker)) for worker in workers]).encode() + b"\\n")
assert os.sched_getaffinity(0) == allowed
"""
    first, second = (set(sum(json.loads(line), [])) for line in script(code, ranks=2).splitlines())
    assert len(first) == len(second) > 0
    assert not first & second
