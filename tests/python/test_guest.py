"""What the package does to the program around it."""

import gc
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.sparse.linalg import LinearOperator

sl = pytest.importorskip("starla")


def test_it_starts_on_first_use_and_leaves_the_process_as_it_was(script):
    script("""
import ctypes, os, re, time, numpy as np, starla

def state():
    handlers = [line for line in open("/proc/self/status") if line.startswith(("SigIgn", "SigCgt"))]
    handlers = [int(line.split()[1], 16) & 0x7FFFFFFF for line in handlers]  # the higher ones are the C library's
    environment = ctypes.POINTER(ctypes.c_char_p).in_dll(ctypes.CDLL(None), "environ")
    variables = sorted(iter((environment[k] for k in range(10**6)).__next__, None))
    return handlers, variables, blas.openblas_get_num_threads(), os.sched_getaffinity(0)

blas = ctypes.CDLL("libopenblas.so.0", ctypes.RTLD_GLOBAL)
blas.openblas_set_num_threads(2)
before, threads = state(), len(os.listdir("/proc/self/task"))
assert not starla._core.is_running()
starla.svdvals(np.eye(50))
assert state() == before and len(os.listdir("/proc/self/task")) > threads
time.sleep(0.3)
spent = time.process_time()
time.sleep(0.5)
assert time.process_time() - spent < 0.05
""")


def test_other_threads_run_during_a_call():
    call = threading.Thread(target=sl.svdvals, args=["gen:normal:1200x1200"])
    call.start()
    turns = 0
    while call.is_alive():
        turns += 1
        time.sleep(0.001)
    assert turns > 20


def test_calls_from_several_threads():
    def work(n):
        a = sl.Operator(np.eye(n) * n) + sl.identity(n)
        with pytest.raises(np.linalg.LinAlgError):
            sl.cholesky(-np.eye(n))
        return sl.solve(a, np.ones(n)).sum()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(1, 80))) == pytest.approx([n / (n + 1) for n in range(1, 80)])


def test_ctrl_c_at_any_moment_leaves_it_usable(script):
    script("""
import os, random, signal, threading, time, warnings, numpy as np, starla
warnings.simplefilter("ignore")
a, grid = np.random.default_rng(0).normal(size=(500, 500)), starla.Operator("gen:grid:150x150")
calls = [
    lambda: starla.svd(a), lambda: starla.inv(a), lambda: starla.svdvals("gen:normal:9000x9000"),
    lambda: starla.eigs(grid, which="SM"), lambda: starla.eigs(grid, which="SR", method="lobpcg"),
    lambda: starla.solve(grid, np.ones(22500), method="gmres"), lambda: starla.logdet(grid, method="slq", tol=1e-5),
    lambda: starla.diag(grid, method="xdiag"), lambda: starla.svd(grid, rank=5, tol=1e-9),
    lambda: starla.partition("gen:grid:300x300", 9),
]
chance = random.Random(0)
for call in calls * 2:
    delay, start = chance.uniform(0.01, 0.25), time.monotonic()
    try:
        threading.Timer(delay, os.kill, [os.getpid(), signal.SIGINT]).start()
        while True:
            call()
    except KeyboardInterrupt:
        assert time.monotonic() - start < 10, calls.index(call)
    assert starla.cholesky([[4]]) == 2
""")


def test_a_forked_child_gets_an_error(script):
    out = script("""
import os, sys, starla
kept = starla.identity(3)
if os.fork() == 0:
    try:
        starla.logdet([[1]])
    except RuntimeError as error:
        sys.exit(print(error))
assert os.wait()[1] == 0 and starla.trace(kept) == 3
""")
    assert "forked" in out


def test_a_product_may_raise_or_collect_but_not_call_back():
    def fail(x):
        raise KeyError("mine")

    def collect(x):
        kept.clear()
        gc.collect()
        return 2 * x

    kept = [sl.identity(4)]
    assert sl.trace(LinearOperator((4, 4), collect, dtype=float), method="exact") == 8
    with pytest.raises(KeyError, match="mine"):
        sl.eigs(LinearOperator((40, 40), fail, dtype=float))
    with pytest.raises(RuntimeError, match="cannot call Starla"):
        sl.eigs(LinearOperator((40, 40), sl.svdvals, dtype=float))
    with pytest.raises(ValueError, match="complex"):
        sl.eigs(LinearOperator((40, 40), lambda x: 1j * x, dtype=float))


def test_configure_and_close(script, starla):
    script("""
import pytest, starla
old = starla.identity(2)
with pytest.raises(starla.ResourceError, match="99 GPUs"):
    starla.configure(gpus=99)
with pytest.raises(ValueError, match="freed"):
    starla.trace(old)
starla.configure(cpus=1, gpus=0, trace="t")
kept = starla.Operator("gen:spd:100")
starla.cholesky(kept, tile=50)
""")
    report = starla("report", "t")
    assert [(worker["name"], worker["tasks"]) for worker in report["workers"]] == [("CPU0", 4)]


def test_under_mpi_every_rank_gets_the_result(script):
    out = script("import starla; print(starla.svdvals([[3, 0], [0, 4]], tile=1).round(), end='')", ranks=2)
    assert out == "[4. 3.]" * 2


def test_a_function_for_cpus_needs_no_cpu_worker(script, mock_gpus):
    """A machine with a GPU and two cores has none."""
    code = """
import numpy as np, starla
starla.configure(cpus=0)
doubling = starla.Operator.of(lambda x: 2 * x, (50, 50), np.float64)
print((doubling @ np.ones(50)).sum())
"""
    assert float(script(code, mock_gpus(1))) == 100


def test_a_call_and_its_gradient_do_not_import_the_compiler(script):
    pytest.importorskip("torch")
    script("""
import sys, torch, starla.torch as st
a = torch.eye(3, requires_grad=True)
(st.solve(a, a) + st.expm(a) + st.cholesky(a) + st.inv(a) + st.logdet(a) + st.qr(a).R + st.svdvals(a)).sum().backward()
assert "torch._dynamo" not in sys.modules
""")
