import pytest


@pytest.mark.parametrize(
    ("job", "matrix", "peer", "bound"),
    [
        ("cholesky", "gen:spd:300", "potrf", 30),
        ("inverse", "gen:spd:300", "potri", 30),
        ("gemm", "gen:normal:30000x3", " gemm", 30),
        ("svd", "gen:minij:300", " gesdd", 1e-13),
        ("svd", "gen:spectrum:300x200:cond=1e3", " gesdd", 1e-13),
    ],
)
def test_both_sides_are_printed_with_their_errors(starla, job, matrix, peer, bound):
    done = starla.run(job, matrix, "--repeat", 1, "--gpus", 0, program="starla-bench")
    assert done.returncode == 0, done.stderr
    *_, ours, theirs = done.stdout.splitlines()
    assert ours.startswith("Starla")
    assert peer in theirs
    assert all(0 < float(line.split()[-1]) < bound for line in (ours, theirs))
