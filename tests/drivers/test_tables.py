import gzip
import warnings
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def read(package, tmp_path):
    """The entries of a file with this text, and what the reader said."""

    def run(text, name="a.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        with warnings.catch_warnings(record=True) as notes:
            warnings.simplefilter("always")
            return package.Operator(tmp_path / name).toarray(), " ".join(str(note.message) for note in notes)

    return run


@pytest.mark.parametrize("seed", range(6))
def test_any_way_of_saving_gives_the_same_matrix(read, seed):
    random = np.random.default_rng(seed)

    def maybe():
        return random.random() < 0.4

    for _ in range(50):
        a = random.normal(size=random.integers(2, 6, 2)) * 10.0 ** random.integers(-8, 8)
        separator = random.choice([",", ";", "\t", " ", ", ", "   "])
        mark = "," if separator in ";\t" and maybe() else "."
        quote = '"' * maybe()
        rows = [separator.join(quote + repr(x).replace(".", mark) + quote for x in row) for row in a.tolist()]
        has_gap, has_header, has_title = maybe(), maybe(), maybe()
        rows[1:1] = [""] * has_gap
        rows[:0] = ["Readings of the day", ""] * has_title + [
            separator.join(f"x{k}" for k in range(a.shape[1]))
        ] * has_header
        ending = ["\n", "\r\n", "\r"][random.integers(3)]
        text = "\ufeff" * maybe() + ending.join(rows) + ending * int(random.integers(3))
        entries, notes = read(text, random.choice(["a.csv", "A.TSV", "a.txt"]))
        np.testing.assert_array_equal(entries, a, err_msg=repr(text))
        assert ("title or header" in notes, "empty row" in notes) == (
            has_header or has_title,
            has_gap or has_title,
        ), repr(text)


@pytest.mark.parametrize(
    ("text", "expected", "note"),
    [
        ("sep=;\n1,5\n2,25\n", [[1.5], [2.25]], ""),
        ("1,5\n2,25\n", [[1, 5], [2, 25]], "read as two cells"),
        ('"1,5","2,0"\n"3,25","4,0"\n', [[1.5, 2], [3.25, 4]], ""),
        (",a,b\nx,1,2\ny,3,4\n", [[1, 2], [3, 4]], "labels of the rows"),
        (",0,1\n0,5,6\n1,7,8\n", [[5, 6], [7, 8]], "labels of the rows"),
        ("# made by hand\n1 2\n3 4\n", [[1, 2], [3, 4]], "a comment"),
        ("1;2;\n;;\n3;4;\n", [[1, 2], [3, 4]], "empty row"),
        ("(1+2j),\u22123\n", [[1 + 2j, -3]], ""),
    ],
)
def test_what_is_skipped_or_assumed_is_told(read, text, expected, note):
    entries, notes = read(text)
    assert entries.tolist() == expected
    assert note in notes if note else notes == ""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: the file is empty"),
        ("a,b\n", "line 1, column 1"),
        ("1,2,3\n4,,6\n", "line 2, column 2: the cell is empty"),
        ("1,2,3\n4,5\n", "line 2, column 3: the cell is empty"),
        ("1.5,2\n4,5,6\n", "line 2, column 3"),
        ("a,b\n1,2\n3,n/a\n", "line 3, column 2: 'n/a' is not a number"),
        ("1,2x,3\n4,5,6\n", "line 1, column 2: '2x' is not a number"),
        ("1.5,2\nTotal,3\n", "line 2, column 1"),
        ("1.5,2\n3,nan\n", "line 2, column 2"),
        ("1,5;2\n3;4.5\n", "line 2, column 2: '4.5' is ambiguous"),
        ("1,234\t5\n6\t7,500\n", "line 1, column 1: the comma is ambiguous"),
        ("1;1.234,5\n2;3\n", "line 1, column 2"),
        ("1 234\t5\n6 789\t1\n", "line 1, column 1"),
    ],
)
def test_a_doubtful_cell_is_named(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_a_compressed_table(read):
    assert read(gzip.compress(b"1;2\n3;4\n"), "a.csv.gz")[0].tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("name", ["x.csv", "x.tsv", "x.txt"])
@pytest.mark.parametrize("precision", ["f64", "c128"])
def test_written_tables_are_read_back_exactly(starla, name, precision):
    for source, out in [("gen:normal:5x3", "first.npy"), ("first.npy", name), (name, "last.npy")]:
        assert starla("gemm", "gen:kms:5:rho=0", source, "--precision", precision, "--out", out)["warnings"] == []
    np.testing.assert_array_equal(np.load("last.npy"), np.load("first.npy"))


def test_the_command_line_tells_once_what_it_skipped(starla):
    Path("a.csv").write_text("u,v\n0,1\n1,0\n")
    for command in ["svd", "partition"]:
        assert [note for note in starla(command, "a.csv")["warnings"] if "skip" in note] == [
            "a.csv: skipped line 1, a title or header: 'u,v'"
        ]


def test_public_tables(starla, data):
    for name in ["longley.csv", "randhie.csv"]:
        path = data / "tables" / name
        values = np.linalg.svd(np.loadtxt(path, delimiter=",", skiprows=1), compute_uv=False)
        np.testing.assert_allclose(starla("svd", path)["singular_values"], values, atol=1e-13 * values[0])
    assert "column 2: the cell is empty" in starla.fails(2, "svd", data / "tables" / "co2.csv")


@pytest.mark.parametrize(
    ("name", "text", "warning"),
    [
        ("r.txt", '"V1" "V2"\n"1" 3 0\n"2" 0 4\n', "skipped column 1"),
        ("r.txt", '"V1" "V2"\n"7" 3 0\n"5" 0 4\n', "skipped column 1"),
        ("r.tsv", "V1\tV2\n1\t3\t0\n2\t0\t4\n", "skipped column 1"),
        ("r.txt", "x y\nfirst 3 0\nsecond 0 4\n", "skipped column 1"),
        ("t.csv", "city,x,y\nÅre,3,0\nBern,0,4\n", "column 1, 'city', which holds text"),
        ("t.csv", 'x,kind,y\n3,"red, dark",0\n0,,4\n', "column 2, 'kind', which holds text"),
        ("t.txt", "x y name\n3 0 first\n0 4 second\n", "column 3, 'name', which holds text"),
    ],
)
def test_names_are_skipped_with_a_warning(starla, name, text, warning):
    Path(name).write_text(text)
    result = starla("svd", name)
    assert result["singular_values"] == pytest.approx([4, 3])
    assert any(warning in each for each in result["warnings"])


@pytest.mark.parametrize("rows", ["O,1\n2,3\n", "NA,1\nNA,3\n", "x,1\n"])
def test_a_slip_is_not_a_column_of_names(starla, rows):
    Path("t.csv").write_text("a,b\n" + rows)
    assert "line 2, column 1" in starla.fails(2, "svd", "t.csv")
