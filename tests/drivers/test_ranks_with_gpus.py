"""The way that a tile takes from the GPU of one rank to that of another, on mock GPUs."""

import re
from pathlib import Path

import pytest

JOBS = {
    "cholesky": ["gen:spd:1500", "--tile", 250],
    "lu": ["gen:normal:1500x1500", "--tile", 250],
    "eigh": ["gen:spd:600", "--vectors", "--tile", 200],
}


@pytest.fixture
def on_ranks(starla, mock_gpus):
    def run(command, *words, ranks=2, **env):
        env = {**mock_gpus(2), "MOCK_LOG": "log", "MOCK_UPLOADS": "uploads", **env}
        result = starla(command, *JOBS[command], "--check", "--cpus", 0, *words, ranks=ranks, env=env)
        assert result["check"]["passed"]
        return result

    return run


def uploaded(kind):
    return [int(size) for size in re.findall(rf"{kind} \d (\d+)", Path("uploads").read_text())]


@pytest.mark.parametrize("command", ["cholesky", "lu"])
def test_tiles_from_other_ranks_are_uploaded_from_pinned_memory(on_ranks, command):
    result = on_ranks(command)
    # Only small blocks, such as the probes of the check, are not worth pinning.
    assert max(uploaded("pageable"), default=0) < 256 << 10
    assert sum(uploaded("pinned")) > sum(result["bytes_received"])


def test_pinned_memory_counts_towards_the_budget(on_ranks):
    budget = 3 * 8 * 1500**2
    assert max(on_ranks("cholesky", "--host-memory", budget)["host_peak_bytes"]) <= budget


def test_a_rank_pins_without_a_context_on_another_ranks_gpu(on_ranks):
    on_ranks("cholesky")
    assert sorted(re.findall(r"context (\d)", Path("log").read_text())) == ["0", "1"]


@pytest.mark.parametrize("command", JOBS)
def test_a_gpu_aware_mpi_takes_tiles_past_the_host(on_ranks, command):
    direct = on_ranks(command, MOCK_AWARE_MPI="1")
    assert "pool" not in Path("log").read_text()
    staged = on_ranks(command, MOCK_AWARE_MPI="1", STARPU_MPI_GPUDIRECT="0")
    assert "pool" in Path("log").read_text()
    assert direct["bytes_received"] == staged["bytes_received"]
    assert direct["bytes_to_gpu"] < staged["bytes_to_gpu"] - sum(staged["bytes_received"]) / 2
    # Cholesky sends only finished tiles, which come to the host once anyway, as the result.
    saved = staged["bytes_from_gpu"] - direct["bytes_from_gpu"]
    assert saved == 0 if command == "cholesky" else saved > 0


@pytest.mark.parametrize("megabytes", [24, 64])
@pytest.mark.parametrize("command", JOBS)
def test_a_gpu_aware_mpi_keeps_to_the_gpus_budget(on_ranks, command, megabytes):
    # StarPU itself would receive into the memory that seems to have the most room.
    env = {"MOCK_AWARE_MPI": "1", "STARPU_LIMIT_CPU_MEM": "500"}
    assert on_ranks(command, "--gpu-memory", f"{megabytes}M", ranks=3, **env)["gpu_peak_bytes"] <= megabytes << 20
