import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import scipy.io
import scipy.sparse
import scipy.sparse.csgraph


def cut_of(a, labels):
    a = scipy.sparse.coo_matrix(a)
    return abs(a.data[labels[a.row] != labels[a.col]]).sum() / 2


@pytest.mark.parametrize("ranks", [None, 3])
def test_a_grid_is_cut_nearly_straight_and_drawn(starla, ranks):
    result = starla(
        "partition", "gen:grid:60x60", "--parts", 9, "--out", "g.part.9", "--plot", "g.svg", "--check", ranks=ranks
    )
    labels = np.loadtxt("g.part.9", dtype=int).reshape(60, 60)
    assert result["cut"] == (labels[1:] != labels[:-1]).sum() + (labels[:, 1:] != labels[:, :-1]).sum() <= 1.2 * 240
    assert result["part_sizes"] == np.bincount(labels.ravel()).tolist()
    assert result["imbalance"] == max(result["part_sizes"]) / 400 <= 1.03
    picture = ElementTree.parse("g.svg")
    assert (len(picture.findall("{*}g")), len(picture.findall("{*}g/{*}circle"))) == (9, 3600)


def test_a_matrix_gives_its_pattern_or_its_magnitudes(starla):
    rails = scipy.sparse.kron(np.eye(2), scipy.sparse.eye(8, k=1)) * -100.5
    scipy.io.mmwrite("ladder.mtx", rails + scipy.sparse.eye(16, k=8) + scipy.sparse.eye(16))
    plain = starla("partition", "ladder.mtx")
    assert plain["cut"] == 2
    assert all(any(word in warning for warning in plain["warnings"]) for word in ("diagonal", "symmetrised"))
    assert starla("partition", "ladder.mtx", "--weighted")["cut"] == 8


def test_hubs_choose_the_generalized_laplacian(starla):
    refined = starla("partition", "gen:rmat:11", "--parts", 5)
    rough = starla("partition", "gen:rmat:11", "--parts", 5, "--no-refine")
    assert (refined["laplacian"], refined["balanced"]) == ("generalized", True)
    assert refined["cut"] < rough["cut"]


@pytest.mark.parametrize(
    ("text", "weights", "cut"),
    [
        ("% a path\n4 2\n2\n1 3\n% a comment\n2\n\n\n", [2, 2], 1),
        ("4 3 1\r\n2 1\r\n1 1 3 9\r\n2 9 4 1\r\n3 1", [2, 2], 2),
        ("3 2 010\n1 2\n1 1 3\n2 2\n", [2, 2], 1),
        ("3 2 111 1\n7 1 2 5\n7 1 1 5 3 4\n7 2 2 4\n", [2, 2], 4),
    ],
)
def test_every_metis_format(starla, text, weights, cut):
    Path("g.graph").write_text(text)
    result = starla("partition", "g.graph")
    assert (result["part_weights"], result["cut"]) == (weights, cut)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("2 1 1\n2 -3\n1 -3\n", 2, "negative"),
        ("2 1 10\n1 2\n-1 1\n", 3, "negative"),
        ("3 2\n2\n1 3\n\n", 3, "one-sided"),
        ("2 1 1\n2 3\n1 4\n", 2, "on line 3 the weight 4"),
        ("%\n2 5\n2\n1\n", 2, "names 5 edges, and the file has 1"),
        ("2000000000 1\n2\n1\n", 3, "ends after 2"),
        ("1 0\n\n1\n", 3, "only 1 vertices"),
        ("2 1\n3\n1\n", 2, "from 1 to 2"),
    ],
)
def test_a_bad_metis_file_is_refused_with_its_line(starla, text, line, cause):
    Path("g.graph").write_text(text)
    message = starla.fails(2, "partition", "g.graph")
    assert f"line {line}" in message
    assert cause in message


def test_bad_requests(starla):
    assert "10 parts were asked for, and gen:grid:9 has 9" in starla.fails(2, "partition", "gen:grid:9", "--parts", 10)
    assert "square" in starla.fails(2, "partition", "gen:normal:3x4")
    assert ".svg" in starla.fails(2, "partition", "gen:grid:9", "--plot", "g.png")


TWO_WEIGHTS = "6 5 10 2\n1 1 2\n1 1 1 3\n1 0 2 4\n1 0 3 5\n1 0 4 6\n1 0 5\n"


def test_several_weights_are_all_balanced(starla):
    Path("g.graph").write_text(TWO_WEIGHTS)
    result = starla("partition", "g.graph", "--check")
    assert (result["part_weights"], result["cut"]) == ([[3, 1], [3, 1]], 2)
    Path("shares").write_text("0:0 = 0.333333333333333\n")
    assert starla("partition", "g.graph", "--targets", "shares")["part_weights"] == [[2, 1], [4, 1]]


@pytest.mark.parametrize(
    "text", ["0 = 0.1\n1 = 0.1\n2 = .3\n3 = 0.5\n", "\ufeff0-1=0.1\r\n\r\n% the last\r\n3:0\t= 5e-1 # half"]
)
def test_targets_are_read_as_gpmetis_reads_them(starla, text):
    Path("shares").write_text(text)
    result = starla("partition", "gen:grid:20x10", "--parts", 4, "--targets", "shares", "--imbalance", 0, "--check")
    assert result["part_sizes"] == [20, 20, 60, 100]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0 = 0.5\n1 = 0.4\n", "add up to 0.9, not to 1"),
        ("0 = 1\n", "leaves nothing"),
        ("0 = 0.5\n2 = 0.5\n", "line 2: '2' is not a number or a rising range among the parts"),
        ("0:1 = 0.5\n", "among the weights"),
        ("0 = -0.5\n", "line 1: the share '-0.5'"),
        ("0 = 0,5\n", "the share '0,5'"),
        ("0.5\n0.5\n", "PART = SHARE"),
        ("", "names no share"),
    ],
)
def test_bad_targets_are_named(starla, text, cause):
    Path("shares").write_text(text)
    assert cause in starla.fails(2, "partition", "gen:grid:9", "--targets", "shares")


SPLIT = {"STARLA_TUNING": "one_task_graph_size=0,graph_block_size=3000"}


@pytest.mark.parametrize("graph", ["gen:grid:17x16x15", "gen:rmat:11"])
def test_the_labels_do_not_depend_on_the_workers(starla, graph):
    def run(*words, **options):
        result = starla("partition", graph, "--parts", 12, "--out", "labels", "--check", *words, **options)
        return result["tasks"]["cpu"], result["cut"], Path("labels").read_text()

    whole = run()
    one, two = run("--cpus", 1, env=SPLIT), run("--cpus", 2, env=SPLIT)
    assert whole[0] == 1 < one[0] <= two[0]
    assert one[1:] == two[1:]
    assert run(ranks=2)[1:] == whole[1:]
    assert one[1] < 1.15 * whole[1]


@pytest.mark.parametrize(("seed", "ranks"), [(0, None), (1, None), (2, None), (1, 3)])
def test_blocks_symmetrise_any_matrix(starla, seed, ranks):
    random = np.random.default_rng(seed)
    order, count = 1500, [700, 2500, 9000][seed]
    a = scipy.sparse.coo_matrix(
        (random.integers(-3, 4, count), random.integers(order, size=(2, count))), (order, order)
    )
    a = a + scipy.sparse.triu(a).T * 2
    scipy.io.mmwrite("a.mtx", a)
    graph = abs(a).maximum(abs(a.T))
    result = starla(
        "partition", "a.mtx", "--weighted", "--parts", 40, "--out", "labels", "--check", env=SPLIT, ranks=ranks
    )
    assert result["edges"] == scipy.sparse.triu(graph, 1).count_nonzero()
    assert result["components"] == scipy.sparse.csgraph.connected_components(graph)[0]
    assert result["cut"] == cut_of(graph, np.loadtxt("labels", dtype=int))


def test_the_options_choose_the_method_and_a_plot_changes_no_label(starla):
    def run(*words):
        result = starla("partition", "gen:grid:30x31", "--parts", 5, "--out", "labels", *words)
        return result["method"], Path("labels").read_text()

    plain = run()
    assert plain[0] == "multilevel"
    assert run("--plot", "g.svg") == plain
    assert run("--no-refine")[0] == "lobpcg+polynomial+multi-jagged"
    assert run("--preconditioner", "jacobi")[0] == "lobpcg+jacobi+multi-jagged+refinement"


def test_only_a_large_graph_with_even_weights_goes_to_the_gpu(starla, mock_gpus):
    def run(graph, *words, order):
        env = {**mock_gpus(1), "STARLA_TUNING": f"cpu_graph_order={order}"}
        result = starla("partition", graph, "--cpus", 1, "--check", *words, env=env)
        return result["method"] == "multilevel", result["bytes_to_gpu"] == 0

    Path("shares").write_text("0 = 0.25\n")
    Path("uneven.graph").write_text("3 2 1\n2 1\n1 1 3 9\n2 9\n")
    assert run("gen:grid:20x20", order=400) == (True, True)
    assert run("gen:grid:20x20", order=399) == (False, False)
    assert run("gen:grid:20x20", "--targets", "shares", order=0) == (True, True)
    assert run("uneven.graph", order=0) == (True, True)


def test_an_impossible_balance_prints_the_best_and_writes_nothing(starla):
    Path("g.graph").write_text("3 2 10\n9 2\n1 1 3\n2 2\n")
    done = starla.run("partition", "g.graph", "--out", "labels", "--json")
    assert (done.returncode, json.loads(done.stdout)["imbalance"]) == (1, 1.5)
    assert "vertex 1 of 3 weighs 9, and no part may weigh more than 6" in done.stderr
    assert not Path("labels").exists()


def test_public_metis_files(starla, data):
    for path in sorted((data / "metis-format").glob("*.graph")):
        if path.name.startswith("bad"):
            assert "line " in starla.fails(2, "partition", path)
        elif path.name == "fig8d.graph":
            assert np.shape(starla("partition", path, "--imbalance", 0.2, "--check")["part_weights"]) == (2, 3)
        else:
            assert starla("partition", path, "--check")["balanced"]


def test_public_graphs(starla, data):
    for path in sorted((data / "graphs").glob("*.mtx")):
        result = starla("partition", path, "--parts", 6, "--out", "labels", "--check")
        assert result["cut"] == cut_of(scipy.io.mmread(path) != 0, np.loadtxt("labels", dtype=int))
    assert starla("partition", data / "graphs/Erdos971.mtx")["components"] == 42
    for parts, metis_cut in {2: 150, 8: 624, 24: 1391, 64: 2816}.items():
        assert starla("partition", data / "graphs/4elt.graph", "--parts", parts)["cut"] < 1.1 * metis_cut


def test_the_check_fails_an_unbalanced_answer(starla):
    Path("heavy.graph").write_text("3 2 10\n100 2\n1 1 3\n1 2\n")
    done = starla.run("partition", "heavy.graph", "--check", "--json")
    assert (done.returncode, json.loads(done.stdout)["check"]["passed"]) == (1, False)
