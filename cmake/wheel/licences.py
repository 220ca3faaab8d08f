"""Collects the licence texts of the libraries in a wheel. NOTICES.md lists the libraries, and names these files."""

import json
import shutil
from pathlib import Path

# The keys are the names of the files to write, and the values are conda-forge's packages.
PACKAGES = {
    "cli11": "cli11",
    "cuda": "cuda-cudart",
    "fmt": "fmt",
    "hwloc": "libhwloc",
    "json": "nlohmann_json",
    "libiconv": "libiconv",
    "libxml2": "libxml2-16",
    "openblas": "openblas",
}


def licence_of(toolchain: Path, package: str) -> str:
    """All the licence files that came with a package of the toolchain."""
    (record,) = toolchain.glob(f"conda-meta/{package}-[0-9]*.*-*.json")
    folder = Path(json.loads(record.read_text())["extracted_package_dir"], "info/licenses")
    texts = [path.read_text(errors="replace") for path in sorted(folder.rglob("*")) if path.is_file()]
    if not texts:
        raise FileNotFoundError(f"{folder} holds no licence")
    return "\n\n".join([f"From conda-forge's package {record.stem}.", *texts])


def copy_licences(toolchain: Path, folder: Path) -> None:
    folder.mkdir()
    for name, package in PACKAGES.items():
        (folder / f"{name}.txt").write_text(licence_of(toolchain, package))
    # SuiteSparse has one file for all its parts. Some of them are under the GPL, but the wheel holds only CAMD.
    (camd,) = (part for part in licence_of(toolchain, "suitesparse").split("\n==> ") if part.startswith("CAMD/"))
    (folder / "camd.txt").write_text(camd)
    shutil.copy(toolchain / "share/licenses/libstdc++/RUNTIME.LIBRARY.EXCEPTION", folder / "gcc.txt")
    shutil.copy("/usr/share/common-licenses/Apache-2.0", folder / "apache.txt")
