// A panel is halved until a few columns are left (Toledo, 1997). One kernel factors those, with a row in the registers
// of each thread. No row moves in it: a thread only notes the position that its row would have.
#include "codelets/base/mailbox.cuh"
#include "codelets/lu/getrf.hpp"

namespace starla::core {
namespace {

constexpr int lu_warps = 16;
constexpr int lu_threads = lu_warps * warp_size;
template <class T> constexpr int lu_leaf_width = sizeof(T) <= 8 ? 32 : 16;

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

template <class T> struct LuLeaf {
  static constexpr int width = lu_leaf_width<T>;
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
    const int row = static_cast<int>(blockIdx.x) * lu_threads + threadIdx.x;
    int position = row;
    bool is_open = row < a.rows;

    // The entries shift left after each column, so that the loop over columns indexes no register.
    T x[width];
#pragma unroll
    for (int k = 0; k < width; ++k) x[k] = is_open && k < cols ? a(row, k) : T(0);

    for (int j = 0; j < cols; ++j) {
      Claim winner = best_in_block((is_open ? Claim::of(x[0], position) : Claim()).best_in_warp(), claims);
      if (is_open && position == winner.position()) {
#pragma unroll
        for (int k = 0; k < width; ++k) offered[k] = x[k];
      }
      __syncthreads();
      if (gridDim.x > 1) winner = best_in_grid(j, winner, offered, chosen);
      const T* const u = gridDim.x > 1 ? chosen : offered;

      const bool is_pivot = is_open && position == winner.position();
      const unsigned pivot_lanes = __ballot_sync(whole_warp, is_pivot);
      if (pivot_lanes != 0 && lane < cols - j) a(row - lane + __ffs(pivot_lanes) - 1, j + lane) = u[lane];
      if (is_pivot) pivots[j] = first + position;
      position = is_pivot ? j : (position == j ? winner.position() : position);
      is_open = is_open && !is_pivot;

      T l = is_open && !(u[0] == T(0)) ? quotient(x[0], u[0]) : T(0);
      // A complex quotient of equals may miss 1, and then a repeated row would not cancel.
      if (is_complex<T> && x[0] == u[0] && !(l == T(0))) l = T(1);
      if (is_open) a(row, j) = l;
#pragma unroll
      for (int start = 0; start < width; start += 8) {
        if (start >= cols - j) continue;
#pragma unroll
        for (int k = max(start, 1); k < start + 8; ++k) x[k - 1] = x[k] - l * u[k];
      }
    }

    // Only a row of the first `cols` can have been displaced to a later position.
    for (const int slot : {position < cols ? position : -1, row < cols ? cols + row : -1}) {
      if (slot < 0) continue;
      moves(slot, 0) = position;
      moves(slot, 1) = row;
    }
  }
};

template <class T> __global__ __launch_bounds__(lu_threads, 1) void lu_leaf_kernel(LuLeaf<T> leaf) { leaf.run(); }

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
  __device__ void operator()(Index, Index, Choice* choice, LuLeaf<T> leaf) const {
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

/// Factors `count` columns from the diagonal entry `first` on, and interchanges the rows of the whole panel.
template <class T> void factor_columns(Gpu& gpu, View<T> panel, Index first, Index count, int* pivots) {
  const View<T> rows = panel.row_range(first, panel.rows - first);
  const Index blocks = ceil_div(rows.rows, lu_threads);
  const Index slots = count * blocks * LuLeaf<T>::record;
  const bool fits_registers = blocks <= gpu.properties().multiprocessors;
  if (count > (fits_registers ? LuLeaf<T>::width : 1)) {
    const Index half = count > LuLeaf<T>::width ? round_up(count / 2, LuLeaf<T>::width) : count / 2;
    factor_columns(gpu, panel, first, half, pivots);
    LuUpdate<T>::eliminate(gpu, rows.col_range(first, half), rows.col_range(first + half, count - half));
    return factor_columns(gpu, panel, first + half, count - half, pivots);
  }
  Gpu::Workspace workspace(gpu);
  LuLeaf<T> leaf{rows.col_range(first, count), static_cast<int>(first), pivots + first,
                 workspace.take<int>(2 * count, 2), nullptr};
  if (!fits_registers) {
    auto* const choice = workspace.take<typename TallColumn<T>::Choice>(1).data;
    sum_entries(gpu, leaf.a.shape(), &choice->search, TallColumn<T>{}, leaf.a);
    for_each_entry(gpu, {1, 1}, TallColumn<T>{}, choice, leaf);
    for_each_entry(gpu, leaf.a.shape(), TallColumn<T>{}, choice, leaf.a);
  } else if (blocks == 1) {
    lu_leaf_kernel<T><<<1, lu_threads, 0, gpu.stream()>>>(leaf);
  } else {
    leaf.mailbox = empty_mailbox<T>(gpu, workspace, slots);
    launch_together(gpu, lu_leaf_kernel<T>, blocks, lu_threads, leaf);
  }
  laswp<T>(gpu, leaf.moves, rows);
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
