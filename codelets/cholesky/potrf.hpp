#pragma once

#include "codelets/backend/blas.hpp"
#include "codelets/base/cost.hpp"
#include "codelets/base/entrywise.hpp"
#include "codelets/opencl/opencl.hpp"

namespace starla::core {

/// The diagonal of a Cholesky factor, summed up.
struct DiagonalStatistics {
  static constexpr Index none = std::numeric_limits<Index>::max();

  Index first_failure = none;  ///< from 0
  double log_sum = 0;
  double smallest = std::numeric_limits<double>::infinity(), largest = 0;

  STARLA_HD DiagonalStatistics& operator+=(const DiagonalStatistics& other) {
    first_failure = other.first_failure < first_failure ? other.first_failure : first_failure;
    log_sum += other.log_sum;
    smallest = std::fmin(smallest, other.smallest);
    largest = std::fmax(largest, other.largest);
    return *this;
  }
};

/// A := L where A = L·Lᴴ.
template <class T> struct Potrf {
  Index offset;             ///< of the tile along the diagonal
  bool shares_gpu = false;  ///< with enough other work that its own time does not matter

  static constexpr auto name = "potrf";
  static Cost cost(Shape a, Shape) {
    return arithmetic_cost<T>(volume(a.rows, a.rows, a.rows) / 6, static_cast<double>(ceil_div(a.rows, 16)));
  }
  void cpu(InOut<T> a, Out<DiagonalStatistics> pivots) const {
    int info = 0;
    potrf<T>(Cpu{}, a, &info);
    pivots(0) = {};
    for (Index i = 0; i < a.rows; ++i) (*this)(pivots(0), i, 0, a, &info, a.rows);
  }
  void cuda(Gpu& gpu, InOut<T> a, Out<DiagonalStatistics> pivots) const;
  /// The device may lack the FP64 of the statistics, so the host takes them from the diagonal.
  void opencl(Opencl& device, InOut<T> a, Out<DiagonalStatistics> pivots) const {
    potrf<T>(device, a);
    Opencl::Workspace workspace(device);
    const View<T> packed = workspace.take<T>(1, a.rows);
    copy<T, T>(device, {a.data, 1, a.rows, a.ld + 1}, packed);
    std::vector<T> diagonal(a.rows);
    device.read(packed.data, diagonal.data(), a.rows * Index{sizeof(T)});
    DiagonalStatistics sum;
    const int no_info = 0;
    for (Index i = 0; i < a.rows; ++i) (*this)(sum, i, 0, {diagonal.data(), a.rows, a.rows, 0}, &no_info, a.rows);
    device.write(&sum, pivots.data, sizeof sum);
  }

  // `info` has an entry for each `width` columns. Neither library reliably reports a NaN pivot, so the diagonal is
  // checked too.
  STARLA_HD void operator()(DiagonalStatistics& sum, Index i, Index, In<T> l, const int* info, Index width) const {
    const double pivot = real(l(i, i));
    const bool failed = i % width + 1 == info[i / width] || !(pivot > 0 && std::isfinite(pivot));
    sum += failed ? DiagonalStatistics{.first_failure = offset + i}
                  : DiagonalStatistics{DiagonalStatistics::none, std::log(pivot), pivot, pivot};
  }
};

}  // namespace starla::core
