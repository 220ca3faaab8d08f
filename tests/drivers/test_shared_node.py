"""GPUs that other jobs hold, and a driver that does not work."""

import collections
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

TAKEN = [
    ({"MOCK_FULL": "@"}, "is full"),
    ({"MOCK_EXCLUSIVE": "@"}, "is exclusive"),
    ({"MOCK_BUSY": "@", "MOCK_BUSY_MIB": "8"}, "is full"),
]
JOB = ["cholesky", "gen:spd:400", "--tile", 100, "--check"]


def on(card, switches):
    return {name: value.replace("@", str(card)) for name, value in switches.items()}


def devices(info):
    return [gpu["device"] for gpu in info["gpus"]]


def allocated():
    totals = collections.Counter()
    for device, size in re.findall(r"malloc (\d+) (\d+)", Path("log").read_text()):
        totals[int(device)] += int(size)
    return totals


@pytest.mark.parametrize("card", [0, 1])
@pytest.mark.parametrize(("switches", "cause"), TAKEN)
def test_a_card_that_is_taken_is_skipped_or_refused(starla, mock_gpus, card, switches, cause):
    env = {**mock_gpus(2), **on(card, switches)}
    result = starla(*JOB, "--cpus", 0, env=env)
    assert result["check"]["passed"]
    assert [warning for warning in result["warnings"] if f"GPU {card} {cause}" in warning]
    assert devices(starla("info", "--gpus", 1, env=env)) == [1 - card]
    assert f"GPU {card} {cause}" in starla.fails(3, *JOB, "--gpus", 2, env=env)
    assert f"GPU {card} {cause}" in starla.fails(3, *JOB, env={**env, "STARPU_WORKERS_CUDAID": str(card)})


def test_the_cpus_work_where_every_card_is_taken(starla, mock_gpus):
    env = {**mock_gpus(2), "MOCK_FULL": "0", "MOCK_EXCLUSIVE": "1"}
    result = starla(*JOB, env=env)
    assert (result["check"]["passed"], result["gpu_peak_bytes"], len(result["warnings"])) == (True, 0, 2)
    assert "GPU 0 is full" in starla.fails(3, *JOB, "--backend", "cuda", env=env)
    assert "GPU 1 is exclusive" in starla.fails(3, *JOB, "--cpus", 0, env=env)


def test_ranks_move_to_the_cards_that_are_free(starla, mock_gpus):
    def run(*words, **switches):
        return json.loads(starla.run(*words, "--json", "--cpus", 0, ranks=2, env={**mock_gpus(2), **switches}).stdout)

    assert run("info", MOCK_FULL="1")["gpu_budget_bytes"] < 0.6 * run("info")["gpu_budget_bytes"]
    result = run(*JOB, MOCK_FULL="1")
    assert result["check"]["passed"]
    assert result["warnings"] == ["GPU 1 is full, so it is not used"]


@pytest.mark.parametrize("busy", [0, 1])
def test_each_card_has_its_own_budget(starla, mock_gpus, busy):
    env = {**mock_gpus(2), "MOCK_BUSY": str(busy)}
    info = starla("info", env=env)
    budgets = [gpu["budget_bytes"] for gpu in info["gpus"]]
    assert budgets[busy] <= 256 << 20 < 7 << 30 < budgets[1 - busy] == info["gpu_budget_bytes"]

    result = starla("lu", "gen:normal:600x600", "--tile", 100, "--check", "--cpus", 0, env={**env, "MOCK_LOG": "log"})
    assert result["check"]["passed"]
    assert f"GPU {busy} has only" in result["warnings"][0]
    assert allocated()[busy] <= 16 << 20 < allocated()[1 - busy]


def test_cards_with_room_share_the_work_under_their_own_budgets(starla, mock_gpus):
    info = starla("info", env={**mock_gpus(2), "MOCK_BUSY": "1", "MOCK_BUSY_MIB": "4096"})
    budgets = [gpu["budget_bytes"] for gpu in info["gpus"]]
    assert (budgets[0] > 7 << 30, 3 << 30 < budgets[1] < 4 << 30, info["warnings"]) == (True, True, [])


def test_a_card_leaves_and_returns_between_calls(script, mock_gpus):
    code = """
import os, warnings, numpy as np, starla
warnings.simplefilter("ignore")
starla.configure(cpus=0, gpus=3)
a = np.random.default_rng(0).normal(size=(300, 300))
kept = starla.Operator(a, tile=64)
for os.environ["MOCK_BUSY"], busy in [("", 0), ("0", 1), ("12", 2), ("", 0)]:
    assert np.allclose(starla.svdvals(a, tile=64), np.linalg.svdvals(a))
    assert len(starla.last_report().warnings) == busy
    assert np.allclose(kept @ a, a @ a)
"""
    script(code, {**mock_gpus(3), "MOCK_BUSY_MIB": "1500"})


@pytest.mark.parametrize("error", [35, 803, 999])
def test_an_error_of_the_driver_is_reported(starla, mock_gpus, error):
    env = {**mock_gpus(1), "MOCK_DRIVER_ERROR": str(error), "STARPU_NOPENCL": "0"}
    assert f"(error {error})" in starla(*JOB, env=env)["warnings"][0]
    for demand in (["--gpus", 1], ["--backend", "cuda"]):
        assert f"(error {error})" in starla.fails(3, *JOB, *demand, env=env)
    assert starla(*JOB, "--gpus", 0, env=env)["warnings"] == []


def test_the_lack_of_a_gpu_is_no_error(starla, mock_gpus):
    assert starla(*JOB, env={**mock_gpus(1), "MOCK_DRIVER_ERROR": "100", "STARPU_NOPENCL": "0"})["warnings"] == []


def test_an_unchanged_program_is_told_of_a_full_card(starla, mock_gpus):
    env = {**mock_gpus(1), "MOCK_FULL": "0", "STARLA_LAPACK_MIN_ORDER": "1"}
    code = "import numpy; print(numpy.linalg.svdvals([[3, 4]]).round(9))"
    done = starla.run("exec", sys.executable, "-c", code, env=env)
    assert (done.stdout, done.stderr) == ("[5.]\n", "starla: warning: GPU 0 is full, so it is not used\n")


@pytest.mark.alone
@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("mib", [100, 700])
def test_a_real_card_that_is_nearly_full(starla, mib):
    pytest.importorskip("torch")
    code = f"""
import sys, torch
held = torch.empty(torch.cuda.mem_get_info()[0] - ({mib} << 20), dtype=torch.uint8, device="cuda")
print(flush=True)
sys.stdin.read()
"""
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        result = starla(*JOB)
        assert result["check"]["passed"]
        assert "GPU 0 is full, so it is not used" in result["warnings"]
        assert "GPU 0 is full" in starla.fails(3, *JOB, env={"STARPU_WORKERS_CUDAID": "0"})
