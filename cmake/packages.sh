# The Debian and Ubuntu packages that Starla needs, each with a command that succeeds where it is
# there already, from any source. Sourced by ./run.

has() { command -v "$1"; }
has_clang_tidy() { has clang-tidy-22 || has clang-tidy; }
has_header() { echo "#if !__has_include(<$1>)"$'\n#error\n#endif' | "${CXX:-c++}" -E -x c++ -; }
has_lapack_tests() { compgen -G "/usr/lib/*/lapack/xlintstd"; }
has_scalapack_tests() { compgen -G "/usr/lib/*/scalapack/openmpi-tests/xdsep"; }
has_wide_blas() { compgen -G "/usr/lib/*/libopenblas64.so.0"; }
has_libfuzzer() { compgen -G "$(clang++ -print-runtime-dir)/libclang_rt.fuzzer*"; }
has_module() { python3 -c "import $1"; }
has_python_headers() { [[ -e $(python3 -c "import sysconfig; print(sysconfig.get_path('include'))")/Python.h ]]; }

build_packages=(
  "g++:has ${CXX:-c++}" "make:has make" "cmake:has cmake" "ninja-build:has ninja" "pkg-config:has pkg-config"
  "curl:has curl" "libhwloc-dev:pkg-config hwloc" "libfxt-dev:pkg-config fxt" "libopenblas-dev:pkg-config openblas"
  "liblapacke-dev:has_header lapacke.h" "zlib1g-dev:has_header zlib.h" "libfmt-dev:has_header fmt/format.h"
  "libcli11-dev:has_header CLI/CLI.hpp" "nlohmann-json3-dev:has_header nlohmann/json.hpp"
  "librandom123-dev:has_header Random123/philox.h" "libkissfft-dev:has_header kissfft/kissfft.hh"
  "libsuitesparse-dev:has_header suitesparse/camd.h"
)
optional_packages=(
  "libopenmpi-dev:has mpicc" "openmpi-bin:has mpirun" "ccache:has ccache"
  "ocl-icd-opencl-dev:pkg-config OpenCL" "libclblast-dev:pkg-config clblast"
  "gfortran:has ${FC:-gfortran}" "libhdf5-dev:pkg-config hdf5"
)
wheel_packages=(
  "make:has make" "cmake:has cmake" "ninja-build:has ninja" "pkg-config:has pkg-config" "curl:has curl" "binutils:has nm"
  "librandom123-dev:test -d /usr/include/Random123" "libkissfft-dev:test -d /usr/include/kissfft"
)
test_packages=(
  "libgtest-dev:has_header gtest/gtest.h" "git:has git" "python3-venv:has_module ensurepip" "python3-dev:has_python_headers"
)
scalapack_packages=("libscalapack-openmpi-dev:pkg-config scalapack-openmpi" "scalapack-mpi-test:has_scalapack_tests")
opencl_test_packages=("pocl-opencl-icd:test -e /etc/OpenCL/vendors/pocl.icd")
lapack_test_packages=("liblapack-test:has_lapack_tests" "libopenblas64-0:has_wide_blas" "metis:has gpmetis")
simulator_packages=("libsimgrid-dev:pkg-config simgrid")
fuzz_packages=("clang:has clang++" "libclang-rt-dev:has_libfuzzer")
lint_packages=("clang-format:has clang-format" "clang-tidy:has_clang_tidy")
quick_lint_packages=("clang-tidy-22:has clang-tidy-22")

# Installs those that are missing. Where it cannot, it fails and leaves their names in `missing`.
install_packages() {
  local entry as_root=()
  missing=()
  for entry in "$@"; do ${entry#*:} >/dev/null 2>&1 || missing+=("${entry%%:*}"); done
  ((${#missing[@]} > 0)) || return 0
  command -v apt-get >/dev/null || return 1
  if ((EUID != 0)); then
    sudo -n true 2>/dev/null || return 1
    as_root=(sudo -n)
  fi
  echo "starla: installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq >/dev/null || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

want_packages() { install_packages "$@" || true; }

require_packages() {
  install_packages "$@" && return
  echo "starla: these packages are missing, and could not be installed. On Debian or Ubuntu:"
  echo "  sudo apt-get install ${missing[*]}"
  exit 3
}
