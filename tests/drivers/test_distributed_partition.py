"""Partitioning of graphs whose rows are spread over the ranks."""

from pathlib import Path

import numpy as np
import pytest

SPLIT = {"STARLA_TUNING": "one_task_graph_size=0"}
WIDTH = 200


def write_grid(numbers=None, change=None):
    """Writes a METIS file that is large enough for each rank to read only its rows, and gives the grid's numbers."""
    grid = (np.arange(WIDTH**2) if numbers is None else numbers).reshape(WIDTH, WIDTH)
    rows = [[] for _ in range(WIDTH**2)]
    for first, second in [(grid[1:], grid[:-1]), (grid[:, 1:], grid[:, :-1])]:
        for v, u in zip(first.ravel().tolist(), second.ravel().tolist()):
            rows[v].append(u + 1)
            rows[u].append(v + 1)
    lines = [f"{WIDTH**2} {2 * WIDTH * (WIDTH - 1)}", *(" ".join(map(str, row)) for row in rows)]
    for number, text in (change or {}).items():
        lines[number - 1] = text
    Path("g.graph").write_text("".join(f"{line}\n" for line in lines if line is not None))
    return grid


def test_the_library_takes_distributed_rows(starla):
    done = starla.run("--gtest_filter=DistributedPartition.*", program="starla-tests", ranks=3)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("4 tests.") == 3


@pytest.mark.parametrize("graph", ["shuffled", "gen:rmat:14"])
def test_four_ranks_share_the_memory_and_cut_as_well_as_one(starla, graph):
    grid = write_grid(np.random.default_rng(0).permutation(WIDTH**2)) if graph == "shuffled" else None
    words = ["partition", graph if grid is None else "g.graph", "--parts", 9, "--cpus", 1, "--out", "labels", "--check"]
    one, four = (starla(*words, ranks=ranks, env=SPLIT) for ranks in (1, 4))
    assert (one["method"], four["method"]) == ("multilevel", "distributed multilevel")
    assert (four["edges"], four["components"]) == (one["edges"], one["components"])
    assert four["cut"] < 1.1 * one["cut"]
    assert 8 * one["edges"] / 4 < max(four["host_peak_bytes"]) < 0.45 * one["host_peak_bytes"][0]
    assert max(four["host_peak_bytes"]) < 1.4 * min(four["host_peak_bytes"])
    if grid is not None:
        labels = np.loadtxt("labels", dtype=int)[grid]
        assert four["cut"] == (labels[1:] != labels[:-1]).sum() + (labels[:, 1:] != labels[:, :-1]).sum()


def test_a_seed_repeats_with_any_workers_and_a_plot(starla):
    def labels(*words):
        starla("partition", "gen:grid:60x50", "--parts", 5, "--out", "labels", *words, ranks=2, env=SPLIT)
        return Path("labels").read_text()

    assert labels("--cpus", 1) == labels("--cpus", 2, "--plot", "g.svg")
    assert Path("g.svg").read_text().count("<circle") == 3000


@pytest.mark.parametrize("ranks", [None, 3])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({39000: "x"}, "line 39000: a neighbour is 'x'"),
        ({2: "2 201 39999"}, "line 2: the edge from 1 to 39999 is one-sided: line 40000"),
        ({40001: None}, "ends after 39999 of the 40000 vertices"),
        ({1: "40000 70000"}, "line 1: the header names 70000 edges, and the file has 79600"),
    ],
)
def test_a_fault_in_a_large_file_is_named_once(starla, ranks, change, cause):
    write_grid(change=change)
    assert cause in starla.fails(2, "partition", "g.graph", ranks=ranks, env=SPLIT)


def test_a_large_file_is_still_a_matrix_for_other_commands(starla):
    write_grid()
    starla("eig", "g.graph", "--count", 1, "--tol", 0.01, "--out", "values.txt")
    assert abs(np.loadtxt("values.txt")) == pytest.approx(4, rel=0.02)


def test_the_levels_keep_to_the_budget(starla):
    write_grid(np.random.default_rng(1).permutation(WIDTH**2))
    words = ["partition", "g.graph", "--parts", 4, "--cpus", 1]
    peak = starla(*words, ranks=1)["host_peak_bytes"][0]
    assert peak > 150 * WIDTH**2
    assert "partitioning needs" in starla.fails(3, *words, "--host-memory", peak * 19 // 20)


def test_a_rank_that_runs_out_of_memory_ends_all(starla):
    write_grid(np.random.default_rng(1).permutation(WIDTH**2))
    words = ["partition", "g.graph", "--parts", 4, "--cpus", 1]
    peak = starla(*words, ranks=2, env=SPLIT)["host_peak_bytes"][1]
    script = f'[ "${{OMPI_COMM_WORLD_RANK:-$PMI_RANK}}" = 1 ] && set -- "$@" --host-memory {peak * 19 // 20}; exec "$@"'
    message = starla.fails(3, *words, ranks=2, env=SPLIT, wrapper=["sh", "-c", script, "sh"])
    assert "partitioning needs" in message
