"""The quick part of the differential test. `run.py` runs it for longer."""

import os

import harness
import pytest


@pytest.mark.parametrize("name", harness.load_cases())
def test_hard_matrices_against_a_higher_precision(package, name):
    for seed in range(int(os.environ.get("STARLA_TEST_SEEDS", "20"))):
        harness.run_case(name, seed)


@pytest.mark.parametrize(
    ("name", "seed"),
    [
        *(("checks_of_inverses_and_kept_factors", seed) for seed in [21500361, 30001273, 31000537]),
        ("derivative_of_a_root", 1300006),
        ("graded_modes", 31000089),
        *(("determinants_in_any_units", seed) for seed in [1200186, 1300035, 1500040, 3801835, 4202187, 4300126]),
        ("exponentials_of_stiff_chains", 3700067),
        ("singular_graded_eigenproblems", 30000052),
        *(("hermitian_pencils", seed) for seed in [21100112, 21100180, 21500157]),
        *(("functions_of_graded_covariances", seed) for seed in [3500060, 3900012, 4300300]),
        *(("functions_of_triangles_of_wide_range", seed) for seed in [31001251, 42000408, 42000761, 43000534]),
        ("functions_of_triangles_of_wide_range", 57000666),
        ("roots_of_singular_covariances_and_their_products", 31002500),
        *(("least_squares_of_hard_matrices", seed) for seed in [1300063, 30002715, 43000150]),
        *(("least_squares_of_hard_matrices", seed) for seed in [50000302, 50000369, 51004573]),
        *(("solves_in_mixed_precision", seed) for seed in [50000007, 50000084, 50000184]),
        *(("least_squares_with_dependent_heavy_rows", seed) for seed in [51001122, 52004400, 53000888]),
        ("hermitian_eigenproblems", 3700101),
        ("inverses_of_rows_or_columns_in_any_units", 3201731),
        *(("least_squares_with_columns_in_any_units", seed) for seed in [3300014, 4100016, 31000550, 53004271]),
        *(("least_squares_with_columns_in_any_units", seed) for seed in [53004069, 53005884, 53007194]),
        ("markov_chains", 4201702),
        ("singular_graded_eigenproblems", 11100127),
        ("solves_of_operators", 1100011),
        *(("sparse_solves", seed) for seed in [11200400, 11300033]),
        *(("sparse_inverse_diagonals", seed) for seed in [1000040, 1100333, 3500422]),
    ],
)
def test_rare_draws(package, name, seed):
    harness.run_case(name, seed)


def test_a_wrong_entry_is_noticed_beside_a_large_one():
    with pytest.raises(AssertionError, match="1e\\+03 times its bound"):
        harness.Draw("any", 0).judge("x", [1.0, 1e-6], [1.0, 1e-9])
