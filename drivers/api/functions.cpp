#include "starla/functions.hpp"

#include <fmt/format.h>

#include "drivers/api/operator_internals.hpp"
#include "graphs/functions/function.hpp"

namespace starla {
namespace {

Operator function_operator(const Operator& a, core::MatrixFunction f, const FunctionOptions& options) {
  if (a.rows() != a.cols())
    throw Error(Error::Kind::input,
                fmt::format("{} needs a square operator, and this one is {}x{}", f.name(), a.rows(), a.cols()));
  return detail::call(a, [&]<class T>(const core::Operator<T>&) {
    const auto& data = detail::Internals::of(a);
    f.tolerance = detail::tolerance_for(options.tolerance, core::default_tolerance<T>);
    return detail::operator_of<T>(data.runtime, core::function_of(detail::core_of<T>(a), f), data.is_on_gpu);
  });
}

}  // namespace

Operator expm(const Operator& a, const FunctionOptions& options) {
  return function_operator(a, {core::MatrixFunction::Kind::exp}, options);
}

Operator logm(const Operator& a, const FunctionOptions& options) {
  return function_operator(a, {core::MatrixFunction::Kind::log}, options);
}

Operator sqrtm(const Operator& a, const FunctionOptions& options) { return powm(a, 0.5, options); }

Operator powm(const Operator& a, double exponent, const FunctionOptions& options) {
  if (!(std::abs(exponent) <= 0x1p53))
    throw Error(Error::Kind::input, fmt::format("the exponent must lie within ±2^53, and is {}", exponent));
  return function_operator(a, {core::MatrixFunction::Kind::power, exponent}, options);
}

}  // namespace starla
