#include "starla/eig.hpp"

#include <fmt/format.h>

#include <numeric>

#include "drivers/api/operator_internals.hpp"
#include "graphs/krylov/eigenpairs.hpp"

namespace starla {
namespace {

using core::Index;

/// The chosen columns, with the two halves of each complex pair of a real operator joined.
template <class T>
Matrix eigenvectors(const Operator& a, const core::Eigenpairs<T>& found, const std::vector<Index>& order) {
  const core::HostMatrix<T> packed = core::download(found.vectors);
  const auto gathered = [&]<class U>(U) {
    core::HostMatrix<U> vectors({packed.rows(), std::ssize(order)});
    core::for_each_entry(core::Cpu{}, vectors.shape(), [&](Index i, Index j) {
      const Index k = order[j];
      vectors(i, j) = core::convert<U>(packed(i, k));
      if constexpr (!std::is_same_v<T, U>) {
        if (found.values[k].imag() > 0) vectors(i, j) = {packed(i, k), packed(i, k + 1)};
        if (found.values[k].imag() < 0) vectors(i, j) = {packed(i, k - 1), -packed(i, k)};
      }
    });
    return detail::matrix_of(detail::Internals::of(a).runtime, vectors, io::precision_for<U>);
  };
  const bool has_pairs = std::any_of(order.begin(), order.end(), [&](Index k) { return found.values[k].imag() != 0; });
  return has_pairs ? gathered(core::Complex<core::Real<T>>{}) : gathered(T{});
}

template <class T>
Eigenpairs solve(const Operator& a, const core::Operator<T>& typed, const core::EigenGoal& goal, bool vectors,
                 const Options& options) {
  const long double gain = core::typical_gain(typed, options.seed);
  core::Eigenpairs<T> found;
  Eigenpairs result;
  result.report = detail::operands_of(typed).run(goal.hermitian ? "lanczos" : "arnoldi", options, 0, [&] {
    if (goal.count > 0) found = core::eigenpairs(typed, gain, goal);
  });
  detail::note_strict(options, "products with single vectors", result.report);

  std::vector<Index> order(found.values.size());
  std::iota(order.begin(), order.end(), 0);
  const core::Score score = core::score_for(goal.which);
  std::stable_sort(order.begin(), order.end(),
                   [&](Index x, Index y) { return score(found.values[x]) > score(found.values[y]); });
  order.resize(goal.count);
  double ratio = 0;
  for (const Index k : order) {
    if (!std::isfinite(std::abs(found.values[k]))) throw core::NumericalError("an eigenvalue overflows f64");
    result.values.push_back(found.values[k]);
    result.residuals.push_back(found.residuals[k]);
    result.pair_converged.push_back(found.residuals[k] <= found.bounds[k]);
    if (found.residuals[k] != 0) ratio = std::max(ratio, found.residuals[k] / found.bounds[k]);
  }
  result.converged = (found.finished || goal.count == 0) && std::ranges::count(result.pair_converged, false) == 0;
  result.products = found.products;
  result.restarts = found.restarts;
  result.filter_degree = found.filter_degree;
  if (vectors)
    result.vectors =
        goal.count > 0 ? eigenvectors(a, found, order) : detail::matrix_of(a, core::Vectors<T>({a.rows(), 0}, 1));
  if (options.check) result.report.check = Check{ratio};
  if (found.is_interior) {
    result.report.warnings.emplace_back(
        "the smallest magnitudes may lie inside the spectrum, where a Krylov method can miss some");
  }
  return result;
}

}  // namespace

Eigenpairs eig(const Operator& a, const EigOptions& eig, const Options& options) {
  detail::require_square(a);
  const core::EigenGoal goal{.count = eig.count.value_or(std::min<Index>(a.rows(), 6)),
                             .which = static_cast<core::Which>(eig.which),
                             .hermitian = a.is_hermitian() && eig.method != EigMethod::arnoldi,
                             .tolerance = detail::tolerance_for(eig.tolerance, a.precision()),
                             .max_restarts = eig.max_restarts,
                             .seed = options.seed};
  if (goal.count < 0 || goal.count > a.rows()) {
    throw Error(Error::Kind::input, fmt::format("{} eigenvalues were asked for, and an operator of order {} has {}",
                                                goal.count, a.rows(), a.rows()));
  }
  if (goal.max_restarts < 0) throw Error(Error::Kind::input, "the number of restarts cannot be negative");
  if (eig.method == EigMethod::lanczos && !goal.hermitian) {
    throw Error(Error::Kind::input,
                fmt::format("Lanczos needs a Hermitian operator, and {} is not", detail::Internals::of(a).name));
  }
  return detail::call(a, [&](const auto& typed) { return solve(a, typed, goal, eig.vectors, options); });
}

}  // namespace starla
