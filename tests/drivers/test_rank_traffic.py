"""What the ranks send, receive and hold."""

import re

import numpy as np
import pytest

ORDER = 1536
MATRIX = 8 * ORDER**2
JOBS = {"eigh": f"gen:spd:{ORDER}", "svd": f"gen:normal:{ORDER}x{ORDER}"}


def test_the_bytes_are_those_that_starpu_counts(starla):
    done = starla.run("cholesky", "gen:spd:1200", "--tile", 200, "--gpus", 0, ranks=2, env={"STARPU_MPI_STATS": "1"})
    result = starla("cholesky", "gen:spd:1200", "--tile", 200, "--gpus", 0, ranks=2)
    assert result["bytes_sent"] == result["bytes_received"][::-1]
    counted = {int(rank): float(size) for rank, size in re.findall(r"\[(\d)\] TOTAL:\s+([\d.]+) B", done.stderr)}
    for rank, sent in enumerate(result["bytes_sent"]):
        # StarPU also counts the validation, which compares the two triangles.
        assert 0 < sent <= counted[rank] <= sent + 8 * 1200**2 / 2
        assert sent % (8 * 200**2) < 1000
    assert "bytes_sent" not in starla("cholesky", "gen:spd:100")


@pytest.mark.parametrize("ranks", [4, 8])
@pytest.mark.parametrize("command", JOBS)
def test_no_rank_is_the_hub_for_vectors(starla, command, ranks):
    result = starla(command, JOBS[command], "--vectors", "--check", "--gpus", 0, "--cpus", 1, ranks=ranks)
    assert result["check"]["passed"]
    assert sum(result["bytes_sent"]) == sum(result["bytes_received"])
    assert max(result["bytes_received"]) <= 5 * MATRIX
    assert max(result["bytes_sent"]) <= 1.5 * np.mean(result["bytes_sent"])


@pytest.mark.parametrize("command", JOBS)
def test_a_budget_is_refused_or_kept_on_every_rank(starla, command):
    words = [command, JOBS[command], "--vectors", "--gpus", 0, "--cpus", 1, "--host-memory"]
    assert "host memory" in starla.fails(3, *words, MATRIX // 2, ranks=4)
    result = starla(*words, 4 * MATRIX, "--check", ranks=4)
    assert MATRIX / 4 < min(result["host_peak_bytes"]) <= max(result["host_peak_bytes"]) <= 4 * MATRIX
