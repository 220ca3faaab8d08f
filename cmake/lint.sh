#!/usr/bin/env bash
# Runs clang-format, clang-tidy, ruff and mypy on a built tree. `./run lint` calls it.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

tools=.deps/python
# Version 22 passes over system headers, and takes a third of the time.
tidy=$(command -v clang-tidy-22 || command -v clang-tidy)
sources() {
  local patterns=()
  for pattern in "$@"; do patterns+=(-o -name "$pattern"); done
  find cmake codelets tasks graphs drivers tests traces -type f \( "${patterns[@]:1}" \)
}

sources '*.c' '*.h' '*.cpp' '*.hpp' '*.cu' '*.cuh' '*.cl' | xargs clang-format --dry-run --Werror
"$tools/bin/ruff" format --check .
"$tools/bin/ruff" check .
cmake/stubs.sh | diff drivers/python/starla/_core.pyi -
"$tools/bin/mypy"
# clang-tidy cannot parse current CUDA headers as device code, so it sees kernels only through what they share.
sed -n 's/^ *"file": "\(.*\.c\(pp\|xx\)\?\)",\?$/\1/p' build/compile_commands.json | grep -v /nanobind/ |
  xargs -P "$(nproc)" -n 1 "$tidy" -p build --quiet --config-file=.clang-tidy \
    --extra-arg=-Wno-unknown-warning-option 2> >(grep -v ' generated\.$' >&2)
"$tidy" --quiet --config-file=.clang-tidy cmake/wheel/*.c -- '-DSYMBOLS=X(f)' '-DSONAME="l"' -DFIRST=g 2> >(grep -v ' generated\.$' >&2)
echo "The linters found nothing."
