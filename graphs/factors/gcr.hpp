// The generalised conjugate residual method (Eisenstat, Elman and Schultz, 1983), on several right sides at once. It
// has the iterates of GMRES, and needs only operations on whole blocks of columns.
#pragma once

#include <functional>

#include "graphs/base/vectors.hpp"

namespace starla::core {

/// Writes Z := M⁻¹·R and W := A·Z, for a preconditioner M that is close to A.
template <class T>
using SearchDirections = std::function<void(const Vectors<T>& r, const Vectors<T>& z, const Vectors<T>& w)>;

/// Adds to X until each column of its residual R has shrunk by the factor `wanted`. It gives up, and returns false, if
/// that takes more than a few steps, or if A·M⁻¹ is far from regular. It waits.
template <class T>
bool shrink_residuals(const SearchDirections<T>& directions, double wanted, const Vectors<T>& x, const Vectors<T>& r) {
  constexpr int most_steps = 12, free_steps = 2;
  constexpr double least_gain = 4, least_new_part = 1e-3;
  const std::vector<double> first = column_norms(r);
  std::vector<double> left = first;
  std::vector<std::pair<Vectors<T>, Vectors<T>>> earlier;  // Z and W, whose columns are orthonormal in turn
  for (int step = 0;; ++step) {
    double worst = 0;
    for (Index j = 0; j < r.cols(); ++j) worst = left[j] <= worst * first[j] ? worst : left[j] / first[j];
    if (worst <= wanted) return true;
    // The first steps may each be spent on one small singular value.
    if (step == most_steps || !(worst <= std::pow(least_gain, free_steps - step))) return false;

    const Vectors<T> z = r.another(), w = r.another();
    directions(r, z, w);
    for (const auto& [old_z, old_w] : earlier) {
      const Numbers overlaps = column_dots(old_w, w);
      scale_columns({-1, 1}, old_w, overlaps, w);
      scale_columns({-1, 1}, old_z, overlaps, z);
    }
    Numbers units;
    for (const double length : column_norms(w)) {
      const std::size_t j = units.size();
      const bool is_done = left[j] <= wanted * first[j];
      if (!is_done && !(length >= least_new_part * left[j])) return false;
      units.emplace_back(is_done ? 0 : 1 / length);
    }
    for (const Vectors<T>& both : {z, w}) scale_columns({1, 0}, both, units, both);
    const Numbers lengths = column_dots(w, r);
    scale_columns({1, 1}, z, lengths, x);
    scale_columns({-1, 1}, w, lengths, r);
    earlier.emplace_back(z, w);
    left = column_norms(r);
  }
}

}  // namespace starla::core
