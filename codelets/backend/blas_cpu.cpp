#include <vector>

#include "codelets/backend/blas.hpp"
#include "codelets/backend/lapack.hpp"
#include "codelets/base/entrywise.hpp"

namespace starla::core {
namespace {

template <class T> CBLAS_TRANSPOSE transposition(Op op) {
  if (op == Op::none) return CblasNoTrans;
  return is_complex<T> ? CblasConjTrans : CblasTrans;
}

CBLAS_SIDE cblas_flag(Side side) { return side == Side::left ? CblasLeft : CblasRight; }
CBLAS_UPLO cblas_flag(Uplo uplo) { return uplo == Uplo::lower ? CblasLower : CblasUpper; }
CBLAS_DIAG cblas_flag(Diag diag) { return diag == Diag::unit ? CblasUnit : CblasNonUnit; }

/// CBLAS takes real scalars by value and complex ones by address.
template <class T> auto pass(const T& scalar) {
  if constexpr (is_complex<T>)
    return &scalar;
  else
    return scalar;
}

template <class T> void blas_gemm(const Product& p, In<T> a, In<T> b, View<T> c) {
  const T alpha = convert<T>(p.alpha);
  const T beta = convert<T>(p.beta);
  if (c.cols == 1 && p.op_b == Op::none) {  // gemm would first copy A
    if (p.beta == 0) set(Cpu{}, c);         // some kernels multiply a NaN by β
    return for_type<T>(cblas_sgemv, cblas_dgemv, cblas_cgemv, cblas_zgemv)(
        CblasColMajor, transposition<T>(p.op_a), narrow(a.rows), narrow(a.cols), pass(alpha), a.data, narrow(a.ld),
        b.data, 1, pass(beta), c.data, 1);
  }
  for_type<T>(cblas_sgemm, cblas_dgemm, cblas_cgemm, cblas_zgemm)(
      CblasColMajor, transposition<T>(p.op_a), transposition<T>(p.op_b), narrow(c.rows), narrow(c.cols),
      narrow(a.shape().under(p.op_a).cols), pass(alpha), a.data, narrow(a.ld), b.data, narrow(b.ld), pass(beta), c.data,
      narrow(c.ld));
}

View<float> buffer_of(Shape shape, std::vector<float>& buffer) {
  if (std::ssize(buffer) < shape.size()) buffer.resize(shape.size());
  return {buffer.data(), shape.rows, shape.cols, shape.rows};
}

template <class T, class C> void half_gemm(const Product& p, In<T> a, In<T> b, View<C> c) {
  thread_local std::vector<float> buffers[3];
  const View<float> a32 = buffer_of(a.shape(), buffers[0]);
  const View<float> b32 = buffer_of(b.shape(), buffers[1]);
  copy<T>(Cpu{}, a, a32);
  copy<T>(Cpu{}, b, b32);
  if constexpr (std::is_same_v<C, float>) {
    blas_gemm<float>(p, a32, b32, c);
  } else {
    const View<float> c32 = buffer_of(c.shape(), buffers[2]);
    if (p.beta != 0) copy<T>(Cpu{}, c, c32);
    blas_gemm<float>(p, a32, b32, c32);
    copy<float>(Cpu{}, c32, c);
  }
}

}  // namespace

template <class T, class C> void gemm(Cpu, const Product& p, In<T> a, In<T> b, View<C> c) {
  for (Index k = 0; k < p.batch.count; ++k) {
    const auto nth = [k](auto view, Index stride) { return view.block(k * stride, 0, view.rows, view.cols); };
    if constexpr (is_16_bit<T>)
      half_gemm<T>(p, nth(a, p.batch.stride_a), nth(b, p.batch.stride_b), nth(c, p.batch.stride_c));
    else
      blas_gemm<T>(p, nth(a, p.batch.stride_a), nth(b, p.batch.stride_b), nth(c, p.batch.stride_c));
  }
}

template <class T> void herk(Cpu, Uplo uplo, Op op, double alpha, In<T> a, View<T> c) {
  for_type<T>(cblas_ssyrk, cblas_dsyrk, cblas_cherk, cblas_zherk)(
      CblasColMajor, cblas_flag(uplo), transposition<T>(op), narrow(c.rows), narrow(a.shape().under(op).cols),
      static_cast<Real<T>>(alpha), a.data, narrow(a.ld), 1, c.data, narrow(c.ld));
}

template <class T> void leaf::trsm(Cpu, Side side, Triangle t, In<T> a, View<T> b) {
  const T one = 1;
  for_type<T>(cblas_strsm, cblas_dtrsm, cblas_ctrsm, cblas_ztrsm)(
      CblasColMajor, cblas_flag(side), cblas_flag(t.uplo), transposition<T>(t.op), cblas_flag(t.diag), narrow(b.rows),
      narrow(b.cols), pass(one), a.data, narrow(a.ld), b.data, narrow(b.ld));
}

template <class T> void leaf::trmm(Cpu, Side side, Triangle t, double alpha, In<T> a, View<T> b) {
  const T factor = convert<T>(alpha);
  for_type<T>(cblas_strmm, cblas_dtrmm, cblas_ctrmm, cblas_ztrmm)(
      CblasColMajor, cblas_flag(side), cblas_flag(t.uplo), transposition<T>(t.op), cblas_flag(t.diag), narrow(b.rows),
      narrow(b.cols), pass(factor), a.data, narrow(a.ld), b.data, narrow(b.ld));
}

template <class T> void potrf(Cpu, View<T> a, int* info) {
  *info = for_type<T>(LAPACKE_spotrf_work, LAPACKE_dpotrf_work, LAPACKE_cpotrf_work, LAPACKE_zpotrf_work)(
      LAPACK_COL_MAJOR, 'L', narrow(a.rows), a.data, narrow(a.ld));
}

template <class T> void heevd(Cpu, bool wants_vectors, View<T> a, Real<T>* values, int* info) {
  *info = for_type<T>(LAPACKE_ssyevd, LAPACKE_dsyevd, LAPACKE_cheevd, LAPACKE_zheevd)(
      LAPACK_COL_MAJOR, wants_vectors ? 'V' : 'N', 'L', narrow(a.rows), a.data, narrow(a.ld), values);
}

// A zero on the diagonal, its only failure, has been reported by potrf.
template <class T> void trtri(Cpu, View<T> l) {
  for_type<T>(LAPACKE_strtri_work, LAPACKE_dtrtri_work, LAPACKE_ctrtri_work, LAPACKE_ztrtri_work)(
      LAPACK_COL_MAJOR, 'L', 'N', narrow(l.rows), l.data, narrow(l.ld));
}

template <class T> void lauum(Cpu, View<T> l) {
  for_type<T>(LAPACKE_slauum_work, LAPACKE_dlauum_work, LAPACKE_clauum_work, LAPACKE_zlauum_work)(
      LAPACK_COL_MAJOR, 'L', narrow(l.rows), l.data, narrow(l.ld));
}

#define INSTANTIATE(T)                                                      \
  template void gemm<T, T>(Cpu, const Product&, In<T>, In<T>, View<T>);     \
  template void herk<T>(Cpu, Uplo, Op, double, In<T>, View<T>);             \
  template void leaf::trsm<T>(Cpu, Side, Triangle, In<T>, View<T>);         \
  template void leaf::trmm<T>(Cpu, Side, Triangle, double, In<T>, View<T>); \
  template void potrf<T>(Cpu, View<T>, int*);                               \
  template void heevd<T>(Cpu, bool, View<T>, Real<T>*, int*);               \
  template void trtri<T>(Cpu, View<T>);                                     \
  template void lauum<T>(Cpu, View<T>);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)
template void gemm<Half, Half>(Cpu, const Product&, In<Half>, In<Half>, View<Half>);
template void gemm<BFloat16, float>(Cpu, const Product&, In<BFloat16>, In<BFloat16>, View<float>);
template void gemm<Half, float>(Cpu, const Product&, In<Half>, In<Half>, View<float>);

}  // namespace starla::core
