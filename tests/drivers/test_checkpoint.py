"""`starla svd 'FILE.safetensors:PATTERN'`."""

import json
import os
import pty
import struct
from pathlib import Path

import numpy as np
import pytest

TYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "C64": "<c8", "I64": "<i8"}


def save(path, tensors):
    header, data = {}, b""
    for name, array in tensors.items():
        code = next(code for code, dtype in TYPES.items() if array.dtype == dtype)
        header[name] = {"dtype": code, "shape": array.shape, "data_offsets": [len(data), len(data) + array.nbytes]}
        data += array.tobytes()
    text = json.dumps(header).encode()
    Path(path).write_bytes(struct.pack("<Q", len(text)) + text + data)


def load(path):
    content = Path(path).read_bytes()
    end = 8 + struct.unpack("<Q", content[:8])[0]
    header = json.loads(content[8:end])
    del header["__metadata__"]
    assert sum(np.diff(entry["data_offsets"])[0] for entry in header.values()) == len(content) - end
    return {
        name: np.frombuffer(content[end:][slice(*entry["data_offsets"])], TYPES[entry["dtype"]]).reshape(entry["shape"])
        for name, entry in header.items()
    }


@pytest.fixture
def layers(starla):
    random = np.random.default_rng(0)
    tensors = {
        f"layers.{k}.weight": random.normal(size=random.integers(5, 60, 2)).astype(dtype)
        for k, dtype in enumerate(["f2", "f4", "f8", "c8"] * 3)
    }
    others = {"layers.0.bias": np.ones(7, "f4"), "layers.ids": np.ones((1, 9), "i8"), "head": np.ones((2, 30), "f4")}
    save("model.safetensors", tensors | others)
    return tensors


@pytest.mark.parametrize("ranks", [None, 2])
def test_every_matching_matrix_is_factored(starla, layers, ranks):
    words = ["--rank", 3, "--out-factors", "out.safetensors", "--check"]
    result = starla("svd", "model.safetensors:layers.*", *words, ranks=ranks)
    factors = load("out.safetensors")
    assert set(factors) == {f"{name}.{part}" for name in layers for part in ("u", "s", "vt")}
    assert (result["count"], result["check"]["passed"]) == (len(layers), True)
    assert result["warnings"] == ["these are no matrices of floating-point numbers: layers.ids"]
    for entry in result["matrices"]:
        name = entry["name"]
        u, values, vh = np.linalg.svd(layers[name].astype(complex))
        assert factors[f"{name}.u"].dtype == np.result_type(layers[name], "f4")
        np.testing.assert_allclose(entry["singular_values"], values[:3], rtol=1e-5)
        product = factors[f"{name}.u"] * factors[f"{name}.s"] @ factors[f"{name}.vt"]
        np.testing.assert_allclose(product, u[:, :3] * values[:3] @ vh[:3], atol=1e-3)


def test_a_matrix_under_the_rank_keeps_all_triplets(starla, layers):
    result = starla("svd", "model.safetensors:h*", "--rank", 3, "--out-factors", "out.safetensors")
    assert load("out.safetensors")["head.vt"].shape == (2, 30)
    assert result["warnings"][0].endswith("keep all of their triplets: head")


def test_a_pattern_that_fits_nothing_is_refused_with_the_names(starla, layers):
    message = starla.fails(2, "svd", "model.safetensors:*.bias", "--rank", 3, "--out-factors", "out.safetensors")
    assert "no matrix fits *.bias" in message
    assert "layers.0.weight" in message


def test_a_tensor_with_nan_is_named_and_leaves_no_file(starla, layers):
    layers["layers.9.weight"][2, 1] = np.nan
    save("model.safetensors", layers)
    message = starla.fails(2, "svd", "model.safetensors:*", "--rank", 3, "--out-factors", "out.safetensors")
    assert "layers.9.weight" in message
    assert os.listdir() == ["model.safetensors"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["model.safetensors:*", "--out-factors", "model.safetensors"], "would replace"),
        (["model.safetensors:*", "--out-factors", "out.npy"], "need a .safetensors"),
        (["model.safetensors:*", "--out-factors", "out.safetensors", "--out", "s.npy"], "no output but"),
        (["gen:normal:5x5", "--out-factors", "out.safetensors"], "FILE.safetensors:PATTERN"),
    ],
)
def test_options_that_do_not_fit_are_refused(starla, layers, words, cause):
    assert cause in starla.fails(2, "svd", *words)
    assert os.listdir() == ["model.safetensors"]


def test_a_terminal_shows_the_progress(starla, layers):
    reader, terminal = pty.openpty()
    wrapper = ["sh", "-c", f'exec "$0" "$@" 2>{os.ttyname(terminal)}']
    starla("svd", "model.safetensors:*.weight", "--rank", 2, wrapper=wrapper)
    assert "svd: 12 of 12: layers.9.weight" in os.read(reader, 4096).decode()
    os.close(reader)
    os.close(terminal)
