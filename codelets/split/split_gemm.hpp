// FP32 products on a GPU's 16-bit tensor cores, within the error bound of SGEMM. docs/algorithms.md has the method.
#pragma once

#include <optional>

#include "codelets/base/device.hpp"

namespace starla::core {

/// C := β·C + α·op(A)·op(B), for entries that are float or Complex<float>. With β = 0, C is not read.
struct SplitProduct {
  Op op_a = Op::none, op_b = Op::none;
  float alpha = 1, beta = 1;
  std::optional<Uplo> triangle = {};  ///< If it is given, C is Hermitian, and only this triangle of it is updated.
};

/// Whether a product with a C of this shape is split, wherever its operands lie. The GPU's arithmetic must allow that,
/// and must either demand it or be predicted to gain by it.
template <class T> bool splits(const Gpu& gpu, Shape c, Index inner, bool is_triangle = false);

/// It does nothing, and returns false, for a product that is left to cuBLAS.
template <class T> bool try_split_gemm(Gpu& gpu, const SplitProduct& product, In<T> a, In<T> b, View<T> c);

}  // namespace starla::core
