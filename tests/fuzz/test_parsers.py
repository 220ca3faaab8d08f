"""A short run of the fuzzer. STARLA_FUZZ_SECONDS asks for a long one."""

import io
import os
from pathlib import Path

import numpy as np
import pytest


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


TENSORS = b'{"w":{"dtype":"BF16","shape":[2,2],"data_offsets":[0,8]},"__metadata__":{"a":"b"}}'
FIELDS = {
    "CreateContainer 7": "Time Alias Type Container Name",
    "NewEvent 9": "Time Type Container Value",
    "SetState 10": "Time Container Type Value",
    "SetState 20": "Time Container Type Value JobId GFlop",
    "StartLink 18": "Time Type Container Value StartContainer Key",
    "EndLink 19": "Time Type Container Value EndContainer Key",
}
PAJE = "".join(
    f"%EventDef Paje{kind}\n" + "".join(f"% {name} s\n" for name in names.split()) for kind, names in FIELDS.items()
)
SEEDS = [
    b'c\xef\xbb\xbfTitle\r\n;a;b\r\nx;"1,5";2e3\r\n;;\r\ny;-3;4\r\n',
    b"csep=,\n,0,1\n0,1.5,(2+3j)\n",
    b"t# note\nTable 2 of 3\n1 2\t3\n4 5 6\n",
    b"m%%MatrixMarket matrix coordinate complex hermitian\n% c\n2 2 2\n1 1 1 0\n2 1 1.5D0 -2\n",
    b"m%%MatrixMarket matrix array integer skew-symmetric\n3 3\n1\n2\n3\n",
    b"m%%MatrixMarket vector coordinate pattern general\n4 1\n2\n",
    b"g% c\n4 3 111 1\n1 1 2 1\n1 2 1 1 3 9\n1 1 2 9 4 1\n1 2 3 1\n",
    b"n" + npy(np.eye(2, dtype=">c8")),
    b"n" + npy(np.asfortranarray(np.ones((2, 3), "<i2"))),
    b"s" + len(TENSORS).to_bytes(8, "little") + TENSORS + bytes(8),
    *(b":" + name for name in [b"spectrum:4x3:cond=1e6", b"kms:5:rho=0.5", b"grid:2x3x2", b"rmat:3"]),
    b"e-kron(A, inv(B)) + 0.1*(I - matern(X,1e-1,2.5))",
    b'ddigraph G {\n "task_1"->"mpi_2"\n "mpi_2"->"task_3"\n}\n',
    b"p" + PAJE.encode() + b"7 0 w W t 0_CUDA0_0\n9 0 prog_event p graph_begins\n20 1 w WS gemm 1 2\n10 2 w WS I\n"
    b"18 1 F p 8 m c\n19 2 F p 8 n c\n9 3 prog_event p graph_ends\n",
]
FINDINGS = []


def test_no_input_upsets_a_parser(starla):
    if not starla.program.with_name("starla-fuzz").exists():
        pytest.skip("needs Clang with libFuzzer")
    Path("corpus").mkdir()
    for number, data in enumerate(SEEDS + FINDINGS):
        Path("corpus", str(number)).write_bytes(data)
    seconds = os.environ.get("STARLA_FUZZ_SECONDS")
    length = [f"-max_total_time={seconds}"] if seconds else ["-seed=1", "-runs=5000"]
    with starla.start(
        "corpus", "-max_len=1000", "-timeout=20", *length, program="starla-fuzz", env={"ASAN_OPTIONS": "detect_leaks=0"}
    ) as fuzzer:
        log = fuzzer.communicate()[1]
    assert fuzzer.returncode == 0, log[-5000:]
    assert "Done " in log
