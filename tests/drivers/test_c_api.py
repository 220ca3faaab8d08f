"""The C API, the Fortran module, and their examples."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg


@pytest.fixture
def program(starla):
    def run(function, **options):
        words = Path(__file__).with_name("c_program.py"), starla.program.parents[1] / "libstarla.so", function
        done = starla.run(*words, program=sys.executable, **options)
        assert (done.returncode, done.stderr) == (0, ""), done.stderr

    return run


def test_every_routine_on_host_arrays(program):
    program("host_arrays")


def test_bad_input_gets_a_status_and_a_message(program):
    program("bad_input")


def test_every_routine_on_block_cyclic_arrays(program):
    pytest.importorskip("mpi4py")
    program("block_cyclic_arrays", ranks=4)


def test_every_routine_on_a_mock_gpu(program, mock_gpus):
    program("arrays_on_mock_gpus", env=mock_gpus(1))


@pytest.mark.usefixtures("gpu")
def test_every_routine_on_device_arrays(program):
    if not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("needs a PyTorch with CUDA")
    program("device_arrays")


def test_the_c_example_finds_the_modes_of_a_string(starla):
    done = starla.run(program="starla-lowest-modes")
    angles = np.pi * np.arange(1, 4) / 201
    exact = 201 * np.sqrt(6 * (1 - np.cos(angles)) / (2 + np.cos(angles)))
    assert done.returncode == 0, done.stderr
    np.testing.assert_allclose(list(map(float, done.stdout.split())), exact, atol=1e-6)


@pytest.fixture
def fortran(starla):
    if not (starla.program.parent / "starla-self-consistent").exists():
        pytest.skip("needs a Fortran compiler")


@pytest.mark.usefixtures("fortran")
def test_the_fortran_example_reaches_self_consistency(starla):
    below = np.eye(60, k=-1)
    core, overlap = np.diag(0.3 * (-1.0) ** np.arange(1, 61)) - below, np.eye(60) + 0.2 * (below + below.T)
    charges = np.ones(60)
    for _ in range(100):
        energies, x = scipy.linalg.eigh(core + np.diag(charges - 1) / 2, overlap, subset_by_index=[0, 29])
        charges = charges / 2 + (x @ x.T * overlap).sum(0)
    done = starla.run(program="starla-self-consistent")
    assert done.returncode == 0, done.stderr
    steps, electrons, energy = map(float, re.findall(r"-?[\d.]+", done.stdout))
    assert steps < 100
    assert (electrons, energy) == pytest.approx((60, 2 * energies.sum()), abs=1e-7)


@pytest.mark.usefixtures("fortran")
def test_every_routine_of_the_fortran_module(starla):
    done = starla.run(program="starla-fortran-test")
    assert (done.returncode, done.stdout.strip()) == (0, "passed"), done.stderr
