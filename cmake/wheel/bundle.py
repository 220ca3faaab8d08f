"""Puts the toolchain's libraries into a wheel: bundle.py WHEEL TOOLCHAIN FOLDER.

auditwheel does most of that. Before it, this puts small libraries of our own in the place of NVIDIA's large ones.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from licences import copy_licences

HERE = Path(__file__).parent
PLATFORM = "manylinux_2_28_x86_64"
OF_NVIDIA = ("cublas", "cusolver", "cusparse")
BUNDLED = ("camd", "suitesparseconfig", "hwloc", "xml2", "iconv", "fmt", "cudart")
OF_EVERY_LINUX = ("c", "m", "dl", "pthread", "rt", "z", "stdc++", "gcc_s")


def run(*words: object, env: dict[str, str] | None = None) -> str:
    return subprocess.run([str(word) for word in words], check=True, stdout=subprocess.PIPE, text=True, env=env).stdout


def stem_of(soname: str) -> str:
    return re.split(r"[.-]", soname.removeprefix("lib"))[0]


def needed_by(binary: Path) -> list[str]:
    return run("patchelf", "--print-needed", binary).split()


def undefined_in(binaries: Iterable[Path]) -> set[str]:
    """With their versions, as name@version."""
    return {
        line.split()[1]
        for binary in binaries
        for line in run("nm", "-Du", binary).splitlines()
        if line.split()[0] == "U"
    }


def compile_forwarders(target: Path, symbols: Iterable[str], soname: str) -> None:
    first = f"{stem_of(soname)}GetProperty"
    listed = " ".join(f"X({name})" for name in sorted({symbol.split("@")[0] for symbol in symbols} - {first}))
    macros = [f"-DSYMBOLS={listed}", f'-DSONAME="{soname}"', f"-DFIRST={first}"]
    script = target.with_name("versions")
    script.write_text(f"{soname} {{ global: *; }};")
    linking = [f"-Wl,--no-undefined,-soname,{target.name},--version-script,{script}", "-ldl", "-pthread"]
    run(os.environ["CC"], "-O2", "-shared", "-fPIC", HERE / "forwarders.c", *macros, *linking, "-o", target)


def forward_to_nvidia(binaries: list[Path], staging: Path) -> None:
    for soname in {name for binary in binaries for name in needed_by(binary) if stem_of(name) in OF_NVIDIA}:
        own = staging / f"libstarla_{stem_of(soname)}.so"
        compile_forwarders(own, (symbol for symbol in undefined_in(binaries) if symbol.endswith(f"@{soname}")), soname)
        for binary in binaries:
            run("patchelf", "--replace-needed", soname, own.name, binary)


def keep_relative_search_paths(binary: Path) -> None:
    """The toolchain's compiler adds its own folder, where a user's machine must not look for libraries."""
    folders = run("patchelf", "--print-rpath", binary).strip().split(":")
    relative = ":".join(folder for folder in folders if folder.startswith("$ORIGIN"))
    run("patchelf", *(("--set-rpath", relative) if relative else ("--remove-rpath",)), binary)


def require_whole(tree: Path) -> None:
    """Every symbol must resolve, and no library may have come along that has not been vetted."""
    for library in (tree / "starla.libs").iterdir():
        if stem_of(library.name) not in BUNDLED and not library.name.startswith("libstarla_"):
            sys.exit(f"starla: the wheel would hold {library.name}, whose licence has not been checked")
    listing = run("ldd", "-r", tree / "starla/bin/starla")
    outside = {
        stem_of(name)
        for name, path in re.findall(r"(\S+) => (/.*) \(", listing)
        if not Path(path).resolve().is_relative_to(tree)
    }
    if "undefined symbol" in listing or "not found" in listing or outside - set(OF_EVERY_LINUX):
        sys.exit(f"starla: the wheel does not stand alone:\n{listing}")


def unpack(wheel: Path, folder: Path) -> Path:
    run("wheel", "unpack", wheel, "--dest", folder)
    return next(folder.iterdir())


def main(wheel: str, toolchain: str, output: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        work = Path(name).resolve()
        staging, package = work / "staging", unpack(Path(wheel), work / "plain") / "starla"
        staging.mkdir()
        binaries = [path for path in package.rglob("*") if path.is_file() and path.read_bytes().startswith(b"\x7fELF")]
        forward_to_nvidia(binaries, staging)
        for binary in [*binaries, *staging.glob("*.so")]:
            keep_relative_search_paths(binary)
        copy_licences(Path(toolchain), package / "share/doc/starla/licences")
        run("wheel", "pack", package.parent, "--dest-dir", work)
        run(
            "auditwheel",
            "repair",
            *work.glob("*.whl"),
            f"--plat={PLATFORM}",
            "--only-plat",
            "--wheel-dir",
            work / "whole",
            env={**os.environ, "LD_LIBRARY_PATH": f"{staging}:{toolchain}/lib"},
        )
        (whole,) = (work / "whole").iterdir()
        require_whole(unpack(whole, work / "check"))
        Path(output).mkdir(exist_ok=True)
        print(shutil.copy(whole, output))


if __name__ == "__main__":
    main(*sys.argv[1:])
