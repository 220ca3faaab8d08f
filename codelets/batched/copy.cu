#include "codelets/base/launch.cuh"
#include "codelets/batched/copy_entry.hpp"

namespace starla::core::batched {
namespace {

constexpr int copy_edge = warp_size, copy_warps = 8;

/// A block takes a square of one member through shared memory, so that both sides are read or written along their
/// own shorter step.
template <class From, class To>
__global__ __launch_bounds__(copy_edge* copy_warps) void copy_kernel(Stack<const From> from, Stack<To> to,
                                                                     CopyOptions options) {
  __shared__ To square[copy_edge][copy_edge + 1];
  const Index k = blockIdx.x;
  const Position corner{Index{blockIdx.y} * blockDim.x, Index{blockIdx.z} * blockDim.x};
  const auto for_each_own = [&](bool is_by_rows, auto f) {
#pragma unroll 4
    for (unsigned across = threadIdx.y; across < blockDim.x; across += blockDim.y) {
      const unsigned i = is_by_rows ? across : threadIdx.x, j = is_by_rows ? threadIdx.x : across;
      if (corner.row + i < to.shape.rows && corner.col + j < to.shape.cols)
        f(corner.row + i, corner.col + j, square[j][i]);
    }
  };
  const Strided<const From> source = from[k];
  const Strided<To> target = to[k];
  for_each_own(source.is_by_rows(), [&](Index i, Index j, To& held) {
    held = options.is_lower && i < j ? To{} : copied_entry<To>(source(i, j), k, options);
  });
  __syncthreads();
  for_each_own(target.is_by_rows(), [&](Index i, Index j, const To& held) { target(i, j) = held; });
}

}  // namespace

void copy(Gpu& gpu, const AnyStack& from, const AnyStack& to, const CopyOptions& options) {
  if (to.entries() == 0) return;
  int edge = 4;
  while (edge < copy_edge && edge < std::max(to.shape.rows, to.shape.cols)) edge *= 2;
  const dim3 grid(to.count, ceil_div(to.shape.rows, edge), ceil_div(to.shape.cols, edge));
  const dim3 block(edge, std::min(edge, copy_warps));
  with_copied_types(from.type, to.type, [&]<class From, class To>(From, To) {
    copy_kernel<<<grid, block, 0, gpu.stream()>>>(from.as<const From>(), to.as<To>(), options);
  });
  check_launch("copy");
}

}  // namespace starla::core::batched
