#pragma once

#include "drivers/api/internals.hpp"
#include "drivers/bench/table.hpp"
#include "starla/starla.hpp"

namespace starla::bench {

struct Setup {
  const Runtime& runtime;
  std::string input;
  MatrixOptions matrix;
  Math math;
  int repeat;
  std::vector<bool> residences;    ///< a row of Starla's for each
  std::vector<std::string> peers;  ///< of the SVD on a GPU; "none" leaves out that of eigh too
  bool vectors;
  std::optional<Index> count;  ///< of the smallest eigenpairs, instead of all

  /// For a resident run, straight onto the GPU, as `starla --resident` does.
  Matrix load(const Options& options = {}) const {
    return detail::call(detail::Internals::of(runtime), [&] {
      const core::GpuOnlyScope scope(options.resident);
      return Matrix::load(runtime, input, matrix);
    });
  }
  /// For jobs that take no other precision.
  bool is_f64_rather_than_f32() const {
    if (matrix.precision != Precision::f64 && matrix.precision != Precision::f32)
      throw std::invalid_argument("this job compares f64 or f32");
    return matrix.precision == Precision::f64;
  }
  bool has_gpu() const { return detail::Internals::of(runtime)->machine().capacity.gpus > 0; }
};

Table compare_cholesky(const Setup& setup, bool invert);
Table compare_svd(const Setup& setup);
Table compare_eigh(const Setup& setup);
/// AᴴB, where B is the input under another seed.
Table compare_gemm(const Setup& setup);

/// Starla's rows. `run` gives its report and its error.
std::vector<Row> time_starla(const Setup& setup, const std::function<std::pair<Report, double>(const Options&)>& run);

}  // namespace starla::bench
