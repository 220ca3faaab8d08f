#pragma once

#include "drivers/api/internals.hpp"
#include "drivers/bench/peers.hpp"
#include "starla/starla.hpp"

namespace starla::bench {

struct Setup {
  const Runtime& runtime;
  std::string input;
  MatrixOptions matrix;
  Math math;
  int repeat;
  bool streams;                    ///< the GPU has a budget, so no run is resident
  std::vector<std::string> peers;  ///< of the SVD on a GPU
  bool vectors;

  Matrix load() const { return Matrix::load(runtime, input, matrix); }
  /// For jobs that take no other precision.
  bool is_f64_rather_than_f32() const {
    if (matrix.precision != Precision::f64 && matrix.precision != Precision::f32)
      throw std::invalid_argument("this job compares f64 or f32");
    return matrix.precision == Precision::f64;
  }
  bool has_gpu() const { return detail::Internals::of(runtime)->capacity().gpus > 0; }
};

/// Starla's rows come first, and the peers' after them.
struct Table {
  std::string error_name;
  std::vector<Row> starla, peers;
  std::vector<std::string> notes;
};

Table compare_cholesky(const Setup& setup, bool invert);
Table compare_svd(const Setup& setup);
/// AᴴB, where B is the input under another seed.
Table compare_gemm(const Setup& setup);

/// Starla's rows: resident where there is a GPU, and from the host. `run` gives its report and its error.
std::vector<Row> time_starla(const Setup& setup, const std::function<std::pair<Report, double>(const Options&)>& run);

}  // namespace starla::bench
