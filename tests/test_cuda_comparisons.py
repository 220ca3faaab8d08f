"""Every codelet with a CUDA body is compared with its CPU body in tests/codelets. This needs no GPU."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]

STRUCT = re.compile(r"^(?:template <[^\n]*>\s)?(?:struct|class) (\w+)[^;{]*\{\n(.*?)^\};", re.MULTILINE | re.DOTALL)
CUDA_BODY = re.compile(r"^ +(?:template <.*> )?void cuda\(", re.MULTILINE)
COMPARISON = re.compile(r"\b(?:bodies_differ|on_gpu|same_on_both)(?:<[^>]*>)?\(\s*(?:core::)?(\w+)")
"""A function of tests/support/both_bodies.hpp that runs a CUDA body, and the start of its first argument."""
INTERFACES = {"Method"}
"""These have no body of their own, and call that of any codelet."""


def codelets_in(header):
    """The names of those that have a CUDA body."""
    found = [(name, len(CUDA_BODY.findall(members))) for name, members in STRUCT.findall(header)]
    assert sum(count for _, count in found) == len(CUDA_BODY.findall(header)), "a CUDA body belongs to no struct"
    return {name for name, count in found if count}


def compared_in(test):
    """The types of the first arguments, which may be temporaries or variables."""
    names = set()
    for call in COMPARISON.finditer(test):
        declarations = re.findall(rf"(\w+)(?:<[^;=]*>)? {call[1]}\s*[{{(;]", test[: call.start()])
        names.add(declarations[-1] if declarations and call[1].islower() else call[1])
    return names


def test_every_cuda_body_has_a_comparison():
    codelets = {name for path in (ROOT / "codelets").rglob("*.hpp") for name in codelets_in(path.read_text())}
    compared = {name for path in (ROOT / "tests/codelets").glob("*.cpp") for name in compared_in(path.read_text())}
    assert len(codelets) > 90
    assert sorted(codelets - compared - INTERFACES) == []


def test_a_codelet_that_only_runs_on_the_cpu_is_not_counted():
    header = "template <class T> struct Potrf {\n  void cuda(Gpu&) const;\n};\nstruct Gees {\n  void cpu() const;\n};\n"
    assert codelets_in(header) == {"Potrf"}
    test = "on_cpu(Potrf<T>{}, a); const Chase<T> task{1}; on_gpu(task, a); bodies_differ<0, true>(Lauum<T>{}, a);"
    assert compared_in(test) == {"Chase", "Lauum"}
