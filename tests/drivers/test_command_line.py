import os
import platform
import pty
import re
import resource
import subprocess
from pathlib import Path

import pytest


def test_the_summary_is_readable(starla):
    done = starla.run("logdet", "gen:kms:11", "--check")
    assert re.search(r"^logdet +-2\.87682072451781$", done.stdout, re.MULTILINE)
    assert "passed yes" in done.stdout
    assert "\r" not in done.stderr


def test_info(starla):
    info = starla("info", "--cpus", 1, "--gpus", 0)
    assert info["workers"] == {"cpu": 1, "cuda": 0}
    assert info["scheduler"] == "lws"
    assert info["topology"]["cores"] >= 1
    assert info["version"] == starla.run("--version").stdout.strip()


def test_a_flag_overrides_its_variable_and_a_variable_the_default(starla):
    env = {"STARPU_NCPU": "3", "STARPU_SCHED": "dmda", "STARPU_LIMIT_CPU_MEM": "64"}
    info = starla("info", env=env)
    assert (info["workers"]["cpu"], info["scheduler"], info["host_budget_bytes"]) == (3, "dmda", 64 << 20)
    info = starla("info", "--cpus", 1, "--host-memory", "1.5GiB", env=env)
    assert (info["workers"]["cpu"], info["host_budget_bytes"]) == (1, 3 << 29)


def test_an_old_blas_kernel_is_named_with_its_cure(starla):
    if platform.machine() != "x86_64" or "avx2" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("needs a processor with AVX2")
    for words in [["info"], ["logdet", "gen:spd:5"]]:
        warnings = starla(*words, "--gpus", 0, env={"OPENBLAS_CORETYPE": "Prescott"})["warnings"]
        assert "OPENBLAS_CORETYPE=" in warnings[0]
    assert starla("info", env={"OPENBLAS_CORETYPE": "Haswell"})["warnings"] == []


@pytest.mark.parametrize(
    ("words", "code", "text"),
    [
        ("", 2, "no command"),
        ("factor gen:spd:5", 2, "factor is not a command"),
        ("cholesky", 2, "INPUT"),
        ("solve gen:spd:5", 2, "INPUT"),
        ("cholesky gen:spd:5 --colour", 2, "--colour"),
        ("cholesky gen:spd:5 --precision f128", 2, "f64|f32"),
        ("cholesky gen:spd:5 --tile 0", 2, "--tile 0"),
        ("cholesky gen:spd:5 --repeat 0", 2, "--repeat 0"),
        ("cholesky gen:spd:5 --jitter nan", 2, "--jitter nan"),
        ("cholesky gen:spd:5 --gpu-memory 2X", 2, "--gpu-memory 2X"),
        ("cholesky gen:spd:5 --out l.xlsx", 2, "extension"),
        ("cholesky gen:spd:5 --out missing/l.npy", 2, "missing/l.npy"),
        ("cholesky missing.mtx", 2, "No such file"),
        ("cholesky gen:hilbert:5", 2, "minij"),
        ("cholesky gen:spd:-5", 2, "gen:spd:N"),
        ("cholesky gen:kms:5:rho=2", 2, "from -1 to 1"),
        ("cholesky gen:spd:5000 --tile 1", 2, "larger"),
        ("cholesky gen:spd:5 --gpus 99", 3, "99 GPUs"),
        ("cholesky gen:spd:5 --cpus 0 --gpus 0", 3, "no worker"),
        ("cholesky gen:spd:10000000", 3, "host memory"),
        ("cholesky gen:spd:9000000000000000000", 3, "host memory"),
        ("cholesky gen:spd:2048 --host-memory 16M", 3, "at least 32 MiB"),
    ],
)
def test_bad_usage(starla, words, code, text):
    assert text in starla.fails(code, *words.split())


def test_a_full_disk_leaves_the_older_output(starla):
    Path("x.npy").write_text("older")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    assert "x.npy" in starla.fails(3, "inverse", "gen:spd:400", "--out", "x.npy", preexec_fn=limit)
    assert [path.read_text() for path in starla.folder.iterdir()] == ["older"]


def test_scratch_takes_what_exceeds_the_host_budget(starla):
    result = starla("inverse", "gen:spd:1500", "--host-memory", "8M", "--scratch", "spill", "--cpus", 2, "--check")
    assert result["check"]["passed"]
    assert list(Path("spill").iterdir()) == []


@pytest.mark.parametrize("quiet", [False, True])
def test_a_terminal_gets_a_progress_bar(starla, quiet):
    ours, theirs = pty.openpty()
    words = [starla.program, "logdet", "gen:spd:3000", "--repeat=3", "--cpus=1", "--gpus=0", *["--quiet"] * quiet]
    subprocess.run(words, stdout=subprocess.DEVNULL, stderr=theirs, check=True, timeout=120)
    os.write(theirs, b"end")
    assert bool(re.search(rb"\[#* *\] +\d+%", os.read(ours, 1 << 16))) != quiet


@pytest.mark.parametrize("ranks", [2, 3, 4])
def test_the_library_tests_pass_on_several_ranks(starla, ranks):
    chosen = "Tasks.*:Api.*:*EverySize*/1:*AnyPlan*/2:*BadEntries*/0:*TheCheck*"
    done = starla.run(f"--gtest_filter={chosen}", program="starla-tests", ranks=ranks)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("[  PASSED  ]") == ranks
