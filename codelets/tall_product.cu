// Blocks share out the rows and stream them through shared memory. Each warp keeps a square cell of the
// result in the registers of every lane, for the rows of that lane. A second kernel adds the blocks' sums.
#include <cuda_pipeline.h>

#include "codelets/support/add_rows.cuh"
#include "codelets/support/blas.hpp"
#include "codelets/tall_product.hpp"
#include "graphs/knob.hpp"

namespace starla::core {
namespace {

/// A lane's share of a piece, which is the run of a column that a warp moves at once.
template <class T> struct alignas(16) Pack {
  static constexpr int size = 16 / sizeof(T);
  T at[size];
};
constexpr int stage_pieces = 64;
constexpr int stage_bytes = stage_pieces * warp_size * 16;

/// A block computes a panel of the result, of up to 4 × warps/4 cells.
template <class T, int edge> struct Layout {
  static constexpr int warps = edge * edge * sizeof(Arithmetic<T>) > 256 ? 8 : 16;
  static constexpr int panel_rows = 4 * edge;
  static constexpr int panel_cols = warps / 4 * edge;
};

template <class T> struct Work {
  In<T> a, b;
  View<Wide<T>> sums;  ///< a row for each block, and a column for each entry
  int stages;
  bool aligned;
};

/// Starts the copy of a piece of which `count` entries exist. The rest are zeros.
template <class T> __device__ void fetch_piece(Pack<T>* piece, const T* from, Index count, bool aligned) {
  const int lane = threadIdx.x % warp_size;
  if (aligned && count >= warp_size * Pack<T>::size) {
    __pipeline_memcpy_async(piece + lane, from + lane * Pack<T>::size, 16);
    return;
  }
  T* const to = piece->at;
#pragma unroll
  for (int k = 0; k < Pack<T>::size; ++k) {
    const int i = k * warp_size + lane;
    if (i >= count)
      to[i] = convert<T>(0.F);
    else if constexpr (is_16_bit<T>)
      to[i] = from[i];
    else
      __pipeline_memcpy_async(to + i, from + i, sizeof(T));
  }
}

template <class T, int edge>
__global__ __launch_bounds__(Layout<T, edge>::warps* warp_size) void tall_kernel(const __grid_constant__ Work<T> work) {
  using Sum = Arithmetic<T>;
  using Block = Layout<T, edge>;
  constexpr int piece_rows = warp_size * Pack<T>::size;
  extern __shared__ int4 shared[];
  const int lane = threadIdx.x % warp_size;
  const int warp = threadIdx.x / warp_size;

  const int top = blockIdx.y * Block::panel_rows;
  const int left = blockIdx.z * Block::panel_cols;
  const int height = min(Block::panel_rows, static_cast<int>(work.a.cols) - top);
  const int width = min(Block::panel_cols, static_cast<int>(work.b.cols) - left);
  const bool read_once = &work.a(0, top) == &work.b(0, left) && work.a.ld == work.b.ld && width <= height;
  const int first_of_b = read_once ? 0 : height;
  const int columns = read_once ? height : height + width;
  const int depth_bits = 31 - __clz(stage_pieces / columns);  // a stage has 2^depth_bits pieces of each column
  const Index steps = ceil_div(work.a.rows, Index{piece_rows} << depth_bits);

  const auto stage = [&](int slot) { return reinterpret_cast<Pack<T>*>(shared) + slot * stage_pieces * warp_size; };
  const auto fetch = [&](Index step, int slot) {
#pragma unroll
    for (int k = 0; k < stage_pieces / Block::warps; ++k) {
      const int piece = k * Block::warps + warp;
      const int column = piece >> depth_bits;
      if (step >= steps || column >= columns) break;
      const Index row = ((step << depth_bits) + (piece - (column << depth_bits))) * piece_rows;
      const T* from = column < height ? &work.a(row, top + column) : &work.b(row, left + column - height);
      fetch_piece(stage(slot) + piece * warp_size, from, work.a.rows - row, work.aligned);
    }
    __pipeline_commit();
  };

  // Where there are more warps than cells, teams of them take the pieces in turn.
  const int cells_down = (height + edge - 1) / edge;
  const int cells = cells_down * ((width + edge - 1) / edge);
  const int teams = Block::warps / cells;
  const int team = warp / cells;
  const int cell_top = warp % cells % cells_down * edge;
  const int cell_left = warp % cells / cells_down * edge;
  Sum cell[edge][edge] = {};

  for (int slot = 0; slot + 1 < work.stages; ++slot) fetch(blockIdx.x + Index{gridDim.x} * slot, slot);
  int slot = 0;
  for (Index step = blockIdx.x; step < steps; step += gridDim.x) {
    __pipeline_wait_prior(work.stages - 2);
    __syncthreads();
    fetch(step + Index{gridDim.x} * (work.stages - 1), (slot == 0 ? work.stages : slot) - 1);
    for (int piece = team; team < teams && piece < 1 << depth_bits; piece += teams) {
      const auto pack = [&](int column) { return stage(slot)[((column << depth_bits) + piece) * warp_size + lane]; };
      Pack<T> x[edge];
#pragma unroll
      for (int i = 0; i < edge; ++i) x[i] = pack(min(cell_top + i, height - 1));
#pragma unroll
      for (int j = 0; j < edge; ++j) {
        const Pack<T> y = pack(first_of_b + min(cell_left + j, width - 1));
#pragma unroll
        for (int r = 0; r < Pack<T>::size; ++r) {
#pragma unroll
          for (int i = 0; i < edge; ++i) cell[j][i] += conj(convert<Sum>(x[i].at[r])) * convert<Sum>(y.at[r]);
        }
      }
    }
    slot = slot + 1 == work.stages ? 0 : slot + 1;
  }

  __syncthreads();
  auto* const of_warp = reinterpret_cast<Sum(*)[edge][edge]>(shared);
#pragma unroll
  for (int j = 0; j < edge; ++j) {
    const Sum sum = sum_to_groups(cell[j]);
    if (lane % (warp_size / edge) == 0) of_warp[warp][j][lane / (warp_size / edge)] = sum;
  }
  __syncthreads();
  for (int entry = threadIdx.x; entry < height * width; entry += blockDim.x) {
    const int i = entry % height;
    const int j = entry / height;
    Wide<T> sum = 0;
    for (int t = 0; t < teams; ++t)
      sum += widen(of_warp[t * cells + j / edge * cells_down + i / edge][j % edge][i % edge]);
    work.sums(blockIdx.x, top + i + (left + j) * work.a.cols) = sum;
  }
}

template <class T> bool is_aligned(In<T> a) {
  return reinterpret_cast<std::uintptr_t>(a.data) % 16 == 0 && (a.cols == 1 || a.ld % Pack<T>::size == 0);
}

template <class T, int edge> void by_own_kernel(Gpu& gpu, In<T> a, In<T> b, View<Wide<T>> sum) {
  using Block = Layout<T, edge>;
  constexpr int threads = Block::warps * warp_size;
  const auto kernel = tall_kernel<T, edge>;
  const int stages = std::min<int>(knob("K_STAGES", 3), gpu.properties().shared_bytes / stage_bytes);
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, stages * stage_bytes),
        "cudaFuncSetAttribute");
  const Shape panels{ceil_div(a.cols, Block::panel_rows), ceil_div(b.cols, Block::panel_cols)};
  // All panels run at once, so that the cache serves the rows that they share.
  const Index blocks = std::max<Index>(std::min({knob("K_OCC", 1) * gpu.properties().multiprocessors / panels.size(),
                                                 ceil_div(a.rows, 256), gpu.fitting<Wide<T>>(sum.shape().size())}),
                                       1);
  Gpu::Workspace workspace(gpu);
  const View<Wide<T>> sums = workspace.take<Wide<T>>(blocks, sum.shape().size());
  kernel<<<dim3(blocks, panels.rows, panels.cols), threads, stages * stage_bytes, gpu.stream()>>>(
      Work<T>{a, b, sums, stages, is_aligned(a) && is_aligned(b)});
  add_rows<Wide<T>>(gpu, sums, sum);
}

template <class T> void by_cublas(Gpu& gpu, In<T> a, In<T> b, View<Wide<T>> sum) {
  const Product product{.op_a = Op::adjoint, .beta = 0};
  if constexpr (std::is_same_v<T, Wide<T>>) {
    gemm<T>(gpu, product, a, b, sum);
  } else {
    Gpu::Workspace workspace(gpu);
    const auto buffer =
        workspace.take<Arithmetic<T>>(a.cols, std::clamp<Index>(gpu.fitting<Arithmetic<T>>(a.cols), 1, b.cols));
    for (Index left = 0; left < b.cols; left += buffer.cols) {
      const auto part = buffer.col_range(0, std::min(buffer.cols, b.cols - left));
      gemm<T>(gpu, product, a, b.col_range(left, part.cols), part);
      for_each_entry(gpu, part.shape(), [=] __device__(Index i, Index j) { sum(i, left + j) = widen(part(i, j)); });
    }
  }
}

}  // namespace

template <class T> void TallProduct<T>::cuda(Gpu& gpu, In<T> a, In<T> b, Out<Wide<T>> sum) const {
  // Beyond these widths cuBLAS is as fast, on tensor cores where the type has them.
  const Index widest_own = knob("K_OWN", std::is_same_v<T, float> ? 96 : 16);
  const Index width = std::max(a.cols, b.cols);
  if (width <= 4)
    by_own_kernel<T, 2>(gpu, a, b, sum);
  else if (width <= widest_own)
    by_own_kernel<T, is_complex<T> ? 4 : 8>(gpu, a, b, sum);
  else
    by_cublas<T>(gpu, a, b, sum);
}

#define INSTANTIATE(T) template void TallProduct<T>::cuda(Gpu&, In<T>, In<T>, Out<Wide<T>>) const;
STARLA_FOR_STORAGE_TYPES(INSTANTIATE)

}  // namespace starla::core
