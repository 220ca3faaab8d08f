// Dense kernels on any kind of worker. Those that take no `Uplo` use the lower triangle.
#pragma once

#include "codelets/base/device.hpp"

namespace starla::core {

/// Repeats a product on operands that lie at fixed distances, in elements.
struct Batch {
  Index count = 1, stride_a = 0, stride_b = 0, stride_c = 0;
};

/// C := β·C + α·op(A)·op(B). With β = 0, C is not read.
struct Product {
  Op op_a = Op::none, op_b = Op::none;
  Complex<double> alpha = 1, beta = 1;
  Batch batch = {};
};

/// C is T, or float for 16-bit operands.
template <class T, class C> void gemm(Cpu, const Product&, In<T> a, In<T> b, View<C> c);
template <class T, class C> void gemm(Gpu&, const Product&, In<T> a, In<T> b, View<C> c);
template <class T, class C> void gemm(Opencl&, const Product&, In<T> a, In<T> b, View<C> c);

/// A triangle of C += α·op(A)·op(A)ᴴ. The other one is left undefined.
template <class T> void herk(Cpu, Uplo, Op, double alpha, In<T> a, View<T> c);
template <class T> void herk(Gpu&, Uplo, Op, double alpha, In<T> a, View<T> c);
template <class T> void herk(Opencl&, Uplo, Op, double alpha, In<T> a, View<T> c);

/// Whether a product with a C of this shape would leave IEEE arithmetic for tensor cores.
template <class T> bool takes_tensor_cores(const Gpu&, Shape c, Index inner);

// The leaves of the recursions in triangular.hpp.
namespace leaf {

/// B := op(A)⁻¹·B or B·op(A)⁻¹, by substitution.
template <class T> void trsm(Cpu, Side, Triangle, In<T> a, View<T> b);
template <class T> void trsm(Gpu&, Side, Triangle, In<T> a, View<T> b);
template <class T> void trsm(Opencl&, Side, Triangle, In<T> a, View<T> b);
template <class T> void right_trsm(Gpu&, Op, In<T> l, View<T> b);
template <class T> void mma_trsm(Gpu&, Side, Triangle, In<T> a, View<T> b);

/// B := α·op(A)·B or α·B·op(A).
template <class T> void trmm(Cpu, Side, Triangle, double alpha, In<T> a, View<T> b);
template <class T> void trmm(Gpu&, Side, Triangle, double alpha, In<T> a, View<T> b);
template <class T> void trmm(Opencl&, Side, Triangle, double alpha, In<T> a, View<T> b);

}  // namespace leaf

/// x := op(A)⁻¹·x, by substitution.
template <class T> void trsv(Gpu&, Triangle, In<T> a, View<T> x);
/// The same through inverted diagonal blocks, which is several times as fast, and accurate enough for an estimate.
template <class T> void rough_trsv(Gpu&, Triangle, In<T> a, View<T> x);

/// A := L where A = L·Lᴴ. `info` is 0, or the order of the first minor that is not positive.
template <class T> void potrf(Cpu, View<T> a, int* info);
template <class T> void potrf(Gpu&, View<T> a, int* info);
/// A failure leaves a pivot that is 0 or NaN.
template <class T> void potrf(Opencl&, View<T> a);

/// A := its eigenvectors, if they are wanted. `info` is 0 after success.
template <class T> void heevd(Cpu, bool wants_vectors, View<T> a, Real<T>* values, int* info);

/// A := L and U, with pivots that count from 1. It does nothing, and returns false, if `work` is too small.
template <class T> bool try_getrf(Gpu&, View<T> a, int* pivots, int* info, View<T> work);

/// L := L⁻¹.
template <class T> void trtri(Cpu, View<T> l);
/// L := Lᴴ·L.
template <class T> void lauum(Cpu, View<T> l);

}  // namespace starla::core
