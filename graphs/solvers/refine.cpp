#include "graphs/solvers/refine.hpp"

namespace starla::core {
namespace {

template <class T> Lengths lengths_of(const Vectors<T>& x) { return ColumnNorms(as_matrix(x)).get(); }

template <class T>
Accuracy judge(const Operator<T>& a, long double gain, const Lengths& sizes, const Vectors<T>& x, const Vectors<T>& r) {
  const long double norm = gain * std::sqrt(a.cols());
  const Lengths lengths = lengths_of(x);
  Accuracy worst = accuracy_of(lengths_of(r), lengths, sizes, norm);
  if (a.is_square()) return worst;
  const double scale = unit_scale<T>(norm);
  const Vectors<T> scaled = r.another();  // before the product, which might leave the range
  add({.alpha = scale}, r, scaled);
  const double error =
      accuracy_of(lengths_of(times(a, scaled, {.op = Op::adjoint})), lengths, sizes, norm).backward_error;
  worst.backward_error = error == 0 ? 0 : static_cast<double>(error / (norm * scale));
  return worst;
}

}  // namespace

Accuracy accuracy_of(const Lengths& residuals, const Lengths& solutions, const Lengths& right_sides,
                     long double a_norm) {
  Accuracy worst;
  const auto raise = [](double& most, long double value) {
    most = std::isnan(value) ? INFINITY : std::max(most, static_cast<double>(value));
  };
  for (std::size_t k = 0; k < residuals.size(); ++k) {
    if (residuals[k] == 0) continue;
    raise(worst.residual, residuals[k] / right_sides[k]);
    raise(worst.backward_error, residuals[k] / (a_norm * solutions[k] + right_sides[k]));
  }
  return worst;
}

std::string large_residual_warning(double residual) {
  return fmt::format("the matrix is ill-conditioned: rounding leaves a relative residual of {:.1e}", residual);
}

template <class T>
Accuracy solve_and_refine(const Operator<T>& a, long double gain, const Factor<T>& factor, const Vectors<T>& b,
                          const Vectors<T>& x, const Request& request) {
  const Lengths sizes = lengths_of(b);
  const Vectors<T> r = b.another();
  const SolveLog& log = *request.log;
  double before = INFINITY;
  for (int step = 0;; ++step) {
    factor.inverse->apply({.beta = step == 0 ? 0. : 1., .math = request.math}, step == 0 ? b : r, x);
    copy(b, r);
    a.apply({.alpha = -1, .beta = 1}, x, r);
    const Accuracy accuracy = judge(a, gain, sizes, x, r);
    const bool is_good =
        log.is_iterative ? accuracy.residual <= request.tolerance : accuracy.backward_error <= 2 * epsilon<T>;
    if (is_good || step == 4 || !a.is_square() || !log.failure.empty() || !(accuracy.residual < before / 2))
      return accuracy;
    before = accuracy.residual;
  }
}

#define INSTANTIATE(T)                                                                                     \
  template Accuracy solve_and_refine(const Operator<T>&, long double, const Factor<T>&, const Vectors<T>&, \
                                     const Vectors<T>&, const Request&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
