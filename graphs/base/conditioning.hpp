// When a matrix counts as nearly singular, and when as singular.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "codelets/base/errors.hpp"
#include "codelets/base/scalar.hpp"

namespace starla::core {

struct Singular : NumericalError {
  explicit Singular(const std::string& evidence, bool exactly = true)
      : NumericalError("the matrix is singular: " + evidence), is_exact(exactly) {}
  /// For the pivot with this number from 0.
  static Singular at_pivot(Index pivot, bool exactly) {
    return Singular(fmt::format("pivot {} is zero{}", pivot + 1, exactly ? "" : " to working precision"), exactly);
  }

  bool is_exact;  ///< otherwise it is within rounding errors of a singular matrix
};

/// Under this, less than an eighth of a solution's digits can be trusted.
template <class T> double nearly_singular_rcond() { return std::pow(epsilon<T>, 0.875); }
template <class T> bool is_nearly_singular(double rcond) { return !(rcond >= nearly_singular_rcond<T>()); }

inline std::string nearly_singular_warning(double rcond) {
  return fmt::format(
      "the matrix is nearly singular: its reciprocal condition number is about {:.1e}, so the result may have no "
      "correct digit",
      rcond);
}

/// `shares` are the pivots over the magnitudes of the terms that cancelled in them, which no scaling changes. A matrix
/// that is singular but for rounding errors has a tiny share, and a gap above it. Those of a merely ill-conditioned one
/// decay steadily.
template <class T> std::optional<Index> lost_pivot(const std::vector<double>& shares) {
  std::vector<double> sorted = shares;
  if (std::ranges::any_of(sorted, [](double share) { return std::isnan(share); })) return std::nullopt;
  sorted.push_back(1);
  std::ranges::sort(sorted);
  const double gap = std::pow(epsilon<T>, -0.25);
  const auto below = std::ranges::adjacent_find(sorted, [&](double low, double high) { return low * gap < high; });
  if (below == sorted.end() || *below > 16 * std::sqrt(epsilon<T>)) return std::nullopt;
  return std::ranges::find_if(shares, [&](double share) { return share <= *below; }) - shares.begin();
}

}  // namespace starla::core
