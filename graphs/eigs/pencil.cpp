#include "graphs/eigs/pencil.hpp"

#include "graphs/eigh/schur_form.hpp"
#include "graphs/operators/algebra.hpp"
#include "graphs/operators/direct.hpp"
#include "graphs/operators/exact.hpp"
#include "graphs/solvers/factorise.hpp"
#include "graphs/solvers/judge.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

template <class T> void normalise_columns(const Vectors<T>& x) {
  Numbers factors;
  for (const double norm : column_norms(x)) factors.emplace_back(1 / norm);
  scale_columns({}, x, factors, x);
}

template <class T> Vectors<T> combined(const Vectors<T>& x, const HostMatrix<Wide<T>>& z) {
  Vectors<T> y = x.another(z.cols());
  multiply({}, x, z, y);
  return y;
}

/// An LU of a graded B may solve far less accurately than the search assumes, and no Ritz residual would show that. So
/// a probe judges it, and where that fails, every product takes a step of refinement.
template <class T>
OperatorPtr<T> accurate_inverse(const OperatorPtr<T>& b, const OperatorPtr<T>& inverse, const Request& request) {
  const auto is_lu = [](const std::string& method) { return method == "lu" || method == "sparse-lu"; };
  if (request.log->is_iterative || std::ranges::none_of(request.log->methods, is_lu)) return inverse;
  const Vectors<T> z({b->rows(), 1}, block_rows_for(*b, 1));
  fill_random(z, request.seed);
  const Accuracy found = judge_solution(*b, Op::none, {}, z, times(*inverse, z), z.another(), request.seed);
  if (!(found.componentwise > std::max(request.tolerance, 4 * rounding_level<T>(b->rows())))) return inverse;
  const OperatorPtr<T> residual = sum<T>({scalar_operator<T>(b->rows(), 1), scaled<T>(-1, product<T>({b, inverse}))});
  return sum<T>({inverse, product<T>({inverse, residual})});
}

Request with_solver(Request request, Solver solver) {
  request.solver = solver;
  return request;
}

Request with_new_log(Request request) {
  request.log = std::make_shared<SolveLog>();
  return request;
}

}  // namespace

template <class T>
Pencil<T>::Pencil(const Eigenproblem<T>& problem)
    : problem_(problem),
      request_{.tolerance = std::max(problem.goal.tolerance / 1000, 30 * epsilon<T>), .seed = problem.goal.seed} {}

template <class T> Factor<T> Pencil<T>::mass_factor() const try {
  const OperatorPtr<T>& m = problem_.m;
  if (m->traits().is_diagonal) {
    const Numbers entries = diagonal_of_part(*m, 0).value_or(Numbers());
    const auto fault = std::ranges::find_if(entries, [](Number entry) { return entry.real() <= 0; });
    if (fault != entries.end())
      throw Indefinite(fmt::format("row {} of its diagonal is not positive", fault - entries.begin() + 1));
  }
  if (m->traits().is_diagonal || m->kind() == Kind::definite || problem_.has_balanced_mass)
    return factorise(m, request_);
  const Request definite = with_solver(request_, Solver::cholesky);
  if (std::optional<Factor<T>> factor = sparse_factor(m, definite, SparseBudget::quick)) return *factor;
  Factor<T> factor = factorise(m, is_quick_to_factor(*m) ? definite : with_solver(request_, Solver::cg));
  typical_gain(*factor.inverse, request_.seed);  // only a solve shows CG a negative direction
  return factor;
} catch (const NumericalError& error) {
  throw NumericalError(fmt::format("the mass matrix must be positive definite, but {}", error.what()));
}

template <class T> void Pencil<T>::require_definite_mass() const {
  if (problem_.m && problem_.m->kind() != Kind::definite && !problem_.has_balanced_mass) Pencil(problem_).mass_factor();
}

template <class T> void Pencil<T>::transform(const OperatorPtr<T>& inverse, std::optional<Number> sigma) {
  pole_ = sigma;
  if (sigma) request_.log->methods.insert(request_.log->methods.begin(), "shift-invert");
  transformed_ = problem_.m ? product<T>({inverse, sigma ? problem_.m : problem_.a}) : inverse;
  gain_ = typical_gain(*transformed_, request_.seed);
}

template <class T> void Pencil<T>::invert_mass() { transform(mass_factor().inverse, std::nullopt); }

template <class T> void Pencil<T>::factor_at(Number sigma) {
  const OperatorPtr<T> b = problem_.shifted(sigma);
  request_ = with_new_log(request_);
  const std::optional<Factor<T>> sparse =
      b->traits().is_diagonal ? std::nullopt : sparse_factor(b, request_, SparseBudget::generous);
  transform(accurate_inverse(b, (sparse ? *sparse : factorise(b, request_)).inverse, request_), sigma);
}

template <class T> double Pencil<T>::typical_value() const {
  return static_cast<double>(typical_gain(*problem_.a, request_.seed) /
                             (problem_.m ? typical_gain(*problem_.m, request_.seed) : 1));
}

/// On the side on which no value is wanted, if there is one.
template <class T> Number Pencil<T>::away_from_target(double distance) const {
  return *problem_.shift + (problem_.goal.which == Which::smallest_real ? distance : -distance);
}

template <class T> void Pencil<T>::shift() {
  const Number sigma = *problem_.shift;
  require_definite_mass();
  try {
    try {
      factor_at(sigma);
    } catch (const Singular& evidence) {
      const double step = std::pow(epsilon<T>, 0.75) * std::max(std::abs(sigma), typical_value());
      const bool is_rounded_away = sigma != 0.0 && std::abs(sigma) < step;
      if (evidence.is_exact && !is_rounded_away) throw;
      factor_at(away_from_target(2 * step));
    }
  } catch (const Singular& evidence) {
    throw NumericalError(fmt::format(
        "the shift {} is an eigenvalue, so move it a little; shifted, {}",
        sigma.imag() == 0 ? fmt::format("{}", sigma.real()) : fmt::format("{}{:+}i", sigma.real(), sigma.imag()),
        evidence.what()));
  }
}

template <class T> bool Pencil<T>::try_to_shift(SparseBudget budget) {
  const EigenGoal goal = problem_.goal;
  const Index order = problem_.a->rows();
  const bool wants_lowest = goal.hermitian && goal.which == Which::smallest_real;
  const bool is_urgent = problem_.m || budget == SparseBudget::generous;
  const bool is_whole_space_quick = order < tuning().shift_order;
  if ((!wants_lowest && goal.which != Which::smallest_magnitude) || (!is_urgent && is_whole_space_quick)) return false;
  require_definite_mass();
  const auto attempt = [&](double sigma, bool must_be_definite) {
    const OperatorPtr<T> b = problem_.shifted(sigma);
    const Request request =
        with_new_log(with_solver(request_, must_be_definite ? Solver::cholesky : Solver::automatic));
    std::optional<Factor<T>> factor;
    try {
      factor = sparse_factor(b, request, budget);
      const bool needs_factor = is_urgent || (!wants_lowest && order > tuning().whole_space_order);
      if (!factor && needs_factor && is_quick_to_factor(*b)) factor = direct_factor(*b, request);
      if (!factor) return std::optional(false);
      typical_gain(*factor->inverse, goal.seed);
    } catch (const NumericalError&) {
      return std::optional<bool>();
    }
    if (!request.log->warnings.empty() && sigma == 0) return std::optional<bool>();  // A is as good as singular
    request_.log = request.log;
    problem_.shift = sigma;
    problem_.goal.which = Which::largest_magnitude;
    transform(accurate_inverse(b, factor->inverse, request), sigma);
    return std::optional(true);
  };
  if (const std::optional<bool> has_shifted = attempt(0, wants_lowest)) return *has_shifted;
  // A is singular. The pivots of a Hermitian A prove that no value lies further down than this shift.
  const bool has_shifted =
      attempt(typical_value() * (sizeof(Real<T>) == 8 ? -1e-6 : -1e-3), goal.hermitian).value_or(false);
  if (has_shifted && !goal.hermitian) problem_.shift = 0;
  return has_shifted;
}

template <class T> Numbers Pencil<T>::values_of(Numbers images) const {
  for (Number& value : images) value = pole_ ? *pole_ + 1.0 / value : value;
  return images;
}

/// Beside the shift, the search has found the values that are nearest to the pole. This tells whether those reach far
/// enough to include the ones that are nearest to the shift.
template <class T> bool Pencil<T>::has_found_all() const {
  const Numbers values = values_of(search_.values);
  double reach = 0;
  for (const Number value : values) reach = std::max(reach, std::abs(value - *pole_));
  return std::ranges::all_of(problem_.best_of(values), [&](Index k) {
    return std::abs(values[k] - *problem_.shift) + 1.5 * std::abs(*pole_ - *problem_.shift) <= reach;
  });
}

template <class T> void Pencil<T>::search() {
  const EigenGoal& goal = problem_.goal;
  const Index order = problem_.a->rows();
  EigenGoal inner = goal;
  inner.hermitian = goal.hermitian && !problem_.m;
  inner.tolerance = std::max(goal.tolerance / (problem_.m ? 100 : 10), std::min(goal.tolerance, 30 * epsilon<T>));
  for (Index extra = pole_ == problem_.shift ? 0 : 4;; extra *= 4) {
    inner.count = std::min(goal.count + extra, order);
    const Eigenpairs<T> before = std::exchange(search_, eigenpairs(*transformed_, gain_, inner));
    search_.products += before.products;
    search_.restarts += before.restarts;
    constexpr Index cluster = 64;  // so many further values at one distance are one repeated value
    if (extra == 0 || extra >= cluster || inner.count == order || !search_.finished || has_found_all()) break;
  }
  request_.note(inner.hermitian ? "lanczos" : "arnoldi");
}

/// The norm of the transformed operator over the least of the wanted images.
template <class T> double Pencil<T>::spread() const {
  const double largest = std::max(static_cast<double>(gain_), std::abs(search_.values.front()));
  return largest / std::abs(search_.values[problem_.goal.count - 1]);
}

/// In the inner product of M, in which the transformed operator is Hermitian. Nothing if the vectors are dependent.
template <class T> std::optional<std::pair<Vectors<T>, Numbers>> Pencil<T>::rayleigh_ritz(Vectors<T> x) const {
  const double unit = problem_.m ? unit_scale<T>(typical_gain(*problem_.m, request_.seed)) : 1;
  for (int pass = 0; pass < 2; ++pass) {
    Numbers factors = column_dots(x, times_mass(x));
    for (Number& factor : factors) factor = 1 / std::sqrt(factor.real() * unit);
    scale_columns({}, x, factors, x);
    Schur<Wide<T>> overlaps = schur_form(gram(x, times_mass(x)), true);
    if (!(real(overlaps.t(0, 0)) > epsilon<T> * real(overlaps.t(x.cols() - 1, x.cols() - 1)))) return std::nullopt;
    for_each_entry(Cpu{}, overlaps.z.shape(),
                   [&](Index i, Index j) { overlaps.z(i, j) = overlaps.z(i, j) / std::sqrt(real(overlaps.t(j, j))); });
    x = combined(x, overlaps.z);
  }
  const Schur<Wide<T>> projected = schur_form(gram(times_mass(x), times(*transformed_, x)), true);
  return std::pair(combined(x, projected.z), projected.values());
}

template <class T> EigenOutcome<T> Pencil<T>::outcome() {
  Vectors<T> x = search_.vectors;
  Numbers images = search_.values;
  // One more step damps the stiff components, which dominate the residual of the pencil.
  if (pole_ && problem_.goal.which == Which::largest_magnitude && spread() * epsilon<T> < 1e-3)
    x = times(*transformed_, x, {.alpha = unit_scale<T>(gain_)});
  bool are_lost = false;
  if (problem_.goal.hermitian) {
    normalise_columns(x);
    const auto projected = rayleigh_ritz(x);
    are_lost = !projected;
    if (projected) std::tie(x, images) = *projected;
    for (Number& image : images) image.imag(0);
  }
  const Numbers values = values_of(images);
  Eigenproblem<T> solved = problem_;
  solved.shift = pole_;
  const Gauge<T> gauge(solved, typical_gain(*problem_.a, request_.seed));
  EigenOutcome<T> result{.pairs = {}, .log = *request_.log, .search = search_};
  if (pole_) result.log.warnings.clear();  // a nearly singular factor does no harm here
  for (const Index k : problem_.best_of(values)) {
    Pair& pair = result.pairs.emplace_back(gauge(values[k], unpacked_vector(x, images, k)));
    const auto nearest =
        std::ranges::min_element(search_.values, {}, [&](Number image) { return std::abs(image - images[k]); });
    pair.error = search_.error_of(nearest - search_.values.begin());
    if (are_lost) pair.bound = 0;  // no residual proves a vector that repeats the others
    if (pole_) pair.error = pair.error / std::abs(images[k]) / std::abs(images[k]) + epsilon<T> * std::abs(*pole_);
  }
  return result;
}

// A value that is far nearer to the pole than the others drowns them in its rounding errors. The pole then moves away.
template <class T> EigenOutcome<T> Pencil<T>::solve() {
  constexpr int most_moves = 3;
  constexpr double comfortable = 32;
  for (int moves = 0;; ++moves) {
    search();
    const bool may_move = pole_ && moves < most_moves && search_.finished &&
                          problem_.goal.which != Which::smallest_magnitude && spread() > 2 * comfortable;
    if (!may_move || 4 * epsilon<T> * spread() < problem_.goal.tolerance) {
      EigenOutcome<T> result = outcome();
      if (!may_move || result.has_converged()) return result;
    }
    // An image that is lost in rounding errors gives only a lower bound on the distance.
    const double image =
        std::max(std::abs(search_.values[problem_.goal.count - 1]), epsilon<T> * static_cast<double>(gain_));
    try {
      factor_at(away_from_target(1 / image / comfortable));
    } catch (const Singular&) {
      return outcome();
    }
  }
}

#define INSTANTIATE(T) template class Pencil<T>;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
