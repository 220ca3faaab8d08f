#include "graphs/eigs/pencil.hpp"

#include <numeric>

#include "graphs/eigh/schur_form.hpp"
#include "graphs/operators/algebra.hpp"
#include "graphs/operators/direct.hpp"
#include "graphs/operators/exact.hpp"
#include "graphs/solvers/factorise.hpp"
#include "graphs/solvers/sparse_direct.hpp"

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

Request with_solver(Request request, Solver solver) {
  request.solver = solver;
  return request;
}

}  // namespace

template <class T>
Pencil<T>::Pencil(OperatorPtr<T> a, OperatorPtr<T> m, const EigenGoal& goal)
    : a_(std::move(a)),
      m_(std::move(m)),
      goal_(goal),
      request_{.tolerance = std::max(goal.tolerance / 1000, 30 * epsilon<T>), .seed = goal.seed} {
  if (m_ && !acts_hermitian(*m_, goal.seed)) throw std::invalid_argument("the mass matrix is not Hermitian");
}

template <class T> Factor<T> Pencil<T>::mass_factor() const try {
  if (m_->traits().is_diagonal) {
    const Numbers entries = diagonal_of_part(*m_, 0).value_or(Numbers());
    const auto fault = std::ranges::find_if(entries, [](Number entry) { return entry.real() <= 0; });
    if (fault != entries.end())
      throw Indefinite(fmt::format("row {} of its diagonal is not positive", fault - entries.begin() + 1));
  }
  if (m_->traits().is_diagonal || m_->kind() == Kind::definite) return factorise(m_, request_);
  const Request definite = with_solver(request_, Solver::cholesky);
  if (std::optional<Factor<T>> factor = sparse_factor(m_, definite, SparseBudget::quick)) return *factor;
  Factor<T> factor = factorise(m_, is_quick_to_factor(*m_) ? definite : with_solver(request_, Solver::cg));
  typical_gain(*factor.inverse, goal_.seed);  // only a solve shows CG a negative direction
  return factor;
} catch (const NumericalError& error) {
  throw NumericalError(fmt::format("the mass matrix must be positive definite, but {}", error.what()));
}

template <class T> OperatorPtr<T> Pencil<T>::shifted(Number sigma) const {
  return sigma == 0.0 ? a_ : sum<T>({a_, m_ ? scaled(-sigma, m_) : scalar_operator<T>(a_->rows(), -sigma)});
}

template <class T> void Pencil<T>::transform(const OperatorPtr<T>& inverse, std::optional<Number> sigma) {
  shift_ = sigma;
  if (sigma) request_.log->methods.insert(request_.log->methods.begin(), "shift-invert");
  transformed_ = m_ ? product<T>({inverse, sigma ? m_ : a_}) : inverse;
  if (!sigma || !m_ || m_->kind() == Kind::definite) return;
  const SolveLog before = *request_.log;
  mass_factor();
  *request_.log = before;  // it was only a test
}

template <class T> void Pencil<T>::invert_mass() { transform(mass_factor().inverse, std::nullopt); }

template <class T> void Pencil<T>::shift_by(Number sigma) {
  const OperatorPtr<T> b = shifted(sigma);
  OperatorPtr<T> inverse;
  try {
    const std::optional<Factor<T>> sparse =
        b->traits().is_diagonal ? std::nullopt : sparse_factor(b, request_, SparseBudget::generous);
    inverse = (sparse ? *sparse : factorise(b, request_)).inverse;
  } catch (const Singular& evidence) {
    throw NumericalError(fmt::format(
        "the shift {} is an eigenvalue, so move it a little; shifted, {}",
        sigma.imag() == 0 ? fmt::format("{}", sigma.real()) : fmt::format("{}{:+}i", sigma.real(), sigma.imag()),
        evidence.what()));
  }
  transform(inverse, sigma);
}

template <class T> bool Pencil<T>::try_to_shift() {
  const bool wants_lowest = goal_.hermitian && goal_.which == Which::smallest_real;
  constexpr Index few = 800;  // a basis of the whole space is quick
  if ((!wants_lowest && goal_.which != Which::smallest_magnitude) || (!m_ && a_->rows() < few)) return false;
  const auto attempt = [&](double sigma, bool must_be_definite) {
    const OperatorPtr<T> b = shifted(sigma);
    Request request = with_solver(request_, must_be_definite ? Solver::cholesky : Solver::automatic);
    request.log = std::make_shared<SolveLog>();
    std::optional<Factor<T>> factor;
    try {
      factor = sparse_factor(b, request, SparseBudget::quick);
      const bool needs_factor = m_ || (!wants_lowest && a_->rows() > 3000);
      if (!factor && needs_factor && is_quick_to_factor(*b)) factor = direct_factor(*b, request);
      if (!factor) return std::optional(false);
      typical_gain(*factor->inverse, goal_.seed);
    } catch (const NumericalError&) {
      return std::optional<bool>();
    }
    // A null vector would drown the others.
    if (!request.log->warnings.empty() && sigma == 0) return std::optional<bool>();
    request_.log->methods = request.log->methods;
    transform(factor->inverse, sigma);
    goal_.which = Which::largest_magnitude;
    return std::optional(true);
  };
  if (const std::optional<bool> outcome = attempt(0, wants_lowest)) return *outcome;
  if (!goal_.hermitian) return false;
  // Just under a semidefinite spectrum. The pivots prove that no value lies further down.
  const long double scale = typical_gain(*a_, goal_.seed) / (m_ ? typical_gain(*m_, goal_.seed) : 1);
  return attempt(static_cast<double>(scale) * (sizeof(Real<T>) == 8 ? -1e-6 : -1e-3), true).value_or(false);
}

/// In the inner product of M, in which the transformed operator is Hermitian.
template <class T> std::pair<Vectors<T>, Numbers> Pencil<T>::rayleigh_ritz(Vectors<T> x) const {
  const double unit = m_ ? unit_scale<T>(typical_gain(*m_, goal_.seed)) : 1;
  for (int pass = 0; pass < 2; ++pass) {
    Numbers factors = column_dots(x, times_mass(x));
    for (Number& factor : factors) factor = 1 / std::sqrt(factor.real() * unit);
    scale_columns({}, x, factors, x);
    Schur<Wide<T>> overlaps = schur_form(gram(x, times_mass(x)), true);
    if (!(real(overlaps.t(0, 0)) > 0)) throw NumericalError("the eigenvectors have not stayed independent");
    for_each_entry(Cpu{}, overlaps.z.shape(),
                   [&](Index i, Index j) { overlaps.z(i, j) = overlaps.z(i, j) / std::sqrt(real(overlaps.t(j, j))); });
    x = combined(x, overlaps.z);
  }
  const Schur<Wide<T>> projected = schur_form(gram(times_mass(x), times(*transformed_, x)), true);
  return {combined(x, projected.z), projected.values()};
}

template <class T> RuledPairs<T> Pencil<T>::solve() {
  EigenGoal inner = goal_;
  inner.hermitian = goal_.hermitian && !m_;
  inner.tolerance = std::max(goal_.tolerance / (m_ ? 100 : 10), std::min(goal_.tolerance, 30 * epsilon<T>));
  search_ = eigenpairs(*transformed_, typical_gain(*transformed_, goal_.seed), inner);
  request_.note(inner.hermitian ? "lanczos" : "arnoldi");
  Vectors<T> x = search_.vectors;
  Numbers images = search_.values;
  // One more step damps the stiff components, which dominate the residual of the pencil.
  if (shift_ && goal_.which == Which::largest_magnitude) x = times(*transformed_, x);
  if (goal_.hermitian) {
    normalise_columns(x);
    std::tie(x, images) = rayleigh_ritz(x);
  }

  std::vector<Index> order(images.size());
  std::iota(order.begin(), order.end(), 0);
  const auto value_of = [&](Index k) { return shift_ ? *shift_ + 1.0 / images[k] : images[k]; };
  std::ranges::stable_sort(order, {}, [&, score = score_for(goal_.which)](Index k) {
    return std::pair(-score(images[k]), -value_of(k).imag());
  });
  const auto a_gain = static_cast<double>(typical_gain(*a_, goal_.seed));
  const double m_gain = m_ ? static_cast<double>(typical_gain(*m_, goal_.seed)) : 1;
  RuledPairs<T> pairs{.vectors = HostMatrix<Complex<Real<T>>>({a_->rows(), goal_.count})};
  for (Index j = 0; j < goal_.count; ++j) {
    const Number value = pairs.values.emplace_back(value_of(order[j]));
    Numbers vector = normalised(unpacked_vector(x, images, order[j]));
    const Numbers weighted = m_ ? times(*m_, vector) : vector;
    Numbers residual = times(*a_, vector);
    double mass = 0;
    for (Index i = 0; i < a_->rows(); ++i) {
      residual[i] -= value * weighted[i];
      mass += (std::conj(vector[i]) * weighted[i]).real();
    }
    const double length = 1 / std::sqrt(mass);
    for (Number& entry : vector) entry *= length;
    pairs.vectors.paste(0, j, HostMatrix<Complex<Real<T>>>::column_of(vector).view());
    pairs.residuals.push_back(length * length_of(residual));
    const double size =
        std::max(std::abs(value), std::abs(value - shift_.value_or(0))) * std::max(m_gain, length_of(weighted));
    pairs.bounds.push_back(length * residual_bound<T>(goal_, size, a_gain + size));
  }
  return pairs;
}

#define INSTANTIATE(T) template class Pencil<T>;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
