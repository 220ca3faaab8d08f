#include "graphs/functions/krylov_functions.hpp"

#include <numeric>

#include "codelets/spectral/funm.hpp"
#include "graphs/eigh/schur_form.hpp"
#include "graphs/functions/projection.hpp"
#include "graphs/operators/exact.hpp"
#include "tasks/job.hpp"

namespace starla::core {
namespace {

/// Ends a method whose rounding errors alone would spoil the result. Its own estimate cannot see those.
struct LacksPrecision : std::exception {};

/// FP32 can give way to FP64 at any tolerance. FP64 gives up only beyond the default one.
template <class T> bool is_precise_enough(double rounding, double tolerance) {
  return rounding <= (sizeof(Real<T>) < 8 ? tolerance : std::max(tolerance, default_tolerance<T>));
}

/// The Chebyshev coefficients of exp(radius·(t − 1)), which are scaled Bessel functions, by Miller's recurrence.
std::vector<double> chebyshev_coefficients(double radius) {
  std::vector<double> terms(static_cast<std::size_t>(10 * std::sqrt(radius)) + 30);
  double ratio = 0;
  for (std::size_t k = terms.size() - 1; k > 0; --k)
    terms[k] = ratio = radius / (2 * static_cast<double>(k) + radius * ratio);
  terms[0] = 1;
  terms[1] *= 2;
  std::partial_sum(terms.begin(), terms.end(), terms.begin(), std::multiplies());
  const double sum = std::accumulate(terms.rbegin(), terms.rend(), 0.0);
  for (double& term : terms) term /= sum;
  return terms;
}

/// It needs no inner products, and its error has a bound. That is relative to exp of the interval's upper end, so it
/// gives up where the result is far smaller.
template <class T>
double chebyshev_exponential(const Operator<T>& a, Interval spectrum, double tolerance, const Vectors<T>& x,
                             const Vectors<T>& y) {
  const double centre = spectrum.low / 2 + spectrum.high / 2;
  const double radius = spectrum.high / 2 - spectrum.low / 2;
  if (!(radius > 1e-8 && radius < 1e8 && std::isnormal(static_cast<Real<T>>(std::exp(spectrum.high))))) return INFINITY;
  if (!is_precise_enough<T>(epsilon<T> * radius, tolerance)) return INFINITY;
  const std::vector<double> terms = chebyshev_coefficients(radius);
  std::vector<double> tails(terms.size() + 1);
  std::partial_sum(terms.rbegin(), terms.rend(), tails.rbegin() + 1);
  const std::vector<double> sizes = column_norms(x);

  Vectors<T> older = x.another();
  Vectors<T> newer = x.another();
  copy(x, newer);
  add({.alpha = terms[0]}, x, y);
  std::size_t degree = 0;
  double error = INFINITY;
  for (const double goal : {tolerance / 300, epsilon<T>}) {
    while (degree + 1 < terms.size() && tails[degree + 1] > goal) {
      a.apply({.alpha = (degree == 0 ? 1 : 2) / radius, .beta = degree == 0 ? 0. : -1.}, newer, older, centre);
      std::swap(older, newer);
      add({terms[++degree], 1}, newer, y);
    }
    const std::vector<double> results = column_norms(y);
    const double bound = tails[degree + 1] + epsilon<T> * static_cast<double>(degree);
    error = 0;
    for (Index j = 0; j < x.cols(); ++j) {
      if (sizes[j] > 0) error = std::isfinite(results[j]) ? std::max(error, bound * sizes[j] / results[j]) : INFINITY;
    }
    if (error <= tolerance) break;
  }
  add({.alpha = std::exp(spectrum.high)}, y, y);
  return error;
}

Numbers first_column(const SmallMatrix& a) { return a.block(0, 0, a.rows(), 1).numbers(); }

/// In time steps, each as long as its share of the tolerance allows. The next term of the expansion estimates the error
/// (Saad, 1992).
template <class T>
double stepped_exponential(Projection<T>& krylov, Index steps, double tolerance, const Vectors<T>& x,
                           const Vectors<T>& y) {
  constexpr double shortest_step = 1e-5;
  copy(x, y);
  long double growth = 0;  // as a logarithm, while y keeps a norm near 1
  double error = 0;
  // NOLINTNEXTLINE(bugprone-float-loop-counter): the last step is what is left
  for (double left = 1, step = 1; left > 0; left -= step, step *= 1.5) {
    const double norm = krylov.start(y);
    if (norm == 0) return 0;
    krylov.grow(steps);
    const Index m = krylov.size();
    const SmallMatrix h = SmallMatrix::copy_of(krylov.corner(m + 1).view());
    if (!is_precise_enough<T>(epsilon<T> * largest_magnitude(h.numbers()), tolerance)) throw LacksPrecision();
    const double mean = h(0, 0).re;
    for (step = std::min(step, left);; step *= 0.7) {
      if (step < shortest_step && step < left) return INFINITY;
      SmallMatrix exponent = h;
      for_each_entry(Cpu{}, h.shape(),
                     [&](Index i, Index j) { exponent(i, j) = (h(i, j) - (i == j && i < m ? mean : 0)) * step; });
      Numbers coefficients = first_column(small_exponential(exponent));
      const double next = std::abs(coefficients.back());
      coefficients.pop_back();
      const double length = length_of(coefficients);
      if (!std::isnormal(length) || !(next <= length * tolerance * step / 2)) continue;
      error += next / length;
      growth += std::log(norm) + std::log(length) + mean * step;
      krylov.combine(1, normalised(coefficients), y);
      break;
    }
  }
  if (growth > std::log(std::numeric_limits<Real<T>>::max())) throw NumericalError("the exponential overflows");
  add({.alpha = static_cast<double>(std::exp(growth))}, y, y);
  return error;
}

/// f(H)·e₁. `largest` is the largest eigenvalue of the operator, for a floor.
template <class T>
Numbers projected_function(const MatrixFunction& f, const HostMatrix<Wide<T>>& h, bool is_hermitian, double largest) {
  if (!is_hermitian) {
    SmallMatrix result;
    job().on_every_rank([&] { result = small_function(f, SmallMatrix::copy_of(h.view()), {.rounding = epsilon<T>}); });
    return first_column(result);
  }
  const Schur<Wide<T>> schur = schur_form(h, true);
  const Numbers values = schur.values();
  const double share = eigenvalue_noise<T>(h.rows());
  if (!f.floor && values.front().real() < -share * largest_magnitude(values)) f.refuse(values.front());
  if (!is_precise_enough<T>(rounding_error<T>(f, values), f.tolerance)) throw LacksPrecision();
  Numbers weights = images(f, values, share, largest);
  for (Index k = 0; k < h.rows(); ++k) weights[k] *= std::conj(as_number(schur.z(0, k)));
  return (schur.z * HostMatrix<Wide<T>>::column_of(weights)).numbers();
}

/// Of a Hermitian operator. It starts from a random vector, since a given one may have no part in that eigenvalue.
template <class T>
double largest_eigenvalue(Projection<T>& krylov, Index steps, double tolerance, const Vectors<T>& like) {
  const Vectors<T> z = like.another(1);
  fill_random(z, 0);
  krylov.start(z);
  const Index most = std::min<Index>(z.rows(), 1000);
  for (double before = 0;; steps = std::min(2 * steps, most)) {
    krylov.grow(steps);
    const double now = schur_form(krylov.corner(krylov.size()), true).values().back().real();
    if (krylov.is_exact() || steps == most || std::abs(now - before) <= tolerance * std::abs(now)) return now;
    before = now;
  }
}

/// The basis grows by half until the result settles.
template <class T>
double grown_function(const MatrixFunction& f, Projection<T>& krylov, Index steps, bool is_hermitian, double largest,
                      const Vectors<T>& x, const Vectors<T>& y) {
  const double norm = krylov.start(x);
  if (norm == 0) return clear(y), 0;
  const Index most = std::min<Index>(x.rows(), is_hermitian ? 2000 : 600);
  Numbers before;
  for (;; steps = std::min(steps + steps / 2, most)) {
    krylov.grow(steps);
    Numbers now;
    std::exception_ptr refusal;
    try {
      now = projected_function<T>(f, krylov.corner(krylov.size()), is_hermitian, largest);
    } catch (const NumericalError&) {
      // The Ritz values of a nonnormal matrix can stray outside the domain for a while.
      if (is_hermitian) throw;
      refusal = std::current_exception();
    }
    before.resize(now.size());
    std::ranges::transform(before, now, before.begin(), std::minus());
    const double floor = f.kind == MatrixFunction::Kind::log ? 30 * epsilon<T> / f.tolerance : 0;  // log I = 0
    const double error =
        krylov.is_exact() ? 0 : (now.empty() ? INFINITY : length_of(before) / std::max(length_of(now), floor));
    if (!is_hermitian && (error <= f.tolerance || steps == most)) {
      const Numbers values = schur_form(krylov.corner(krylov.size()), false).values();
      if (!is_precise_enough<T>(rounding_error<T>(f, values), f.tolerance)) throw LacksPrecision();
    }
    if (refusal && krylov.is_exact()) std::rethrow_exception(refusal);
    if (error <= f.tolerance) krylov.combine(norm, now, y);
    if (error <= f.tolerance || steps == most) return error;
    before = now;
  }
}

}  // namespace

template <class T>
KrylovOutcome apply_by_krylov(const MatrixFunction& f, const Operator<T>& a, bool is_hermitian, const Vectors<T>& x,
                              const Vectors<T>& y) {
  const bool is_exp = f.kind == MatrixFunction::Kind::exp;
  if (const std::optional<Interval> spectrum = is_exp && a.is_hermitian() ? a.spectrum() : std::nullopt) {
    if (const double error = chebyshev_exponential(a, *spectrum, f.tolerance, x, y); error <= f.tolerance)
      return {"chebyshev", error};
  }
  const Index steps = std::min<Index>(a.rows(), is_exp ? 40 : 16);
  Projection<T> krylov(a, steps);
  KrylovOutcome all{is_hermitian ? "lanczos" : "arnoldi", 0};
  const double largest = f.floor ? largest_eigenvalue(krylov, steps, f.tolerance, x) : 0;
  try {
    for (Index j = 0; j < x.cols() && all.error <= f.tolerance; ++j) {
      const Vectors<T> from = x.columns(j, 1);
      const Vectors<T> to = y.columns(j, 1);
      const double error = is_exp ? stepped_exponential(krylov, steps, f.tolerance, from, to)
                                  : grown_function(f, krylov, steps, is_hermitian, largest, from, to);
      all.error = error <= all.error ? all.error : error;
    }
  } catch (const LacksPrecision&) {
    return {all.method, INFINITY, true};
  }
  return all;
}

#define INSTANTIATE(T)                                                                                       \
  template KrylovOutcome apply_by_krylov(const MatrixFunction&, const Operator<T>&, bool, const Vectors<T>&, \
                                         const Vectors<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
