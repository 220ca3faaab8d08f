// A panel is halved until a few columns are left (Toledo, 1997). One kernel factors those, with the rows in the
// registers of its threads. No row moves in it: a thread only notes the positions that its rows would have.
#include <bit>

#include "codelets/base/mailbox.cuh"
#include "codelets/lu/getrf.hpp"

namespace starla::core {
namespace {

constexpr int lu_warps = 16;
constexpr int lu_threads = lu_warps * warp_size;
template <class T> constexpr int entries_per_thread = sizeof(T) <= 8 ? 32 : 16;
constexpr int most_rows_per_thread = 8;

__device__ unsigned warp_max(unsigned x) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(whole_warp, x);
#else
  for (int distance = warp_size / 2; distance > 0; distance /= 2) x = max(x, __shfl_xor_sync(whole_warp, x, distance));
  return x;
#endif
}

/// A row's claim to be the pivot. The larger wins, and the earlier of equals. The default is no claim.
struct Claim {
  unsigned long long size = 0;  ///< the bits of a magnitude, which order like integers, and NaN too
  unsigned earliness = 0;       ///< the complement of its position

  Claim() = default;
  __device__ Claim(unsigned long long bits, unsigned complement) : size(bits), earliness(complement) {}
  template <class T> __device__ static Claim of(T entry, int position) {
    return {bits_as<unsigned long long>(static_cast<double>(abs1(entry))), ~static_cast<unsigned>(position)};
  }
  __device__ int position() const { return static_cast<int>(~earliness); }
  __device__ bool beats(Claim other) const {
    return size > other.size || (size == other.size && earliness > other.earliness);
  }
  __device__ Claim best_in_warp() const {
    const unsigned high = warp_max(size >> 32);
    const unsigned low = warp_max(size >> 32 == high ? static_cast<unsigned>(size) : 0);
    const unsigned long long best = static_cast<unsigned long long>(high) << 32 | low;
    return {best, warp_max(size == best ? earliness : 0)};
  }
};

/// The best of the claims of a block's warps, on all its threads.
__device__ Claim best_in_block(Claim of_warp, ulonglong2 (&claims)[lu_warps]) {
  if (threadIdx.x % warp_size == 0) claims[threadIdx.x / warp_size] = {of_warp.size, of_warp.earliness};
  __syncthreads();
  const ulonglong2 claim = claims[threadIdx.x % lu_warps];
  return Claim(claim.x, static_cast<unsigned>(claim.y)).best_in_warp();
}

/// Each thread holds `depth` rows, so a taller panel has narrower leaves.
template <class T, int depth> struct LuLeaf {
  static constexpr int width = entries_per_thread<T> / depth;
  static constexpr int record = width + 16 / sizeof(T);  ///< a block's candidate row, and then its position

  View<T> a;
  int first;  ///< added to the pivots
  int* pivots;
  View<int> moves;
  T* mailbox;

  /// Every block offers its best row. The best of all goes to `chosen`.
  __device__ Claim best_in_grid(int column, Claim own, const T (&offered)[width], T (&chosen)[width]) const {
    __shared__ ulonglong2 claims[lu_warps];
    const int lane = threadIdx.x % warp_size;
    T* const records = mailbox + Index{column} * gridDim.x * record;
    const auto position_in = [&](int block) { return reinterpret_cast<float*>(records + block * record + width); };
    if (threadIdx.x < width) send(records + blockIdx.x * record + lane, offered[lane]);
    if (threadIdx.x == warp_size)
      send(position_in(blockIdx.x), __uint_as_float(own.earliness == 0 ? 0 : own.position() + 1));

    constexpr int in_flight = 4;
    Claim best;
    T best_entry = 0;
    for (int start = threadIdx.x / warp_size; start < gridDim.x; start += in_flight * lu_warps) {
      T entries[in_flight];
      float positions[in_flight];
      for (bool arrived = false; !__all_sync(whole_warp, arrived);) {
        arrived = true;
#pragma unroll
        for (int k = 0; k < in_flight; ++k) {
          const int block = start + k * lu_warps;
          entries[k] = 0;
          positions[k] = 0;
          if (block >= gridDim.x) continue;
          arrived &= try_receive(records + block * record + lane % width, entries[k]);
          arrived &= try_receive(position_in(block), positions[k]);
        }
      }
#pragma unroll
      for (int k = 0; k < in_flight; ++k) {
        const int position = __float_as_int(positions[k]) - 1;
        const Claim claim = Claim::of(shuffle(entries[k], 0), position);
        if (position < 0 || !claim.beats(best)) continue;
        best = claim;
        best_entry = entries[k];
      }
    }
    const Claim winner = best_in_block(best, claims);
    if (best.earliness == winner.earliness && lane < width) chosen[lane] = best_entry;
    __syncthreads();
    return winner;
  }

  __device__ void run() const {
    __shared__ ulonglong2 claims[lu_warps];
    __shared__ alignas(16) T offered[width], chosen[width];
    const int cols = static_cast<int>(a.cols);
    const int lane = threadIdx.x % warp_size;
    const auto row = [](int r) { return static_cast<int>((blockIdx.x * depth + r) * lu_threads + threadIdx.x); };

    // The entries shift left after each column, so that the loop over columns indexes no register.
    T x[depth][width];
    int positions[depth];
#pragma unroll
    for (int r = 0; r < depth; ++r) {
      positions[r] = row(r);
#pragma unroll
      for (int k = 0; k < width; ++k) x[r][k] = row(r) < a.rows && k < cols ? a(row(r), k) : T(0);
    }
    const int rows = static_cast<int>(a.rows);
    const auto is_left_after = [&](int position, int steps) { return position >= steps && position < rows; };

    for (int j = 0; j < cols; ++j) {
      Claim own;
#pragma unroll
      for (int r = 0; r < depth; ++r) {
        const Claim claim = Claim::of(x[r][0], positions[r]);
        if (is_left_after(positions[r], j) && (r == 0 || claim.beats(own))) own = claim;
      }
      Claim winner = best_in_block(own.best_in_warp(), claims);
#pragma unroll
      for (int r = 0; r < depth; ++r) {
        if (positions[r] != winner.position()) continue;
#pragma unroll
        for (int k = 0; k < width; ++k) offered[k] = x[r][k];
      }
      __syncthreads();
      if (gridDim.x > 1) winner = best_in_grid(j, winner, offered, chosen);
      const T* const u = gridDim.x > 1 ? chosen : offered;

#pragma unroll
      for (int r = 0; r < depth; ++r) {
        const bool is_pivot = positions[r] == winner.position();
        const unsigned pivot_lanes = __ballot_sync(whole_warp, is_pivot);
        if (pivot_lanes != 0 && lane < cols - j) a(row(r) - lane + __ffs(pivot_lanes) - 1, j + lane) = u[lane];
        if (is_pivot) pivots[j] = first + positions[r];
        positions[r] = is_pivot ? j : (positions[r] == j ? winner.position() : positions[r]);
        const bool is_left = is_left_after(positions[r], j + 1);
        const T l = eliminate(x[r], u, is_left, cols - j);
        if (is_left) a(row(r), j) = l;
      }
    }

    // Only a row of the first `cols` can have been displaced to a later position.
#pragma unroll
    for (int r = 0; r < depth; ++r) {
      for (const int slot : {positions[r] < cols ? positions[r] : -1, row(r) < cols ? cols + row(r) : -1}) {
        if (slot < 0) continue;
        moves(slot, 0) = positions[r];
        moves(slot, 1) = row(r);
      }
    }
  }

  /// Takes a multiple of the pivot's row from the first `count` entries of x, shifts them, and returns the multiplier.
  __device__ static T eliminate(T (&x)[width], const T* u, bool is_left, int count) {
    T l = is_left && !(u[0] == T(0)) ? quotient(x[0], u[0]) : T(0);
    // A complex quotient of equals may miss 1, and then a repeated row would not cancel.
    if (is_complex<T> && x[0] == u[0] && !(l == T(0))) l = T(1);
    constexpr int group = width < 8 ? width : 8;
#pragma unroll
    for (int start = 0; start < width; start += group) {
      if (start >= count) continue;
#pragma unroll
      for (int k = max(start, 1); k < start + group; ++k) x[k - 1] = x[k] - l * u[k];
    }
    return l;
  }
};

template <class Leaf> __global__ __launch_bounds__(lu_threads, 1) void lu_leaf_kernel(Leaf leaf) { leaf.run(); }

/// One column of a panel that is too tall for the GPU's registers.
template <class T> struct TallColumn {
  struct Search {
    Claim best;
    __device__ Search& operator+=(const Search& other) { return *this = other.best.beats(best) ? other : *this; }
  };
  struct Choice {
    Search search;
    T pivot;
  };

  __device__ void operator()(Search& search, Index i, Index, View<T> a) const {
    search += {Claim::of(a(i), static_cast<int>(i))};
  }
  __device__ void operator()(Index, Index, Choice* choice, LuLeaf<T, 1> leaf) const {
    const int row = choice->search.best.position();
    choice->pivot = leaf.a(row);
    leaf.pivots[0] = leaf.first + row;
    leaf.moves(0, 0) = leaf.moves(1, 1) = 0;
    leaf.moves(0, 1) = leaf.moves(1, 0) = row;
  }
  __device__ void operator()(Index i, Index, Choice* choice, View<T> a) const {
    if (i != choice->search.best.position() && !(choice->pivot == T(0))) a(i) = quotient(a(i), choice->pivot);
  }
};

/// The fewest rows that each thread must hold, or 0 if the registers cannot hold them.
int rows_per_thread(Gpu& gpu, Index rows) {
  const auto least = static_cast<unsigned>(ceil_div(rows, Index{lu_threads} * gpu.properties().multiprocessors));
  return least <= most_rows_per_thread ? static_cast<int>(std::bit_ceil(least)) : 0;
}

template <class T, int depth = 1> void factor_leaf(Gpu& gpu, View<T> a, int first, int* pivots, View<int> moves) {
  if constexpr (depth < most_rows_per_thread) {
    if (rows_per_thread(gpu, a.rows) > depth) return factor_leaf<T, 2 * depth>(gpu, a, first, pivots, moves);
  }
  using Leaf = LuLeaf<T, depth>;
  Gpu::Workspace workspace(gpu);
  Leaf leaf{a, first, pivots, moves, nullptr};
  const Index blocks = ceil_div(a.rows, lu_threads * depth);
  if (blocks == 1) {
    lu_leaf_kernel<<<1, lu_threads, 0, gpu.stream()>>>(leaf);
  } else {
    leaf.mailbox = empty_mailbox<T>(gpu, workspace, a.cols * blocks * Leaf::record);
    launch_together(gpu, lu_leaf_kernel<Leaf>, blocks, lu_threads, leaf);
  }
}

template <class T> void factor_tall_column(Gpu& gpu, View<T> a, int first, int* pivots, View<int> moves) {
  Gpu::Workspace workspace(gpu);
  auto* const choice = workspace.take<typename TallColumn<T>::Choice>(1).data;
  sum_entries(gpu, a.shape(), &choice->search, TallColumn<T>{}, a);
  for_each_entry(gpu, {1, 1}, TallColumn<T>{}, choice, LuLeaf<T, 1>{a, first, pivots, moves, nullptr});
  for_each_entry(gpu, a.shape(), TallColumn<T>{}, choice, a);
}

/// Factors `count` columns from the diagonal entry `first` on, and interchanges the rows of the whole panel.
template <class T> void factor_columns(Gpu& gpu, View<T> panel, Index first, Index count, int* pivots) {
  const View<T> rows = panel.row_range(first, panel.rows - first);
  const int depth = rows_per_thread(gpu, rows.rows);
  const Index width = depth > 0 ? entries_per_thread<T> / depth : 1;
  if (count > width) {
    const Index half = round_up(count / 2, width);
    factor_columns(gpu, panel, first, half, pivots);
    LuUpdate<T>::eliminate(gpu, rows.col_range(first, half), rows.col_range(first + half, count - half));
    return factor_columns(gpu, panel, first + half, count - half, pivots);
  }
  Gpu::Workspace workspace(gpu);
  const View<int> moves = workspace.take<int>(2 * count, 2);
  const auto factor = depth > 0 ? factor_leaf<T> : factor_tall_column<T>;
  factor(gpu, rows.col_range(first, count), static_cast<int>(first), pivots + first, moves);
  laswp<T>(gpu, moves, rows);
}

}  // namespace

template <class T> void Getrf<T>::cuda(Gpu& gpu, InOut<T> panel, Out<int> moves, Out<LuStatistics> statistics) const {
  const Gpu::Urgent urgent(gpu);
  factor_columns<T>(gpu, panel.row_range(first, panel.rows - first), 0, panel.cols, &moves(panel.cols, 0));
  for_each_entry(gpu, {moves.rows, 1}, TraceMoves{}, View<int>(moves));
  sum_entries(gpu, {first + panel.cols, panel.cols}, statistics.data, *this, In<T>(panel), In<int>(moves));
}

#define INSTANTIATE(T) template void Getrf<T>::cuda(Gpu&, InOut<T>, Out<int>, Out<LuStatistics>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
