// The bodies of functions.hpp, for either kind of worker.
#pragma once

#include "codelets/batched/functions.hpp"
#include "codelets/batched/product.hpp"

#ifdef __CUDACC__
#include "codelets/batched/gpu_team.cuh"
#else
#include "codelets/batched/cpu_team.hpp"
#endif

namespace starla::core::batched {

/// Both methods keep three matrices and a column of reals for each member.
template <class T> Index function_bytes(Index count, Index order) {
  return 3 * Scratch::bytes_for<T>(count * order * order) + Scratch::bytes_for<Real<T>>(count * order);
}

template <class Team, class T>
STARLA_TEAM bool is_hermitian(const Team& team, const HermitianTest<T>& test, Strided<const T> a, double* scales) {
  const int n = test.order;
  // Neighbours take 8 rows of a few columns, so that both triangles are read in whole sectors.
  const bool differs = team.any_of(8 * n, (n + 7) / 8, false, [&](int place, int strip) {
    const int i = 8 * strip + place % 8, j = place / 8;
    return i < n && j <= i && !(a(i, j) == conj(a(j, i)) && is_finite(a(i, j)));
  });
  if (!differs) return true;
  const auto entry = [&](int i, int j) { return widen(test.ignores_diagonal && i == j ? T(0) : a(i, j)); };
  const double unit = scale_for(team.template reduce<Largest<double>>(n,
                                                                      [&](Largest<double>& sum, int i) {
                                                                        for (int j = 0; j < n; ++j)
                                                                          sum += {abs1(entry(i, j))};
                                                                      })
                                    .value);
  const auto longest = team.template reduce<Largest<double>>(n, [&](Largest<double>& sum, int i) {
    scales[i] = 0;
    for (int j = 0; j < n; ++j) scales[i] += abs_squared(entry(i, j) * unit);
    sum += {std::sqrt(scales[i])};
  });
  const auto squares = team.template reduce<double>(n, [&](double& sum, int i) {
    sum += scales[i];
    scales[i] = std::sqrt(larger(abs1(entry(i, i)) * unit, scales[i] / longest.value));
  });
  const auto gaps = team.template reduce<double>(n, [&](double& sum, int i) {
    for (int j = 0; j < n; ++j) {
      const double gap = abs1(widen(a(i, j)) - conj(widen(a(j, i)))) * unit;
      sum += gap <= test.tolerance * scales[i] * scales[j] ? gap * gap : std::numeric_limits<double>::infinity();
    }
  });
  return std::isfinite(gaps) && gaps <= test.tolerance * test.tolerance * squares;
}

template <class Device, class T>
void test_hermitian(Device& device, HermitianTest<T> test, Verdict* verdicts, Stack<const T> a) {
  for_each_member(device, a.count, test.order, Carver::bytes_for<double>(test.order),
                  [=] STARLA_TEAM(const auto& team, Index k, std::byte* memory) {
                    const bool stands = is_hermitian(team, test, a[k], Carver(memory).take<double>(test.order));
                    team.once([&] { verdicts[k] = {stands ? Verdict::stands : Verdict::hard}; });
                  });
}

/// The function of SpectralFunction, on the real axis.
struct ScalarFunction {
  bool is_logarithm;
  double exponent, floor;
  SpectrumLimits limits;

  STARLA_HD double floored(double value, double largest) const {
    return floor < 0 ? value : larger(value, floor * largest);
  }

  /// Of an eigenvalue of a plain spectrum.
  STARLA_HD double operator()(double value, double largest) const {
    value = floored(value > limits.zero * largest ? value : 0, largest);
    return is_logarithm ? std::log(value) : std::pow(value, exponent);
  }

  /// Whether the least and the largest eigenvalue, and those entries of the diagonal, leave no doubt about the result.
  STARLA_HD bool is_plain(double low, double high, double low_diagonal, double high_diagonal) const {
    const bool takes_zero = !is_logarithm && exponent > 0;
    if (low == 0 && high == 0) return takes_zero;
    const double least = floored(low, high);
    const bool is_in_domain =
        floor > 0 || (takes_zero ? least >= -limits.negative * high : least > limits.singular * high);
    const bool is_even =
        floored(high_diagonal, high_diagonal) <= floored(low_diagonal, high_diagonal) * limits.diagonal_ratio;
    if (!(high > 0 && is_in_domain && is_even)) return false;
    const double ratio = least > limits.zero * high ? high / least : std::numeric_limits<double>::infinity();
    if (!is_logarithm) {
      const double loss = std::fabs(exponent) * std::pow(ratio, smaller(larger(1 - exponent, 0.0), 1.0));
      return (std::isinf(ratio) ? ratio : loss) <= limits.loss;
    }
    const double size = larger(std::fabs(std::log(low)), std::fabs(std::log(high)));
    return size >= limits.least_logarithm && ratio / size <= limits.loss;
  }
};

/// Writes a member's result, which makes it hard unless that is finite.
template <class Team, class T, class F>
STARLA_TEAM void write_result(const Team& team, Verdict& verdict, int order, Strided<T> x, F entry) {
  if (team.any_of(order, order, x.is_by_rows(), [&](int i, int j) { return !is_finite(x(i, j) = entry(i, j)); }))
    team.once([&] { verdict.kind = verdict.kind == Verdict::failed ? Verdict::failed : Verdict::hard; });
}

/// The two ends of a diagonal.
struct DiagonalRange {
  Largest<double> high{-std::numeric_limits<double>::infinity()}, negated_low = high;
  STARLA_TEAM void operator+=(DiagonalRange other) { high += other.high, negated_low += other.negated_low; }
};

template <class Device, class T>
void spectral_function(Device& device, const SpectralFunction<T>& method, Scratch scratch, Verdict* verdicts,
                       Stack<const T> a, Stack<T> x) {
  const int n = method.order;
  const ScalarFunction f{method.is_logarithm, method.exponent, method.floor, method.limits};
  const Stack<T> vectors = scratch.take<T>(a.count, a.shape), weighted = scratch.take<T>(a.count, a.shape),
                 product = scratch.take<T>(a.count, a.shape);
  const Stack<Real<T>> values = scratch.take<Real<T>>(a.count, {n, 1});
  method.eigh->run(device, scratch, verdicts, {a, values, vectors});
  for_each_member(device, a.count, n, 0, [=] STARLA_TEAM(const auto& team, Index k, std::byte*) {
    const Strided<Real<T>> own = values[k];
    const double low = own(0), high = own(n - 1);
    const auto diagonal = team.template reduce<DiagonalRange>(n, [&](DiagonalRange& sum, int i) {
      sum += {{real(a[k](i, i))}, {-real(a[k](i, i))}};
    });
    team.once([&] {
      if (verdicts[k].kind == Verdict::stands &&
          !f.is_plain(low, high, -diagonal.negated_low.value, diagonal.high.value))
        verdicts[k].kind = Verdict::hard;
    });
    team.for_each(n, [&](int j) { own(j) = static_cast<Real<T>>(f(own(j), high)); });
    team.assign(block_of(weighted.view(k)), false, [&](int i, int j) { return vectors[k](i, j) * own(j); });
  });
  gemm(device, {.op_b = Op::adjoint, .beta = 0}, weighted, vectors, product);
  for_each_member(device, a.count, n, 0, [=] STARLA_TEAM(const auto& team, Index k, std::byte*) {
    const Strided<T> lower = product[k];
    write_result(team, verdicts[k], n, x[k], [&](int i, int j) {
      return i == j ? T(real(lower(i, i))) : (i > j ? lower(i, j) : conj(lower(j, i)));
    });
  });
}

template <class Device, class T>
void whole_power(Device& device, const WholePower<T>& method, Scratch scratch, Verdict* verdicts, Stack<const T> a,
                 Stack<T> x) {
  const int n = method.order;
  const bool inverts = method.inverse != nullptr;
  Stack<T> base = scratch.take<T>(a.count, a.shape), power = scratch.take<T>(a.count, a.shape),
           spare = scratch.take<T>(a.count, a.shape);
  const AnyStack none = scratch.take<T>(a.count, {});
  inverts ? method.inverse->run(device, scratch, verdicts, {a, none, base, none, none, none, none})
          : copy(device, a, base);
  for_each_member(device, a.count, n, 0, [=] STARLA_TEAM(const auto& team, Index k, std::byte*) {
    if (!inverts) team.once([&] { verdicts[k] = {}; });
    // The product with zero carries an entry that is not finite into the power 0 too.
    team.assign(block_of(power.view(k)), false,
                [&](int i, int j) { return base[k](i, j) * Real<T>(0) + T(i == j ? 1 : 0); });
  });
  const auto multiply_by_base = [&](Stack<T>& factor) {
    gemm(device, {.beta = 0}, factor, base, spare);
    std::swap(factor, spare);
  };
  for (int rest = method.exponent; rest > 0; rest /= 2) {
    if (rest % 2 != 0) multiply_by_base(power);
    if (rest > 1) multiply_by_base(base);
  }
  for_each_member(device, a.count, n, 0, [=] STARLA_TEAM(const auto& team, Index k, std::byte*) {
    write_result(team, verdicts[k], n, x[k], power[k]);
  });
}

}  // namespace starla::core::batched
