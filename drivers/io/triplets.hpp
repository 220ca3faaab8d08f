#pragma once

#include <vector>

#include "drivers/io/source.hpp"

namespace starla::io {

struct Triplet {
  Index row, col;
  Number value;
};

/// Entries in any order, of which those in one place are added up.
struct Triplets final : Source {
  void fill(const AnyMatrix& matrix) const override;

  std::vector<Triplet> entries;
};

}  // namespace starla::io
