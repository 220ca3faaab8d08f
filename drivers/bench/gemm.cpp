#include "drivers/api/exchange.hpp"
#include "drivers/bench/jobs.hpp"
#include "graphs/blas/gemm_check.hpp"

namespace starla::bench {
namespace {

/// The peer's result goes through the same check as Starla's, with the same random vectors.
template <class T> Row run_peer(const Setup& setup, const Matrix& left, const Matrix& right) {
  const auto& runtime = detail::Internals::of(setup.runtime);
  const Matrix result = detail::Internals::zeros(runtime, {left.cols(), right.cols()}, setup.matrix);
  const auto& a = detail::tiles_of<T>(left);
  const auto& b = detail::tiles_of<T>(right);
  const auto& c = detail::tiles_of<T>(result);
  Row row;
  if constexpr (core::built_with_cuda) {
    if (setup.has_gpu()) row = cublas_gemm(a, b, c, setup.repeat);
  }
  if (!setup.has_gpu()) row = openblas_gemm(a, b, c, setup.repeat);
  row.error = detail::call(runtime, [&] {
    const typename core::GemmCheck<T>::Norms norms{core::norms_of(a).squares.root(), core::norms_of(b).squares.root(),
                                                   0};
    return core::GemmCheck<T>({.op_a = core::Op::adjoint, .beta = 0}, a, b, c, norms, 0).of(c);
  });
  return row;
}

}  // namespace

Table compare_gemm(const Setup& setup) {
  const bool is_wide = setup.is_f64_rather_than_f32();
  const Matrix a = setup.load();
  const Matrix b = Matrix::load(setup.runtime, setup.input, {setup.matrix.precision, setup.matrix.tile, 1});
  Table table{"scaled residual"};
  table.starla = time_starla(setup, [&](const Options& options) {
    const Report report = gemm(a, b, {.adjoint_a = true}, options).report;
    return std::pair(report, report.check.value_or(Check{}).ratio);
  });
  table.peers = {is_wide ? run_peer<double>(setup, a, b) : run_peer<float>(setup, a, b)};
  if constexpr (core::built_with_cuda) {
    if (!setup.has_gpu()) return table;
    const Index bytes = a.rows() * a.cols() * (is_wide ? 8 : 4);
    const double copy = gpu_copy_bandwidth(bytes, setup.repeat);
    table.figures = {{"% of a copy", 200 * static_cast<double>(bytes) / table.starla.front().seconds / copy}};
  }
  return table;
}

}  // namespace starla::bench
