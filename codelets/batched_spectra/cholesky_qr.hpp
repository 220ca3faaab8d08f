#pragma once

#include "codelets/batched_spectra/qr.hpp"

namespace starla::core::batched {

/// The thin QR of a batch of one matrix that is not wide. A GPU takes it from the Cholesky factor of Aᴴ·A in FP64,
/// twice if need be (Yamamoto et al., 2015), and waits once. The matrix is hard if its condition number is beyond about
/// 10⁷.
template <class T> struct CholeskyQr {
  Shape shape;

  static constexpr auto name = "cholesky-qr";
  Cost cost() const { return arithmetic_cost<Wide<T>>(3 * volume(shape.rows, shape.cols, shape.cols), 100); }
  Index scratch_bytes(const GpuProperties& gpu, Index count) const;
  void cpu(Verdict* verdicts, Stack<const T> a, Stack<T> q, Stack<T> r) const {
    Qr<T>{shape, q.shape.cols}.cpu(verdicts, a, q, r);
  }
  void cuda(Gpu& gpu, Scratch scratch, Verdict* verdicts, Stack<const T> a, Stack<T> q, Stack<T> r) const;
};

}  // namespace starla::core::batched
