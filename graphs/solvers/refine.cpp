#include "graphs/solvers/refine.hpp"

namespace starla::core {
namespace {

template <class T>
Accuracy judge(const Operator<T>& a, long double gain, const std::vector<double>& sizes, const Vectors<T>& x,
               const Vectors<T>& r) {
  const long double norm = gain * std::sqrt(a.cols());
  const double scale = unit_scale<T>(norm);
  const std::vector<double> residuals = column_norms(r);
  const std::vector<double> lengths = column_norms(x);
  const std::vector<double> errors =
      a.is_square() ? residuals : column_norms(times(a, r, {.op = Op::adjoint, .alpha = scale}));
  Accuracy worst;
  const auto raise = [](double& most, long double value) {
    most = std::isnan(value) ? INFINITY : std::max(most, static_cast<double>(value));
  };
  for (std::size_t k = 0; k < sizes.size(); ++k) {
    if (residuals[k] != 0) raise(worst.residual, residuals[k] / sizes[k]);
    if (errors[k] != 0)
      raise(worst.backward_error, errors[k] / (norm * lengths[k] + sizes[k]) / (a.is_square() ? 1 : norm * scale));
  }
  return worst;
}

}  // namespace

template <class T>
Accuracy solve_and_refine(const Operator<T>& a, long double gain, const Factor<T>& factor, const Vectors<T>& b,
                          const Vectors<T>& x, const Request& request) {
  const std::vector<double> sizes = column_norms(b);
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
