"""HDF5 datasets as inputs and outputs, against h5py."""

from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def h5py(starla):
    if not (starla.program.parents[1] / "libstarla_hdf5.so").exists():
        pytest.skip("needs a build with HDF5")
    return pytest.importorskip("h5py")


def test_drawn_datasets_are_read_as_h5py_reads_them(h5py, package):
    rng = np.random.default_rng(0)
    kinds = ["<f8", ">f8", "<f4", ">f4", "<f2", "<c16", ">c16", "<c8", "<i1", ">u2", "<i8", "?", np.longdouble]
    layouts = [{}, {"chunks": True}, {"compression": "gzip", "shuffle": True}]
    for k, kind in enumerate(kinds):
        a = 9 * rng.random((*rng.integers(1, 30, size=2), 2)) @ [1, 1j]
        a = (a if np.dtype(kind).kind == "c" else a.real.round(k % 2)).astype(kind)
        with h5py.File(
            f"{k}.h5", "w", libver=(["earliest", "v110"][k % 2], "v110"), userblock_size=512 * (k % 3)
        ) as file:
            file.create_dataset("a group/the matrix", data=a, **layouts[k % 3])
        read = package.Operator(f"{k}.h5:/a group/the matrix", tile=int(rng.integers(3, 20))).toarray()
        np.testing.assert_array_equal(read, a.astype(read.dtype))


def test_vectors_scalars_and_named_parts(h5py, package):
    with h5py.File("f.HDF5", "w") as file:
        file["vector"], file["scalar"], file["link"] = [1.0, 2, 3], 5.0, h5py.SoftLink("/vector")
        file["pairs"] = np.array([[(1, 2)]], [("imag", "f8"), ("real", "f8")])
    for name, expected in {
        "vector": [[1], [2], [3]],
        "link": [[1], [2], [3]],
        "scalar": [[5]],
        "pairs": [[2 + 1j]],
    }.items():
        assert package.Operator(f"f.HDF5:{name}", tile=2).toarray().tolist() == expected


@pytest.mark.parametrize(("ranks", "kind"), [(None, "complex64"), (3, "float64")])
def test_results_join_the_other_datasets_of_a_file(starla, h5py, ranks, kind):
    a = np.random.default_rng(1).normal(size=(23, 23, 2)) @ [1, 1j]
    a = (a + a.conj().T if "complex" in kind else a.real + a.real.T).astype(kind)
    with h5py.File("f.h5", "w") as file:
        file["H"], file["out/w"], file.attrs["unit"] = a, [0], "Ry"
    starla("eigh", "f.h5:H", "--out", "f.h5:out/w", "--out-vectors", "./f.h5:/new/x", "--tile", 5, ranks=ranks)
    with h5py.File("f.h5") as file:
        np.testing.assert_array_equal(file["H"], a)
        assert (file.attrs["unit"], file["new/x"].dtype) == ("Ry", kind)
        np.testing.assert_allclose(
            a @ file["new/x"], file["new/x"][:] * file["out/w"][:, 0], atol=1e4 * np.finfo(kind).eps
        )
    assert [(d["name"], d["shape"]) for d in starla("info", "f.h5")["tensors"]] == [
        ("H", [23, 23]),
        ("new/x", [23, 23]),
        ("out/w", [23, 1]),
    ]


def test_the_only_dataset_of_a_new_file_needs_no_name(starla, h5py):
    starla("herk", "gen:normal:7x9", "--out", "new.h5:G")
    with h5py.File("new.h5") as file:
        assert starla("logdet", "new.h5")["logdet"] == pytest.approx(np.linalg.slogdet(file["G"])[1])


def test_bad_names_and_files_are_refused_and_change_nothing(starla, h5py):
    with h5py.File("f.h5", "w") as file:
        file["g/a"], file["cube"], file["text"] = -np.eye(3), np.ones((2, 2, 2)), "words"
        file.create_dataset("packed", data=np.eye(40), compression="lzf")
    before = Path("f.h5").read_bytes()
    Path("cut.h5").write_bytes(before[:-100])
    Path("text.h5").write_text("1 2\n3 4\n")
    inputs = {
        "f.h5": "the file has cube, g/a, packed, text",
        "f.h5:b": "f.h5:b: HDF5 cannot open the dataset",
        "f.h5:g": "it is a group",
        "f.h5:cube": "has 3 dimensions",
        "f.h5:text": "neither numbers",
        "f.h5:packed": "lzf",
        "cut.h5:g/a": "truncated",
        "text.h5": "signature",
        "none.h5:a": "No such file",
    }
    for name, cause in inputs.items():
        assert cause in starla.fails(2, "svd", name)
    outputs = {
        "f.h5": "needs the name",
        "f.h5:g": "is a group",
        "f.h5:cube/a": "cube is not a group",
        "text.h5:a": "signature",
    }
    for name, cause in outputs.items():
        assert cause in starla.fails(2, "svd", "gen:spd:3", "--out", name)
    assert "two results" in starla.fails(2, "eigh", "gen:spd:3", "--out", "f.h5:x", "--out-vectors", "f.h5:/x")
    small_files = ["sh", "-c", 'ulimit -f 20000; exec "$@"', "sh"]
    assert "too large" in starla.fails(3, "herk", "gen:normal:2000x1", "--out", "f.h5:x", wrapper=small_files)
    starla.fails(1, "cholesky", "f.h5:g/a", "--out", "f.h5:g/a")
    assert Path("f.h5").read_bytes() == before
    assert sorted(path.name for path in Path().iterdir()) == ["cut.h5", "f.h5", "text.h5"]
