#pragma once

#include <fmt/format.h>

#include <numbers>

#include "graphs/base/vectors.hpp"

namespace starla::core {

/// Takes the points of a kernel to coordinates in which the covariance has one length, near 1, and no period. Points
/// are given by columns, with a row for each point.
class PointMap {
 public:
  /// There is a positive length for each coordinate. Where they differ, the first of the `targets` becomes the origin.
  PointMap(const std::vector<double>& lengths, std::optional<double> period, const Numbers& targets)
      // A power of two keeps the differences exact, and their squares in range.
      : period_(period), exponent_(-std::ilogb(lengths.front())), length_(std::ldexp(lengths.front(), exponent_)) {
    for (std::size_t j = 0; j < lengths.size(); ++j) {
      const double stretch = stretches_.emplace_back(lengths.front() / lengths[j]);
      // Any other factor rounds, which costs the fewest digits near the origin.
      origin_.push_back(stretch == 1 || targets.empty() ? 0 : targets[j * targets.size() / lengths.size()].real());
    }
  }

  double length() const { return length_; }

  /// A period winds each coordinate round a circle, whose chords are the distances. The name is for messages.
  template <class R> HostMatrix<R> points(const Numbers& entries, const std::string& name) const {
    const Index dimensions = std::ssize(stretches_);
    HostMatrix<R> points({std::ssize(entries) / dimensions, dimensions * (period_ ? 2 : 1)});
    for_each_entry(Cpu{}, points.shape(), [&](Index i, Index column) {
      const Index j = column % dimensions;
      const Number entry = entries[i + j * points.rows()];
      double coordinate = entry.real() - origin_[j];
      if (period_) {
        const double angle = 2 * std::numbers::pi * (std::remainder(coordinate, *period_) / *period_);
        coordinate = column == j ? std::cos(angle) : std::sin(angle);
      }
      points(i, column) = static_cast<R>(std::ldexp(coordinate * stretches_[j], exponent_));
      if (entry.imag() == 0 && std::isfinite(points(i, column))) return;
      throw std::invalid_argument(fmt::format("{}: the coordinate in row {}, column {} is {}", name, i + 1, j + 1,
                                              entry.imag() != 0 ? "complex" : "too large beside the length"));
    });
    return points;
  }

 private:
  std::optional<double> period_;
  int exponent_;
  double length_;
  std::vector<double> stretches_, origin_;
};

}  // namespace starla::core
