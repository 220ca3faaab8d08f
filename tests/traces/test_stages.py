"""The stages and routes of a run, and what a batch job leaves behind."""

import itertools
import json
import math
import re
import signal
import time
from pathlib import Path

import pytest

STAGES = ["reduction", "chase", "divide and conquer", "back-transformation"]


@pytest.mark.parametrize(("command", "ranks"), [("eigh", None), ("svd", None), ("eigh", 2)])
def test_a_report_has_the_stages_and_the_routes(starla, command, ranks):
    run = starla(command, "gen:spd:600", "--vectors", "--tile", 150, "--gpus", 0, "--trace", "t", ranks=ranks)
    report = starla("report", "t")
    assert list(report["stages"])[:4] == STAGES
    assert all(0 < seconds <= report["seconds"] for seconds in report["stages"].values())
    assert set(report["routes"]) == ({"rank 0 to 1", "rank 1 to 0"} if ranks else set())
    for sender, receiver in [(0, 1), (1, 0)] if ranks else []:
        assert report["routes"][f"rank {sender} to {receiver}"] == pytest.approx(run["bytes_sent"][sender], rel=0.05)
    page = Path("t/report.html").read_text()
    assert "By stage" in page

    kinds = json.loads(re.search('application/json">(.*?)</script>', page)[1])["kinds"]
    colours = {kind["name"]: bytes.fromhex(kind["colour"][1:]) for kind in kinds}
    large = {"gemm", "strip_product", "panel_qr", "chase", "unmerge", "secular", "undo_chase", "group_reflectors"}
    for first, second in itertools.combinations(large & set(colours), 2):
        assert math.dist(colours[first], colours[second]) > 55, (first, second)


def test_a_report_covers_all_graphs_of_the_last_call(starla):
    """Partial pivoting fails on this matrix, so the solve takes more than one graph."""
    rows = [[1 if j in (i, 79) else -(j < i) for j in range(80)] for i in range(80)]
    Path("a.csv").write_text("\n".join(",".join(map(str, row)) for row in rows))
    run = starla("solve", "a.csv", "gen:normal:80x1", "--gpus", 0, "--repeat", 1, "--trace", "t")
    trace = Path("t/paje.trace").read_text()
    assert trace.count("graph_begins") > trace.count("call_begins") == 2
    assert sum(kernel["tasks"] for kernel in starla("report", "t")["kernels"]) >= run["tasks"]["cpu"]


def test_a_trace_of_version_2_opens_at_its_last_graph(starla):
    """That version had no marks for calls."""
    starla("cholesky", "gen:spd:400", "--tile", 100, "--gpus", 0, "--repeat", 2, "--trace", "t")
    expected = starla("report", "t")
    trace = Path("t/paje.trace")
    trace.write_text("".join(line for line in trace.read_text().splitlines(True) if "call_begins" not in line))
    assert starla("report", "t") == expected


def test_tasks_and_stages_are_ranges_for_nsight(starla):
    tool = starla.program.with_name("libnvtx_log.so")
    if not tool.exists():
        pytest.skip("needs a build with CUDA")
    done = starla.run("eigh", "gen:spd:300", "--vectors", "--tile", 100, env={"NVTX_INJECTION64_PATH": str(tool)})
    pushed = re.findall("^push (.*)", done.stderr, re.MULTILINE)
    assert {*STAGES, "gemm", "panel_qr"} <= set(pushed)
    assert len(pushed) == done.stderr.count("pop\n")


def test_a_batch_job_logs_its_progress_and_leaves_a_trace_at_its_time_limit(starla):
    words = ["eigh", "gen:spd:6000", "--vectors", "--gpus", 0, "--cpus", 1, "--trace", "t", "--out", "values.npy"]
    with starla.start(*words) as process:
        assert re.fullmatch(r"starla eigh: +(\d+%|working) after 1\d s\n", process.stderr.readline())
        process.send_signal(signal.SIGTERM)
        start = time.monotonic()
        assert process.wait(timeout=60) == -signal.SIGTERM
        assert time.monotonic() - start < 30
    report = starla("report", "t")
    assert report["stages"]["reduction"] > 0
    assert any("cut off" in warning for warning in report["warnings"])
    assert [path.name for path in starla.folder.iterdir()] == ["t"]
