// cuBLAS chooses the number of integer slices from the operands, so that the product is as accurate as DGEMM's. Where
// that would take too many, it multiplies in FP64.
#include "codelets/backend/emulated_gemm.hpp"

#include "codelets/backend/cuda_types.hpp"

namespace starla::core {
namespace {

constexpr Index least_emulated_edge = 512;

/// The largest cube whose slices fit the free workspace. For a larger one, cuBLAS would allocate beyond the budget.
template <class T> Index emulated_edge(const Gpu& gpu) {
  constexpr Index bytes_per_entry = is_complex<T> ? 96 : 32;
  Index edge = 2048;
  while (edge * edge * bytes_per_entry > gpu.free_workspace()) edge /= 2;
  return edge;
}

bool has_emulation() {
#if CUBLAS_VERSION >= 130100
  int major = 0;
  int minor = 0;
  cublasGetProperty(MAJOR_VERSION, &major);
  cublasGetProperty(MINOR_VERSION, &minor);
  return std::pair(major, minor) >= std::pair(13, 1);
#else
  return false;
#endif
}

}  // namespace

template <class T> bool emulates(const Gpu& gpu, Shape c, Index inner) {
  const GpuProperties& card = gpu.properties();
  const bool has_slow_fp64 = 8 * card.flops64 < card.flops32;
  const bool is_wanted = gpu.math() == Math::emulated || (gpu.math() == Math::automatic && has_slow_fp64);
  // The cards that can split products also have the integer tensor cores.
  return is_wanted && card.split_speedup > 0 &&
         std::min({c.rows, c.cols, inner, emulated_edge<T>(gpu)}) >= least_emulated_edge && has_emulation();
}

template <class T>
void emulated_gemm([[maybe_unused]] Gpu& gpu, [[maybe_unused]] const Product& p, [[maybe_unused]] In<T> a,
                   [[maybe_unused]] In<T> b, [[maybe_unused]] View<T> c) {
#if CUBLAS_VERSION >= 130100
  gpu.note_math(Math::emulated);
  const Index edge = emulated_edge<T>(gpu), inner = a.shape().under(p.op_a).cols;
  const Gpu::LargeBlasWorkspace lent(gpu);
  check(cublasSetEmulationStrategy(gpu.blas(), gpu.math() == Math::emulated ? CUBLAS_EMULATION_STRATEGY_EAGER
                                                                            : CUBLAS_EMULATION_STRATEGY_PERFORMANT),
        "cublasSetEmulationStrategy");
  for_each_block(c.shape(), {edge, edge}, [&](Position corner, Shape shape) {
    for (Index first = 0; first < inner; first += edge) {
      const Index length = std::min(edge, inner - first);
      const In<T> left = a.block_under(p.op_a, {corner.row, first}, {shape.rows, length});
      const In<T> right = b.block_under(p.op_b, {first, corner.col}, {length, shape.cols});
      const T alpha = convert<T>(p.alpha), beta = first == 0 ? convert<T>(p.beta) : T(1);
      check(cublasGemmEx(gpu.blas(), cublas_op<T>(p.op_a), cublas_op<T>(p.op_b), narrow(shape.rows), narrow(shape.cols),
                         narrow(length), &alpha, left.data, data_type<T>, narrow(a.ld), right.data, data_type<T>,
                         narrow(b.ld), &beta, &c(corner.row, corner.col), data_type<T>, narrow(c.ld),
                         CUBLAS_COMPUTE_64F_EMULATED_FIXEDPOINT, CUBLAS_GEMM_DEFAULT),
            "cublasGemmEx");
    }
  });
#endif
}

#define INSTANTIATE(T)                                 \
  template bool emulates<T>(const Gpu&, Shape, Index); \
  template void emulated_gemm<T>(Gpu&, const Product&, In<T>, In<T>, View<T>);
INSTANTIATE(double)
INSTANTIATE(Complex<double>)

}  // namespace starla::core
