#pragma once

#include <vector>

#include "starla/matrix.hpp"
#include "starla/report.hpp"

namespace starla {

struct SingularValues {
  std::vector<double> values;  ///< min(rows, cols) of them, falling
  Report report;
};

/// For any shape and precision, by two-stage reduction. A matrix beyond the GPU's budget streams through it.
SingularValues singular_values(Matrix a, const Options& options = {});

}  // namespace starla
