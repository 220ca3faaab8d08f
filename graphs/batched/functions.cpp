#include "graphs/batched/functions.hpp"

#include "codelets/backend/vendor.hpp"
#include "codelets/batched/exponential.hpp"
#include "codelets/batched/functions.hpp"
#include "codelets/spectral/funm.hpp"
#include "graphs/base/hermitian.hpp"
#include "graphs/batched/factors.hpp"
#include "graphs/batched/spectra.hpp"
#include "tasks/tuning.hpp"

namespace starla::core::batched {
namespace {

/// How many times the rounding errors of W fit into those of T, with three digits to spare.
template <class T, class W> constexpr double headroom = std::is_same_v<T, W> ? 1 : epsilon<T> / epsilon<W> / 1024;

template <class T> Methods exponential_methods(int order) {
  // Beyond this, the row sums of a Markov chain would drift too far.
  constexpr int most_in_fp64 = 10;
  const auto in_fp64 = method_of(Exponential<Wide<T>>{order, most_in_fp64 + std::ilogb(headroom<T, Wide<T>>)});
  if (std::is_same_v<T, Wide<T>>) return {in_fp64};
  return {method_of(Exponential<T>{order, harmless_squarings}), in_fp64};
}

template <class T> Methods whole_power_methods(const MatrixFunction& f, int order) {
  const bool inverts = f.exponent < 0;
  const Methods inverses = lu_methods<T>(order, order);
  if (!f.is_high_power())
    return {
        method_of(WholePower<T>{order, static_cast<int>(std::abs(f.exponent)), inverts ? inverses.front() : nullptr})};
  if (std::abs(f.exponent) > headroom<T, Wide<T>>) return {};
  return {method_of(
      WholePower<Wide<T>>{order, static_cast<int>(std::abs(f.exponent)), inverts ? inverses.back() : nullptr})};
}

/// In the arithmetic of W, for members that were given in T.
template <class T, class W> MethodPtr spectral_method(const MatrixFunction& f, int order) {
  const double magnification = std::max(std::abs(f.exponent), 1.0);
  const SpectrumLimits limits{.zero = eigenvalue_noise<W>(order),
                              .negative = eigenvalue_noise<T>(order),
                              .singular = std::max(8 * epsilon<T>, 32 * eigenvalue_noise<W>(order)),
                              .diagonal_ratio = std::pow(harmless_diagonal_ratio * headroom<T, W>, 1 / magnification),
                              .least_logarithm = series_radius / headroom<T, W>,
                              .loss = std::is_same_v<W, Wide<W>> ? INFINITY : tolerated_loss};
  return method_of(SpectralFunction<W>{order, f.kind == MatrixFunction::Kind::log, f.exponent, f.floor.value_or(-1),
                                       limits, eigh_methods<W>(order).front()});
}

template <class T> Methods spectral_methods(const MatrixFunction& f, int order) {
  if (f.is_high_power() || eigh_methods<T>(order).empty()) return {};
  const MethodPtr in_fp64 = spectral_method<T, Wide<T>>(f, order);
  if (std::is_same_v<T, Wide<T>> || order <= tuning().fp64_function_order) return {in_fp64};
  return {spectral_method<T, T>(f, order), in_fp64};
}

}  // namespace

template <class T> Plan function_plan(const MatrixFunction& f, Index order) {
  const int n = narrow(order);
  if (f.kind == MatrixFunction::Kind::exp) {
    const Methods methods = exponential_methods<T>(n);
    return {.methods = order <= tuning().batch_order ? methods : Methods(),
            .lone = order <= tuning().lone_order ? methods.front() : nullptr};
  }
  if (order > tuning().batch_order) return {};
  if (f.is_whole_power()) return {whole_power_methods<T>(f, n)};
  const double tolerance = hermitian_tolerance * epsilon<T> / std::max(std::abs(f.exponent), 1.0);
  return {spectral_methods<T>(f, n), f.floor ? hermitian_test<T>(n) : method_of(HermitianTest<T>{n, tolerance, true})};
}

#define INSTANTIATE(T) template Plan function_plan<T>(const MatrixFunction&, Index);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core::batched
