#!/usr/bin/env bash
# Builds a wheel that brings all it needs, into dist/. `./run wheel` calls it. PYTHON names the interpreter to build with.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

starpu=$root/.deps/starpu-wheel$(! command -v nvcc >/dev/null || echo -cuda)
cmp -s "$root/cmake/build_starpu.sh" "$starpu/complete" || "$root/cmake/build_starpu.sh" "$starpu" wheel

"${PYTHON:-python3}" -m venv "$work/tools"
PATH=$work/tools/bin:$PATH
pip install --quiet "auditwheel>=6.1" "patchelf>=0.17" wheel
PKG_CONFIG_PATH=$starpu/lib/pkgconfig pip wheel --quiet --no-deps --wheel-dir "$work/plain" \
  -Cbuild-dir="$root/build-wheel/self-contained" -Ccmake.define.STARLA_WITH_MPI=OFF \
  -Ccmake.define.STARLA_WITH_HDF5=OFF -Ccmake.define.STARLA_SIMGRID_STARPU=OFF "$root"
python "$root/cmake/wheel/bundle.py" "$work"/plain/*.whl "$root/dist"
