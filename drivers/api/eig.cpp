#include "starla/eig.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include "drivers/api/enums.hpp"
#include "drivers/api/operator_internals.hpp"
#include "graphs/eigs/by_lobpcg.hpp"
#include "graphs/eigs/pencil.hpp"
#include "graphs/eigs/second_look.hpp"
#include "graphs/solvers/kept_factors.hpp"
#include "starla/algebra.hpp"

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
  if (has_pairs) return gathered(core::Complex<core::Real<T>>{});
  return gathered(T{});
}

const char* interior_warning(core::Which which) {
  return which == core::Which::smallest_magnitude
             ? "the smallest magnitudes may lie inside the spectrum, where a Krylov method can miss some"
             : "imaginary parts dominate the spectrum, so a Krylov method can miss values with a more extreme real "
               "part";
}

/// Appends a pair, and returns its residual over its bound.
double add_pair(Eigenpairs& result, core::Number value, double residual, double bound) {
  if (!std::isfinite(std::abs(value))) throw core::NumericalError("an eigenvalue overflows f64");
  result.values.push_back(value);
  result.residuals.push_back(residual);
  result.pair_converged.push_back(residual <= bound);
  result.converged = result.converged && residual <= bound;
  return residual == 0 ? 0 : residual / bound;
}

/// These return the worst such ratio.
template <class T>
double take_pairs(const Operator& a, const core::RuledPairs<T>& found, bool vectors, Eigenpairs& result) {
  double ratio = 0;
  for (std::size_t k = 0; k < found.values.size(); ++k)
    ratio = std::max(ratio, add_pair(result, found.values[k], found.residuals[k], found.bounds[k]));
  if (!vectors) return ratio;
  const auto& runtime = detail::Internals::of(a).runtime;
  const bool is_real =
      std::ranges::all_of(found.vectors.numbers(), [](core::Number entry) { return entry.imag() == 0; });
  result.vectors = is_real
                       ? detail::matrix_of(runtime, core::HostMatrix<T>::copy_of(found.vectors.view()), a.precision())
                       : detail::matrix_of(runtime, found.vectors, io::precision_for<core::Complex<core::Real<T>>>);
  return ratio;
}

template <class T>
double take_pairs(const Operator& a, const core::Eigenpairs<T>& found, const core::EigenGoal& goal, bool vectors,
                  Eigenpairs& result) {
  std::vector<Index> order(found.values.size());
  std::iota(order.begin(), order.end(), 0);
  const core::Score score = core::score_for(goal.which);
  std::stable_sort(order.begin(), order.end(),
                   [&](Index x, Index y) { return score(found.values[x]) > score(found.values[y]); });
  order.resize(goal.count);
  result.converged = found.finished || goal.count == 0;
  double ratio = 0;
  for (const Index k : order)
    ratio = std::max(ratio, add_pair(result, found.values[k], found.residuals[k], found.bounds[k]));
  result.products = found.products;
  result.restarts = found.restarts;
  result.filter_degree = found.filter_degree;
  if (vectors)
    result.vectors =
        goal.count > 0 ? eigenvectors(a, found, order) : detail::matrix_of(a, core::Vectors<T>({a.rows(), 0}, 1));
  if (found.is_interior) result.report.warnings.emplace_back(interior_warning(goal.which));
  return ratio;
}

/// Nothing where the operator itself is the one to iterate on.
template <class T>
std::optional<core::RuledPairs<T>> pairs_of_pencil(const Operator& a, const core::EigenGoal& goal,
                                                   const EigOptions& eig, Eigenpairs& result, core::SolveLog& log) {
  core::Pencil<T> pencil(detail::core_of<T>(a), eig.mass ? detail::core_of<T>(*eig.mass) : nullptr, goal);
  if (eig.shift) {
    pencil.shift_by(goal.hermitian ? eig.shift->real() : *eig.shift);
  } else if (eig.method != EigMethod::automatic || !pencil.try_to_shift()) {
    if (!eig.mass) return std::nullopt;
    pencil.invert_mass();
  }
  core::RuledPairs<T> pairs = pencil.solve();
  const bool is_accurate = std::ranges::equal(pairs.residuals, pairs.bounds, std::less_equal());
  if (!eig.shift && !eig.mass && !is_accurate && pencil.search().finished) return std::nullopt;
  log = pencil.log();
  result.converged = pencil.search().finished && log.failure.empty();
  std::tie(result.products, result.restarts) = std::pair(pencil.search().products, pencil.search().restarts);
  if (!log.failure.empty()) log.warnings.push_back(log.failure);
  if (pencil.search().is_interior) log.warnings.emplace_back(interior_warning(goal.which));
  return pairs;
}

template <class T>
Eigenpairs solve(const Operator& a, const core::Operator<T>& typed, const core::EigenGoal& goal, const EigOptions& eig,
                 const Options& options) {
  const long double gain = core::typical_gain(typed, options.seed);
  if (options.isolated) core::forget_factors();
  std::optional<core::RuledPairs<T>> ruled;
  core::Eigenpairs<T> found;
  core::SecondLook<T> look;
  core::SolveLog log;
  Eigenpairs result{.converged = true};
  const bool is_lobpcg = eig.method == EigMethod::lobpcg;
  auto preconditioning = detail::in_core(eig.preconditioner);
  result.report = detail::operands_of(typed).run(goal.hermitian ? "lanczos" : "arnoldi", options, 0, [&] {
    const bool is_plain = !eig.shift && !eig.mass;
    if (goal.count > 0 && eig.method == EigMethod::automatic && is_plain) ruled = core::eigenpairs_by_rule(typed, goal);
    if (ruled) look.warning = core::doubt_about(typed, goal, *ruled);
    if (goal.count > 0 && !ruled) ruled = pairs_of_pencil<T>(a, goal, eig, result, log);
    if (goal.count == 0 || ruled) return;
    found = is_lobpcg ? core::eigenpairs_by_lobpcg(typed, gain, goal, preconditioning)
                      : core::eigenpairs(typed, gain, goal);
    look = core::second_look(detail::core_of<T>(a), gain, goal, found, eig.method == EigMethod::automatic);
  });
  if (is_lobpcg) result.report.method = "lobpcg";
  if (preconditioning > core::Preconditioning::none)
    result.report.method += std::string("+") + core::preconditioning_names[static_cast<int>(preconditioning)];
  if (ruled)
    result.report.method = log.methods.empty() ? typed.traits().name : fmt::format("{}", fmt::join(log.methods, "+"));
  detail::append(result.report.warnings, log.warnings);
  if (look.better) {
    ruled = std::move(look.better);
    result.report.method += std::string("+") + look.method;
    std::tie(result.products, result.restarts) = std::pair(found.products, found.restarts);
  }
  if (!look.warning.empty()) result.report.warnings.push_back(look.warning);
  if (goal.hermitian && !core::acts_hermitian(typed, options.seed))
    result.report.warnings.emplace_back(core::uneven_triangles);
  detail::note_strict(options, "eigenvalues", result.report);
  typed.list_warnings(result.report.warnings);
  const double ratio =
      ruled ? take_pairs(a, *ruled, eig.vectors, result) : take_pairs(a, found, goal, eig.vectors, result);
  if (options.check) result.report.check = Check{ratio};
  return result;
}

/// That of A, M and the shift together.
Precision pencil_precision(const Operator& a, const EigOptions& eig) {
  if (eig.method == EigMethod::lobpcg && (eig.shift || eig.mass))
    throw Error(Error::Kind::input, "LOBPCG takes neither a shift nor a mass matrix");
  if (eig.shift && !std::isfinite(std::abs(*eig.shift))) throw Error(Error::Kind::input, "the shift is not finite");
  if (eig.mass && (eig.mass->rows() != a.rows() || eig.mass->cols() != a.cols())) {
    throw Error(Error::Kind::input, fmt::format("A is {}x{} and the mass matrix is {}x{}, but they need the same shape",
                                                a.rows(), a.cols(), eig.mass->rows(), eig.mass->cols()));
  }
  const Precision both = eig.mass ? promoted_precision(a.precision(), eig.mass->precision()) : a.precision();
  return eig.shift && eig.shift->imag() != 0 && !a.is_hermitian() ? promoted_precision(both, Precision::c64) : both;
}

Eigenpairs eig_in_one_precision(const Operator& a, const EigOptions& eig, const Options& options) {
  const auto acts_hermitian = [&](const auto& typed) { return core::acts_nearly_hermitian(typed, options.seed); };
  const core::EigenGoal goal{
      .count = eig.count.value_or(std::min<Index>(a.rows(), 6)),
      .which = detail::in_core(eig.which),
      .hermitian = eig.method >= EigMethod::lanczos ? detail::call(a, acts_hermitian)
                                                    : eig.method == EigMethod::automatic && a.is_hermitian(),
      .tolerance = detail::tolerance_for(
          eig.tolerance, io::with_type(a.precision(), []<class T>(T) { return core::default_tolerance<T>; })),
      .max_restarts = eig.max_restarts,
      .seed = options.seed};
  if (goal.count < 0 || goal.count > a.rows()) {
    throw Error(Error::Kind::input, fmt::format("{} eigenvalues were asked for, and an operator of order {} has {}",
                                                goal.count, a.rows(), a.rows()));
  }
  if (goal.max_restarts < 0) throw Error(Error::Kind::input, "the number of restarts cannot be negative");
  if (eig.method >= EigMethod::lanczos && !goal.hermitian) {
    throw Error(Error::Kind::input,
                fmt::format("{} needs a Hermitian operator, and {} is not",
                            eig.method == EigMethod::lanczos ? "Lanczos" : "LOBPCG", detail::Internals::of(a).name));
  }
  if (eig.method != EigMethod::lobpcg && eig.preconditioner > Preconditioner::none)
    throw Error(Error::Kind::input, "a preconditioner is for LOBPCG alone");
  return detail::call(a, [&](const auto& typed) { return solve(a, typed, goal, eig, options); });
}

}  // namespace

Eigenpairs eig(const Operator& a, const EigOptions& eig, const Options& options) {
  detail::require_square(a);
  const Precision precision = pencil_precision(a, eig);
  EigOptions wanted = eig;
  if (eig.mass) wanted.mass = promoted(*eig.mass, precision);
  return eig_in_one_precision(promoted(a, precision), wanted, options);
}

}  // namespace starla
