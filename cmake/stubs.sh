#!/usr/bin/env bash
# Prints the type stub of the built module. After a change to the bindings:
#
#   cmake/stubs.sh >drivers/python/starla/_core.pyi
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

tools=.deps/python/bin
as_stub=(--quiet --stdin-filename drivers/python/starla/_core.pyi)
PYTHONPATH=build/python "$tools/python" -m nanobind.stubgen --quiet --module starla._core --output-file build/_core.pyi
"$tools/ruff" check --fix-only "${as_stub[@]}" <build/_core.pyi | "$tools/ruff" format "${as_stub[@]}"
