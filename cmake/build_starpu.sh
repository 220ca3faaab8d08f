#!/usr/bin/env bash
# Builds StarPU 1.4.7 with FxT, and with CUDA, OpenCL and MPI where they are installed. With `simgrid`, it builds the
# one that simulates a machine instead. With `wheel`, it leaves out OpenCL, MPI, and FxT, which is under the GPL.
#
#   build_starpu.sh PREFIX [simgrid|wheel]
#
# STARLA_STARPU_TARBALL names a tarball to use instead of a download. Its hash is checked too.
set -euo pipefail

readonly release_url=https://files.inria.fr/starpu/starpu-1.4.7/starpu-1.4.7.tar.gz
readonly release_sha256=1eb3df551089153fe6e0b172ad95118434b4a81ea9eaa5a2c38725d0db53b13e
readonly debian_sha256=3e310ee8742307fec981ca0d83f14a974507f47f5ba589041c9aaf6d0b93b250

prefix=${1:?usage: build_starpu.sh PREFIX [simgrid|wheel]}
recipe=$(readlink -f "${BASH_SOURCE[0]}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
  echo "starla: $*" >&2
  exit 3
}

# Private lists leave apt's configuration alone. The pinned hash stands in for the suite's signature.
fetch_from_debian() (
  command -v apt-get >/dev/null || exit 1
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
  [[ -n $mirror ]] || exit 1
  mkdir -p "$work"/apt/{lists/partial,cache,parts} && cd "$work/apt" || exit 1
  echo "deb-src [trusted=yes] $mirror trixie main" >sources.list
  private=(-o "Dir::Etc::SourceList=$PWD/sources.list" -o "Dir::Etc::SourceParts=$PWD/parts"
    -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD/cache")
  apt-get "${private[@]}" update && apt-get "${private[@]}" source --download-only starpu &&
    mv starpu_1.4.7+dfsg.orig.tar.gz "$work/starpu.tar.gz"
)

if [[ -n ${STARLA_STARPU_TARBALL:-} ]]; then
  cp "$STARLA_STARPU_TARBALL" "$work/starpu.tar.gz"
elif ! fetch_from_debian >/dev/null 2>&1; then
  curl --fail --silent --show-error --location --output "$work/starpu.tar.gz" "$release_url" ||
    fail "cannot download StarPU; fetch $release_url and name the file in STARLA_STARPU_TARBALL"
fi
sha256=$(sha256sum "$work/starpu.tar.gz" | cut -d' ' -f1)
[[ $sha256 == "$release_sha256" || $sha256 == "$debian_sha256" ]] ||
  fail "the StarPU tarball has SHA-256 $sha256, but that of release 1.4.7 is $release_sha256"

mkdir -p "$work/source" "$prefix"
tar -xf "$work/starpu.tar.gz" -C "$work/source" --strip-components=1
cd "$work/source"

# CUDA 13 dropped cudaDeviceProp::computeMode.
sed -i 's/props\[devid\]\.computeMode/({ int mode = 0; cudaDeviceGetAttribute(\&mode, cudaDevAttrComputeMode, devid); mode; })/' \
  src/drivers/cuda/driver_cuda.c
# A copy that is installed elsewhere must not look for calibrations under the prefix that it was built for.
sed -i '/_perf_model_add_dir(STARPU_SAMPLING_DIR/d' src/core/perfmodel/perfmodel.c
# The polling thread shares a core with a worker, which would starve for the lock that it polls under.
sed -i -e 's/STARPU_VALGRIND_YIELD();/starpu_mpi_give_way();/' \
  -e '/^#include <starpu_mpi.h>/a #include <sched.h>\n__attribute__((visibility("default"))) int (*starpu_mpi_give_way)(void) = sched_yield;' \
  mpi/src/mpi/starpu_mpi_mpi.c
# A GPU-aware MPI would receive into whichever memory has the most room, and StarPU does not know Starla's budgets.
sed -i -e '/^int _starpu_mpi_choose_node/i __attribute__((visibility("default"))) int (*starpu_mpi_landing_node)(starpu_data_handle_t);' \
  -e '/TODO: lookup NIC location/a if (_starpu_mpi_has_cuda && starpu_mpi_landing_node) return _starpu_mpi_cuda_devid == -1 ? starpu_mpi_landing_node(handle) : STARPU_MAIN_RAM;' \
  mpi/src/starpu_mpi.c
# Starla starts some GPUs itself, and looking one up would abort at the second stream of another.
sed -i 's/STARPU_ASSERT(worker->driver_ops);/if (!worker->driver_ops) continue;/' src/core/topology.c

options=(--prefix="$prefix" --enable-maxcpus=256 --enable-maxcudadev=8
  --enable-blas-lib=none --disable-{hip,fortran,starpufft,starpupy,socl,mlr,static,gdb,openmp}
  --disable-build-{doc,examples,tests} --disable-dependency-tracking
  "CFLAGS=-O2 -std=gnu17") # its MPI part is not valid C23, the default of GCC 15
if [[ ${2:-} == simgrid ]]; then
  # A simulated task ends after its latency, outside any worker.
  sed -i 's/_starpu_sched_post_exec_hook(task);/if (starpu_worker_get_id() >= 0) &/' src/core/jobs.c
  options+=(--enable-simgrid --enable-maxcpus=4 --disable-{cuda,mpi})
elif nvcc=$(command -v nvcc); then
  cuda=${CUDA_HOME:-$(dirname "$(dirname "$(readlink -f "$nvcc")")")}
  options+=(--with-cuda-dir="$cuda" --with-cuda-lib-dir="$cuda/lib64")
else
  options+=(--disable-cuda)
fi
if [[ -z ${2:-} ]] && pkg-config OpenCL clblast; then
  # StarPU and hwloc would load every OpenCL driver in every run. StarPU gets its devices from Starla instead.
  sed -i -e 's/err = clGetPlatformIDs(.*/err = CL_DEVICE_NOT_FOUND;/' -e '/^\t\tnb_devices = 0;/d' \
    -e 's/^static int nb_devices = -1;/static int nb_devices = 0;/' \
    -e '$a __attribute__((visibility("default"))) void starpu_opencl_use_devices(const cl_device_id *list, int count)' \
    -e '$a { for (nb_devices = 0; nb_devices < count; nb_devices++) devices[nb_devices] = list[nb_devices]; init_done = 0; }' \
    src/drivers/opencl/driver_opencl.c
  sed -i 's/#  ifndef STARPU_USE_OPENCL/#  if 1/' src/core/topology.c
  options+=(--enable-opencl --enable-maxopencldev=4)
else
  options+=(--disable-opencl)
fi
command -v mpicc >/dev/null || options+=(--disable-mpi)
[[ ${2:-} == wheel ]] && options+=(--without-fxt --disable-mpi) || options+=(--with-fxt)

{ ./configure "${options[@]}" && make -j"$(nproc)" && make install; } >"$prefix/build.log" 2>&1 ||
  fail "StarPU did not build; see $prefix/build.log"
cp COPYING.LGPL "$prefix"
cp "$recipe" "$prefix/complete" # so that a changed recipe is noticed
