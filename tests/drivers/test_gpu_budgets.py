"""Streaming and budgets, on mock GPUs."""

import pytest

BUDGET = 20 << 20


@pytest.mark.parametrize(
    "words",
    [
        ["cholesky", "gen:spd:2200"],
        ["svd", "gen:minij:1500"],
        ["svd", "gen:normal:1300x1000", "--vectors"],
        ["svd", "gen:minij:2000", "--rank", 4],
        ["arnoldi", "gen:normal:2000x2000", "--steps", 5],
    ],
)
def test_a_matrix_beyond_the_budget_streams(starla, mock_gpus, words):
    result = starla(*words, "--cpus", 0, "--gpu-memory", BUDGET, "--check", env=mock_gpus(1))
    assert result["check"]["passed"]
    assert result["gpu_peak_bytes"] <= BUDGET < result["bytes_to_gpu"]


def test_a_graph_beyond_the_budget_goes_to_the_cpus(starla, mock_gpus):
    words = ["partition", "gen:grid:200x200", "--gpu-memory", BUDGET]
    as_if_large = {**mock_gpus(1), "STARLA_TUNING": "cpu_graph_order=0"}
    assert any("ran on the CPUs" in warning for warning in starla(*words, "--cpus", 1, env=as_if_large)["warnings"])
    assert "GPU memory budget of" in starla.fails(3, *words, "--cpus", 0, env=mock_gpus(1))


@pytest.mark.parametrize("budget", ["64M", "2000M"])
@pytest.mark.parametrize("words", ["trace --method hutchinson", "diag --method xdiag --probes 64"])
def test_probes_keep_to_the_budget(starla, mock_gpus, words, budget):
    result = starla(*words.split(), "gen:spd:400", "--check", "--cpus", 0, "--gpu-memory", budget, env=mock_gpus(1))
    assert result["check"]["passed"]
