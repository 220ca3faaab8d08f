#!/usr/bin/env bash
# Builds a manylinux_2_28 wheel that brings all it needs, into dist/. `./run wheel` calls it.
# PYTHON names the interpreter that the wheel is for.
set -euo pipefail
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=$(cd "$here/../.." && pwd)
toolchain=$root/.deps/wheel/toolchain
starpu=$root/.deps/wheel/starpu
cuda=$toolchain/targets/x86_64-linux
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# licences.py reads the downloaded packages, so they must not be in a cache that the user may clean.
export CONDA_PKGS_DIRS=$root/.deps/wheel/packages
if ! cmp -s "$here/toolchain.sh" "$toolchain/complete"; then
  rm -rf "$starpu" # It was linked against the old toolchain's libraries.
  "$here/toolchain.sh" "$toolchain"
fi

# The headers of a system's Python may include others of the system, so the build takes that version from conda-forge.
version=$("${PYTHON:-python3}" -c 'import sysconfig; print(sysconfig.get_python_version())')
micromamba create --yes --override-channels --channel conda-forge --prefix "$work/python" "python=$version" pip
export PATH=$work/python/bin:$toolchain/bin:$PATH
pip install --quiet "auditwheel>=6.1" "patchelf>=0.17" wheel

export CC=$toolchain/bin/x86_64-conda-linux-gnu-gcc CXX=$toolchain/bin/x86_64-conda-linux-gnu-g++
export CUDA_HOME=$cuda CUDACXX=$toolchain/bin/nvcc CUDAHOSTCXX=$CXX
export PKG_CONFIG_PATH=$starpu/lib/pkgconfig PKG_CONFIG_LIBDIR=$toolchain/lib/pkgconfig
# The first folder holds the linker script that toolchain.sh puts in the place of the C++ library.
export LDFLAGS="-L$toolchain/link -Wl,--exclude-libs,libstdc++.a -Wl,-rpath-link,$starpu/lib:$cuda/lib:$toolchain/lib"
LDFLAGS+=" -Wl,--as-needed" # CMake also lists the libraries that cuBLAS and cuSOLVER need, which the wheel must not hold.

# StarPU's configure script runs programs that must find the toolchain's libraries.
cmp -s "$root/cmake/build_starpu.sh" "$starpu/complete" ||
  LDFLAGS="$LDFLAGS -Wl,-rpath,$toolchain/lib" "$root/cmake/build_starpu.sh" "$starpu" wheel

# The kernels are the same from Hopper on, so Blackwell's machine code is made from Hopper's PTX, which saves two passes
# of the compiler. That PTX also serves cards that are yet to come, and the PTX of compute_75 serves Turing.
export CUDAFLAGS=--compress-mode=size
gencode="-gencode=arch=compute_75,code=compute_75 -gencode=arch=compute_80,code=sm_80 \
-gencode=arch=compute_90,code=[sm_90,sm_100,sm_120,compute_90]"
settings=(
  CMAKE_CUDA_ARCHITECTURES=OFF STARLA_CUDA_GENCODE="$gencode" CUDAToolkit_ROOT="$cuda" STARLA_WITH_CUDA=ON
  STARLA_WITH_MPI=OFF STARLA_WITH_HDF5=OFF STARLA_SIMGRID_STARPU=OFF
  CMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF # The system's libraries may need a newer glibc.
)
CMAKE_PREFIX_PATH=$toolchain pip wheel --verbose --no-deps --wheel-dir "$work/plain" \
  -Cbuild-dir="$root/build-wheel/self-contained" "${settings[@]/#/-Ccmake.define.}" "$root"
python "$here/bundle.py" "$work"/plain/*.whl "$toolchain" "$root/dist"
