import json
import re
import shutil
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
    assert pages.count("On paper.") == pages.count("<!-- end -->") == len(SECTIONS)
    assert "| Cholesky, n = 8192 | 2 s | Peer | 5 s | 2.50 | 3.0e-16 / 0.500 |" in pages
    assert len(ElementTree.parse(docs / "against-size.svg").findall(".//{*}polyline")) == 6
