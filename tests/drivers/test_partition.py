import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import scipy.io
import scipy.sparse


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
    Path("g.graph").write_text("2 1 10 2\n1 1 2\n1 1 1\n")
    assert "multi-constraint" in starla.fails(2, "partition", "g.graph")


def test_an_impossible_balance_prints_the_best_and_writes_nothing(starla):
    Path("g.graph").write_text("3 2 10\n9 2\n1 1 3\n2 2\n")
    done = starla.run("partition", "g.graph", "--out", "labels", "--json")
    assert (done.returncode, json.loads(done.stdout)["imbalance"]) == (1, 1.5)
    assert not Path("labels").exists()


def test_public_metis_files(starla, data):
    for path in sorted((data / "metis-format").glob("*.graph")):
        if path.name.startswith("bad"):
            assert "line " in starla.fails(2, "partition", path)
        elif path.name == "fig8d.graph":
            assert "multi-constraint" in starla.fails(2, "partition", path)
        else:
            assert starla("partition", path, "--check")["balanced"]


def test_public_graphs(starla, data):
    for path in sorted((data / "graphs").glob("*.mtx")):
        result = starla("partition", path, "--parts", 6, "--out", "labels", "--check")
        assert result["cut"] == cut_of(scipy.io.mmread(path) != 0, np.loadtxt("labels", dtype=int))
    assert starla("partition", data / "graphs/Erdos971.mtx")["components"] == 42
    for parts, metis_cut in {2: 150, 8: 624, 24: 1391, 64: 2816}.items():
        assert starla("partition", data / "graphs/4elt.graph", "--parts", parts)["cut"] < 1.15 * metis_cut


def test_the_check_fails_an_unbalanced_answer(starla):
    Path("heavy.graph").write_text("3 2 10\n100 2\n1 1 3\n1 2\n")
    done = starla.run("partition", "heavy.graph", "--check", "--json")
    assert (done.returncode, json.loads(done.stdout)["check"]["passed"]) == (1, False)
