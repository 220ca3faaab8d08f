#pragma once

#include <vector>

#include "graphs/svd/logs.hpp"

namespace starla::core {

/// Reduces the band that dense_to_band has left in A, and discards A. The bidiagonal is in the band storage of the
/// plan's chunks. With `logs`, the band must be narrow already.
template <class T>
std::vector<Tile<Arithmetic<T>>> band_to_bidiagonal(const Matrix<T>& a, const SvdPlan& plan,
                                                    Logs<Arithmetic<T>>* logs = nullptr);

}  // namespace starla::core
