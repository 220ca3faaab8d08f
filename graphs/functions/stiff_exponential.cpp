#include "graphs/functions/stiff_exponential.hpp"

#include "codelets/backend/host_solvers.hpp"
#include "graphs/base/probes.hpp"
#include "graphs/eigh/schur_form.hpp"
#include "graphs/functions/projection.hpp"
#include "graphs/operators/algebra.hpp"
#include "graphs/operators/exact.hpp"
#include "graphs/operators/sparse_form.hpp"
#include "graphs/solvers/sparse_direct.hpp"

namespace starla::core {
namespace {

/// Gershgorin's bound on the real parts of the eigenvalues, from the rows or from the columns.
template <class W> double bound_on_growth(const Csr<W>& a) {
  std::vector<double> rows(a.shape.rows);
  std::vector<double> columns(a.shape.rows);
  a.for_each_entry([&](Index i, Index j, W value) {
    const double share = i == j ? real(value) + std::abs(imag(value)) : std::abs(as_number(value));
    rows[i] += share;
    columns[j] += share;
  });
  return std::min(std::ranges::max(rows), std::ranges::max(columns));
}

/// exp(σ·I − H⁻¹)·e₁. It goes through the eigenvectors, since H may be singular to working precision.
Numbers exponential_of_inverse(const HostMatrix<Complex<double>>& h, bool is_hermitian, double pole) {
  const Schur<Complex<double>> schur = schur_form(h, is_hermitian);
  const HostMatrix<Complex<double>> vectors = is_hermitian ? schur.z : schur.z * schur.eigenvectors();
  Numbers weights = inverse_of(vectors).block(0, 0, h.rows(), 1).numbers();
  const Numbers values = schur.values();
  // The eigenvalues of the inverse lie to the right of 0. Those to its left stand for the fastest decays.
  for (Index k = 0; k < h.rows(); ++k) weights[k] *= values[k].real() > 0 ? std::exp(pole - 1.0 / values[k]) : 0;
  return (vectors * HostMatrix<Complex<double>>::column_of(weights)).numbers();
}

/// With one pole σ. It tells whether every column has settled.
template <class W>
bool exponential_with_pole(const OperatorPtr<W>& a, bool is_hermitian, double pole, double tolerance,
                           const Vectors<W>& x, const Vectors<W>& y) {
  const OperatorPtr<W> shifted = sum<W>({scalar_operator<W>(a->rows(), pole), scaled(-1, a)});
  const std::optional<Factor<W>> factor =
      sparse_factor(shifted, {.solver = is_hermitian ? Solver::cholesky : Solver::automatic}, SparseBudget::generous);
  if (!factor) return false;
  const Index first_steps = std::min<Index>(a->rows(), 16);
  const Index most_steps = std::min<Index>(a->rows(), 200);
  Projection<W> krylov(*factor->inverse, first_steps);
  for (Index j = 0; j < x.cols(); ++j) {
    const double norm = krylov.start(x.columns(j, 1));
    Numbers now{0};
    for (Index steps = first_steps; norm > 0; steps = std::min(steps + steps / 2, most_steps)) {
      krylov.grow(steps);
      const auto h = HostMatrix<Complex<double>>::copy_of(krylov.corner(krylov.size()).view());
      Numbers change = std::exchange(now, exponential_of_inverse(h, is_hermitian, pole));
      change.resize(now.size());
      std::ranges::transform(change, now, change.begin(), std::minus());
      if (krylov.is_exact() || (steps > first_steps && length_of(change) <= tolerance * length_of(now))) break;
      if (steps == most_steps) return false;
    }
    norm > 0 ? krylov.combine(norm, now, y.columns(j, 1)) : clear(y.columns(j, 1));
  }
  return true;
}

}  // namespace

template <class W>
double stiff_exponential(const OperatorPtr<W>& a, bool is_hermitian, double tolerance, const Vectors<W>& x,
                         const Vectors<W>& y) try {
  const std::optional<Csr<W>> entries = sparse_form(a);
  if (!entries) return INFINITY;
  const double growth = bound_on_growth(*entries);
  constexpr double useful_bound = 100;  // a pole much further from the spectrum would need a larger space
  if (!(growth < useful_bound) && !is_hermitian) return INFINITY;
  // Whole numbers add to the diagonal with the fewest rounding errors.
  const double edge = growth < useful_bound ? std::ceil(std::max(growth, 0.0)) : 0;
  // A second pole has other rounding errors, which the first space cannot see in itself.
  const Vectors<W> other = y.another();
  if (!exponential_with_pole(a, is_hermitian, edge + 10, tolerance / 4, x, y) ||
      !exponential_with_pole(a, is_hermitian, edge + 15, tolerance / 4, x, other))
    return INFINITY;
  add({-1, 1}, y, other);
  const std::vector<double> sizes = column_norms(y);
  const std::vector<double> differences = column_norms(other);
  double error = 0;
  for (Index j = 0; j < x.cols(); ++j)
    error = std::max(error, std::fmin(error_ratio(differences[j], sizes[j]), INFINITY));
  return error;
} catch (const Indefinite&) {
  return INFINITY;  // an eigenvalue lies beyond the pole
}

#define INSTANTIATE(W) \
  template double stiff_exponential(const OperatorPtr<W>&, bool, double, const Vectors<W>&, const Vectors<W>&);
INSTANTIATE(double)
INSTANTIATE(Complex<double>)

}  // namespace starla::core
