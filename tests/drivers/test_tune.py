import shlex

import pytest


def test_the_best_settings_can_be_pasted(starla):
    tuned = starla("tune", "cholesky", "gen:spd:500", "--gpus", 0, "--repeat", 1)
    assert len({trial["tile"] for trial in tuned["trials"]}) >= 4
    assert {"lws", "dmdas"} <= {trial["scheduler"] for trial in tuned["trials"]}
    assert tuned["best"] in tuned["trials"]
    first, again = tuned["trials"][0], tuned["baseline_again"]
    assert tuned["noise"] >= max(abs(first["seconds"] - again) / again - 1e-9, 0.029)
    if tuned["best"] == first:
        assert tuned["speedup"] == 1
    else:
        assert 1 + tuned["noise"] < tuned["speedup"] <= min(first["seconds"], again) / tuned["best"]["seconds"]
        assert tuned["best"]["seconds"] <= 1.03 * min(trial["seconds"] or 1e9 for trial in tuned["trials"])
    env = dict(word.split("=") for word in tuned["variables"].split())
    result = starla("cholesky", "gen:spd:500", "--gpus", 0, *tuned["flags"].split(), env=env)
    assert (result["tile"], result["scheduler"]) == (tuned["best"]["tile"], tuned["best"]["scheduler"])


def test_what_the_user_has_set_stays(starla, mock_gpus):
    tuned = starla(
        "tune", "svd", "gen:minij:200", "--tile", 64, "--repeat", 1, env={**mock_gpus(1), "STARPU_SCHED": "dmda"}
    )
    assert sorted((t["tile"], t["scheduler"], t["streams"]) for t in tuned["trials"]) == [
        (64, "dmda", n) for n in [1, 2, 4, 8]
    ]


@pytest.mark.parametrize("ranks", [None, 2])
def test_the_last_line_is_a_command(starla, ranks):
    words = ["logdet", "A + 2*I", "--let", "A=gen:spd:100", "--tile", "50", "--repeat", "1"]
    out = starla.run("tune", *words, ranks=ranks).stdout
    assert out.count("The best") == 1
    line = shlex.split(out.splitlines()[-1])
    assert (line[0][:13], line[line.index("starla") + 1 :]) == ("STARPU_SCHED=", words)


@pytest.mark.parametrize(
    ("words", "code", "text"),
    [
        ("", 2, "computing command"),
        ("info", 2, "computing command"),
        ("factor gen:spd:5", 2, "factor is not a command"),
        ("cholesky gen:spd:5 --out l.npy", 2, "writes no files"),
        ("cholesky gen:kms:5:rho=1", 1, "pivot 2"),
    ],
)
def test_bad_usage(starla, words, code, text):
    assert text in starla.fails(code, "tune", *words.split())


def test_schedulers_without_costs_are_tried_on_the_gpu_alone(starla, mock_gpus):
    env = {**mock_gpus(1), "STARPU_NWORKER_PER_CUDA": "1"}
    trials = starla("tune", "cholesky", "gen:spd:200", "--tile", 64, "--repeat", 1, env=env)["trials"]
    assert {trial["scheduler"] for trial in trials if trial.get("cpus") == 0} == {"lws", "prio"}
