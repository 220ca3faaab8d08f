"""The README's examples, against installed copies."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def run(*words, **options):
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def example(language):
    return re.search(f"```{language}\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]


def assert_stands_alone(program, *forbidden):
    libraries = re.findall(r"=> (.*) \(", run("ldd", program))
    assert any("libstarla" in library for library in libraries)
    assert not [
        library for library in libraries if any(Path(library).resolve().is_relative_to(folder) for folder in forbidden)
    ]
    assert json.loads(run(program, "cholesky", "gen:spd:50", "--check", "--json"))["check"]["passed"]


def test_a_moved_installation_serves_a_cmake_project(starla):
    run("cmake", "--install", starla.program.parents[1], "--prefix", "first")
    prefix = Path("first").rename("moved here").resolve()
    assert_stands_alone(prefix / "bin" / "starla", ROOT)
    assert (prefix / "share/doc/starla/NOTICES.md").exists()

    Path("example.cpp").write_text(example("cpp"))
    Path("CMakeLists.txt").write_text("cmake_minimum_required(VERSION 3.16)\nproject(Example CXX)\n" + example("cmake"))
    run("cmake", "-S", ".", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "build")
    assert "log det" in run("build/example")

    flags = run(
        "pkg-config", "--cflags", "--libs", "starla", env={**os.environ, "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}
    )
    run("c++", "-std=c++20", "example.cpp", *shlex.split(flags))
    run(
        "cc",
        "-std=c99",
        "-Wall",
        "-Wpedantic",
        "-Werror",
        ROOT / "drivers/examples/lowest_modes.c",
        *shlex.split(flags),
        "-lm",
    )
    assert run("./a.out", env={**os.environ, "LD_LIBRARY_PATH": f"{prefix}/lib"}).startswith("3.1416")
    if (prefix / "lib/libstarla_hdf5.so").exists():
        run(prefix / "bin/starla", "cholesky", "gen:spd:3", "--out", "l.h5:l")
    logged = {**os.environ, "STARLA_LAPACK_MIN_ORDER": "1", "STARLA_LAPACK_LOG": "1"}
    script = "import numpy; numpy.linalg.svd([[1, 2]])"
    done = subprocess.run(
        [prefix / "bin/starla", "exec", sys.executable, "-c", script], env=logged, capture_output=True, check=True
    )
    assert b"dgesdd" in done.stderr


def test_an_installation_serves_a_fortran_project(starla):
    if not (starla.program.parents[1] / "libstarla_fortran.a").exists():
        pytest.skip("needs a Fortran compiler")
    run("cmake", "--install", starla.program.parents[1], "--prefix", "prefix")
    Path("CMakeLists.txt").write_text(f"""
cmake_minimum_required(VERSION 3.16)
project(Example Fortran)
find_package(Starla REQUIRED)
add_executable(example {ROOT}/drivers/examples/self_consistent.f90)
target_link_libraries(example Starla::fortran)
""")
    run("cmake", "-S", ".", "-B", "build", f"-DCMAKE_PREFIX_PATH={starla.folder}/prefix")
    run("cmake", "--build", "build")
    assert "electrons 60.0" in run("build/example")


def test_missing_packages_are_named_together(starla):
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("fmt", "CLI11")]
    done = subprocess.run(["cmake", "-S", ROOT, "-B", "build", *hidden], capture_output=True, text=True, check=False)
    assert done.returncode != 0
    assert "apt-get install libfmt-dev libcli11-dev" in done.stderr


def test_pip_installs_a_wheel_built_from_a_git_url(starla, package):
    if not shutil.which("ccache"):
        pytest.skip("needs ccache, or it would compile everything again")
    source = starla.folder / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "build-*", "dist"))
    run("git", "init", cwd=source)
    run("git", "add", ".", cwd=source)
    run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "Copy", cwd=source)

    run(sys.executable, "-m", "venv", "fresh")
    tools = starla.folder / "fresh" / "bin"
    cache = (starla.program.parents[1] / "CMakeCache.txt").read_text()
    starpu = re.search("^STARPU_LIBDIR:INTERNAL=(.*)", cache, re.MULTILINE)[1]
    env = {**os.environ, "PKG_CONFIG_PATH": f"{starpu}/pkgconfig:{os.environ.get('PKG_CONFIG_PATH', '')}"}
    env["CXX"] = re.search("^CMAKE_CXX_COMPILER:.*?=(.*)", cache, re.MULTILINE)[1]  # ccache tells them apart by name
    run(tools / "pip", "wheel", "--no-deps", f"git+{source.as_uri()}", env=env)
    shutil.rmtree(source)
    run(tools / "pip", "install", "--no-compile", *Path().glob("starla-*.whl"))

    run(tools / "python", "-c", example("python"))
    assert run(tools / "starla", "--version").strip() == package.__version__
    (installed,) = starla.folder.glob("fresh/lib/*/site-packages/starla")
    assert (installed / "py.typed").exists()
    assert_stands_alone(installed / "bin" / "starla", ROOT)


@pytest.fixture(scope="module")
def wheel():
    if "STARLA_TEST_WHEEL" not in os.environ:
        pytest.skip("STARLA_TEST_WHEEL does not name a wheel from ./run wheel")
    return ROOT / os.environ["STARLA_TEST_WHEEL"]


@pytest.fixture(scope="module")
def tools(wheel, tmp_path_factory):
    """The programs of a fresh environment that holds the self-contained wheel, and the tools that inspect it."""
    folder = tmp_path_factory.mktemp("fresh")
    run(os.environ.get("PYTHON", sys.executable), "-m", "venv", folder)
    run(folder / "bin/pip", "install", "--no-compile", wheel, "auditwheel>=6.1", "nvidia-cuda-cuobjdump==13.*")
    return folder / "bin"


@pytest.fixture
def installed(tools):
    """The folder of the self-contained wheel's package."""
    (folder,) = tools.parent.glob("lib/*/site-packages/starla")
    return folder


def test_a_self_contained_wheel(starla, tools, installed, mock_gpus):
    run(tools / "python", "-c", example("python"))
    assert_stands_alone(installed / "bin" / "starla", ROOT, "/usr/local")
    assert not [path for path in installed.parent.glob("starla*/**/*") if re.search("fxt|gfortran|mpi[-.]", path.name)]
    assert "from source" in starla.fails(2, "logdet", "gen:spd:9", "--trace", "t", program=tools / "starla")
    logged = {"STARLA_LAPACK_MIN_ORDER": "1", "STARLA_LAPACK_LOG": "1"}
    script = "import numpy; assert abs(numpy.linalg.svd([[3, 4]])[1] - 5) < 1e-14"
    done = starla.run("exec", tools / "python", "-c", script, program=tools / "starla", env=logged)
    assert done.returncode == 0
    assert re.fullmatch(r"starla: dgesdd, 1 x 2, [\d.]+ s\n", done.stderr)

    result = starla("cholesky", "gen:spd:300", "--check", "--cpus", 0, program=tools / "starla", env=mock_gpus(1))
    assert result["gpu_peak_bytes"] > 0


def test_the_wheel_is_manylinux_2_28(wheel, tools, installed):
    assert wheel.name.endswith("-manylinux_2_28_x86_64.whl")
    verdict = " ".join(run(tools / "auditwheel", "show", wheel).split())
    assert int(re.search(r'consistent with the following platform tag: "manylinux_2_(\d+)_', verdict)[1]) <= 28

    # A folder of the machine that built the wheel could supply any library on another machine.
    binaries = [installed / "bin/starla", *installed.parent.glob("starla*/**/*.so*")]
    search_paths = re.findall(r"Library r(?:un)?path: \[(.+)\]", run("readelf", "--dynamic", *binaries))
    assert search_paths
    assert not [folder for path in search_paths for folder in path.split(":") if not folder.startswith("$ORIGIN")]


def test_the_wheel_runs_with_the_libraries_of_rhel_8(starla, installed):
    toolchain = ROOT / ".deps/wheel/toolchain"
    if not toolchain.exists():
        pytest.skip("needs the glibc 2.28 that ./run wheel installs into this checkout")
    glibc = toolchain / "x86_64-conda-linux-gnu/sysroot/lib64"
    for library in ("gcc8/lib/libstdc++.so.6", "lib/libgcc_s.so.1", "lib/libz.so.1"):
        shutil.copy(toolchain / library, starla.folder)
    loader = [glibc / "ld-2.28.so", "--inhibit-cache", "--library-path", f"{glibc}:{starla.folder}"]
    old = {"wrapper": loader, "program": installed / "bin/starla"}
    assert starla("eigh", "gen:minij:300", "--vectors", "--check", "--tile", 100, **old)["check"]["passed"]
    # This message is an exception that the library throws and the command catches.
    assert "missing.npy" in starla.fails(2, "cholesky", "missing.npy", **old)


def test_the_wheel_has_code_for_each_family_of_gpus(installed):
    cuobjdump = installed.parent / "nvidia/cu13/bin/cuobjdump"
    (library,) = installed.glob("lib*/libstarla.so.0")
    compiled = Counter(re.findall(r"sm_(\w+)\.cubin", run(cuobjdump, "--list-elf", library)))
    portable = Counter(re.findall(r"sm_(\w+)\.ptx", run(cuobjdump, "--list-ptx", library)))
    units = compiled["90"]
    # Split products add two files for Hopper, and a portable one for the other families.
    assert compiled == {"90": units, "90a": 2} | dict.fromkeys(["80", "100", "120"], units + 1)
    assert portable == {"75": units, "80": 1, "90": units}
    assert run(cuobjdump, "--all-fatbin", library).count("\ncompressed") == compiled.total() + portable.total()


def test_the_wheel_has_its_notices_and_names_its_driver(installed):
    documents = installed / "share/doc/starla"
    notices = (documents / "NOTICES.md").read_text()
    shipped = {re.split(r"[.-]", path.name)[0] for path in (installed.parent / "starla.libs").iterdir()}
    assert shipped == set(re.findall(r"`(lib\w+)`", notices))
    texts = {path.name: path.read_text() for path in (documents / "licences").iterdir()}
    assert set(texts) == set(re.findall(r"`(\w+\.txt)`", notices))
    assert not [name for name, text in texts.items() if "copyright" not in text.lower()]
    assert (documents / "starpu/COPYING.LGPL").exists()
    (metadata,) = installed.parent.glob("starla-*.dist-info/METADATA")
    assert "driver 580 or later" in " ".join(metadata.read_text().split())


@pytest.mark.parametrize("modules", ["starla, torch, numpy", "numpy, torch, starla"])
def test_the_wheel_lives_beside_pytorch(tools, modules):
    run(tools / "pip", "install", "--no-compile", "torch", "--constraint", ROOT / "tests/requirements.txt")
    script = f"""
import {modules}
a = torch.tensor([[4.0, 2.0], [2.0, 5.0]])
assert torch.equal(starla.cholesky(a), torch.linalg.cholesky(a))
for library in starla, torch.linalg, numpy.linalg:
    try:
        library.cholesky(-a)
    except (numpy.linalg.LinAlgError, torch.linalg.LinAlgError) as error:
        print(error)
"""
    assert len(re.findall("not positive.definite.*", run(tools / "python", "-c", script))) == 3


def test_cuda_that_is_demanded_must_be_there(starla):
    words = ["cmake", "-S", ROOT, "-B", "build", "-DSTARLA_WITH_CUDA=ON", "-DCMAKE_CUDA_COMPILER=NOTFOUND"]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert done.returncode != 0
    assert "there is no CUDA toolkit" in done.stderr


def test_a_moved_installation_simulates(starla):
    if not (starla.program.parent / "starla-replay").exists():
        pytest.skip("needs the simulator, which ./run simulate builds")
    run("cmake", "--install", starla.program.parents[1], "--prefix", "first")
    prefix = Path("first").rename("moved here").resolve()
    libraries = re.findall(r"libstarpu.* => (.*) \(", run("ldd", prefix / "bin/starla-replay"))
    assert [Path(library).resolve().parent.name for library in libraries] == ["simgrid"]
    result = starla("simulate", "cholesky", "gen:spd:8192", "--gpus", 2, "--trace", "t", program=prefix / "bin/starla")
    assert result["seconds"] > 0
