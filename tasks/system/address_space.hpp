#pragma once

#include <optional>

#include "codelets/base/scalar.hpp"

namespace starla::core {

/// Under `ulimit -v` or `-d`, OpenBLAS waits for ever for a buffer that it cannot map, and StarPU aborts. So this takes
/// the buffers of so many threads now, or throws. It returns what is left for data, and nothing if there is no limit.
std::optional<Index> reserve_address_space(Index threads);

}  // namespace starla::core
