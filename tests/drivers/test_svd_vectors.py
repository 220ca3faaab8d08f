import json
import struct

import numpy as np
import pytest
import scipy.io
import scipy.sparse


def with_values(shape, values):
    rng = np.random.default_rng(0)
    u, v = (np.linalg.qr(rng.normal(size=(n, len(values))))[0] for n in shape)
    return u * values @ v.T


def write_safetensors(path, header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    with open(path, "wb") as file:
        file.write(struct.pack("<Q", len(text)) + text + data)


def save_tensors(path, tensors):
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, (code, array) in tensors.items():
        header[name] = {"dtype": code, "shape": array.shape, "data_offsets": [len(data), len(data) + array.nbytes]}
        data += array.tobytes()
    write_safetensors(path, header, data)


def bf16_bits(a):
    return (a.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)


def from_bf16(bits):
    return (bits.astype(np.uint32) << 16).view(np.float32)


@pytest.mark.parametrize("ranks", [None, 3])
@pytest.mark.parametrize(
    ("method", "shape"), [("two-stage", (290, 270)), ("two-stage", (40, 300)), ("gram", (90, 200))]
)
def test_the_factors_give_the_matrix_back(starla, ranks, method, shape):
    a = np.random.default_rng(0).normal(size=shape)
    np.save("a.npy", a)
    words = ["--method", method, "--tile", 70, "--check", "--out-u", "u.npy", "--out-vt", "vt.npy"]
    result = starla("svd", "a.npy", *words, ranks=ranks)
    assert (result["method"], result["check"]["passed"]) == (method, True)
    assert max(result["ratios"].values()) < 30
    np.testing.assert_allclose(np.load("u.npy") * result["singular_values"] @ np.load("vt.npy"), a, atol=1e-12)


def test_the_gram_route_warns_of_small_values_and_auto_keeps_them(starla):
    np.save("a.npy", np.vstack([np.ones(10), 1e-9 * np.eye(10)]))
    assert any("Gram route" in warning for warning in starla("svd", "a.npy", "--method", "gram")["warnings"])
    for words in ([], ["--vectors"], ["--rank", 10]):
        np.testing.assert_allclose(starla("svd", "a.npy", *words)["singular_values"][1:], 1e-9, rtol=1e-5)


def test_the_top_of_minij_takes_few_passes(starla):
    n, rank = 3000, 64
    result = starla("svd", f"gen:minij:{n}", "--rank", rank, "--precision", "f32", "--check")
    truth = 0.25 / np.sin((2 * np.arange(rank) + 1) * np.pi / (4 * n + 2)) ** 2
    np.testing.assert_allclose(result["singular_values"], truth, rtol=1e-2)
    assert (result["method"], result["converged"], len(result["residuals"])) == ("randomized", True, rank)
    assert result["passes"] <= 6


@pytest.mark.parametrize("ranks", [None, 2])
@pytest.mark.parametrize("words", [["a.mtx"], ["1*A + 0*A", "--let", "A=a.mtx"]])
def test_pca_of_sparse_data_and_of_operators(starla, ranks, words):
    rng = np.random.default_rng(1)
    a = scipy.sparse.random(300, 2100, 0.02, random_state=1) @ scipy.sparse.diags(0.98 ** rng.permutation(2100))
    scipy.io.mmwrite("a.mtx", a)
    a = a.toarray()
    result = starla("svd", *words, "--rank", 5, "--center", "--tol", 1e-6, "--out-means", "m.npy", ranks=ranks)
    variances = np.linalg.svd(a - a.mean(0), compute_uv=False) ** 2 / 299
    is_estimate = any("estimate" in warning for warning in result["warnings"])
    assert is_estimate == (len(words) > 1)
    np.testing.assert_allclose(np.load("m.npy").ravel(), a.mean(0), atol=1e-15)
    np.testing.assert_allclose(result["explained_variance"], variances[:5], rtol=1e-9)
    shares = variances[:5] / variances.sum()
    np.testing.assert_allclose(result["explained_variance_ratio"], shares, rtol=0.02 if is_estimate else 1e-9)


def test_too_few_passes_print_the_result_and_write_nothing(starla):
    done = starla.run("svd", "gen:normal:500x400", "--rank", 3, "--max-passes", 2, "--out-u", "u.npy", "--json")
    assert (done.returncode, json.loads(done.stdout)["converged"]) == (1, False)
    assert not (starla.folder / "u.npy").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--rank", 8], "between 1 and 7 for gen:normal:9x7, which is 9x7, and is 8"),
        (["--method", "randomized"], "needs a rank"),
        (["--tol", 1e-3], "randomized method alone"),
        (["--out-means", "m.npy"], "needs --center"),
        (["--out-u", "x.npy", "--out-vt", "x.npy"], "both be written"),
    ],
)
def test_bad_options(starla, words, message):
    assert message in starla.fails(2, "svd", "gen:normal:9x7", *words)


def test_every_type_of_tensor(starla):
    a = np.arange(12.0).reshape(3, 4) ** 2
    types = {"F64": "f8", "F32": "f4", "F16": "f2", "I32": "i4", "U8": "u1", "C64": "c8"}
    tensors = {f"layer:{code}": (code, a.astype(dtype)) for code, dtype in types.items()}
    save_tensors("w.safetensors", {**tensors, "layer:BF16": ("BF16", bf16_bits(a))})
    for code, precision in zip([*types, "BF16"], ["f64", "f32", "f16", "f64", "f64", "c64", "bf16"]):
        result = starla("svd", f"w.safetensors:layer:{code}", "--out-u", "u.npy", "--out-vt", "vt.npy")
        assert (result["precision"], result["shape"]) == (precision, [3, 4])
        np.testing.assert_allclose(np.load("u.npy") * result["singular_values"] @ np.load("vt.npy"), a, atol=1e-3)


def test_a_missing_or_ambiguous_name_lists_the_names(starla):
    save_tensors("one.safetensors", {"q": ("F64", np.eye(2))})
    assert starla("svd", "one.safetensors")["singular_values"] == pytest.approx([1, 1])
    save_tensors("two.safetensors", {"q": ("F64", np.eye(2)), "k.weight": ("F64", np.eye(2))})
    assert "the file has k.weight, q" in starla.fails(2, "svd", "two.safetensors")
    assert "no tensor v; the file has k.weight, q" in starla.fails(2, "svd", "two.safetensors:v")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"shape": [2**40, 2**40]}, "the header gives it 16"),
        ({"shape": [2, 1]}, "takes 8 bytes"),
        ({"shape": [2, -2]}, "no list of sizes for the shape"),
        ({"shape": [1, 2, 2]}, "3 dimensions"),
        ({"data_offsets": [0, 2**60]}, "the file has 16 bytes of data"),
        ({"data_offsets": [16, 0]}, "at the bytes [16, 0]"),
        ({"dtype": "F8_E4M3"}, "F8_E4M3"),
        (b'{"w": 1, "w": 2}', "two tensors named w"),
        (b'{"w": 1e999}', "out of range"),
        (b'{"w": ', "not JSON, at byte"),
        (b"[" * 999, "nests"),
        (b"{}", "no tensor"),
    ],
)
def test_a_bad_header_is_refused(starla, change, message):
    good = {"dtype": "F32", "shape": [2, 2], "data_offsets": [0, 16]}
    write_safetensors("w.safetensors", change if isinstance(change, bytes) else {"w": {**good, **change}}, bytes(16))
    assert message in starla.fails(2, "svd", "w.safetensors")


def test_the_low_rank_example_is_as_good_as_the_truncated_svd(starla):
    bits = bf16_bits(with_values((300, 200), 0.9 ** np.arange(200)))
    save_tensors("w.safetensors", {"proj.weight": ("BF16", bits), "proj.bias": ("F32", np.zeros(300, "f4"))})
    done = starla.run("w.safetensors:proj.weight", 16, "b.npy", "a.npy", program="starla-low-rank-weights")
    assert done.returncode == 0, done.stderr
    w, b, a = from_bf16(bits), np.load("b.npy"), np.load("a.npy")
    assert (b.shape, a.shape, b.dtype) == ((300, 16), (16, 200), np.float32)
    assert np.linalg.norm(w - b @ a, 2) == pytest.approx(np.linalg.svd(w, compute_uv=False)[16], rel=1e-3)
