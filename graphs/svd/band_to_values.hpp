#pragma once

#include <vector>

#include "graphs/svd/plan.hpp"
#include "tasks/matrix.hpp"

namespace starla::core {

/// The singular values, over `bound`, of the band that dense_to_band has left in A. They must be
/// under `bound`. The tiles hold them in falling order, and A is discarded.
template <class T> std::vector<Tile<double>> band_to_values(const Matrix<T>& a, const SvdPlan& plan, double bound);

}  // namespace starla::core
