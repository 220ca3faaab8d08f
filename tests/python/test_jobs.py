"""Calls run side by side, where their data is."""

import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

sl = pytest.importorskip("starla")
EXAMPLES = Path(__file__).parents[2] / "drivers" / "examples"
PACKAGES = {"PYTHONPATH": str(Path(sl.__file__).parents[1])}

HELD_PRODUCT = """
import threading, numpy as np, starla
{configure}
has_begun, may_go_on, traces = threading.Event(), threading.Event(), []

def product(x):
    has_begun.set()
    assert may_go_on.wait(100), "the other call has waited for this one"
    return x

operator = starla.Operator.of(product, ({order}, {order}), float)
thread = threading.Thread(target=lambda: traces.append((operator @ np.ones({order})).sum()))
thread.start()
has_begun.wait()
for _ in range(20):
    assert (starla.cholesky(np.eye(9)) == np.eye(9)).all()
np.testing.assert_allclose(starla.svdvals(np.diag(np.arange(1.0, 200)), tile=50), np.arange(199, 0, -1))
may_go_on.set()
thread.join()
assert traces == [{order}]
"""


@pytest.mark.parametrize(("gpus", "order"), [(0, 9), (0, 10**6), (1, 9)])
def test_a_call_ends_while_another_sleeps_in_its_product(script, mock_gpus, gpus, order):
    code = HELD_PRODUCT.format(configure=f"starla.configure(cpus=2, gpus={gpus})", order=order)
    script(code, env=mock_gpus(gpus) if gpus else None)


def test_each_thread_has_its_own_report():
    barrier = threading.Barrier(2)

    def method_of(call):
        call(np.eye(5))
        barrier.wait()
        return sl.last_report().method

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(method_of, [sl.cholesky, sl.lu_factor])
    assert first.startswith("cholesky")
    assert second.startswith("lu")


@pytest.mark.parametrize("budget", ["host_memory=8 << 20, gpus=0", "gpu_memory=12 << 20, gpus=1"])
def test_jobs_that_do_not_fit_together_wait(script, mock_gpus, budget):
    code = f"""
import numpy as np, starla
from concurrent.futures import ThreadPoolExecutor
starla.configure({budget})
def error_of(seed):
    a = np.random.default_rng(seed).normal(size=(400, 400))
    return np.abs(starla.inv(a, tile=100) @ a - np.eye(400)).max()
with ThreadPoolExecutor(6) as pool:
    assert max(pool.map(error_of, range(12))) < 1e-8
"""
    script(code, env=mock_gpus(1) if "gpus=1" in budget else None)


@pytest.mark.parametrize("gpus", [0, 2])
def test_threads_with_bad_input_and_interrupts(starla, mock_gpus, gpus):
    env = {**PACKAGES, **(mock_gpus(gpus) if gpus else {})}
    done = starla.run(Path(__file__).with_name("soak.py"), 6, program=sys.executable, env=env)
    assert done.returncode == 0, done.stderr


def test_closing_waits_for_the_calls_of_other_threads(script):
    script("""
import numpy as np, starla
from concurrent.futures import ThreadPoolExecutor
def call(_):
    try:
        return (starla.cholesky(4 * np.eye(200), tile=50) == 2 * np.eye(200)).all()
    except ValueError as error:
        return "close()" in str(error)
with ThreadPoolExecutor(3) as pool:
    results = pool.map(call, range(60))
    for _ in range(3):
        starla.close()
    assert all(results)
""")


CARDS = """
def cards():
    return sorted({int(line.split()[1]) for line in open("log") if line.startswith("context")})

def factor_on(device, n=300):
    a, lower = 4 * np.eye(n), np.empty((n, n))
    report = _core.cholesky(borrow(a, device), 0, target(lower, device), options)
    assert (lower == 2 * np.eye(n)).all()
    return report
"""


@pytest.fixture
def on_four_gpus(script_with_gpu_arrays, mock_gpus):
    return lambda code, **env: script_with_gpu_arrays(CARDS + code, env={**mock_gpus(4), "MOCK_LOG": "log", **env})


def test_a_process_opens_only_the_cards_of_its_arrays(on_four_gpus):
    on_four_gpus("""
report = factor_on(1)
assert (cards(), report.bytes_to_gpu, report.bytes_from_gpu) == ([1], 0, 0)
assert starla.logdet(2 * np.eye(500)) == pytest.approx(500 * np.log(2))
__import__("time").sleep(1.2)  # the spares go back
assert cards() == [1]
factor_on(3)
current = ctypes.c_int(-1)
mock.cudaGetDevice(ctypes.byref(current))
starla.close()
assert (cards(), current.value) == ([1, 3], 0)
factor_on(2)
assert cards() == [1, 2, 3]
""")


def test_a_job_beside_other_cards_is_the_job_on_one_card(script_with_gpu_arrays, mock_gpus):
    code = """
report = factor_on({}, 2500)
print(report.method, report.cpu_tasks, report.gpu_peak_bytes)
"""
    alone, beside = (script_with_gpu_arrays(CARDS + code.format(count - 1), env=mock_gpus(count)) for count in (1, 4))
    assert alone == beside


def test_the_hosts_data_goes_to_the_current_card(on_four_gpus):
    on_four_gpus("""
mock.cudaSetDevice(2)
starla.svdvals(np.eye(300))
assert (cards(), starla.last_report().bytes_to_gpu > 0) == ([2], True)
""")


def test_a_job_takes_more_cards_if_they_are_named_or_needed(on_four_gpus):
    on_four_gpus("""
starla.configure(gpu_memory=12 << 20)
factor_on(1, 200)
assert cards() == [1]
factor_on(1, 700)
assert cards() == [0, 1, 2, 3]
""")
    Path("log").unlink()
    on_four_gpus("starla.configure(gpus=3)\nassert cards() == [0, 1, 2]")


def test_a_card_that_is_taken_is_passed_over_when_it_is_first_wanted(on_four_gpus):
    code = """
with pytest.warns(starla.StarlaWarning, match="GPU 0 is full, so it is not used"):
    starla.cholesky(np.eye(300))
assert cards() == [1]
with pytest.raises(starla.ResourceError, match="GPU 0 is full"):
    factor_on(0)
"""
    on_four_gpus(code, MOCK_FULL="0")
    code = """
with pytest.warns(starla.StarlaWarning, match="is exclusive to another process"):
    assert (starla.cholesky(np.eye(300)) == np.eye(300)).all()
assert starla.last_report().bytes_to_gpu == 0
"""
    on_four_gpus(code, MOCK_EXCLUSIVE="0123")


SHARE = """
import os, pathlib, runpy, sys, torch
torch.cuda.is_available = lambda: False  # PyTorch has no kernels for the mock GPUs
os.environ["MOCK_LOG"] = "log" + os.environ["LOCAL_RANK"]
runpy.run_path(sys.argv[1], run_name="__main__")
workers = [task for task in pathlib.Path("/proc/self/task").iterdir() if (task / "comm").read_text().startswith("CPU")]
cores = set().union(*(os.sched_getaffinity(int(task.name)) for task in workers))
pathlib.Path("cores" + os.environ["LOCAL_RANK"]).write_text(" ".join(map(str, cores)))
"""


def test_the_example_under_torchrun_takes_a_card_and_a_share_of_the_cores_for_each_process(starla, mock_gpus):
    pytest.importorskip("torch")
    Path("share.py").write_text(SHARE)
    words = ["-m", "torch.distributed.run", "--nproc-per-node=2"]
    words += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    env = {**PACKAGES, **mock_gpus(2), "GLOO_SOCKET_IFNAME": "lo"}
    done = starla.run(*words, "share.py", EXAMPLES / "data_parallel.py", program=sys.executable, env=env)
    assert done.returncode == 0, done.stderr
    errors = [float(error) for error in re.findall(r"off by (\S+?e-\d\d)", done.stdout)]
    assert len(errors) == 2
    assert max(errors) < 1e-10
    for rank in range(2):
        assert re.findall(r"context (\d)", Path(f"log{rank}").read_text()) == [str(rank)]
    first, second = (set(Path(f"cores{rank}").read_text().split()) for rank in range(2))
    assert min(len(first), len(second)) >= 1
    assert first.isdisjoint(second) or starla("info")["topology"]["cores"] == 1
