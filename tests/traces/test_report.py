import graphlib
import html
import json
import lzma
import re
from pathlib import Path

import numpy as np
import pytest

HEADER = """%EventDef PajeCreateContainer 7
% Time date
% Alias string
% Type string
% Container string
% Name string
%EndEventDef
""" + "".join(
    f"%EventDef {kind}\n" + "".join(f"% {field} string\n" for field in fields.split()) + "%EndEventDef\n"
    for kind, fields in [
        ("PajeNewEvent 9", "Time Type Container Value"),
        ("PajeSetState 10", "Time Container Type Value"),
        ("PajeSetState 20", "Time Container Type Value JobId GFlop"),
        ("PajeStartLink 18", "Time Type Container Value StartContainer Key"),
        ("PajeEndLink 19", "Time Type Container Value EndContainer Key"),
    ]
)
MACHINE = (
    "7 0 mm0 Mm mn0 M0\n7 0 mm1 Mm mn1 M1\n7 0 t0 T mn0 T0\n7 0 t1 T mn1 T1\n7 0 w0 W t0 CPU0\n7 0 w1 W t1 CUDA0_0\n"
)


def write_trace(folder, tasks, transfers=(), edges=()):
    """A task is (worker, kernel, begin, end), and takes one GFLOP."""
    lines = [f'20 {b} w{w} WS "{name}" {k} 1\n10 {e} w{w} WS I\n' for k, (w, name, b, e) in enumerate(tasks)]
    lines += [f"18 {b} F p 1024 mm0 c{k}\n19 {e} F p 1024 mm1 c{k}\n" for k, (b, e) in enumerate(transfers)]
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "paje.trace").write_text(HEADER + MACHINE + "".join(lines))
    Path(folder, "dag.dot").write_text(
        "digraph G {\n" + "".join(f' "task_{a}"->"task_{b}"\n' for a, b in edges) + "}\n"
    )


@pytest.mark.parametrize("seed", range(5))
def test_the_figures_agree_with_counting_milliseconds(starla, seed):
    random = np.random.default_rng(seed)
    times = np.cumsum(random.integers(1, 9, 40)).reshape(20, 2)
    tasks = [(random.integers(2), random.choice(["a", "b"]), begin, end) for begin, end in times]
    transfers = np.sort(random.integers(times.min(), times.max(), (4, 2)))
    edges = sorted((a, b) for a in range(20) for b in range(a + 1, 20) if random.random() < 0.15)
    write_trace("t", tasks, transfers, edges)
    report = starla("report", "t")

    lengths = times[:, 1] - times[:, 0]
    chains = lengths.copy()
    for a, b in edges:
        chains[b] = max(chains[b], chains[a] + lengths[b])
    moving = {t for begin, end in transfers for t in range(begin, end)}
    on_gpu = {t for worker, _, begin, end in tasks for t in range(begin, end) if worker == 1}
    assert report["critical_path"]["seconds"] == pytest.approx(chains.max() / 1e3)
    assert report["transfers"]["hidden_share"] == pytest.approx(len(moving & on_gpu) / len(moving))
    assert report["idle_share"] == pytest.approx(1 - lengths.sum() / 2 / np.ptp(times))
    for worker, kind in enumerate(["cpu", "cuda"]):
        busy = lengths[[task[0] == worker for task in tasks]].sum()
        assert report["idle_share_by_kind"][kind] == pytest.approx(1 - busy / np.ptp(times))
    for kernel in report["kernels"]:
        own = lengths[[task[1] == kernel["name"] for task in tasks]]
        assert (kernel["tasks"], kernel["gflops"]) == (len(own), pytest.approx(1e3 / own.mean()))


def test_two_runs_are_compared(starla):
    write_trace("a", [(0, "gemm", 0, 6), (0, "old", 6, 8)])
    write_trace("b", [(1, "gemm", 0, 3), (0, "new", 0, 4)])
    both = starla("report", "a", "b")
    assert (both["speedup"], [run["seconds"] for run in both["runs"]]) == (2, [0.008, 0.004])
    text = starla.run("report", "a", "b").stdout
    assert re.findall(r"^(\w+) .* ([+-]\d) ms", text, re.MULTILINE) == [("new", "+4"), ("gemm", "-3"), ("old", "-2")]
    assert "2 times as fast" in text


def test_a_trace_names_its_run_its_tiles_and_its_steps(starla):
    run = starla("cholesky", "gen:spd:300", "--tile", 100, "--trace", "t", "--let", "A=gen:spd:1<b>\n")
    about = starla("report", "t")["about"]
    assert about["command"].startswith("starla cholesky gen:spd:300 --tile 100")
    assert (about["scheduler"], about["tile"]) == (run["scheduler"], "100")
    page = Path("t/report.html").read_text()
    assert "tile (2, 1) in step 0" in page
    assert "<b>" not in page
    assert "CPU workers" in about["machine"]
    assert re.search(r"_graphs\tGS\ttimed\n.*_graphs\tGS\tuntimed\n", Path("t/paje.trace").read_text())


@pytest.mark.parametrize("ranks", [None, 2])
def test_a_traced_run_is_reported(starla, ranks):
    run = starla(
        "cholesky",
        "gen:spd:800",
        "--tile",
        200,
        "--gpus",
        0,
        "--check",
        "--repeat",
        1,
        "--trace",
        "a trace",
        ranks=ranks,
    )
    files = {path.name: path.read_text() for path in Path("a trace").iterdir()}
    assert set(files) == {"paje.trace", "dag.dot", "tasks.rec"}
    assert all("potrf" in text for text in files.values())

    report = starla("report", "a trace")
    counts = {kernel["name"]: kernel["tasks"] for kernel in report["kernels"]}
    assert counts == {"potrf": 4, "trsm": 6, "herk": 6, "gemm": 4}
    assert sum(counts.values()) == run["tasks"]["cpu"]
    # Timing picks the chain. The shortest from the first potrf to the last is a trsm and three herk.
    assert 6 <= report["critical_path"]["tasks"] <= 10
    assert report["critical_path"]["seconds"] <= report["seconds"]
    assert (report["transfers"]["bytes"] > 0) == (ranks == 2)
    assert "generate" in starla.run("report", "a trace", "--whole-run").stdout


@pytest.mark.parametrize("skew", [-5, 0, 5])
def test_each_rank_is_cut_to_the_graph_by_its_own_clock(starla, skew):
    lines = [HEADER]
    for r, t in enumerate([10, 10 + skew]):
        lines.append(f"7 0 {r}_w0 W {r}_t0 {r}_CPU0\n")
        lines.append(f"9 {t + 2} prog_event {r}_p graph_begins\n9 {t + 5} prog_event {r}_p graph_ends\n")
        for name, at in [("generate", t), ("potrf", t + 3), ("probe", t + 6)]:
            lines.append(f"20 {at} {r}_w0 WS {name} {r}_{name} 1\n10 {at + 1} {r}_w0 WS I\n")
            lines.append(f"18 {at} MPIL root 8 {r}_mpict {r}{name}\n19 {at + 1} MPIL root 8 {1 - r}_mpict {r}{name}\n")
    Path("paje.trace").write_text("".join(lines))
    report = starla("report", ".")
    assert [(kernel["name"], kernel["tasks"]) for kernel in report["kernels"]] == [("potrf", 2)]
    assert report["transfers"]["bytes"] == 16


@pytest.mark.parametrize("ranks", [None, 2, 3])
def test_chains_of_tasks_lead_through_messages(starla, ranks):
    starla("cholesky", "gen:spd:600", "--tile", 100, "--trace", "t", ranks=ranks)
    dag = Path("t/dag.dot").read_text()
    factors = set(re.findall(r'"(\w+)" \[ style=filled, label="potrf"', dag))
    before = {}
    for earlier, later in re.findall(r'"(\w+)"->"(\w+)"', dag):
        before.setdefault(later, []).append(earlier)
    chain = {}
    for node in graphlib.TopologicalSorter(before).static_order():
        chain[node] = (node in factors) + max((chain[earlier] for earlier in before.get(node, [])), default=0)
    assert max(chain.values()) == len(factors) == 6


def test_a_kernel_keeps_its_colour(starla):
    def colours(*words):
        starla(*words, "--tile", 50, "--trace", "t")
        return dict(re.findall(r'^6\t(\w+)\tWS\t\w+\t"(.*)"', Path("t/paje.trace").read_text(), re.MULTILINE))

    first, second = colours("inverse", "gen:spd:200"), colours("gemm", "gen:spd:200", "gen:spd:200")
    assert len(set(first.values())) == len(first) >= 7
    assert (first["gemm"], first["generate"]) == (second["gemm"], second["generate"])


def test_names_stay_text_on_a_page_that_needs_nothing_else(starla):
    folder, kernel = "<img src=x onerror=alert(1)>&'", "</script><b>"
    write_trace(folder, [(0, kernel, 0, 1)])
    page = Path(starla("report", folder, "--out", "page.html")["page"]).read_text()
    assert not re.search("<img|<b>|http|<script src", page)
    assert folder in html.unescape(re.search("<h1>(.*)</h1>", page)[1])
    assert json.loads(re.search('application/json">(.*?)</script>', page)[1])["kinds"][0]["name"] == kernel


def report_of_recorded(starla, name):
    for packed in (Path(__file__).parents[2] / "traces" / name).glob("*.xz"):
        Path(packed.stem).write_bytes(lzma.decompress(packed.read_bytes()))
    return starla("report", ".")


def test_the_recorded_cholesky_has_both_kinds_of_worker(starla):
    report = report_of_recorded(starla, "cholesky-hybrid")
    tasks = [sum(w["tasks"] for w in report["workers"] if w["name"].startswith(kind)) for kind in ["CPU", "CUDA"]]
    assert tasks == [690, 850]
    assert 0 < report["critical_path"]["seconds"] < report["seconds"]


def test_the_recorded_svd_hides_its_transfers(starla):
    report = report_of_recorded(starla, "svd-streamed")
    assert report["transfers"]["hidden_share"] > 0.5
    assert (report["critical_path"], len(report["warnings"])) == (None, 1)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("paje.trace", "", "no Paje header"),
        ("paje.trace", "some words\n", "line 1: 'some' is no event"),
        ("paje.trace", HEADER + MACHINE + "10 soon w0 WS I\n", "'soon' is not a number"),
        ("paje.trace", HEADER + MACHINE + "20 1 w0 WS gemm 1", "lacks its GFlop"),
        ("paje.trace", HEADER + MACHINE + "20 1 w0 WS gemm 1 1\n", "cut short"),
        ("dag.dot", 'digraph G {\n"task_0"->"task_0"\n', "cycle"),
    ],
    ids=lambda value: value[-16:],
)
def test_damaged_traces(starla, name, text, message):
    assert "paje.trace" in starla.fails(2, "report", "t")
    write_trace("t", [(0, "gemm", 0, 1)])
    Path("t", name).write_text(text)
    assert message in starla.fails(2, "report", "t")
    assert not Path("t/report.html").exists()
