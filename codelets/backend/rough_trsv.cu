// Solves with a triangle and one vector in a single kernel. Each block of threads owns some rows. It inverts their
// diagonal block, takes the earlier unknowns off their right side as those appear, and then publishes its own.
#include "codelets/backend/blas.hpp"
#include "codelets/base/mailbox.cuh"
#include "codelets/base/substitute.cuh"

namespace starla::core {
namespace {

/// x := L⁻¹·x, or with the conjugate of L.
template <class T, bool by_rows> struct BlockSolve {
  static constexpr int threads = 256;
  static constexpr int edge = sizeof(T) <= 8 ? 64 : 32;
  static constexpr int share = edge * edge / threads;  ///< of a thread, in each block of L
  static constexpr int teams = threads / lanes_per_row, slots = edge / lanes_per_row;
  static constexpr int partial_sums = by_rows ? edge / warp_size : threads / edge;

  Strided<const T> l;
  Strided<T> x;
  int order;
  bool conjugates, is_unit;
  T* published;
  unsigned* ticket;

  __device__ T entry(int i, int j) const {
    const T stored = i < order && j < order ? l(i, j) : T(i == j ? 1 : 0);
    return conjugates ? conj(stored) : stored;
  }

  /// Rows of the inverse of the diagonal block, one to a team and with their columns reversed.
  __device__ void invert(int top, T (&inverse)[edge / teams][slots]) const {
    __shared__ T reversed[edge][edge + 1], scales[edge];
    __shared__ Real<T> ones[edge];
    if (threadIdx.x < edge) {
      scales[threadIdx.x] = is_unit ? T(1) : reciprocal(entry(top + threadIdx.x, top + threadIdx.x));
      ones[threadIdx.x] = 1;
    }
    __syncthreads();
    // Its rows are scaled to a unit diagonal, and the columns of the inverse take the scales back.
#pragma unroll
    for (int k = threadIdx.x; k < edge * edge; k += threads) {
      const int i = by_rows ? k / edge : k % edge;
      const int j = by_rows ? k % edge : k / edge;
      reversed[edge - 1 - i][edge - 1 - j] = i > j ? entry(top + i, top + j) * scales[i] : T(0);
    }
    __syncthreads();
    const auto for_each_own = [&](auto f) {
#pragma unroll
      for (int k = 0; k < edge / teams * slots; ++k) {
        f(inverse[k / slots][k % slots], k / slots * teams + threadIdx.x / lanes_per_row,
          edge - 1 - (k % slots * lanes_per_row + threadIdx.x % lanes_per_row));
      }
    };
    for_each_own([](T& own, int i, int j) { own = i == j ? 1 : 0; });
    substitute(inverse, reversed, ones);
    for_each_own([&](T& own, int, int j) { own = own * scales[j]; });
  }

  /// Partial sums of the rows' products with all earlier unknowns. A warp reads L along its storage.
  __device__ void multiply_earlier(int top, T (&sums)[partial_sums][edge]) const {
    const int along = threadIdx.x % edge;
    const int first = threadIdx.x / edge * share;
    T own[by_rows ? share : 1] = {};
    T next[share];
    const auto load = [&](int left) {
#pragma unroll
      for (int k = 0; k < share; ++k)
        next[k] = by_rows ? entry(top + first + k, left + along) : entry(top + along, left + first + k);
    };
    if (top > 0) load(0);
    for (int left = 0; left < top; left += edge) {
      T entries[share];
#pragma unroll
      for (int k = 0; k < share; ++k) entries[k] = next[k];
      if (left + edge < top) load(left + edge);
      const T unknown = receive(published + left + (by_rows ? along : first + threadIdx.x % share));
      __syncwarp();
#pragma unroll
      for (int k = 0; k < share; ++k) own[by_rows ? k : 0] += entries[k] * (by_rows ? unknown : shuffle(unknown, k));
    }
    if constexpr (by_rows)
      sums[along / warp_size][first + along % warp_size / (warp_size / share)] = sum_to_groups(own);
    else
      sums[threadIdx.x / edge][along] = own[0];
  }

  __device__ void run() const {
    __shared__ int top;
    __shared__ T sums[partial_sums][edge], rest[edge];
    // Blocks may start in any order, and none may wait for one that has not started.
    if (threadIdx.x == 0) top = static_cast<int>(atomicAdd(ticket, 1) + 1) * edge;
    __syncthreads();
    T given = threadIdx.x < edge && top + threadIdx.x < order ? x(top + threadIdx.x) : T(0);
    T inverse[edge / teams][slots];
    invert(top, inverse);
    multiply_earlier(top, sums);
    __syncthreads();
    if (threadIdx.x < edge) {
      for (const auto& part : sums) given -= part[threadIdx.x];
      rest[threadIdx.x] = given;
    }
    __syncthreads();
#pragma unroll
    for (int r = 0; r < edge / teams; ++r) {
      T unknown = 0;
#pragma unroll
      for (int slot = 0; slot < slots; ++slot)
        unknown += inverse[r][slot] * rest[edge - 1 - (slot * lanes_per_row + threadIdx.x % lanes_per_row)];
      unknown = warp_sum<lanes_per_row>(unknown);
      const int row = top + r * teams + threadIdx.x / lanes_per_row;
      if (threadIdx.x % lanes_per_row > 0 || row >= order) continue;
      send(published + row, unknown);
      x(row) = unknown;
    }
  }
};

template <class Solve> __global__ __launch_bounds__(Solve::threads) void rough_trsv_kernel(Solve solve) { solve.run(); }

template <bool by_rows, class T> void solve_lower(Gpu& gpu, Triangle t, Strided<const T> l, Strided<T> x, Index order) {
  using Solve = BlockSolve<T, by_rows>;
  Gpu::Workspace workspace(gpu);
  T* const published = empty_mailbox<T>(gpu, workspace, order + 1);
  const Solve solve{l,
                    x,
                    static_cast<int>(order),
                    t.op == Op::adjoint,
                    t.diag == Diag::unit,
                    published,
                    reinterpret_cast<unsigned*>(published + order)};
  rough_trsv_kernel<<<ceil_div(order, Solve::edge), Solve::threads, 0, gpu.stream()>>>(solve);
  check_launch("rough_trsv");
}

}  // namespace

template <class T> void rough_trsv(Gpu& gpu, Triangle t, In<T> a, View<T> x) {
  const Index last = a.rows - 1;
  Strided<const T> lower = t.op == Op::none ? strided(a) : strided(a).transposed();
  Strided<T> unknowns = strided(x);
  if (!t.acts_as_lower()) {  // it is lower when read backwards
    lower = {&lower(last, last), -lower.row_step, -lower.col_step};
    unknowns = {&x(last), -1};
  }
  (t.op == Op::none ? solve_lower<false, T> : solve_lower<true, T>)(gpu, t, lower, unknowns, a.rows);
}

#define INSTANTIATE(T) template void rough_trsv<T>(Gpu&, Triangle, In<T>, View<T>);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
