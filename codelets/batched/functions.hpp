// Matrix functions that build on another method, and the test that lets a member count as Hermitian.
#pragma once

#include "codelets/batched/method.hpp"

namespace starla::core::batched {

/// A member is hard unless its triangles differ by at most `tolerance`, both beside its norm and at the scale of each
/// entry's own row and column.
template <class T> struct HermitianTest {
  int order;
  double tolerance;
  bool ignores_diagonal;  ///< for the norm and the scales

  static constexpr auto name = "hermitian_test";
  Cost cost() const { return arithmetic_cost<T>(volume(order, order)); }
  static Index scratch_bytes(const GpuProperties& /*gpu*/, Index /*count*/) { return 0; }
  void cpu(Verdict* verdicts, Stack<const T> a) const;
  void cuda(Gpu& gpu, Scratch scratch, Verdict* verdicts, Stack<const T> a) const;
};

/// What the eigenvalues of a member must be like for its function to stand. Sizes are over the largest eigenvalue.
struct SpectrumLimits {
  double zero;             ///< up to this magnitude, a computed eigenvalue cannot be told from 0
  double negative;         ///< this far below 0, it may still belong to a semidefinite matrix
  double singular;         ///< under this, a function that is infinite at 0 may have no value
  double diagonal_ratio;   ///< beyond this, the errors of the large rows would spoil the small ones
  double least_logarithm;  ///< a logarithm whose eigenvalues are all smaller needs its series
  double loss;             ///< the factor by which the function may magnify the errors of the eigenvalues
};

/// X := V·f(Λ)·Vᴴ from the eigenpairs of each lower triangle, for the logarithm or a power.
template <class T> struct SpectralFunction {
  int order;
  bool is_logarithm;
  double exponent;
  double floor;  ///< eigenvalues under this share of the largest are raised to it, unless it is negative
  SpectrumLimits limits;
  MethodPtr eigh;  ///< takes A, the ascending values and the vectors

  static constexpr auto name = "eigh";
  Cost cost() const {
    Cost both = eigh->cost();
    both.flops += arithmetic_cost<T>(volume(order, order, order)).flops;
    return both;
  }
  Index scratch_bytes(const GpuProperties& gpu, Index count) const;
  void cpu(Verdict* verdicts, Stack<const T> a, Stack<T> x) const;
  void cuda(Gpu& gpu, Scratch scratch, Verdict* verdicts, Stack<const T> a, Stack<T> x) const;
};

/// X := a whole power of each member, or of its inverse, by repeated squaring.
template <class T> struct WholePower {
  int order;
  int exponent;       ///< not negative
  MethodPtr inverse;  ///< an Lu, or null

  static constexpr auto name = "squaring";
  Cost cost() const { return arithmetic_cost<T>(volume(order, order, order) * (2 + std::log2(exponent + 1))); }
  Index scratch_bytes(const GpuProperties& gpu, Index count) const;
  void cpu(Verdict* verdicts, Stack<const T> a, Stack<T> x) const;
  void cuda(Gpu& gpu, Scratch scratch, Verdict* verdicts, Stack<const T> a, Stack<T> x) const;
};

}  // namespace starla::core::batched
