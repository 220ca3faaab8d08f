// Solves X·U = B for real data on the FP64 tensor cores. Every side and triangle comes to that by a choice of strides.
// Rows are independent, so each warp takes 16 of them through all of U, a panel of columns at a time: it subtracts the
// earlier columns' share, and then substitutes in its registers.
#include <cuda_pipeline.h>

#include "codelets/backend/blas.hpp"
#include "codelets/base/mma.cuh"

namespace starla::core {
namespace {

template <class T> struct PanelSolve {
  static constexpr int width = 64;  ///< of a panel, and the rows of a block's four warps
  static constexpr int threads = 4 * warp_size;
  static constexpr int depth = 16, stages = 3;

  /// The paddings keep a warp's reads in different banks.
  struct Shared {
    T upper[stages][depth][width + 32 / sizeof(T)], solved[stages][depth][width + 32 / sizeof(T)];
    T diagonal[width][width + 16 / sizeof(T)];
    double reciprocal[width];
  };

  Strided<const T> u;
  Strided<T> b;
  int rows, order;
  bool is_unit;

  /// Starts to copy to(i, j) := from(top + i, left + j) where is_inside(i, j), and zeros elsewhere.
  template <int height, int pitch, class From, class F>
  __device__ static void fetch(T (&to)[height][pitch], From from, int top, int left, F is_inside) {
    const bool by_rows = from.is_by_rows();
    const int down = by_rows ? threads / width : 0;
    const int across = by_rows ? 0 : threads / height;
    int i = by_rows ? threadIdx.x / width : threadIdx.x % height;
    int j = by_rows ? threadIdx.x % width : threadIdx.x / height;
    const T* source = &from(top + i, left + j);
    const Index step = down * from.row_step + across * from.col_step;
#pragma unroll 8
    for (int k = 0; k < height * width / threads; ++k, i += down, j += across, source += step) {
      if (is_inside(i, j))
        __pipeline_memcpy_async(&to[i][j], source, sizeof(T));
      else
        to[i][j] = 0;
    }
  }

  /// x -= (the columns of X before `left`)·(their rows of U).
  __device__ void subtract_earlier(Shared& s, int top, int left, double (&x)[width / 8][4]) const {
    const int group = threadIdx.x % warp_size / 4;
    const int place = threadIdx.x % 4;
    const int row = threadIdx.x / warp_size * 16 + group;
    const auto fetch_stage = [&](int first) {
      const int stage = first / depth % stages;
      if (first < left) {
        fetch(s.upper[stage], u, first, left, [&](int, int j) { return left + j < order; });
        fetch(s.solved[stage], b.transposed(), first, top, [&](int, int j) { return top + j < rows; });
      }
      __pipeline_commit();
    };
    for (int stage = 0; stage + 1 < stages; ++stage) fetch_stage(stage * depth);
    for (int first = 0; first < left; first += depth) {
      __pipeline_wait_prior(stages - 2);
      __syncthreads();
      fetch_stage(first + (stages - 1) * depth);
      const int stage = first / depth % stages;
#pragma unroll
      for (int k = place; k < depth + place; k += 4) {
        const double upper = -s.solved[stage][k][row];
        const double lower = -s.solved[stage][k][row + 8];
#pragma unroll
        for (int m = 0; m < width / 8; ++m) mma_16x8x4(upper, lower, s.upper[stage][k][8 * m + group], x[m]);
      }
    }
  }

  /// x := x·(the diagonal block of U)⁻¹, eight columns at a time.
  __device__ static void substitute(const Shared& s, double (&x)[width / 8][4]) {
    const int group = threadIdx.x % warp_size / 4;
    const int place = threadIdx.x % 4;
#pragma unroll
    for (int m = 0; m < width / 8; ++m) {
      const int own = 8 * m + 2 * place;
#pragma unroll
      for (int owner = 0; owner < 4; ++owner) {
        const int j = 8 * m + 2 * owner;
#pragma unroll
        for (int half = 0; half < 4; half += 2) {
          double& even = x[m][half];
          double& odd = x[m][half + 1];
          const double first = shuffle(even, owner, 4) * s.reciprocal[j];
          const double second = (shuffle(odd, owner, 4) - first * s.diagonal[j][j + 1]) * s.reciprocal[j + 1];
          const double next_even = even - first * s.diagonal[j][own] - second * s.diagonal[j + 1][own];
          const double next_odd = odd - first * s.diagonal[j][own + 1] - second * s.diagonal[j + 1][own + 1];
          even = place > owner ? next_even : (place == owner ? first : even);
          odd = place > owner ? next_odd : (place == owner ? second : odd);
        }
      }
      // A product may take its inner index in any order, so the solved entries serve where they lie.
#pragma unroll
      for (int later = m + 1; later < width / 8; ++later) {
        mma_16x8x4(-x[m][0], -x[m][2], s.diagonal[own][8 * later + group], x[later]);
        mma_16x8x4(-x[m][1], -x[m][3], s.diagonal[own + 1][8 * later + group], x[later]);
      }
    }
  }

  __device__ void run(Shared& s) const {
    const int top = static_cast<int>(blockIdx.x) * width;
    const int row = top + threadIdx.x / warp_size * 16 + threadIdx.x % warp_size / 4;
    for (int left = 0; left < order; left += width) {
      const auto for_each_own = [&](auto& entries, auto f) {
#pragma unroll
        for (int m = 0; m < width / 8; ++m) {
#pragma unroll
          for (int e = 0; e < 4; ++e) {
            const int i = row + e / 2 * 8;
            const int j = left + 8 * m + threadIdx.x % 4 * 2 + e % 2;
            f(entries[m][e], b(i, j), i < rows && j < order);
          }
        }
      };
      T given[width / 8][4];  // widening each at once would wait for its load
      for_each_own(given, [](T& entry, const T& stored, bool is_inside) { entry = is_inside ? stored : T(0); });
      fetch(s.diagonal, u, left, left, [&](int i, int j) { return i < j && left + j < order; });
      const int pivot = left + threadIdx.x;
      const T divisor = threadIdx.x < width && pivot < order && !is_unit ? u(pivot, pivot) : T(1);
      double x[width / 8][4] = {};
      subtract_earlier(s, top, left, x);
#pragma unroll
      for (int k = 0; k < width / 2; ++k) x[k / 4][k % 4] += given[k / 4][k % 4];
      if (threadIdx.x < width) s.reciprocal[threadIdx.x] = 1.0 / divisor;
      __pipeline_wait_prior(0);
      __syncthreads();
      substitute(s, x);
      for_each_own(x, [](double entry, T& stored, bool is_inside) {
        if (is_inside) stored = static_cast<T>(entry);
      });
      __syncthreads();
    }
  }
};

template <class T> __global__ __launch_bounds__(PanelSolve<T>::threads, 2) void mma_trsm_kernel(PanelSolve<T> solve) {
  extern __shared__ int4 shared[];
  solve.run(*reinterpret_cast<typename PanelSolve<T>::Shared*>(shared));
}

}  // namespace

template <class T> void leaf::mma_trsm(Gpu& gpu, Side side, Triangle t, In<T> a, View<T> b) {
  using Solve = PanelSolve<T>;
  const Index last = a.rows - 1;
  // op(A)·X = B is Xᵀ·op(A)ᵀ = Bᵀ, and a lower triangle is an upper one when read backwards.
  const bool on_left = side == Side::left;
  Strided<T> rows = on_left ? strided(b).transposed() : strided(b);
  Strided<const T> upper = on_left == (t.op == Op::none) ? strided(a).transposed() : strided(a);
  if (on_left != t.acts_as_lower()) {
    upper = {&upper(last, last), -upper.row_step, -upper.col_step};
    rows = {&rows(0, last), rows.row_step, -rows.col_step};
  }
  const Solve solve{upper, rows, static_cast<int>(on_left ? b.cols : b.rows), static_cast<int>(a.rows),
                    t.diag == Diag::unit};
  constexpr int bytes = sizeof(typename Solve::Shared);
  check(cudaFuncSetAttribute(mma_trsm_kernel<T>, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes), "mma_trsm");
  mma_trsm_kernel<T><<<ceil_div(solve.rows, Solve::width), Solve::threads, bytes, gpu.stream()>>>(solve);
  check_launch("mma_trsm");
}

template void leaf::mma_trsm<float>(Gpu&, Side, Triangle, In<float>, View<float>);
template void leaf::mma_trsm<double>(Gpu&, Side, Triangle, In<double>, View<double>);

}  // namespace starla::core
