"""What a command leaves behind, and what it shows on a terminal."""

import json
import os
import resource
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest


def files_up_to(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


@pytest.mark.parametrize("ranks", [None, 2])
def test_outputs_appear_together(starla, ranks):
    starla("svd", "gen:normal:4x3", "--out-u", "u.npy", "--out-vt", "vt.npy", "--out", "s.npy", ranks=ranks)
    assert sorted(os.listdir()) == ["s.npy", "u.npy", "vt.npy"]
    older = {path: path.read_bytes() for path in Path().iterdir()}
    words = ["svd", "gen:normal:4x3000", "--out-u", "u.npy", "--out-vt", "vt.npy", "--out", "new.npy"]
    assert "vt.npy" in starla.fails(3, *words, **files_up_to(50_000))
    assert {path: path.read_bytes() for path in Path().iterdir()} == older


@pytest.mark.parametrize("second", ["./u.npy", "folder/../u.npy", "link.npy", "here/u.npy"])
def test_two_spellings_of_one_path(starla, second):
    Path("folder").mkdir()
    Path("link.npy").symlink_to("u.npy")
    Path("here").symlink_to(".")
    assert "both be written" in starla.fails(2, "svd", "gen:spd:3", "--out-u", "u.npy", "--out-vt", second)


def test_a_dangling_link_is_written_through(starla):
    Path("folder").mkdir()
    Path("folder/link.npy").symlink_to("../target.npy")
    starla("cholesky", "gen:minij:3", "--out", "folder/link.npy")
    assert Path("folder/link.npy").is_symlink()
    np.testing.assert_array_equal(np.load("target.npy"), np.tri(3))
    Path("loop.npy").symlink_to("loop.npy")
    assert "symbolic links" in starla.fails(2, "cholesky", "gen:minij:3", "--out", "loop.npy")


@pytest.mark.parametrize("size", [17_000, 100_000, 400_000])
def test_a_trace_that_cannot_be_written(starla, size):
    done = starla.run("cholesky", "gen:spd:1000", "--tile", 100, "--trace", "t", "--json", **files_up_to(size))
    assert (done.returncode, os.listdir("t")) == (3, [])
    assert "cannot write the trace to t" in done.stderr
    assert "logdet" in json.loads(done.stdout)


def test_a_trace_with_no_room_to_start(starla):
    assert "cannot write the trace to t" in starla.fails(
        3, "cholesky", "gen:spd:9", "--trace", "t", **files_up_to(4_000)
    )


def test_python_raises_for_such_a_trace(script):
    code = """
import os, starla
os.makedirs("t/dag.dot")
starla.configure(trace="t")
try:
    starla.close()
except starla.ResourceError as error:
    print(error)
"""
    assert "cannot write the trace to t: dag.dot" in script(code)


def test_a_trace_that_is_cut_short(starla):
    starla("cholesky", "gen:spd:400", "--tile", 100, "--trace", "t")
    assert starla("report", "t")["warnings"] == []
    dag, paje = Path("t/dag.dot"), Path("t/paje.trace")
    dag.write_text(dag.read_text()[:2000])
    assert starla("report", "t")["warnings"] == ["dag.dot is cut short, so the critical path is not known"]
    lines = paje.read_text().splitlines(keepends=True)
    for end in [-1, -30, len(lines) // 2]:
        paje.write_text("".join(lines[:end]))
        assert "cut short" in starla.fails(2, "report", "t")
    # An older release wrote no marks, and its workers end before the file does.
    older = [line for line in lines[:-1] if "trace_begins" not in line]
    first_end = next(k for k, line in enumerate(older) if line.startswith("8\t"))
    for end, count in [(len(older), 1), (first_end, 2)]:
        paje.write_text("".join(older[:end]))
        assert len(starla("report", "t")["warnings"]) == count


def test_control_characters_do_not_reach_the_terminal(starla):
    name = "é\x1b[2J\x9b\n.csv"
    Path(name).write_text("größe\x07,b\n1.0,2.0\n3.0,4.0\n")
    for words in [["svd", name], ["cholesky", name], ["svd", name, "--json"], ["info", name], ["svd", "x" + name]]:
        done = starla.run(*words)
        assert all(c.isprintable() or c == "\n" for c in done.stdout + done.stderr)
    assert r"é\x1b[2J\x9b\n.csv: skipped line 1, a title or header: 'größe\x07,b'" in starla.run("svd", name).stderr


@pytest.mark.parametrize(("name", "ranks"), [("-a 'b'.npy", None), ("-\x1b%s\\.npy", 2)])
def test_the_line_of_tune_runs_as_pasted(starla, name, ranks):
    np.save(name, 2 * np.eye(64))
    out = starla.run("tune", "logdet", "--repeat", 1, "--gpus", 0, "--", name, ranks=ranks).stdout
    assert "\x1b" not in out
    done = subprocess.run(["sh", "-c", out.splitlines()[-1]], capture_output=True, text=True, timeout=200)
    result = dict(line.split(maxsplit=1) for line in done.stdout.splitlines())
    assert (float(result["logdet"]), int(result["ranks"])) == (pytest.approx(64 * np.log(2)), ranks or 1)


def test_info_lists_all_tensors(starla):
    count = 100_000
    header = {f"w{k}": {"dtype": "F32", "shape": [1, 1, 1], "data_offsets": [4 * k, 4 * k + 4]} for k in range(count)}
    header["w7"]["shape"] = [1, 1]
    text = json.dumps({"__metadata__": {"format": "pt"}, **header}).encode()
    Path("m.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + np.arange(count, dtype="<f4").tobytes())
    tensors = starla("info", "m.safetensors")["tensors"]
    assert {tensor["name"]: tensor["shape"] for tensor in tensors} == {name: header[name]["shape"] for name in header}
    assert starla("svd", "m.safetensors:w7")["singular_values"] == [7]
    message = starla.fails(2, "svd", "m.safetensors:bias")
    assert "starla info" in message
    assert len(message) < 400
    assert starla.run("info", "gen:normal:3x4").stdout.split() == ["gen:normal:3x4", "f64", "3", "x", "4"]
