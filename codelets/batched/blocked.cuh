// Factorisations of members that do not fit in shared memory. All members advance together: teams factor narrow panels,
// and a recursion leaves nearly all of the work to cuBLAS's batched products (Toledo, 1997).
#pragma once

#include "codelets/batched/any_stack.hpp"
#include "codelets/batched/gpu_team.cuh"
#include "codelets/batched/product.hpp"

namespace starla::core::batched {

/// cuBLAS has its fastest kernels for columns that start at multiples of 16 bytes.
inline int aligned_rows(int order) { return static_cast<int>(round_up(order, 4)); }

template <class T> Index aligned_bytes(Index count, int rows, int cols) {
  return Scratch::bytes_for<T>(count * aligned_rows(rows) * cols);
}

/// Members with such columns.
template <class T> Stack<T> take_aligned(Scratch& scratch, Index count, int rows, int cols) {
  return scratch.take<T>(count, {aligned_rows(rows), cols}).block({}, {rows, cols});
}

/// A := L, in the lower triangles. A pivot that fails is not positive afterwards.
template <class T> void potrf(Gpu& gpu, Stack<T> a);

/// A := L and U, with partial pivoting. Each member has a column of `pivots`, which count from 0.
template <class T> void getrf(Gpu& gpu, Stack<T> a, Stack<int> pivots);

/// B := op(A)⁻¹·B, by substitution. From so many right-hand sides on, that is faster than Slices.
template <class T> void trsm(Gpu& gpu, Triangle t, Stack<T> a, Stack<T> b);
constexpr int least_trsm_columns = 24;

/// Teams that each solve for a slice of a member's right-hand sides, which they hold in shared memory.
struct Slices {
  int width, count;
  Teams teams;

  template <class T> static Slices of(const GpuProperties& gpu, int order, int columns) {
    const int fitting = Teams::most_bytes(gpu) / Carver::bytes_for<T>(padded(order));
    const int wanted = order <= warp_size ? register_columns : 4 * register_columns;
    const int width = std::min({columns, wanted, static_cast<int>(std::bit_floor(static_cast<unsigned>(fitting)))});
    const int bytes = Carver::bytes_for<T>(padded(order) * width);
    const int size = Teams::for_rows(order).size;
    // Several small teams on a multiprocessor hide each other's diagonal blocks.
    const int crowded = std::max(Teams::in_shared_memory(gpu, order, bytes).size, 4 * warp_size);
    return {
        width, static_cast<int>(ceil_div(columns, width)), {width == columns ? size : std::min(size, crowded), bytes}};
  }

  /// For the team with this number, its member, its first column and its memory.
  __device__ Index member(Index team) const { return team / count; }
  __device__ int first(Index team) const { return static_cast<int>(team % count) * width; }
  template <class T> __device__ Block<T> memory(Index team, std::byte* shared, int order, int columns) const {
    return Carver(shared).take<T>(order, min(width, columns - first(team)), padded(order));
  }
};

}  // namespace starla::core::batched
