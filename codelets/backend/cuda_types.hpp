// Our element types, as the CUDA libraries name them.
#pragma once

#include "codelets/backend/vendor.hpp"
#include "codelets/base/cuda_status.hpp"

namespace starla::core {

template <class T> constexpr cudaDataType data_type = for_type<T>(CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F);
template <> inline constexpr cudaDataType data_type<Half> = CUDA_R_16F;
template <> inline constexpr cudaDataType data_type<BFloat16> = CUDA_R_16BF;

template <class T> using Vendor = decltype(for_type<T>(float{}, double{}, cuComplex{}, cuDoubleComplex{}));
template <class T> Vendor<T>* vendor(T* data) { return reinterpret_cast<Vendor<T>*>(data); }
template <class T> const Vendor<T>* vendor(const T* data) { return reinterpret_cast<const Vendor<T>*>(data); }

template <class T> cublasOperation_t cublas_op(Op op) {
  if (op == Op::none) return CUBLAS_OP_N;
  return is_complex<T> ? CUBLAS_OP_C : CUBLAS_OP_T;
}

}  // namespace starla::core
