#pragma once

#include "codelets/backend/host_matrix.hpp"

namespace starla::core {

/// The mean of some samples and its standard error, by Welford's update.
class Tally {
 public:
  void add(const Numbers& samples) {
    for (const Number sample : samples) {
      const Number distance = sample - mean_;
      mean_ += distance / static_cast<double>(++count_);
      squares_ += std::real(std::conj(distance) * (sample - mean_));
    }
  }
  Index count() const { return count_; }
  Number mean() const { return mean_; }
  double standard_error() const { return standard_error_of(squares_, count_); }

  /// From the sum of the squared distances to the mean.
  static double standard_error_of(double squares, Index count) {
    return std::sqrt(std::max(squares, 0.0) / static_cast<double>(count * (count - 1)));
  }

 private:
  Index count_ = 0;
  Number mean_;
  double squares_ = 0;
};

}  // namespace starla::core
