#include "graphs/krylov/arnoldi.hpp"
#include "graphs/eigh/schur_form.hpp"

#include <fmt/format.h>

#include "drivers/api/operator_internals.hpp"
#include "graphs/base/norms.hpp"
#include "graphs/base/probes.hpp"
#include "graphs/krylov/eigenpairs.hpp"
#include "starla/eig.hpp"

namespace starla {
namespace {

using core::Index;

template <class T> core::Vectors<T> unit_direction(const Operator& a, const Matrix& start, Index block_rows) {
  detail::require_operand(a, a.rows(), start, "the start");
  if (start.cols() != 1) throw std::invalid_argument(fmt::format("the start has {} columns, not one", start.cols()));
  const long double norm = core::norms_of(detail::tiles_of<T>(start)).squares.root();
  if (norm == 0) throw std::invalid_argument("the start is zero");
  core::Vectors<T> direction({a.rows(), 1}, block_rows);
  core::copy(detail::tiles_of<T>(start), direction);
  core::add({.alpha = core::unit_scale<T>(norm)}, direction, direction);
  return direction;
}

template <class W>
std::vector<core::Eigenvalue> ritz_values(const core::HostMatrix<W>& h, bool hermitian, double scale) {
  std::vector<core::Eigenvalue> values = core::schur_form(h.block(0, 0, h.cols(), h.cols()), hermitian).values();
  std::stable_sort(values.begin(), values.end(),
                   [](core::Eigenvalue x, core::Eigenvalue y) { return std::abs(x) > std::abs(y); });
  for (core::Eigenvalue& value : values) value /= scale;
  return values;
}

template <class T>
ArnoldiDecomposition decompose(const Operator& a, const core::Operator<T>& typed, const Matrix* start, Index steps,
                               const Options& options) {
  const Index block_rows = core::block_rows_for(typed, steps + 1);
  core::Arnoldi<T> process(a.rows(), block_rows, steps, options.seed);
  const core::Vectors<T> direction = start != nullptr ? unit_direction<T>(a, *start, block_rows) : core::Vectors<T>();
  const double scale = core::unit_scale<T>(core::typical_gain(typed, options.seed));
  const core::Apply<T> apply = [&](const core::Vectors<T>& x, const core::Vectors<T>& y) {
    typed.apply({.alpha = scale}, x, y);
  };

  core::HostMatrix<core::Wide<T>> h({steps + 1, steps});
  Report report =
      detail::operands_of(typed).output(detail::handles_of(process.basis())).lean().run("arnoldi", options, 0, [&] {
        if (start != nullptr)
          process.start(0, direction);
        else
          process.start(0);
        process.extend(apply, 0, steps, h);
      });
  detail::note_strict(options, "products with single vectors", report);
  typed.list_warnings(report.warnings);
  std::optional<double> orthogonality;
  if (options.check) {
    const core::ArnoldiErrors errors = core::arnoldi_errors(apply, process.basis(), h);
    orthogonality = errors.orthogonality;
    report.check =
        Check{std::max(errors.orthogonality, errors.relation) / (core::growth<T>(a.rows()) * core::epsilon<T>)};
  }
  std::vector<std::int64_t> breakdowns = process.breakdowns();
  for (std::int64_t& step : breakdowns) ++step;
  if (!breakdowns.empty()) {
    report.warnings.push_back(fmt::format(
        "step {} ended in an invariant subspace, so the basis goes on with a random vector", breakdowns.front()));
  }
  std::vector<core::Eigenvalue> values = ritz_values(h, a.is_hermitian(), scale);
  core::for_each_entry(core::Cpu{}, h.shape(), [&](Index i, Index j) { h(i, j) = h(i, j) / scale; });
  Matrix hessenberg = detail::matrix_of(detail::Internals::of(a).runtime, h, a.precision());
  detail::require_no_overflow(core::norms_of(detail::tiles_of<T>(hessenberg)), "Hessenberg matrix", a.precision());
  return {detail::matrix_of(a, process.basis()),
          std::move(hessenberg),
          std::move(values),
          std::move(breakdowns),
          orthogonality,
          std::move(report)};
}

ArnoldiDecomposition decompose(const Operator& a, const Matrix* start, Index steps, const Options& options) {
  detail::require_square(a);
  if (steps < 1 || steps > a.rows()) {
    throw Error(Error::Kind::input, fmt::format("{} steps were asked for, and an operator of order {} allows 1 to {}",
                                                steps, a.rows(), a.rows()));
  }
  return detail::call(a, [&](const auto& typed) { return decompose(a, typed, start, steps, options); });
}

}  // namespace

ArnoldiDecomposition arnoldi(const Operator& a, std::int64_t steps, const Options& options) {
  return decompose(a, nullptr, steps, options);
}

ArnoldiDecomposition arnoldi(const Operator& a, const Matrix& start, std::int64_t steps, const Options& options) {
  return decompose(a, &start, steps, options);
}

}  // namespace starla
