#!/usr/bin/env bash
# Installs from conda-forge the compilers and the libraries that the wheel is built with. They are made for glibc 2.28
# or older, so the wheel does not depend on the age of the machine that builds it.
#
#   toolchain.sh PREFIX
set -euo pipefail
prefix=${1:?usage: toolchain.sh PREFIX}

packages=(
  gxx_impl_linux-64=12.4 sysroot_linux-64=2.28
  cuda-version=13.0 cuda-nvcc-impl cuda-nvtx-dev libcublas-dev libcufft-dev libcurand-dev libcusolver-dev libcusparse-dev
  "openblas=0.3.21=pthreads*" libhwloc=2.15 fmt=9.1 cli11=2.3 nlohmann_json=3.11 zlib
  libxml2-16=2.15.4=hbdfff7e_1 # hwloc needs libxml2. This build does not bring the large ICU along.
  suitesparse=5.10.1           # Later releases need GCC's OpenMP library.
)
rm -rf "$prefix"
micromamba create --yes --override-channels --channel conda-forge --prefix "$prefix" "${packages[@]}"

# conda-forge lacks these two libraries, which consist of headers. The compiler must see no other header of the system.
ln -s /usr/include/{Random123,kissfft} "$prefix/include"
# Starla looks for camd.h, and build_starpu.sh for CUDA's libraries, in the folders that are usual elsewhere.
ln -s . "$prefix/include/suitesparse"
ln -s lib "$prefix/targets/x86_64-linux/lib64"
# That build of libxml2 has no file for pkg-config, which only a static link of hwloc would need.
sed -i /^Requires.private/d "$prefix/lib/pkgconfig/hwloc.pc"

# manylinux_2_28 promises only the C++ library of GCC 8. With this linker script, a binary takes from the system's
# library all that GCC 8 had, and holds its own copy only of the newer functions. Exceptions are among the former, so
# the process has one record of them, which would not be so if each binary held the whole library.
micromamba create --yes --override-channels --channel conda-forge --prefix "$prefix/gcc8" --no-deps libstdcxx-ng=8.5
mkdir "$prefix/link"
echo "INPUT(\"$prefix/gcc8/lib/libstdc++.so.6\" -l:libstdc++.a)" >"$prefix/link/libstdc++.so"

cp "${BASH_SOURCE[0]}" "$prefix/complete" # This lets build.sh notice that the recipe has changed.
