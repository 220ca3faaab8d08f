// Solves X·U = B, where U is Lᴴ, or L with its rows and columns reversed. Rows are independent, so each
// block takes a strip of them through all of U: a step of columns at a time, it subtracts the earlier
// columns' share and then substitutes.
#include "codelets/backend/blas.hpp"
#include "codelets/base/substitute.cuh"

namespace starla::core {
namespace {

constexpr int trsm_threads = 256;
constexpr int teams = trsm_threads / lanes_per_row;
template <class T> constexpr int step = sizeof(T) <= 8 ? 64 : 32;
/// Two rows a thread halve the reads of shared memory, which bound the FP64 kernel.
template <class T> constexpr int rows_per_team = sizeof(T) >= 8 ? 2 : 1;

template <class T> __global__ __launch_bounds__(trsm_threads, 2) void right_trsm_kernel(Op op, In<T> l, View<T> b) {
  constexpr int width = step<T>;
  constexpr int depth = width / 2;
  constexpr int slots = width / lanes_per_row;
  constexpr int rows = rows_per_team<T>;
  constexpr int strip = teams * rows;
  __shared__ union {
    T diagonal[width][width + 1];
    struct {
      T upper[depth][width + 1], solved[depth][strip];
    } earlier;
  } s;
  __shared__ T reciprocals[width];

  const int n = static_cast<int>(l.rows);
  const int lane = threadIdx.x % lanes_per_row;
  const int team = threadIdx.x / lanes_per_row;
  const Index top = Index{blockIdx.x} * strip;
  const auto place = [=](int k) { return op == Op::adjoint ? k : n - 1 - k; };
  /// store(j, k, U(first_row + j, first_col + k)) for a block of U, read along the columns of L.
  const auto load_upper = [&]<int height>(int first_row, int first_col, auto store) {
#pragma unroll
    for (int first = 0; first < height * width; first += trsm_threads) {
      const int index = first + threadIdx.x;
      const int j = op == Op::adjoint ? index / width : index % height;
      const int k = op == Op::adjoint ? index % width : index / height;
      const int row = first_row + j;
      const int col = first_col + k;
      T entry = 0;
      if (row <= col && col < n) entry = op == Op::adjoint ? conj(l(col, row)) : l(place(row), place(col));
      store(j, k, entry);
    }
  };

  for (int left = 0; left < n; left += width) {
    T x[rows][slots];
    const auto for_each_own = [&](auto f) {
#pragma unroll
      for (int r = 0; r < rows; ++r) {
#pragma unroll
        for (int slot = 0; slot < slots; ++slot) {
          const Index row = top + r * teams + team;
          const int col = left + slot * lanes_per_row + lane;
          f(x[r][slot], row < b.rows && col < n ? &b(row, place(col)) : nullptr);
        }
      }
    };
    for_each_own([](T& entry, const T* address) { entry = address != nullptr ? *address : T(0); });

    for (int first = 0; first < left; first += depth) {
      load_upper.template operator()<depth>(first, left, [&](int j, int k, T entry) { s.earlier.upper[j][k] = entry; });
#pragma unroll
      for (int j = threadIdx.x / strip, k = 0; k < depth * strip / trsm_threads; ++k, j += trsm_threads / strip) {
        const Index row = top + threadIdx.x % strip;
        s.earlier.solved[j][threadIdx.x % strip] = row < b.rows ? b(row, place(first + j)) : T(0);
      }
      __syncthreads();
#pragma unroll 8
      for (int j = 0; j < depth; ++j) {
#pragma unroll
        for (int slot = 0; slot < slots; ++slot) {
#pragma unroll
          for (int r = 0; r < rows; ++r) {
            x[r][slot] -= s.earlier.solved[j][r * teams + team] * s.earlier.upper[j][slot * lanes_per_row + lane];
          }
        }
      }
      __syncthreads();
    }

    load_upper.template operator()<width>(left, left, [&](int j, int k, T entry) {
      if (j == k) reciprocals[j] = left + k < n ? reciprocal(entry) : T(0);
      s.diagonal[j][k] = j < k ? entry : T(0);
    });
    __syncthreads();
    substitute(x, s.diagonal, reciprocals);
    for_each_own([](T& entry, T* address) {
      if (address != nullptr) *address = entry;
    });
    __syncthreads();
  }
}

}  // namespace

template <class T> void leaf::right_trsm(Gpu& gpu, Op op, In<T> l, View<T> b) {
  const auto blocks = static_cast<unsigned>(ceil_div(b.rows, teams * rows_per_team<T>));
  right_trsm_kernel<T><<<blocks, trsm_threads, 0, gpu.stream()>>>(op, l, b);
  check_launch("right_trsm");
}

#define INSTANTIATE(T) template void leaf::right_trsm<T>(Gpu&, Op, In<T>, View<T>);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
