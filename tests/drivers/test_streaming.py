"""The traffic of each way of using the tile cache, on mock GPUs.

A graph that takes its tiles in a poor order, or keeps the wrong ones, still gives the right result. Only these bounds
notice it.
"""

import pytest

MIB = 1 << 20


# The bounds lie about a quarter above the usual traffic, which varies a little with the order in which tasks end.
@pytest.mark.parametrize(
    ("command", "gpus", "budget_mib", "most_mib"),
    [
        ("gemm gen:normal:700x700 gen:normal:700x700 --tile 100", 1, 12, 24),
        ("arnoldi gen:normal:1000x1000 --steps 5", 1, 12, 48),
        ("cholesky gen:spd:1500 --tile 100", 1, 12, 36),
        ("cholesky gen:spd:1500 --tile 100", 2, 12, 42),
        ("inverse gen:spd:1200 --tile 100", 1, 12, 84),
        ("lu gen:normal:1024x1024 --tile 64", 1, 12, 69),
        ("lu gen:normal:1024x1024 --tile 64", 2, 12, 60),
        ("qr gen:normal:1100x900 --tile 128", 1, 12, 117),
        ("svd gen:minij:1100 --tile 128", 1, 12, 220),
        ("svd gen:minij:1100 --tile 128", 2, 12, 165),
        ("svd gen:minij:1600 --tile 128 --precision f16", 1, 12, 70),
        ("svd gen:normal:900x800 --vectors --tile 64", 1, 18, 120),
        ("eigh gen:minij:2400 --tile 128 --precision f32", 1, 22, 390),
        ("eigh gen:minij:1100 --tile 128 --precision f32 --vectors", 1, 15, 84),
    ],
)
def test_a_streamed_job_moves_no_more_than_it_needs(starla, mock_gpus, command, gpus, budget_mib, most_mib):
    result = starla(
        *command.split(), "--cpus", 0, "--gpus", gpus, "--gpu-memory", budget_mib * MIB, env=mock_gpus(gpus)
    )
    assert result["gpu_peak_bytes"] <= budget_mib * MIB
    assert budget_mib * MIB < result["bytes_to_gpu"] + result["bytes_from_gpu"] <= most_mib * MIB


@pytest.mark.parametrize("command", ["cholesky gen:spd:600", "lu gen:normal:600x600", "svd gen:minij:600"])
def test_a_job_that_fits_fetches_each_tile_once(starla, mock_gpus, command):
    result = starla(*command.split(), "--tile", 100, "--cpus", 0, env=mock_gpus(1))
    assert 0 < result["bytes_to_gpu"] <= 1.05 * 600 * 600 * 8
