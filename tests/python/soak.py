"""soak.py SECONDS [SEED]: eight threads make mixed calls, with bad input and interrupts among them.

It fails if any result is wrong, or if the memory that the process holds keeps growing. With STARLA_TEST_DEVICE=cuda,
half of the arrays are tensors on the GPU.
"""

import collections
import os
import signal
import sys
import threading
import time
import warnings
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg
import starla

ON_GPU = os.environ.get("STARLA_TEST_DEVICE") == "cuda"
if ON_GPU:
    import torch
LARGEST_ORDER = 1200 if ON_GPU else 160
ORDER_OF_SHARED = 100


def placed(a, random):
    return torch.from_numpy(a).cuda() if ON_GPU and random.integers(2) else a


def close(found, expected):
    found = found.cpu().numpy() if hasattr(found, "cpu") else found
    assert np.abs(found - expected).max() <= 1e-8 * np.abs(expected).max()


def kms(n):
    return scipy.linalg.toeplitz(0.5 ** np.arange(n))


def minij_values(n):
    return 0.25 / np.sin((2 * np.arange(n) + 1) * np.pi / (4 * n + 2)) ** 2


def minij(n):
    return np.minimum.outer(np.arange(1.0, n + 1), np.arange(1.0, n + 1))


def cholesky(n, random, shared):
    close(starla.cholesky(placed(minij(n), random), tile=max(n // 3, 16)), np.tri(n))


def solve(n, random, shared):
    a, x = random.normal(size=(n, n)) + 3 * np.sqrt(n) * np.eye(n), random.normal(size=n)
    close(starla.solve(placed(a, random), a @ x), x)


def eigh(n, random, shared):
    close(starla.eigh(placed(minij(n), random))[0], minij_values(n)[::-1])


def svdvals(n, random, shared):
    close(starla.svdvals(placed(minij(n), random)), minij_values(n))


def shared_operator(n, random, shared):
    scale = random.uniform(1, 2)
    close(starla.logdet(scale * shared), (ORDER_OF_SHARED - 1) * np.log(0.75) + ORDER_OF_SHARED * np.log(scale))


def own_function(n, random, shared):
    scale = random.uniform(1, 2)
    close(starla.trace(starla.Operator.of(lambda x: scale * x, (n, n), float)), scale * n)
    assert starla.last_report().cpu_tasks + starla.last_report().cuda_tasks > 0


def not_finite(n, random, shared):
    a, row = kms(n), random.integers(n)
    a[row, row] = np.nan
    with pytest.raises(ValueError, match=f"row {row + 1}, column {row + 1} is NaN"):
        starla.inv(placed(a, random))


def indefinite(n, random, shared):
    a = kms(n)
    a[-1, -1] = -1
    with pytest.raises(starla.LinAlgError, match=str(n)):
        starla.cholesky(placed(a, random))


def raising_function(n, random, shared):
    own = str(threading.get_ident())

    def product(x):
        raise LookupError(own)

    with pytest.raises(LookupError, match=f"^{own}$"):
        starla.trace(starla.Operator.of(product, (n, n), float))


CALLS = [cholesky, solve, eigh, svdvals, shared_operator, own_function, not_finite, indefinite, raising_function]


def interrupted_call(random, grid):
    timer = threading.Timer(random.uniform(0.02, 0.3), signal.pthread_kill, [threading.get_ident(), signal.SIGINT])

    def call_for_ever():
        timer.start()
        while True:
            starla.diag(grid, method="hutchinson", probes=100000)

    with pytest.raises(KeyboardInterrupt):
        call_for_ever()
    timer.join()
    close(starla.cholesky(np.eye(3)), np.eye(3))


def held_megabytes():
    held = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return held / 2**20


def soak(seconds, seed):
    end, counts, failures, memory = time.monotonic() + seconds, collections.Counter(), [], []
    shared, grid = starla.Operator(kms(ORDER_OF_SHARED)), starla.Operator("gen:grid:40x40")

    def call_until_the_end(number):
        random = np.random.default_rng([seed, number])
        while True:
            for call in random.permutation(CALLS):
                n = int(2 * (LARGEST_ORDER / 2) ** random.random())
                try:
                    call(n, random, shared)
                except BaseException as failure:
                    failures.append(f"{call.__name__} of order {n}: {failure!r}")
                counts[call.__name__] += 1
            if time.monotonic() > end or failures:
                return

    threads = [threading.Thread(target=call_until_the_end, args=[number]) for number in range(7)]
    for thread in threads:
        thread.start()
    random = np.random.default_rng(seed)
    while not memory or (time.monotonic() < end and not failures):
        interrupted_call(random, grid)
        counts["interrupt"] += 1
        time.sleep(0.2)
        memory.append(held_megabytes())
    for thread in threads:
        thread.join()
    quarters = [round(max(part, default=0)) for part in np.array_split(memory, 4)]
    print(f"{counts.total()} calls: {dict(counts)}; the most MiB in each quarter: {quarters}")
    assert failures == [], failures
    assert counts.keys() == {call.__name__ for call in CALLS} | {"interrupt"}
    assert quarters[3] <= 1.1 * max(quarters[:2]) + 100


if __name__ == "__main__":
    warnings.simplefilter("error")
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell starts background jobs with it ignored
    soak(float(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 0)
