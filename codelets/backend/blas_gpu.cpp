#include <algorithm>

#include "codelets/backend/blas.hpp"
#include "codelets/backend/cuda_types.hpp"
#include "codelets/backend/emulated_gemm.hpp"
#include "codelets/backend/triangular.hpp"
#include "codelets/split/split_gemm.hpp"

namespace starla::core {
namespace {

cublasSideMode_t cublas_flag(Side side) { return side == Side::left ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT; }
cublasFillMode_t cublas_flag(Uplo uplo) {
  return uplo == Uplo::lower ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER;
}
cublasDiagType_t cublas_flag(Diag diag) { return diag == Diag::unit ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT; }

template <class T> constexpr bool is_fp32 = std::is_same_v<T, float> || std::is_same_v<T, Complex<float>>;
template <class T> constexpr bool is_fp64 = std::is_same_v<T, double> || std::is_same_v<T, Complex<double>>;

}  // namespace

template <class T> bool takes_tensor_cores(const Gpu& gpu, Shape c, Index inner) {
  if constexpr (is_fp32<T>)
    return splits<T>(gpu, c, inner);
  else
    return emulates<T>(gpu, c, inner);
}

template <class T, class C> void gemm(Gpu& gpu, const Product& p, In<T> a, In<T> b, View<C> c) {
  const Index inner = a.shape().under(p.op_a).cols;
  if constexpr (is_fp32<T>) {
    const SplitProduct split{p.op_a, p.op_b, convert<float>(p.alpha), convert<float>(p.beta)};
    const bool has_real_scalars = p.alpha.im == 0 && p.beta.im == 0;
    if (p.batch.count == 1 && has_real_scalars && try_split_gemm<T>(gpu, split, a, b, c)) return;
  } else if constexpr (is_fp64<T>) {
    if (p.batch.count == 1 && emulates<T>(gpu, c.shape(), inner)) return emulated_gemm<T>(gpu, p, a, b, c);
  }
  const auto alpha = convert<Arithmetic<T>>(p.alpha);
  const auto beta = convert<Arithmetic<T>>(p.beta);
  const auto compute = sizeof(Real<T>) == 8 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
  const auto op_a = cublas_op<T>(p.op_a);
  const auto op_b = cublas_op<T>(p.op_b);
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

template <class T> void herk(Gpu& gpu, Uplo uplo, Op op, double alpha, In<T> a, View<T> c) {
  const auto factor = static_cast<Real<T>>(alpha);
  const Index inner = a.shape().under(op).cols;
  if constexpr (is_fp32<T>) {
    if (try_split_gemm<T>(gpu, {op, opposite(op), factor, 1, uplo}, a, a, c)) return;
  } else if (emulates<T>(gpu, {c.rows / 2, c.rows / 2}, inner)) {
    // cuBLAS emulates only general products.
    const Halves h(c, uplo);
    const In<T> first = a.block_under(op, {}, {h.first, inner});
    const In<T> second = a.block_under(op, {h.first, 0}, {h.second, inner});
    const bool is_lower = uplo == Uplo::lower;
    herk<T>(gpu, uplo, op, alpha, first, h.top);
    gemm<T>(gpu, {op, opposite(op), alpha}, is_lower ? second : first, is_lower ? first : second, h.beside);
    return herk<T>(gpu, uplo, op, alpha, second, h.bottom);
  }
  const Real<T> one = 1;
  check(for_type<T>(cublasSsyrk, cublasDsyrk, cublasCherk, cublasZherk)(
            gpu.blas(), cublas_flag(uplo), cublas_op<T>(op), narrow(c.rows), narrow(inner), &factor, vendor(a.data),
            narrow(a.ld), &one, vendor(c.data), narrow(c.ld)),
        "cublasHerk");
}

template <class T> void leaf::trsm(Gpu& gpu, Side side, Triangle t, In<T> a, View<T> b) {
  if constexpr (!is_complex<T>) {
    if (gpu.properties().has_fast_fp64_mma) return mma_trsm<T>(gpu, side, t, a, b);
  }
  if (side == Side::right && t.uplo == Uplo::lower && t.diag == Diag::non_unit) return right_trsm<T>(gpu, t.op, a, b);
  const T one = 1;
  check(for_type<T>(cublasStrsm, cublasDtrsm, cublasCtrsm, cublasZtrsm)(
            gpu.blas(), cublas_flag(side), cublas_flag(t.uplo), cublas_op<T>(t.op), cublas_flag(t.diag), narrow(b.rows),
            narrow(b.cols), vendor(&one), vendor(a.data), narrow(a.ld), vendor(b.data), narrow(b.ld)),
        "cublasTrsm");
}

template <class T> void trsv(Gpu& gpu, Triangle t, In<T> a, View<T> x) {
  check(for_type<T>(cublasStrsv, cublasDtrsv, cublasCtrsv, cublasZtrsv)(
            gpu.blas(), cublas_flag(t.uplo), cublas_op<T>(t.op), cublas_flag(t.diag), narrow(a.rows), vendor(a.data),
            narrow(a.ld), vendor(x.data), 1),
        "cublasTrsv");
}

// cuBLAS's trmm is out of place, so B goes through the workspace a strip at a time.
template <class T> void leaf::trmm(Gpu& gpu, Side side, Triangle t, double alpha, In<T> a, View<T> b) {
  const T factor = convert<T>(alpha);
  const Op turn = side == Side::left ? Op::none : Op::adjoint;
  const Shape strip =
      Shape{a.rows, std::clamp<Index>(gpu.fitting<T>(a.rows), 1, b.shape().under(turn).cols)}.under(turn);
  Gpu::Workspace workspace(gpu);
  const View<T> buffer = workspace.take<T>(strip.rows, strip.cols);
  for_each_block(b.shape(), strip, [&](Position corner, Shape shape) {
    const View<T> part = b.block(corner, shape);
    copy<T>(gpu, part, buffer.block({}, shape));
    check(for_type<T>(cublasStrmm, cublasDtrmm, cublasCtrmm, cublasZtrmm)(
              gpu.blas(), cublas_flag(side), cublas_flag(t.uplo), cublas_op<T>(t.op), cublas_flag(t.diag),
              narrow(part.rows), narrow(part.cols), vendor(&factor), vendor(a.data), narrow(a.ld), vendor(buffer.data),
              narrow(buffer.ld), vendor(part.data), narrow(part.ld)),
          "cublasTrmm");
  });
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

template <class T> bool try_getrf(Gpu& gpu, View<T> a, int* pivots, int* info, View<T> work) {
  int size = 0;
  check(for_type<T>(cusolverDnSgetrf_bufferSize, cusolverDnDgetrf_bufferSize, cusolverDnCgetrf_bufferSize,
                    cusolverDnZgetrf_bufferSize)(gpu.solver(), narrow(a.rows), narrow(a.cols), vendor(a.data),
                                                 narrow(a.ld), &size),
        "cusolverDnGetrf_bufferSize");
  if (size > work.shape().size()) return false;
  check(
      for_type<T>(cusolverDnSgetrf, cusolverDnDgetrf, cusolverDnCgetrf, cusolverDnZgetrf)(
          gpu.solver(), narrow(a.rows), narrow(a.cols), vendor(a.data), narrow(a.ld), vendor(work.data), pivots, info),
      "cusolverDnGetrf");
  return true;
}

#define INSTANTIATE(T)                                                       \
  template void gemm<T, T>(Gpu&, const Product&, In<T>, In<T>, View<T>);     \
  template void herk<T>(Gpu&, Uplo, Op, double, In<T>, View<T>);             \
  template void leaf::trsm<T>(Gpu&, Side, Triangle, In<T>, View<T>);         \
  template void leaf::trmm<T>(Gpu&, Side, Triangle, double, In<T>, View<T>); \
  template bool try_getrf<T>(Gpu&, View<T>, int*, int*, View<T>);            \
  template void trsv<T>(Gpu&, Triangle, In<T>, View<T>);                     \
  template bool takes_tensor_cores<T>(const Gpu&, Shape, Index);             \
  template void potrf<T>(Gpu&, View<T>, int*);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)
template void gemm<Half, Half>(Gpu&, const Product&, In<Half>, In<Half>, View<Half>);
template void gemm<BFloat16, float>(Gpu&, const Product&, In<BFloat16>, In<BFloat16>, View<float>);
template void gemm<Half, float>(Gpu&, const Product&, In<Half>, In<Half>, View<float>);

}  // namespace starla::core
