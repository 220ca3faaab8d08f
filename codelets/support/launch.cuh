// Runs a functor over the entries of a tile on the GPU.
#pragma once

#include <algorithm>
#include <cub/block/block_reduce.cuh>

#include "codelets/support/cuda_status.hpp"
#include "codelets/support/device.hpp"

namespace starla::core {

constexpr int warp_size = 32;
constexpr unsigned whole_warp = 0xffffffffU;

inline void check_launch(const char* kernel) { check(cudaGetLastError(), kernel); }

template <class T> __device__ T shuffle(T x, int lane, int width = warp_size) {
  if constexpr (is_complex<T>)
    return {shuffle(x.re, lane, width), shuffle(x.im, lane, width)};
  else
    return __shfl_sync(whole_warp, x, lane, width);
}

/// Every lane gets the same sum over its group of `width` lanes.
template <int width = warp_size, class T> __device__ T warp_sum(T x) {
  if constexpr (is_complex<T>) {
    return {warp_sum<width>(x.re), warp_sum<width>(x.im)};
  } else {
    for (int distance = width / 2; distance > 0; distance /= 2) x += __shfl_xor_sync(whole_warp, x, distance);
    return x;
  }
}

/// Launches a kernel whose blocks wait for each other, so that all of them must run at once.
template <class Arguments>
void launch_together(Gpu& gpu, void (*kernel)(Arguments), dim3 grid, int threads, Arguments arguments) {
  void* addresses[] = {&arguments};
  check(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(kernel), grid, threads, addresses, 0, gpu.stream()),
        "cudaLaunchCooperativeKernel");
}

/// The most blocks that launch_together can have.
template <class Arguments> Index most_blocks(const Gpu& gpu, void (*kernel)(Arguments), int threads) {
  int each = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, threads, 0), "cudaOccupancy");
  return Index{each} * gpu.properties().multiprocessors;
}

namespace detail {

constexpr int block_cols = 8;

template <class F> __device__ void visit_entries(Shape shape, F f) {
  for (Index j = Index{blockIdx.y} * block_cols + threadIdx.y; j < shape.cols; j += Index{gridDim.y} * block_cols) {
    for (Index i = Index{blockIdx.x} * warp_size + threadIdx.x; i < shape.rows; i += Index{gridDim.x} * warp_size) {
      f(i, j);
    }
  }
}

inline dim3 grid_for(Shape shape, Index most_blocks) {
  const Index across = std::clamp<Index>(ceil_div(shape.cols, block_cols), 1, most_blocks / 16);
  const Index down = std::clamp<Index>(ceil_div(shape.rows, warp_size), 1, most_blocks / across);
  return {static_cast<unsigned>(down), static_cast<unsigned>(across)};
}

template <class F, class... Operands> __global__ void entry_kernel(Shape shape, F f, Operands... operands) {
  visit_entries(shape, [&](Index i, Index j) { f(i, j, operands...); });
}

template <class Sum, class F, class... Operands>
__global__ void sum_kernel(Shape shape, Sum* sums, F add, Operands... operands) {
  using Reduce = cub::BlockReduce<Sum, warp_size, cub::BLOCK_REDUCE_WARP_REDUCTIONS, block_cols>;
  __shared__ typename Reduce::TempStorage storage;
  Sum sum{};
  visit_entries(shape, [&](Index i, Index j) { add(sum, i, j, operands...); });
  sum = Reduce(storage).Reduce(sum, [](Sum a, const Sum& b) { return a += b; });
  if (threadIdx.x == 0 && threadIdx.y == 0) sums[blockIdx.x + blockIdx.y * gridDim.x] = sum;
}

struct AddPartial {
  template <class Sum> __device__ void operator()(Sum& sum, Index i, Index j, View<Sum> partials) const {
    sum += partials(i, j);
  }
};

}  // namespace detail

/// f(i, j, operands...) for every entry.
template <class F, class... Operands> void for_each_entry(Gpu& gpu, Shape shape, F f, Operands... operands) {
  const dim3 block(warp_size, detail::block_cols);
  detail::entry_kernel<<<detail::grid_for(shape, 4096), block, 0, gpu.stream()>>>(shape, f, operands...);
  check_launch("for_each_entry");
}

/// add(sum, i, j, operands...) for every entry, with partial sums joined by += in a fixed order.
template <class Sum, class F, class... Operands>
void sum_entries(Gpu& gpu, Shape shape, Sum* result, F add, Operands... operands) {
  const dim3 block(warp_size, detail::block_cols);
  const dim3 grid = detail::grid_for(shape, 1024);
  Gpu::Workspace workspace(gpu);
  const View<Sum> partials = workspace.take<Sum>(grid.x, grid.y);
  detail::sum_kernel<<<grid, block, 0, gpu.stream()>>>(shape, partials.data, add, operands...);
  detail::sum_kernel<<<1, block, 0, gpu.stream()>>>(partials.shape(), result, detail::AddPartial{}, partials);
  check_launch("sum_entries");
}

}  // namespace starla::core
