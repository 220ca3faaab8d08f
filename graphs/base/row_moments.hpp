#pragma once

#include "codelets/elementwise/welford.hpp"
#include "graphs/base/vectors.hpp"
#include "tasks/job.hpp"
#include "tasks/submit.hpp"

namespace starla::core {

/// The running means and variances of y(i, j)·conj(z(i, j)), for each row i.
template <class T> class RowMoments {
 public:
  Index count() const { return count_; }

  /// All vectors come in the same blocks.
  void add(const Vectors<T>& y, const Vectors<T>& z) {
    for (Index k = 0; k < y.blocks(); ++k) {
      if (count_ == 0) blocks_.emplace_back(Shape{y[k].shape().rows, 1}, y[k].owner());
      submit({}, Welford<T>{count_}, y[k], z[k], blocks_[k]);
    }
    count_ += y.cols();
  }

  /// Waits for the tasks, and returns the moments of each row.
  std::vector<Moments<Wide<T>>> read() const {
    std::vector<Moments<Wide<T>>> rows;
    for (const auto& block : blocks_)
      block.read([&](auto part) { rows.insert(rows.end(), part.data, part.data + part.rows); });
    job().wait();
    return rows;
  }

 private:
  Index count_ = 0;
  std::vector<Tile<Moments<Wide<T>>>> blocks_;
};

/// The diagonal of y·zᴴ, for y and z in the same blocks. It waits.
template <class T> Numbers row_dots(const Vectors<T>& y, const Vectors<T>& z) {
  RowMoments<T> moments;
  moments.add(y, z);
  Numbers dots;
  for (const auto& row : moments.read()) dots.push_back(as_number(row.mean) * static_cast<double>(y.cols()));
  dots.resize(y.rows());
  return dots;
}

}  // namespace starla::core
