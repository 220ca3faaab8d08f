#include "drivers/bench/jobs.hpp"
#include "graphs/base/entrywise.hpp"
#include "graphs/cholesky/cholesky_check.hpp"

namespace starla::bench {
namespace {

/// The peer's result goes through the same check as Starla's, with the same random vectors.
template <class T> Row run_peer(const Setup& setup, bool invert) {
  const Matrix input = setup.load();
  const auto& a = std::get<core::Matrix<T>>(detail::Internals::of(input).tiles);
  const auto& runtime = detail::Internals::of(setup.runtime);
  std::optional<core::CholeskyCheck<T>> check;
  detail::call(runtime, [&] { check.emplace(a, core::norms_of(a).squares.root(), 0); });

  Row row;
  if constexpr (core::built_with_cuda) {
    if (setup.has_gpu()) row = cusolver_cholesky(a, invert, setup.repeat);
  }
  if (!setup.has_gpu()) row = lapack_cholesky(a, invert, setup.repeat);
  detail::call(runtime, [&] {
    if (invert) core::fill_triangle(a, core::Part::hermitian);
    row.error = invert ? check->of_inverse(a, core::norms_of(a).squares.root()) : check->of_factor(a);
    check.reset();
  });
  return row;
}

}  // namespace

Table compare_cholesky(const Setup& setup, bool invert) {
  const bool is_wide = setup.is_f64_rather_than_f32();
  Table table{"scaled residual"};
  table.starla = time_starla(setup, [&](const Options& options) {
    const Report report =
        invert ? inverse(setup.load(options), options).report : Cholesky(setup.load(options), options).report();
    return std::pair(report, report.check.value_or(Check{}).ratio);
  });
  table.peers = {is_wide ? run_peer<double>(setup, invert) : run_peer<float>(setup, invert)};
  return table;
}

}  // namespace starla::bench
