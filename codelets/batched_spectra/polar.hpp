#pragma once

#include "codelets/batched_spectra/packed.hpp"
#include "codelets/batched_spectra/svd.hpp"

namespace starla::core::batched {

/// A = U·P from the SVD of each member, where U has the shape of A and P is positive semidefinite.
template <class T> struct PolarFactors {
  Svd<T> svd;

  static constexpr auto name = "svd";
  Cost cost() const { return svd.cost(); }
  Index scratch_bytes(const GpuProperties& gpu, Index count) const;
  void cpu(Verdict* verdicts, Stack<const T> a, Stack<T> u, Stack<T> p) const;
  void cuda(Gpu& gpu, Scratch scratch, Verdict* verdicts, Stack<const T> a, Stack<T> u, Stack<T> p) const;
};

}  // namespace starla::core::batched
