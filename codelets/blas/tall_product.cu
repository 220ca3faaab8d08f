// Blocks share out the rows, and their warps the cells of the result. A second kernel adds the blocks' sums.
#include "codelets/backend/blas.hpp"
#include "codelets/base/add_rows.cuh"
#include "codelets/blas/product_cells.cuh"
#include "codelets/blas/tall_product.hpp"

namespace starla::core {
namespace {

template <class T> struct Work {
  In<T> a, b;
  View<Wide<T>> sums;  ///< a row for each block, and a column for each entry
  int stages;
  bool aligned;
};

template <class T, class Cell> using StreamFor = RowStream<T, Cell::warps * warp_size, Cell::stage_packs>;

template <class T, class Cell>
__global__ __launch_bounds__(Cell::warps* warp_size) void tall_kernel(const __grid_constant__ Work<T> work) {
  constexpr int edge = Cell::edge;
  const StreamFor<T, Cell> stream(work.a, work.b, work.stages, work.aligned);
  const auto height = static_cast<int>(work.a.cols);
  const auto width = static_cast<int>(work.b.cols);

  // Where there are more warps than cells, teams of them take the packs in turn.
  const int warp = threadIdx.x / warp_size;
  const int cells_down = (height + edge - 1) / edge;
  const int cells = cells_down * ((width + edge - 1) / edge);
  const int teams = Cell::warps / cells;
  const int top = warp / teams % cells_down * edge;
  const int left = warp / teams / cells_down * edge;
  Cell cell;
  stream.for_each_stage([&](const Pack<T>* stage) {
    for (int first = warp % teams * Cell::packs; left < width && first < stream.run(); first += teams * Cell::packs) {
      cell.add([&](int i, int pack) { return stage[stream.place_of_a(min(top + i, height - 1), first + pack)]; },
               [&](int j, int pack) { return stage[stream.place_of_b(min(left + j, width - 1), first + pack)]; },
               {height - top, width - left});
    }
  });

  auto* const of_warp = static_cast<Wide<T>(*)[edge * edge]>(stream.memory());
  cell.store(of_warp[warp]);
  __syncthreads();
  for (int entry = threadIdx.x; entry < height * width; entry += blockDim.x) {
    const int i = entry % height;
    const int j = entry / height;
    Wide<T> sum = 0;
    for (int t = 0; t < teams; ++t)
      sum += of_warp[(j / edge * cells_down + i / edge) * teams + t][j % edge * edge + i % edge];
    work.sums(blockIdx.x, entry) = sum;
  }
}

template <class T, class Cell> void by_own_kernel(Gpu& gpu, In<T> a, In<T> b, View<Wide<T>> sum) {
  constexpr int stage_bytes = StreamFor<T, Cell>::stage_bytes;
  const auto kernel = tall_kernel<T, Cell>;
  const int stages = std::min(3, (gpu.properties().shared_bytes - 2048) / stage_bytes);
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, stages * stage_bytes),
        "cudaFuncSetAttribute");
  const Index blocks = std::max<Index>(std::min({Index{gpu.properties().multiprocessors}, ceil_div(a.rows, 256),
                                                 gpu.fitting<Wide<T>>(sum.shape().size())}),
                                       1);
  Gpu::Workspace workspace(gpu);
  const View<Wide<T>> sums = workspace.take<Wide<T>>(blocks, sum.shape().size());
  kernel<<<blocks, Cell::warps * warp_size, stages * stage_bytes, gpu.stream()>>>(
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

/// A slice of the rows for each block of cuBLAS's kernel, which then runs as fast as on a square product.
template <class T> bool by_slices(Gpu& gpu, In<T> a, In<T> b, View<Wide<T>> sum) {
  using Sum = Arithmetic<T>;
  const Index entries = sum.shape().size();
  const Index wanted = gpu.properties().multiprocessors * (sizeof(Real<Sum>) == 8 ? 1 : 2);
  const Index length = round_up(ceil_div(a.rows, wanted), 32);
  const Index whole = a.rows / length;
  const Index slices = ceil_div(a.rows, length);
  if (length < 1024 || slices > gpu.fitting<Sum>(entries)) return false;
  Gpu::Workspace workspace(gpu);
  const View<Sum> parts = workspace.take<Sum>(entries, slices);
  const auto multiply = [&](Index first, Index count, Index rows) {
    gemm<T>(gpu, {.op_a = Op::adjoint, .beta = 0, .batch = {count, length, length, entries}},
            a.row_range(first * length, rows), b.row_range(first * length, rows),
            View<Sum>{parts.data + first * entries, sum.rows, sum.cols, sum.rows});
  };
  multiply(0, whole, length);
  if (slices > whole) multiply(whole, 1, a.rows % length);
  for_each_entry(gpu, sum.shape(), [=] __device__(Index i, Index j) {
    Wide<T> total = 0;
#pragma unroll 16
    for (Index slice = 0; slice < slices; ++slice) total += widen(parts(i + j * sum.rows, slice));
    sum(i, j) = total;
  });
  return true;
}

}  // namespace

template <class T> void TallProduct<T>::cuda(Gpu& gpu, In<T> a, In<T> b, Out<Wide<T>> sum) const {
  const GpuProperties& card = gpu.properties();
  const Index width = std::max(a.cols, b.cols);
  if (card.shared_bytes < 80 << 10) return by_cublas<T>(gpu, a, b, sum);
  if (width <= 4) return by_own_kernel<T, LaneCell<T, 2>>(gpu, a, b, sum);
  if constexpr (std::is_floating_point_v<T>) {
    if (card.has_fast_fp64_mma && width > 8 && width <= (sizeof(T) == 8 ? 96 : 64)) {
      return (width <= 16 ? by_own_kernel<T, TensorCell<T, 16>> : by_own_kernel<T, TensorCell<T, 32>>)(gpu, a, b, sum);
    }
  }
  if (width <= (std::is_same_v<T, float> ? 32 : 16))
    return by_own_kernel<T, LaneCell<T, is_complex<T> ? 4 : 8>>(gpu, a, b, sum);
  if (!by_slices<T>(gpu, a, b, sum)) by_cublas<T>(gpu, a, b, sum);
}

#define INSTANTIATE(T) template void TallProduct<T>::cuda(Gpu&, In<T>, In<T>, Out<Wide<T>>) const;
STARLA_FOR_STORAGE_TYPES(INSTANTIATE)

}  // namespace starla::core
