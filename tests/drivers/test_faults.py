"""Bad variables, damaged calibrations, signals and failing ranks."""

import os
import random
import signal
import time
from pathlib import Path

import numpy as np
import pytest


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("name", "value", "text"),
    [
        ("SCHED", "best", "dmdas"),
        ("SCHED", "", "dmdas"),
        ("NCPU", "abc", "whole number"),
        ("NCUDA", "-1", "whole number"),
        ("CALIBRATE", "yes", "whole number"),
        ("LIMIT_CPU_MEM", "2G", "whole number"),
        ("SCHED_BETA", "1,5", "a number from 0 up"),
        ("WORKERS_CPUID", "first", "such as"),
        ("DISABLE_KERNELS", "1", "wrong results"),
    ],
)
def test_bad_variables(starla, name, value, text):
    message = starla.fails(2, "cholesky", "gen:spd:5", env={f"STARPU_{name}": value})
    assert f"STARPU_{name}={value} " in message
    assert text in message


@pytest.mark.parametrize("home", ["/proc", "/dev/null", ""])
def test_a_home_that_cannot_be_written(starla, monkeypatch, home):
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    env = {"HOME": home, "TMPDIR": str(starla.folder)}
    assert starla("cholesky", "gen:spd:50", "--check", env=env)["check"]["passed"]


@pytest.mark.parametrize("gpus", [0, 1])
def test_damaged_calibration_files_are_made_again(starla, request, gpus):
    env = {**(request.getfixturevalue("mock_gpus")(gpus) if gpus else {}), "STARPU_PERF_MODEL_DIR": "models"}
    starla("info", env=env)
    chance = random.Random(gpus)
    paths = [path for path in sorted(Path("models/bus").iterdir()) if path.suffix != ".xml"]
    assert len(paths) == 4
    for path in paths:
        whole = path.read_bytes()
        for damaged in [b"", whole[: chance.randrange(len(whole))], chance.randbytes(200)][gpus :: gpus * 2 + 1]:
            path.write_bytes(damaged)
            assert starla("logdet", "gen:kms:11", env=env)["logdet"] == pytest.approx(10 * np.log(0.75))


@pytest.mark.parametrize("ranks", [None, 2])
def test_ctrl_c_during_a_graph_leaves_nothing(starla, ranks):
    words = "inverse gen:spd:3000 --repeat 1000 --host-memory 32M --scratch s --trace t --out x.npy"
    with starla.start(*words.split(), ranks=ranks) as process:
        wait_until(lambda: Path("t").exists())
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=10) != 0
    # mpirun passes Ctrl-C on as SIGTERM, which leaves the trace.
    assert [name for name in files_in(starla.folder) if not (ranks and name.startswith("t/"))] == []


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_while_writing_leaves_the_older_file(starla, sent):
    Path("x.mtx.gz").write_text("older")
    with starla.start("cholesky", "gen:spd:2000", "--out", "x.mtx.gz") as process:
        wait_until(lambda: any(entry.stat().st_size > 100 for entry in Path().glob("*") if entry.exists()))
        process.send_signal(sent)
        assert process.wait(timeout=10) == -sent
    assert [path.read_text() for path in starla.folder.iterdir()] == ["older"]


def children_of(process):
    return [
        int(word) for path in Path(f"/proc/{process.pid}/task").glob("*/children") for word in path.read_text().split()
    ]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


def test_a_killed_rank_ends_all(starla):
    with starla.start("cholesky", "gen:spd:2000", "--repeat", 10000, ranks=3) as process:
        wait_until(lambda: len(children_of(process)) == 3)
        ranks = children_of(process)
        time.sleep(1.5)
        os.kill(ranks[1], signal.SIGKILL)
        assert process.wait(timeout=30) != 0
    wait_until(lambda: not any(map(is_running, ranks)))


@pytest.mark.parametrize(
    ("on_last_rank", "code", "text"),
    [
        ("export STARPU_SCHED=best", 2, "none of"),
        ("cd elsewhere", 2, "No such file"),
        ("export STARPU_LIMIT_CPU_MEM=1", 3, "host memory"),
    ],
)
def test_an_error_on_one_rank_ends_all(starla, on_last_rank, code, text):
    np.save("a.npy", np.eye(1000))
    Path("elsewhere").mkdir()
    wrapper = ["sh", "-c", f'[ "$OMPI_COMM_WORLD_RANK" != 2 ] || {on_last_rank}; exec "$@"', "sh"]
    assert text in starla.fails(code, "cholesky", "a.npy", ranks=3, wrapper=wrapper)
