#pragma once

#include "tasks/job.hpp"

namespace starla::core {

/// The width, up to `most`, of blocks of a triangle's columns that ranks keep in turn. Each needs two for an even
/// share.
inline Index columns_in_turn(Index most, Index columns) {
  const Index ranks = job().ranks().count();
  return ranks > 1 ? std::min(most, columns / (2 * ranks)) : most;
}

}  // namespace starla::core
