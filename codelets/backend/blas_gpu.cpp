#include <algorithm>

#include "codelets/backend/blas.hpp"
#include "codelets/backend/cuda_types.hpp"
#include "codelets/base/entrywise.hpp"

namespace starla::core {
namespace {

template <class T> cublasOperation_t transposition(Op op) {
  if (op == Op::none) return CUBLAS_OP_N;
  return is_complex<T> ? CUBLAS_OP_C : CUBLAS_OP_T;
}

}  // namespace

template <class T, class C> void gemm(Gpu& gpu, const Product& p, In<T> a, In<T> b, View<C> c) {
  const Index inner = a.shape().under(p.op_a).cols;
  if constexpr (std::is_same_v<T, float>) {
    const bool has_signs = p.b_is_signs && p.op_a == Op::none && p.op_b == Op::none && p.beta == 0;
    if (p.math == Math::fast && has_signs && c.cols >= 256 && sign_gemm(gpu, convert<float>(p.alpha), a, b, c)) return;
    const bool worth_splitting = std::min({c.rows, c.cols, inner}) >= 512;
    if (p.math == Math::fast && p.batch.count == 1 && worth_splitting) return split_gemm(gpu, p, a, b, c);
  }
  const auto alpha = convert<Arithmetic<T>>(p.alpha);
  const auto beta = convert<Arithmetic<T>>(p.beta);
  const auto compute = sizeof(Real<T>) == 8 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
  const auto op_a = transposition<T>(p.op_a);
  const auto op_b = transposition<T>(p.op_b);
  if (p.batch.count == 1) {
    check(cublasGemmEx(gpu.blas(), op_a, op_b, narrow(c.rows), narrow(c.cols), narrow(inner), &alpha, a.data,
                       data_type<T>, narrow(a.ld), b.data, data_type<T>, narrow(b.ld), &beta, c.data, data_type<C>,
                       narrow(c.ld), compute, CUBLAS_GEMM_DEFAULT),
          "cublasGemmEx");
  } else {
    check(cublasGemmStridedBatchedEx(gpu.blas(), op_a, op_b, narrow(c.rows), narrow(c.cols), narrow(inner), &alpha,
                                     a.data, data_type<T>, narrow(a.ld), p.batch.stride_a, b.data, data_type<T>,
                                     narrow(b.ld), p.batch.stride_b, &beta, c.data, data_type<C>, narrow(c.ld),
                                     p.batch.stride_c, narrow(p.batch.count), compute, CUBLAS_GEMM_DEFAULT),
          "cublasGemmStridedBatchedEx");
  }
}

template <class T> void leaf::herk(Gpu& gpu, Op op, double alpha, In<T> a, View<T> c) {
  const auto factor = static_cast<Real<T>>(alpha);
  const Real<T> one = 1;
  check(for_type<T>(cublasSsyrk, cublasDsyrk, cublasCherk, cublasZherk)(
            gpu.blas(), CUBLAS_FILL_MODE_LOWER, transposition<T>(op), narrow(c.rows), narrow(a.shape().under(op).cols),
            &factor, vendor(a.data), narrow(a.ld), &one, vendor(c.data), narrow(c.ld)),
        "cublasHerk");
}

template <class T> void leaf::trsm(Gpu& gpu, Side side, Op op, In<T> l, View<T> b) {
  if constexpr (!is_complex<T>) {
    if (gpu.properties().has_fast_fp64_mma) return mma_trsm<T>(gpu, side, op, l, b);
  }
  if (side == Side::right) return right_trsm<T>(gpu, op, l, b);
  const T one = 1;
  check(for_type<T>(cublasStrsm, cublasDtrsm, cublasCtrsm, cublasZtrsm)(
            gpu.blas(), CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, transposition<T>(op), CUBLAS_DIAG_NON_UNIT,
            narrow(b.rows), narrow(b.cols), vendor(&one), vendor(l.data), narrow(l.ld), vendor(b.data), narrow(b.ld)),
        "cublasTrsm");
}

template <class T> void trsv(Gpu& gpu, Op op, In<T> l, View<T> x) {
  check(for_type<T>(cublasStrsv, cublasDtrsv, cublasCtrsv, cublasZtrsv)(
            gpu.blas(), CUBLAS_FILL_MODE_LOWER, transposition<T>(op), CUBLAS_DIAG_NON_UNIT, narrow(l.rows),
            vendor(l.data), narrow(l.ld), vendor(x.data), 1),
        "cublasTrsv");
}

// cuBLAS's trmm is out of place.
template <class T> void leaf::trmm(Gpu& gpu, Op op, double alpha, In<T> l, View<T> b) {
  const T factor = convert<T>(alpha);
  Gpu::Workspace workspace(gpu);
  const Index width = std::clamp<Index>(gpu.fitting<T>(b.rows), 1, b.cols);
  const View<T> buffer = workspace.take<T>(b.rows, width);
  for (Index j = 0; j < b.cols; j += width) {
    const View<T> columns = b.col_range(j, std::min(width, b.cols - j));
    copy<T>(gpu, columns, buffer.col_range(0, columns.cols));
    check(for_type<T>(cublasStrmm, cublasDtrmm, cublasCtrmm, cublasZtrmm)(
              gpu.blas(), CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, transposition<T>(op), CUBLAS_DIAG_NON_UNIT,
              narrow(b.rows), narrow(columns.cols), vendor(&factor), vendor(l.data), narrow(l.ld), vendor(buffer.data),
              narrow(buffer.ld), vendor(columns.data), narrow(columns.ld)),
          "cublasTrmm");
  }
}

template <class T> void potrf(Gpu& gpu, View<T> a, int* info) {
  int size = 0;
  check(for_type<T>(cusolverDnSpotrf_bufferSize, cusolverDnDpotrf_bufferSize, cusolverDnCpotrf_bufferSize,
                    cusolverDnZpotrf_bufferSize)(gpu.solver(), CUBLAS_FILL_MODE_LOWER, narrow(a.rows), vendor(a.data),
                                                 narrow(a.ld), &size),
        "cusolverDnPotrf_bufferSize");
  Gpu::Workspace workspace(gpu);
  check(for_type<T>(cusolverDnSpotrf, cusolverDnDpotrf, cusolverDnCpotrf, cusolverDnZpotrf)(
            gpu.solver(), CUBLAS_FILL_MODE_LOWER, narrow(a.rows), vendor(a.data), narrow(a.ld),
            vendor(workspace.take<T>(size).data), size, info),
        "cusolverDnPotrf");
}

template <class T> void heevd(Gpu& gpu, View<T> a, Real<T>* values, int* info, View<T> work) {
  constexpr auto job = CUSOLVER_EIG_MODE_VECTOR;
  int size = 0;
  check(for_type<T>(cusolverDnSsyevd_bufferSize, cusolverDnDsyevd_bufferSize, cusolverDnCheevd_bufferSize,
                    cusolverDnZheevd_bufferSize)(gpu.solver(), job, CUBLAS_FILL_MODE_LOWER, narrow(a.rows),
                                                 vendor(a.data), narrow(a.ld), values, &size),
        "cusolverDnHeevd_bufferSize");
  if (size > work.shape().size())
    throw ResourceError("cuSOLVER's eigensolver asks for a workspace of " + std::to_string(size) +
                        " entries, more than was set aside");
  check(for_type<T>(cusolverDnSsyevd, cusolverDnDsyevd, cusolverDnCheevd, cusolverDnZheevd)(
            gpu.solver(), job, CUBLAS_FILL_MODE_LOWER, narrow(a.rows), vendor(a.data), narrow(a.ld), values,
            vendor(work.data), size, info),
        "cusolverDnHeevd");
}

#define INSTANTIATE(T)                                                   \
  template void gemm<T, T>(Gpu&, const Product&, In<T>, In<T>, View<T>); \
  template void leaf::herk<T>(Gpu&, Op, double, In<T>, View<T>);         \
  template void leaf::trsm<T>(Gpu&, Side, Op, In<T>, View<T>);           \
  template void leaf::trmm<T>(Gpu&, Op, double, In<T>, View<T>);         \
  template void heevd<T>(Gpu&, View<T>, Real<T>*, int*, View<T>);        \
  template void trsv<T>(Gpu&, Op, In<T>, View<T>);                       \
  template void potrf<T>(Gpu&, View<T>, int*);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)
template void gemm<Half, Half>(Gpu&, const Product&, In<Half>, In<Half>, View<Half>);
template void gemm<BFloat16, float>(Gpu&, const Product&, In<BFloat16>, In<BFloat16>, View<float>);
template void gemm<Half, float>(Gpu&, const Product&, In<Half>, In<Half>, View<float>);

}  // namespace starla::core
