"""Programs that call METIS, under `starla exec`."""

import ctypes.util
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

EVERY_CALL = {"STARLA_LAPACK_MIN_ORDER": "0", "STARLA_LAPACK_LOG": "1"}
SIDE = 30
PLACES = np.arange(SIDE**2).reshape(SIDE, SIDE)
ROWS = [
    [int(PLACES[i + di, j + dj]) for di, dj in [(0, 1), (1, 0), (-1, 0), (0, -1)] if 0 <= i + di < SIDE > j + dj >= 0]
    for i, j in np.ndindex(SIDE, SIDE)
]


def cut_of(labels):
    square = np.reshape(labels, (SIDE, SIDE))
    return (square[1:] != square[:-1]).sum() + (square[:, 1:] != square[:, :-1]).sum()


@pytest.fixture
def gpmetis(starla):
    """Runs it on a grid into 4 parts, and gives the labels and Starla's log."""
    if shutil.which("gpmetis") is None:
        pytest.skip("needs gpmetis")

    def run(*words, weights=None, env=EVERY_CALL):
        header = f"{SIDE**2} {2 * SIDE * (SIDE - 1)}" + ("" if weights is None else f" 10 {weights.shape[1]}")
        lines = [[*([] if weights is None else weights[v]), *(u + 1 for u in row)] for v, row in enumerate(ROWS)]
        Path("g").write_text("\n".join([header, *(" ".join(map(str, line)) for line in lines), ""]))
        command = ["gpmetis", *words, "g", "4"]
        done = starla.run("exec", *command, env=env) if env else subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        labels = np.loadtxt("g.part.4", dtype=int)
        assert int(re.findall(r"Edgecut: (\d+)", done.stdout)[0]) == cut_of(labels)
        return labels, done.stderr

    return run


@pytest.mark.parametrize(
    ("words", "symbol", "limit"),
    [([], "Kway", 231), (["-ptype=rb"], "Recursive", 225), (["-ufactor=5", "-ncuts=2", "-seed=7"], "Kway", 226)],
)
def test_gpmetis_runs_through_it(gpmetis, words, symbol, limit):
    labels, log = gpmetis(*words)
    assert re.fullmatch(rf"starla: METIS_PartGraph{symbol}, 900 vertices, [\d.]+ s\n", log)
    assert np.bincount(labels).max() <= limit
    assert cut_of(labels) <= 1.15 * 2 * SIDE


def test_gpmetis_gets_its_shares_of_several_weights(gpmetis):
    weights = np.stack([np.ones(SIDE**2, int), PLACES.ravel() % SIDE // 10], 1)
    Path("shares").write_text("0 = 0.4\n")
    labels, log = gpmetis("-tpwgts=shares", "-ubvec=1.02 1.02", weights=weights)
    assert "900 vertices" in log
    for part, share in enumerate([0.4, 0.2, 0.2, 0.2]):
        assert (weights[labels == part].sum(0) <= 1.02 * share * weights.sum(0)).all()


@pytest.mark.parametrize(
    ("word", "env", "reason"),
    [
        ("-contig", EVERY_CALL, "contiguous"),
        ("-objtype=vol", EVERY_CALL, "objective"),
        ("-minconn", EVERY_CALL, "few neighbours"),
        ("-seed=1", {"STARLA_LAPACK_LOG": "1"}, None),
    ],
)
def test_small_calls_and_other_goals_get_the_result_of_metis(gpmetis, word, env, reason):
    labels, log = gpmetis(word, env=env)
    assert re.fullmatch(f"starla: .* own METIS: .*{reason}.*\n" if reason else "", log)
    assert labels.tolist() == gpmetis(word, env=None)[0].tolist()


CALLER = """
import ctypes as c, json, sys
library, integer, real = sys.argv[1], getattr(c, sys.argv[2]), getattr(c, sys.argv[3])
c.CDLL(library, c.RTLD_GLOBAL)
def array(values, kind=integer):
    return (kind * len(values))(*values)
def call(first, shares):
    starts, neighbours = [first], []
    for row in json.load(open("rows")):
        neighbours += [u + first for u in row]
        starts.append(len(neighbours) + first)
    options, cut, part = array([-1] * 17 + [first] + [-1] * 22), array([0]), array([-7] * (len(starts) - 1))
    given = array(starts), array(neighbours)
    status = c.CDLL(None).METIS_PartGraphRecursive(
        array([len(part)]), array([1]), *given, None, None, None, array([2]), array(shares, real),
        array([1.01], real), options, cut, part)
    assert [list(x) for x in given] == [starts, neighbours]
    return status, cut[0], list(part)
json.dump([call(0, [0.3, 0.7]), call(1, [0.3, 0.7]), call(0, [0.3, 0.3])], open("results", "w"))
"""


@pytest.mark.parametrize("is_wide", [False, True])
def test_both_widths_both_numberings_and_the_return_code(starla, is_wide):
    library = "./libwide.so" if is_wide else ctypes.util.find_library("metis")
    if is_wide:
        source = Path(__file__).parents[1] / "support" / "mock_metis.c"
        subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
    elif library is None:
        pytest.skip("needs METIS")
    Path("rows").write_text(json.dumps(ROWS))
    types = ["c_int64", "c_double"] if is_wide else ["c_int32", "c_float"]
    done = starla.run("exec", sys.executable, "-c", CALLER, library, *types, env=EVERY_CALL)
    assert done.returncode == 0, done.stderr
    from_0, from_1, bad = json.loads(Path("results").read_text())
    assert done.stderr.count("900 vertices") == 2
    assert from_0[:2] == from_1[:2] == [1, cut_of(from_0[2])]
    assert [label + 1 for label in from_0[2]] == from_1[2]
    assert (np.bincount(from_0[2]) <= [272, 636]).all()
    assert "own METIS: the shares add up to 0.6" in done.stderr
    assert bad[:2] == ([1, -1] if is_wide else [-2, 0])
