import json
import re
from pathlib import Path

import pytest

MACHINE = Path(__file__).parents[2] / "tasks" / "simgrid" / "h100x8.json"


@pytest.fixture
def simulate(starla):
    if not (starla.program.parent / "starla-replay").exists():
        pytest.skip("needs the simulator, which ./run simulate builds")
    return lambda *words, **options: starla("simulate", *words, **options)


def write_machine(kernel=(), **changes):
    times = {"fixed_us": 0, "us_per_launch": 0, "us_per_gflop": 1000, "us_per_gb": 0, "gpu_share": 1}
    machine = {**json.loads(MACHINE.read_text()), "kernels": {"other": {**times, **dict(kernel)}}, **changes}
    Path("m.json").write_text(json.dumps(machine))
    return ["--machine", "m.json"]


def test_one_gpu_takes_the_sum_of_its_kernels(simulate):
    result = simulate("cholesky", "gen:spd:16384", "--gpus", 1, *write_machine())
    assert result["predicted"]
    assert result["seconds"] == pytest.approx(16384**3 / 3 / 1e12, rel=0.01)


def test_a_slow_gpu_gets_smaller_tiles(simulate):
    words = ["cholesky", "gen:spd:16384", "--gpus", 1]
    assert (simulate(*words)["tile"], simulate(*words, *write_machine())["tile"]) == (2048, 1024)


def test_latencies_add_up_along_the_critical_path_alone(simulate):
    machine = write_machine({"fixed_us": 1e5, "us_per_gflop": 0, "gpu_share": 0})
    result = simulate("cholesky", "gen:spd:8192", "--tile", 1024, "--gpus", 1, *machine)
    assert result["seconds"] == pytest.approx(0.1 * (3 * 7 + 1), rel=0.01)


def test_gpus_and_their_links_count(simulate):
    words = ["cholesky", "gen:spd:16384", "--tile", 1024]
    one, four = (simulate(*words, "--gpus", gpus, *write_machine())["seconds"] for gpus in (1, 4))
    assert 3 < one / four <= 4
    assert simulate(*words, "--gpus", 4, *write_machine(peer_gb_per_s=0.1, host_gb_per_s=0.1))["seconds"] > 2 * four


@pytest.mark.parametrize(
    ("command", "ranks"),
    [
        *((command, None) for command in ["cholesky", "inverse", "lu", "svd", "eigh"]),
        ("svd --vectors", None),
        ("eigh --vectors --precision c64", None),
        ("svd --precision f16", None),
        ("cholesky --precision f32", 2),
        ("eigh --vectors", 2),
    ],
)
def test_it_runs_the_real_graph(starla, simulate, mock_gpus, command, ranks):
    words = [*command.split(), "gen:spd:700", "--tile", 256]
    real = starla(*words, "--gpus", 2 // (ranks or 1), "--resident", "--cpus", 0, env=mock_gpus(2), ranks=ranks)
    predicted = simulate(*words, "--gpus", 2, "--ranks", ranks or 1)
    assert predicted["tasks"]["cuda"] == sum(real["tasks"].values())
    assert [predicted[key] for key in ("predicted_method", "precision", "gpus")] == [
        real["method"],
        real["precision"],
        2,
    ]


def test_ranks_pay_for_their_messages(simulate):
    words = ["cholesky", "gen:spd:8192", "--gpus", 4]
    seconds = [simulate(*words, "--ranks", 2, *write_machine(rank_gb_per_s=rate))["seconds"] for rate in (1000, 0.05)]
    assert seconds[0] == pytest.approx(simulate(*words, *write_machine())["seconds"], rel=0.2)
    assert seconds[1] > 2 * seconds[0]


def test_each_precision_has_its_speed(simulate):
    words = ["cholesky", "gen:spd:8192", "--gpus", 1, "--tile", 1024, *write_machine(fp32_speed=2), "--precision"]
    f64, f32, c128 = (simulate(*words, precision)["seconds"] for precision in ("f64", "f32", "c128"))
    assert (f32, c128) == pytest.approx((f64 / 2, 4 * f64), rel=0.02)


@pytest.mark.parametrize(
    ("command", "order", "gpus"), [("lu", 8192, 1), ("cholesky", 16384, 4), ("cholesky", 32768, 8)]
)
def test_the_default_takes_only_gpus_that_pay(simulate, command, order, gpus):
    words = [command, f"gen:spd:{order}"]
    default = simulate(*words)
    assert default["gpus"] == gpus
    assert default["seconds"] <= 1.03 * min(simulate(*words, "--gpus", count)["seconds"] for count in (1, 8))


@pytest.mark.parametrize(("order", "gpus"), [(20480, 1), (32768, 2)])
def test_slow_links_leave_gpus_out(simulate, order, gpus):
    Path("m.json").write_text(json.dumps({**json.loads(MACHINE.read_text()), "peer_gb_per_s": 25}))
    words = ["cholesky", f"gen:spd:{order}", "--machine", "m.json"]
    default = simulate(*words)
    assert default["gpus"] == gpus
    assert default["seconds"] <= 1.03 * min(simulate(*words, "--gpus", count)["seconds"] for count in (1, 8))


def test_a_real_run_takes_one_gpu_for_a_small_job_unless_it_needs_more(starla, mock_gpus):
    words, env = ["cholesky", "gen:spd:1500", "--cpus", 0, "--check"], mock_gpus(3)
    assert starla(*words, env=env)["gpus"] == 1
    assert starla(*words, "--gpu-memory", "40M", env=env)["gpus"] == 2
    assert starla(*words, "--gpus", 3, env=env)["gpus"] == 3


def test_a_matrix_beyond_the_gpus_takes_longer(simulate):
    words = ["eigh", "gen:spd:6000", "--gpus", 1]
    streamed, resident = simulate(*words, "--gpu-memory", "120M"), simulate(*words)
    assert streamed["seconds"] > 1.5 * resident["seconds"]
    assert (len(streamed["warnings"]), resident["warnings"]) == (1, [])


def test_report_opens_its_trace(starla, simulate):
    result = simulate("cholesky", "gen:spd:20000", "--gpus", 2, "--trace", "t", env={"STARPU_SCHED": "dmda"})
    report = starla("report", "t")
    assert report["seconds"] == pytest.approx(result["seconds"], rel=0.01)
    assert sum(kernel["tasks"] for kernel in report["kernels"]) == result["tasks"]["cuda"]
    assert (report["about"]["scheduler"], len(report["workers"])) == ("dmda", 2)
    assert report["about"]["machine"].startswith("simulated")
    assert report["transfers"]["bytes"] > 0


def test_its_trace_has_the_stages(starla, simulate):
    simulate("eigh", "gen:spd:2048", "--tile", 512, "--vectors", "--gpus", 2, "--trace", "t")
    assert {"reduction", "chase"} <= set(starla("report", "t")["stages"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"gpus": 9}, "gpus must be a number from 1 to 8"),
        ({"peer_gb_per_s": "fast"}, "peer_gb_per_s must be a number"),
        ({"gups": 2}, "no key gups"),
        ({"kernels": {}}, "the key other"),
        ({"kernel": {"fixed_us": -1}}, "kernel other: fixed_us"),
    ],
)
def test_a_bad_machine_is_refused(starla, changes, message):
    assert message in starla.fails(2, "simulate", "lu", "gen:spd:100", *write_machine(**changes))


def test_bad_usage(starla, simulate):
    Path("m.json").write_text('{"gpus": 8,\n oops}')
    assert re.search(
        "m.json is not JSON.*line 2", starla.fails(2, "simulate", "lu", "gen:spd:9", "--machine", "m.json")
    )
    assert "none of cholesky" in starla.fails(2, "simulate", "qr", "gen:spd:100")
    assert "not square" in starla.fails(2, "simulate", "lu", "gen:normal:9x8")
    assert "only svd and eigh" in starla.fails(2, "simulate", "lu", "gen:spd:9", "--vectors")
    assert "3 ranks cannot share out 8 GPUs" in starla.fails(2, "simulate", "lu", "gen:spd:9", "--ranks", 3)
    assert "1 to 8" in starla.fails(2, "simulate", "lu", "gen:spd:9", "--gpus", 9)
    assert "./run simulate" in starla.fails(3, "simulate", "lu", "gen:spd:9", env={"STARLA_REPLAY": "missing"})
