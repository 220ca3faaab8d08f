import json
import re
import shutil
import statistics
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).parents[2]
BENCH = ROOT / "drivers" / "bench"


@pytest.mark.parametrize(
    ("job", "matrix", "peer", "bound"),
    [
        ("cholesky", "gen:spd:300", "potrf", 30),
        ("inverse", "gen:spd:300", "potri", 30),
        ("gemm", "gen:normal:30000x3", " gemm", 30),
        ("eigh", "gen:minij:300", " syevd", 1e-13),
        ("svd", "gen:minij:300", " gesdd", 1e-13),
        ("svd", "gen:spectrum:300x200:cond=1e3", " gesdd", 1e-13),
    ],
)
def test_both_sides_are_printed_with_their_errors(starla, job, matrix, peer, bound):
    done = starla.run(job, matrix, "--repeat", 1, "--gpus", 0, program="starla-bench")
    assert done.returncode == 0, done.stderr
    ours, theirs = done.stdout.splitlines()[2:4]
    assert ours.startswith("Starla")
    assert peer in theirs
    assert all(0 < float(line.split()[-1]) < bound for line in (ours, theirs))


def test_programs_and_scripts_log_alike(starla):
    env = {"STARLA_BENCH_LOG": "log", "STARLA_BIN": str(starla.program.parent)}
    starla.run("cholesky", "gen:spd:100", "gen:spd:200", "--gpus", 0, program="starla-bench", env=env)
    starla.run(BENCH / "own_runs.py", "first", "cholesky", "gen:spd:300", "--gpus", 0, program=sys.executable, env=env)
    comparisons = [json.loads(line) for line in Path("log").read_text().splitlines()]
    assert [comparison["title"] for comparison in comparisons] == ["gen:spd:100", "gen:spd:200", "gen:spd:300"]
    for comparison in comparisons:
        assert list(comparison["starla"][0]) == list(comparison["peers"][0]) == ["name", "seconds", "figures"]


def test_the_suite_fills_every_table_and_measures_nothing_twice(starla, monkeypatch):
    monkeypatch.syspath_prepend(BENCH)
    from suite_jobs import SECTIONS

    def measured(job):
        ours = {"name": "Starla", "seconds": 2, "figures": {"error": 3e-16}}
        theirs = {"name": "Peer", "seconds": 5, "figures": {"error": 0.5}}
        titles = re.findall(r"gen:\S+", job.command) or ["a job"]
        return {"machine": "paper", "comparisons": [{"title": t, "starla": [ours], "peers": [theirs]} for t in titles]}

    results = {name: {job.command: measured(job) for job in section.jobs} for name, section in SECTIONS.items()}
    Path("results.json").write_text(json.dumps(results))
    docs = Path(shutil.copytree(ROOT / "docs", "docs"))
    done = starla.run(BENCH / "suite.py", "--results", "results.json", "--docs", docs, program=sys.executable)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    pages = "".join(page.read_text() for page in docs.glob("*.md"))
    assert pages.count("On paper.") == pages.count("<!-- end -->") - pages.count("<!-- drawn -->") == len(SECTIONS)
    assert "| Cholesky, n = 8192 | 2 s | Peer | 5 s | 2.50 | 3.0e-16 / 0.500 |" in pages
    assert len(ElementTree.parse(docs / "against-size.svg").findall(".//{*}polyline")) == 6


def test_drawn_shapes_are_scored_published_and_not_measured_twice(starla, package, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setenv("PYTHONPATH", str(Path(package.__path__[0]).parent))
    Path("benchmarks.md").write_text("before\n<!-- drawn -->\nold\n<!-- end -->\n")
    words = [BENCH / "drawn.py", "cpu-batch", "--routines", "cholesky", "--types", "c64", "--results", "drawn.json"]
    done = starla.run(*words, "--docs", ".", program=sys.executable)
    assert done.returncode == 0, done.stderr
    cells = json.loads(Path("drawn.json").read_text())["cpu-batch"]["cells"].values()
    assert [low <= cell["shape"][1] <= 8 * low for cell, low in zip(cells, (2, 8, 32), strict=True)] == [True] * 3
    scores = [(cell["peers"]["PyTorch"] + 0.5e-3) / cell["seconds"] for cell in cells]
    assert (
        f"| cpu-batch | 3 | {statistics.geometric_mean(scores):.2f} ({min(scores):.2f}) |"
        in Path("benchmarks.md").read_text()
    )
    assert len(ElementTree.parse("drawn-shapes.svg").findall(".//{*}circle")) == 3
    assert "score " not in starla.run(*words, program=sys.executable).stdout


def test_drawn_shapes_accept_only_right_results(monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.syspath_prepend(BENCH)
    from drawn import is_right
    from drawn_routines import ROUTINES

    torch.manual_seed(0)
    for name, routine in ROUTINES.items():
        a = routine.input_from(torch.randn(3, 9, 9, dtype=torch.complex64))
        results = routine.peers(a)["PyTorch"](a)
        assert is_right(routine, a, results), name
        for factor in [results] if torch.is_tensor(results) else results:
            factor[1] *= 1.001
            assert not is_right(routine, a, results), name
            factor[1] /= 1.001
