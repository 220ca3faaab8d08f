"""The versions of the libraries that Starla is compared with."""

import ctypes
import importlib.metadata
import os
import re
import subprocess
import tempfile
from pathlib import Path

from side_by_side import BIN

PACKAGES = {"PyTorch": "torch", "CoLA": "cola-ml", "GPyTorch": "gpytorch", "NumPy": "numpy", "SciPy": "scipy"}


def linked(soname: str) -> ctypes.CDLL:
    """The copy that starla-bench loads."""
    listing = subprocess.run(["ldd", BIN / "starla-bench"], check=True, capture_output=True, text=True).stdout
    return ctypes.CDLL(re.findall(rf"\b{soname}\.so\S* => (\S+)", listing)[0])


def version_of(peer: str) -> str:
    if peer in PACKAGES:
        return importlib.metadata.version(PACKAGES[peer])
    if peer == "CuPy":
        return importlib.metadata.version(importlib.metadata.packages_distributions()["cupy"][0])
    if peer == "OpenBLAS":
        describe = linked("libopenblas").openblas_get_config
        describe.restype = ctypes.c_char_p
        return str(describe().decode().split()[1])
    if peer == "METIS":  # it tells its version only as it partitions
        with tempfile.TemporaryDirectory() as folder:
            graph = Path(folder, "g")
            graph.write_text("2 1\n2\n1\n")
            banner = subprocess.run([os.environ.get("GPMETIS", "gpmetis"), graph, "2"], capture_output=True, text=True)
        return str(re.findall(r"METIS (\S+)", banner.stdout)[0])
    ask, parts = linked(f"lib{peer.lower()}")[f"{peer.lower()}GetProperty"], [ctypes.c_int() for _ in range(3)]
    for kind, part in enumerate(parts):
        ask(kind, ctypes.byref(part))
    return ".".join(str(part.value) for part in parts)
