// What the product's kernels share: which tiles of C a block takes, and how its threads update them.
#pragma once

#include "codelets/split/parts.cuh"

namespace starla::core::split {

/// Eight warps share a tile, and each has 16 of its rows. A thread's entries are those that an MMA gives it.
constexpr int tile_threads = 8 * warp_size;
constexpr int thread_entries = panel_lines * panel_lines / tile_threads;
using Sums = float[thread_entries];

/// The pairs of parts that are multiplied. Tensor cores truncate as they add, so the small products come first.
template <Format format> constexpr int pair_count = format == Format::two_fp16 ? 3 : 6;
/// So many pairs are added up there, and any other reaches the running sums on its own. Sparse operands come as BF16,
/// and a sum of few terms is exact in their leading parts, which the small products would spoil.
template <Format format> constexpr int joined_pairs = format == Format::two_fp16 ? 3 : 5;
struct PartPair {
  int of_a, of_b;
};
template <Format format> __device__ constexpr PartPair part_pair(int number) {
  constexpr PartPair pairs[] = {{2, 0}, {0, 2}, {1, 1}, {1, 0}, {0, 1}, {0, 0}};
  return pairs[6 - pair_count<format> + number];
}

template <int count> __device__ void add_to(float* sums, const float (&product)[count]) {
#pragma unroll
  for (int k = 0; k < count; ++k) sums[k] += product[k];
}

inline unsigned block_count(const Job& job) { return job.a.panels * ceil_div(job.b.panels, job.tiles_per_block); }

/// A block's tiles, counted in panels.
struct TileRun {
  /// The blocks that run together cover a band of rows, so that the panels which they share stay in the cache.
  __device__ explicit TileRun(const Job& job) {
    constexpr int band = 16;
    const int in_band = band * static_cast<int>(ceil_div(job.b.panels, job.tiles_per_block));
    const int top = static_cast<int>(blockIdx.x) / in_band * band, place = static_cast<int>(blockIdx.x) % in_band;
    const int height = min(band, job.a.panels - top);
    row = top + place % height;
    begin = place / height * job.tiles_per_block;
    end = min(begin + job.tiles_per_block, job.b.panels);
    if (job.triangle > 0) end = min(end, job.diagonal_of(row) + 1);
    if (job.triangle < 0) begin = max(begin, job.diagonal_of(row));
  }

  int row, begin, end;
};

/// A thread's entries of one tile of C, on their way from memory and back. Nothing in load() or store() waits.
class TileUpdate {
 public:
  __device__ TileUpdate(const Job& job, int thread, int tile_row)
      : job_(job), lane_(thread % warp_size), row_(tile_row * panel_lines + thread / warp_size * 16 + lane_ / 4) {
    row_units_[0] = job.a.units[row_];
    row_units_[1] = job.a.units[row_ + 8];
  }

  __device__ void load(int tile_col) {
#pragma unroll
    for (int k = 0; k < 4; ++k) col_units_[k] = job_.b.units[tile_col * panel_lines + k * warp_size + lane_];
#pragma unroll
    for (int k = 0; k < thread_entries; ++k) entries_[k] = 0;
    if (job_.beta != 0) visit(tile_col, [](float& entry, const float& stored) { entry = stored; });
  }
  __device__ void add(const Sums& sums) {
#pragma unroll
    for (int k = 0; k < thread_entries / 2; ++k) {
      const float col_unit = shuffle(col_units_[k / 8], k / 2 % 4 * 8 + lane_ % 4 * 2 + k % 2);
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const int e = k / 2 * 4 + half * 2 + k % 2;
        entries_[e] = fmaf(job_.alpha, sums[e] * (row_units_[half] * col_unit), job_.beta * entries_[e]);
      }
    }
  }
  __device__ void store(int tile_col) {
    visit(tile_col, [](const float& entry, float& stored) { stored = entry; });
  }

 private:
  template <class F> __device__ void visit(int tile_col, F f) {
    const int left = tile_col * panel_lines + lane_ % 4 * 2;
    const int2 columns[2] = {job_.columns_of(row_), job_.columns_of(row_ + 8)};
    float* column = &job_.c(row_, left);
#pragma unroll
    for (int k = 0; k < thread_entries / 2; ++k) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const unsigned place = left - columns[half].x + k / 2 * 8 + k % 2;  // one comparison serves both ends
        if (place < static_cast<unsigned>(columns[half].y - columns[half].x))
          f(entries_[k / 2 * 4 + half * 2 + k % 2], column[8 * half]);
      }
      column += (k % 2 == 0 ? 1 : 7) * job_.c.ld;
      asm volatile("" : "+l"(column));  // or the compiler would keep all the offsets in registers
      __builtin_assume(__isGlobal(column));
    }
  }

  const Job& job_;
  int lane_, row_;
  float row_units_[2], col_units_[4];  ///< a warp's lanes hold the units of the tile's columns between them
  Sums entries_;
};

__device__ inline unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

}  // namespace starla::core::split
