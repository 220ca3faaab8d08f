#!/usr/bin/env bash
# Prints the pkg-config folder of a StarPU with tracing, and with CUDA, OpenCL and MPI if this machine has them. It
# takes the one that pkg-config knows if that will do, and otherwise builds one.
#
#   choose_starpu.sh FOLDER_TO_BUILD_IN
set -euo pipefail

features=(FXT)
! command -v nvcc >/dev/null || features+=(CUDA)
! command -v mpicc >/dev/null || features+=(MPI)
! pkg-config OpenCL clblast || features+=(OPENCL)
# OpenCL needs a patch of build_starpu.sh.
if [[ ${features[*]} != *OPENCL* ]] && pkg-config --atleast-version=1.4.6 starpu-1.4 &&
  config=$(pkg-config --variable=starpu_includedir starpu-1.4 2>/dev/null)/starpu_config.h; then
  for feature in "${features[@]}"; do grep -qs "^#define STARPU_USE_$feature " "$config" || config=; done
  # One that also drives other devices would measure the bus for them, and reset the GPUs.
  [[ ${features[*]} != *CUDA* ]] || ! grep -qsE "^#define STARPU_USE_(OPENCL|HIP) " "$config" || config=
  [[ -z $config ]] || exec pkg-config --variable=pcfiledir starpu-1.4
fi

name="starpu ${features[*],,}"
prefix=${1:?usage: choose_starpu.sh FOLDER_TO_BUILD_IN}/${name// /-}
recipe=$(dirname "${BASH_SOURCE[0]}")/build_starpu.sh
if ! cmp -s "$recipe" "$prefix/complete"; then
  echo "starla: building StarPU, which takes a few minutes" >&2
  "$recipe" "$prefix" >&2
fi
echo "$prefix/lib/pkgconfig"
