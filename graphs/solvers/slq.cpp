#include <fmt/format.h>

#include "codelets/backend/host_solvers.hpp"
#include "graphs/base/tally.hpp"
#include "graphs/solvers/iterations.hpp"

namespace starla::core {
namespace {

/// The Lanczos matrix of one probe z, from the coefficients of preconditioned CG.
struct Recurrence {
  double first = 0, rho = 0;  ///< rᴴ·P⁻¹·r, at the start and now
  double length = 0;          ///< pᴴ·P·p
  double carried = 0;
  std::vector<double> diagonal, beside;

  /// zᴴ·P⁻¹·log(A·P⁻¹)·z. Its error is a small multiple of rho.
  double quadrature() const { return diagonal.empty() ? 0 : first * corner_of_logarithm(diagonal, beside); }
};

/// Whether column k of q = A·p is as small as it must be where a semidefinite A has pᴴ·A·p = 0.
template <class T> bool is_null_vector(const Vectors<T>& p, const Vectors<T>& q, Index k) {
  return column_dots(q, q)[k].real() <= 1e3 * epsilon<T> * column_dots(p, p)[k].real();
}

/// A Laplacian shows its null vector at once, where Lanczos steps may take as many as its order.
template <class T> void require_nonzero_row_sums(const Operator<T>& a) {
  const Vectors<T> ones = upload(HostMatrix<T>::column_of(Numbers(a.rows(), 1)), block_rows_for(a, 1));
  if (norms_of(times(a, ones)).squares.root() <= epsilon<T> * std::sqrt(a.rows()))
    throw Singular("its rows sum to zero, to working precision", false);
}

/// Runs each column of r until its rho is `enough`, or lost in rounding.
template <class T>
std::vector<Recurrence> lanczos(const Operator<T>& a, const Operator<T>& preconditioner, const Vectors<T>& r,
                                double enough, Index most_steps, SolveLog& log) {
  const Vectors<T> p = times(preconditioner, r);
  std::vector<Recurrence> all;
  for (const Number rho : column_dots(r, p)) all.push_back({rho.real(), rho.real(), rho.real()});
  const auto is_live = [&](const Recurrence& own) {
    return own.rho > std::max(enough, 1e4 * epsilon<T> * epsilon<T> * own.first);
  };
  for (Index step = 1; step <= most_steps && std::ranges::any_of(all, is_live); ++step, ++log.iterations) {
    const Vectors<T> q = times(a, p);
    Numbers alpha = column_dots(p, q);
    for (Index k = 0; k < r.cols(); ++k) {
      if (is_live(all[k]) && std::abs(alpha[k]) < epsilon<T> * all[k].length && is_null_vector(p, q, k))
        throw Singular(fmt::format("Lanczos step {} met a vector that it takes to zero, to working precision", step),
                       false);
      if (is_live(all[k]) && !(alpha[k].real() > 0))
        throw Indefinite(fmt::format("Lanczos step {} met a direction p for which p^H A p is not positive", step));
      alpha[k] = is_live(all[k]) ? all[k].rho / alpha[k].real() : 0;
    }
    scale_columns({-1, 1}, q, alpha, r);
    preconditioner.apply({}, r, q);
    Numbers beta = column_dots(r, q);
    for (Index k = 0; k < r.cols(); ++k) {
      Recurrence& own = all[k];
      const double rho = std::max(std::exchange(beta[k], 0).real(), 0.0);
      if (!is_live(own)) continue;
      beta[k] = rho / own.rho;
      own.rho = rho;
      own.length = rho + std::norm(beta[k]) * own.length;
      own.diagonal.push_back(1 / alpha[k].real() + std::exchange(own.carried, beta[k].real() / alpha[k].real()));
      own.beside.push_back(std::sqrt(beta[k].real()) / alpha[k].real());
    }
    scale_columns({}, p, beta, p);
    add({.beta = 1}, q, p);
  }
  if (std::ranges::any_of(all, is_live))
    log.failure = fmt::format("the quadrature had not converged after {} Lanczos steps", most_steps);
  return all;
}

}  // namespace

// Probes with the covariance P make the mean of their quadratures log det(A) − log det(P).
template <class T>
LogDeterminant slq(const Operator<T>& a, const Preconditioner<T>& preconditioner, double offset, Index most_steps,
                   const Request& request) {
  constexpr Index least_probes = 32;
  constexpr Index most_probes = 4096;
  require_nonzero_row_sums(a);
  SolveLog& log = *request.log;
  const std::uint64_t seed = request.seed ^ (static_cast<std::uint64_t>(++log.estimates) << 40);
  const Index width = strip_width(a, least_probes);
  const Vectors<T> z({a.rows(), width}, block_rows_for(a, width));
  offset += preconditioner.factor.logdet().value;
  Tally tally;
  double truncation = 0;
  for (Index drawn = 0;;) {
    clear(z);
    for (const OperatorPtr<T>& root : preconditioner.roots) {
      const Vectors<T> signs({root->cols(), width}, z.block_rows());
      fill_signs(signs, seed, std::exchange(drawn, drawn + width));
      root->apply({.beta = 1}, signs, z);
    }
    for (const Recurrence& own :
         lanczos(a, *preconditioner.factor.inverse, z, request.estimate_tolerance / 100, most_steps, log)) {
      tally.add({own.quadrature()});
      truncation = std::max(truncation, 4 * own.rho);
    }
    if (!std::isfinite(tally.mean().real())) throw Indefinite("a Ritz value is not positive");
    if (tally.count() < (log.failure.empty() ? least_probes : 2)) continue;
    const LogDeterminant result{
        offset + tally.mean().real(), 1,
        std::hypot(tally.standard_error(), truncation, epsilon<T> * static_cast<double>(a.rows()))};
    const double allowed = request.estimate_tolerance * std::max(std::abs(result.value), 1.0) / 2;
    if (result.standard_error <= allowed || !log.failure.empty()) return result;
    if (std::pow(result.standard_error / allowed, 2) * static_cast<double>(tally.count()) > 4 * most_probes ||
        tally.count() >= most_probes) {
      log.failure =
          fmt::format("the standard error is {:.3g} after {} probes, and the tolerance would take more than {}",
                      result.standard_error, tally.count(), most_probes);
      return result;
    }
  }
}

#define INSTANTIATE(T) \
  template LogDeterminant slq(const Operator<T>&, const Preconditioner<T>&, double, Index, const Request&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
