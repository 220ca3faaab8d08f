#include "graphs/svd/singular_values.hpp"

#include "graphs/base/scaling.hpp"
#include "graphs/qr/qr.hpp"
#include "graphs/svd/first_stage.hpp"

namespace starla::core {

template <class T> std::vector<long double> singular_values(const Matrix<T>& a, long double norm, const SvdPlan& plan) {
  if (norm == 0) return std::vector<long double>(plan.shape.cols);
  const int exponent = scale_into_range(a, norm);
  const Matrix<Working<T>> working = a.template as<Working<T>>();
  const int bound_exponent = std::ilogb(norm) + 2;

  const auto band = first_stage(plan.qr ? geqrf(working, *plan.qr).r : working, plan).band;
  const auto bidiagonal = chase_bulges(band, plan.chase).bidiagonal;
  std::vector<long double> values;
  for (const long double value : bisect(bidiagonal, std::ldexp(1.0, bound_exponent + exponent), plan.bisection))
    values.push_back(std::ldexp(value, bound_exponent));
  return values;
}

#define INSTANTIATE(T) template std::vector<long double> singular_values(const Matrix<T>&, long double, const SvdPlan&);
STARLA_FOR_STORAGE_TYPES(INSTANTIATE)

}  // namespace starla::core
