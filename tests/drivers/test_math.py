"""The arithmetic that --math chooses, and that a result names."""

import pytest

SYSTEMS = {"lu": "gen:normal:1500x1500", "cholesky": "gen:spd:1500"}
SIDE = "gen:normal:1500x2"


@pytest.mark.parametrize("method", SYSTEMS)
def test_auto_factors_in_fp32_where_that_is_much_faster(starla, mock_gpus, method):
    def solved(ratio, *words):
        env = {**mock_gpus(1), "MOCK_FP64_RATIO": str(ratio)}
        result = starla("solve", SYSTEMS[method], SIDE, "--check", *words, env=env)
        assert result["check"]["passed"]
        assert result["method"].startswith(method)
        return result["math"]

    assert solved(2) == "strict"
    assert solved(1024) == "mixed"
    assert solved(1024, "--math", "strict") == "strict"


def test_auto_spends_no_factor_on_singular_values_that_fall_fast(starla, mock_gpus):
    def solved(condition, *words):
        env = {**mock_gpus(1), "MOCK_FP64_RATIO": "1024", "STARLA_TUNING": "mixed_forecast_percent=0"}
        result = starla("solve", f"gen:spectrum:1500x1500:cond={condition}", SIDE, "--tile", 250, *words, env=env)
        return result["math"], sum(result["tasks"].values())

    assert solved(1e3)[0] == "mixed"
    assert solved(1e12)[0] == "strict"
    assert solved(1e12)[1] < 1.2 * solved(1e12, "--math", "strict")[1] < solved(1e12, "--math", "mixed")[1]


@pytest.mark.parametrize("method", SYSTEMS)
def test_ranks_solve_in_mixed_precision(starla, method):
    result = starla("solve", SYSTEMS[method], SIDE, "--check", "--math", "mixed", "--tile", 400, ranks=3)
    assert (result["math"], result["method"], result["check"]["passed"]) == ("mixed", method, True)


def test_a_budget_without_room_for_a_copy_in_fp32_is_kept(starla):
    result = starla("solve", SYSTEMS["cholesky"], SIDE, "--math", "mixed", "--gpus", 0, "--host-memory", "36M")
    assert result["math"] == "strict"


@pytest.mark.parametrize("math", ["fast", "emulated"])
def test_a_result_names_what_ran_and_not_what_was_asked_for(starla, math):
    result = starla("cholesky", "gen:spd:100", "--math", math)
    assert result["math"] == "strict"
    assert f"{math} math" in result["warnings"][0]
