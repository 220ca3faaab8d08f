"""A node's NUMA nodes and the links between its GPUs, on a machine that hwloc reads from a file."""

import json
import os
import re
from pathlib import Path

import pytest

PROBE = """
import json, os, pathlib, numpy, starla
starla.svdvals(numpy.eye(600), tile=200)
maps = pathlib.Path("/proc/self/numa_maps")
threads = [sorted(os.sched_getaffinity(int(thread))) for thread in os.listdir("/proc/self/task")]
print(json.dumps({"threads": threads, "pages": maps.read_text() if maps.exists() else None}))
"""


def sets(cpus, nodes):
    def mask(members):
        bits = sum(1 << member for member in members)
        return ",".join(f"0x{bits >> shift & 0xFFFFFFFF:08x}" for shift in range(max(members) // 32 * 32, -1, -32))

    return " ".join(f'{prefix}cpuset="{mask(cpus)}" {prefix}nodeset="{mask(nodes)}"' for prefix in ("", "complete_"))


@pytest.fixture
def two_sockets(starla, mock_gpus):
    """Two cores, each with a NUMA node and a GPU. GPU 0 and node 0 lie on the second."""
    cpus = sorted(os.sched_getaffinity(0))[:2]
    if len(cpus) < 2:
        pytest.skip("needs two cores")
    packages = ""
    for place, cpu in enumerate(cpus):
        own, node = sets([cpu], [1 - place]), 1 - place
        packages += f"""
          <object type="Package" os_index="{place}" {own}>
            <object type="NUMANode" os_index="{node}" {own} local_memory="8589934592"/>
            <object type="Core" os_index="{place}" {own}><object type="PU" os_index="{cpu}" {own}/></object>
            <object type="PCIDev" pci_busid="0000:0{node}:00.0" pci_type="0302 [10de:2330] [10de:16c1] a1"/>
          </object>"""
    Path("node.xml").write_text(f"""<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0"><object type="Machine" os_index="0" {sets(cpus, [0, 1])}>{packages}</object></topology>
""")
    return cpus, {**mock_gpus(2), "STARPU_HWLOC_INPUT": str(Path("node.xml").resolve()), "STARPU_PERF_MODEL_DIR": "bus"}


def bus_file(extension):
    (path,) = Path("bus/bus").glob(f"*.{extension}")
    return [line.split() for line in path.read_text().splitlines() if not line.startswith("#")]


def test_each_gpu_has_its_numa_node(starla, two_sockets):
    _, env = two_sockets
    assert [gpu["numa_node"] for gpu in starla("info", env=env)["gpus"]] == [0, 1]
    assert bus_file("affinity") == [["0", "1", "0"], ["1", "0", "1"]]
    assert starla("cholesky", "gen:spd:600", "--tile", 150, "--gpus", 2, "--check", env=env)["gpus"] == 2


def test_a_gpus_worker_and_pinned_memory_keep_to_its_node(script, two_sockets):
    cpus, env = two_sockets
    found = json.loads(script(PROBE, env))
    assert [cpus[1]] in found["threads"]
    assert [cpus[0]] not in found["threads"]
    assert found["pages"] is None or re.search(r"interleave:0\b", found["pages"])


def test_workers_that_the_user_has_freed_stay_free(script, two_sockets):
    cpus, env = two_sockets
    found = json.loads(script(PROBE, {**env, "STARPU_WORKERS_NOBIND": "1"}))
    assert all(set(cpus) <= set(own) for own in found["threads"])


def test_the_scheduler_knows_which_gpus_have_nvlink(starla, mock_gpus):
    env = {**mock_gpus(3), "MOCK_PCIE": "2", "STARPU_PERF_MODEL_DIR": "bus"}
    info = starla("info", env=env)
    assert [gpu["peer_gb_per_s"] for gpu in info["gpus"]] == [50, 50, 50]
    rows = [[float(entry) for entry in row if entry != "nan"][-3:] for row in bus_file("bandwidth")]
    assert [row for row in rows if row][-3:] == [[0, 370e3, 50e3], [370e3, 0, 50e3], [50e3, 50e3, 0]]
    assert [gpu["peer_gb_per_s"] for gpu in starla("info", "--gpus", 2, env=env)["gpus"]] == [370, 370]
