import gzip
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse

BANNER = "%%MatrixMarket matrix coordinate real general\n"


def read_back(starla, source, rows, *words, out="x.npy"):
    """The matrix as Starla read it: the solution of I·X = source."""
    starla("solve", f"gen:kms:{rows}:rho=0", source, "--out", out, "--tile", 3, *words)
    return np.load(out) if out.endswith("npy") else scipy.io.mmread(out)


@pytest.mark.parametrize("dtype", ["<f8", ">f8", "<f4", "<f2", "g", "<c16", ">c8", "i1", ">i2", "<u4", "<i8", "?"])
def test_npy_types_orders_and_versions(starla, dtype):
    random = np.random.default_rng(list(dtype.encode()))
    for order, version in [("C", (1, 0)), ("F", (3, 0))]:
        shape = random.integers(1, 9, size=2)
        a = random.integers(0, 100, shape) + (1j * random.integers(0, 100, shape) if "c" in dtype else 0)
        a = a.astype(dtype, order=order)
        with open("a.npy", "wb") as file:
            np.lib.format.write_array(file, a, version)
        np.testing.assert_array_equal(read_back(starla, "a.npy", shape[0]), a)


def test_a_vector_is_one_column_and_the_precision_is_the_inputs(starla):
    np.save("a.npy", np.eye(4, dtype=np.float32))
    np.save("b.npy", np.arange(4, dtype=np.float32))
    assert starla("solve", "a.npy", "b.npy", "--out", "x.npy")["precision"] == "f32"
    assert (np.load("x.npy").dtype, np.load("x.npy").tolist()) == (np.float32, [[0], [1], [2], [3]])


@pytest.mark.parametrize("out", ["x.mtx", "x.mtx.gz"])
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric", "hermitian"])
def test_matrix_market_round_trips_exactly(starla, symmetry, sparse, out):
    random = np.random.default_rng(len(symmetry))
    g = random.normal(size=(7, 7)) * 10.0 ** random.integers(-100, 100, (7, 7))
    a = {"general": g, "symmetric": g + g.T, "skew-symmetric": g - g.T, "hermitian": g + g.T + 1j * (g - g.T)}[symmetry]
    scipy.io.mmwrite("a.mtx", scipy.sparse.coo_matrix(a) if sparse else a, symmetry=symmetry, precision=17)
    np.testing.assert_array_equal(read_back(starla, "a.mtx", 7, out=out), a)


def test_matrix_market_indices_of_any_length(starla):
    lines = "".join(f"{k:0{k}} {1:0{21 - k}} {k}\n" for k in range(1, 21))
    Path("a.mtx").write_text(f"{BANNER}20 1 20\n{lines}")
    assert read_back(starla, "a.mtx", 20).ravel().tolist() == list(range(1, 21))


def test_matrix_market_as_people_save_it(starla):
    text = "\ufeff%%matrixmarket MATRIX Coordinate Real General\r\n% note\r\n\r\n 2\t2 3\r\n1 1 +1.5D0\r2 1 3\n1 1 1"
    Path("A.MTX.GZ").write_bytes(gzip.compress(text.encode()))
    assert read_back(starla, "A.MTX.GZ", 2).tolist() == [[2.5, 0], [3, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: the file is empty"),
        ("1 2\n3 4\n", "line 1: the file does not start"),
        (BANNER + "2 2 1\n3 1 1\n", "line 3: the row '3'"),
        (BANNER + "2 2 1\n1 1 1,5\n", "line 3: the value '1,5'"),
        (BANNER + "2 2 1\n1 1 1 2\n", "line 3: '2' is one word too many"),
        (BANNER + "2 2 999999999999\n1 1 1\n", "line 3: the file ends after 1 of"),
        (BANNER + "2 2 1\n1 1 1\n2 2 1\n", "line 4: there are more entries"),
        (BANNER + "2 2 1\n2 1 1e999\n", "row 2, column 1 is infinite"),
        (BANNER.replace("general", "symmetric") + "2 2 2\n2 1 1\n1 2 1\n", "line 4: both (2, 1) and (1, 2)"),
    ],
)
def test_bad_matrix_market(starla, text, message):
    Path("a.mtx").write_text(text)
    assert message in starla.fails(2, "cholesky", "a.mtx")


def test_damaged_files(starla):
    np.save("a.npy", np.eye(30))
    Path("cut.npy").write_bytes(Path("a.npy").read_bytes()[:-8])
    assert "7200 bytes" in starla.fails(2, "cholesky", "cut.npy")
    Path("cut.mtx.gz").write_bytes(gzip.compress((BANNER + "1 1 1\n1 1 1\n").encode())[:-6])
    assert "cut short" in starla.fails(2, "cholesky", "cut.mtx.gz")
    for array, message in [(np.ones((2, 2, 2)), "3 dimensions"), (np.array(["a"]), "not numeric")]:
        np.save("a.npy", array)
        assert message in starla.fails(2, "trace", "a.npy")
    np.save("a.npy", np.eye(2) * 1j)
    assert "is complex" in starla.fails(2, "cholesky", "a.npy", "--precision", "f64")


def test_public_format_cases(starla, data):
    folder = data / "matrix-market-format"
    for path in folder.glob("invalid/*.mtx"):
        assert f"{path.name}, line " in starla.fails(2, "cholesky", path, "--gpus", 0)
    for general in folder.glob("symmetry*/*_general.mtx"):
        expected = scipy.sparse.coo_matrix(scipy.io.mmread(general)).toarray()
        short = str(general).replace("_general", "")
        np.testing.assert_array_equal(read_back(starla, short, len(expected), "--gpus", 0), expected)
    for path in [*folder.glob("*.mtx"), *folder.glob("permissive/*.mtx")]:
        assert ", line " not in starla.run("cholesky", path, "--gpus", 0).stderr


def test_generators(starla):
    i, j = np.indices((6, 6))
    np.testing.assert_array_equal(read_back(starla, "gen:minij:6", 6), np.minimum(i, j) + 1)
    np.testing.assert_array_equal(read_back(starla, "gen:kms:6:rho=-0.5", 6), (-0.5) ** abs(i - j))

    def path(n):
        return scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (n, n))

    grid = scipy.sparse.kronsum(scipy.sparse.kronsum(path(2), path(3)), path(4)).toarray()
    np.testing.assert_array_equal(read_back(starla, "gen:grid:2x3x4", 24), grid)
    normal = read_back(starla, "gen:normal:30x90", 30)
    assert (abs(normal.mean()) < 0.06, abs(normal.std() - 1) < 0.05) == (True, True)
    graph = read_back(starla, "gen:rmat:6", 64)
    assert (set(graph.flat), graph.trace(), (graph == graph.T).all()) == ({0, 1}, 0, True)
    assert graph.sum(0).max() > 3 * np.median(graph.sum(0))


@pytest.mark.parametrize(("rows", "cols", "cond"), [(20, 20, 1e6), (31, 9, 1e12), (9, 31, 1), (1, 5, 10)])
@pytest.mark.parametrize("precision", ["f64", "c128"])
def test_the_spectrum_generator_has_its_singular_values(starla, rows, cols, cond, precision):
    a = read_back(starla, f"gen:spectrum:{rows}x{cols}:cond={cond}", rows, "--precision", precision)
    values = np.geomspace(1, 1 / cond, min(rows, cols))
    np.testing.assert_allclose(np.linalg.svd(a, compute_uv=False), values, rtol=0, atol=1e-14)


def test_what_a_reader_skips_gets_a_warning(starla):
    with open("two.npy", "wb") as file:
        np.save(file, np.eye(2))
        np.save(file, np.eye(3))
    assert "200 bytes after the first array" in starla("svd", "two.npy")["warnings"][-1]
    Path("a.mtx").write_text("%%MatrixMarket matrix array real general symmetric\n1 1\n2\n")
    assert "'symmetric' at the end of the banner" in starla("svd", "a.mtx")["warnings"][-1]
