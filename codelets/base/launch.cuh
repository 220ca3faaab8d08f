// Runs a functor over the entries of a tile on the GPU.
#pragma once

#include <algorithm>

#include "codelets/base/cuda_status.hpp"
#include "codelets/base/device.hpp"

namespace starla::core {

constexpr int warp_size = 32;
constexpr unsigned whole_warp = 0xffffffffU;

inline void check_launch(const char* kernel) { check(cudaGetLastError(), kernel); }

/// Waits for the GPU's stream, and gives the value that it has left there.
template <class T> T download(Gpu& gpu, const T* on_gpu) {
  T value;
  check(cudaMemcpyAsync(&value, on_gpu, sizeof(T), cudaMemcpyDeviceToHost, gpu.stream()), "cudaMemcpyAsync");
  check(cudaStreamSynchronize(gpu.stream()), "cudaStreamSynchronize");
  return value;
}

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

/// xᴴ·y over the entries from `first` to `end`, by a warp that lies along x of its block.
template <class T> __device__ T warp_dot(const T* x, const T* y, int first, int end) {
  T sum = 0;
  for (int i = first + threadIdx.x; i < end; i += warp_size) sum += conj(x[i]) * y[i];
  return warp_sum(sum);
}

/// Sums `count` values over a warp, and leaves sum k in the k-th group of 32/count lanes.
template <int count, int distance = warp_size / 2, class T> __device__ T sum_to_groups(const T (&values)[count]) {
  if constexpr (count == 1) {
    return warp_sum<2 * distance>(values[0]);
  } else {
    const bool upper = (threadIdx.x & distance) != 0;
    T kept[count / 2];
#pragma unroll
    for (int k = 0; k < count / 2; ++k) {
      const T given = upper ? values[k] : values[k + count / 2];
      kept[k] = (upper ? values[k + count / 2] : values[k]) + shuffle(given, (threadIdx.x % warp_size) ^ distance);
    }
    return sum_to_groups<count / 2, distance / 2>(kept);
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

template <class R> struct Maximum {
  R value;

  __device__ void operator+=(Maximum other) { value = std::fmax(value, other.value); }
};

namespace detail {

constexpr int block_threads = 256;

/// A block covers 8 columns, or a single one of a matrix that has fewer.
STARLA_HD inline int block_rows(Shape shape) { return shape.cols >= 8 ? warp_size : block_threads; }

template <class F> __device__ void visit_entries(Shape shape, F f) {
  const int down = block_rows(shape);
  const int across = block_threads / down;
  for (Index j = Index{blockIdx.y} * across + threadIdx.x / down; j < shape.cols; j += Index{gridDim.y} * across) {
    for (Index i = Index{blockIdx.x} * down + threadIdx.x % down; i < shape.rows; i += Index{gridDim.x} * down) f(i, j);
  }
}

inline dim3 grid_for(Shape shape, Index most_blocks) {
  const Index across = std::clamp<Index>(ceil_div(shape.cols, block_threads / block_rows(shape)), 1, most_blocks / 16);
  const Index down = std::clamp<Index>(ceil_div(shape.rows, block_rows(shape)), 1, most_blocks / across);
  return {static_cast<unsigned>(down), static_cast<unsigned>(across)};
}

template <class F, class... Operands> __global__ void entry_kernel(Shape shape, F f, Operands... operands) {
  visit_entries(shape, [&](Index i, Index j) { f(i, j, operands...); });
}

template <class Sum> __device__ Sum join_lanes(Sum sum, int lanes) {
  struct Words {
    unsigned of[sizeof(Sum) / sizeof(unsigned)];
  };
#pragma unroll 1
  for (int distance = 1; distance < lanes; distance *= 2) {
    Words words = bits_as<Words>(sum);
    for (unsigned& word : words.of) word = __shfl_down_sync(whole_warp, word, distance);
    sum += bits_as<Sum>(words);
  }
  return sum;
}

/// Joins the sums of a block's threads by +=, for its first thread. CUB's headers would double the time to compile.
template <class Sum> __device__ Sum block_sum(Sum sum) {
  constexpr int warps = block_threads / warp_size;
  __shared__ alignas(Sum) std::byte memory[warps * sizeof(Sum)];
  Sum* const of_warps = reinterpret_cast<Sum*>(memory);
  sum = join_lanes(sum, warp_size);
  if (threadIdx.x % warp_size == 0) of_warps[threadIdx.x / warp_size] = sum;
  __syncthreads();
  return threadIdx.x < warp_size ? join_lanes(of_warps[threadIdx.x % warps], warps) : sum;
}

/// Leaves that in the block's place among `sums`.
template <class Sum> __device__ void store_block_sum(Sum sum, Sum* sums) {
  sum = block_sum(sum);
  if (threadIdx.x == 0) sums[blockIdx.x + blockIdx.y * gridDim.x] = sum;
}

template <class Sum, class F, class... Operands>
__global__ void sum_kernel(Shape shape, Sum* sums, F add, Operands... operands) {
  Sum sum{};
  visit_entries(shape, [&](Index i, Index j) { add(sum, i, j, operands...); });
  store_block_sum(sum, sums);
}

constexpr int row_warps = 16;

template <class Sum, class F, class... Operands>
__global__ __launch_bounds__(row_warps* warp_size) void row_kernel(Shape shape, F f, Operands... operands) {
  __shared__ alignas(Sum) std::byte memory[row_warps * warp_size * sizeof(Sum)];
  auto* const shares = reinterpret_cast<Sum(*)[warp_size]>(memory);
  const Index i = Index{blockIdx.x} * warp_size + threadIdx.x;
  Sum sum{};
  if (i < shape.rows) {
#pragma unroll 4
    for (Index j = threadIdx.y; j < shape.cols; j += blockDim.y) f.add(sum, i, j, operands...);
  }
  shares[threadIdx.y][threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.y > 0 || i >= shape.rows) return;
  for (unsigned warp = 1; warp < blockDim.y; ++warp) sum += shares[warp][threadIdx.x];
  f.finish(sum, i, operands...);
}

struct AddPartial {
  template <class Sum> __device__ void operator()(Sum& sum, Index i, Index j, View<Sum> partials) const {
    sum += partials(i, j);
  }
};

/// launch(sums) starts a kernel of this grid that ends in store_block_sum. This joins the blocks' sums.
template <class Sum, class F> void sum_over_grid(Gpu& gpu, dim3 grid, Sum* result, F launch) {
  Gpu::Workspace workspace(gpu);
  const View<Sum> partials = workspace.take<Sum>(grid.x, grid.y);
  const bool is_one_block = partials.shape().size() == 1;
  launch(is_one_block ? result : partials.data);
  if (!is_one_block)
    sum_kernel<<<1, block_threads, 0, gpu.stream()>>>(partials.shape(), result, AddPartial{}, partials);
  check_launch("sum");
}

}  // namespace detail

/// f(i, j, operands...) for every entry.
template <class F, class... Operands> void for_each_entry(Gpu& gpu, Shape shape, F f, Operands... operands) {
  detail::entry_kernel<<<detail::grid_for(shape, 4096), detail::block_threads, 0, gpu.stream()>>>(shape, f,
                                                                                                  operands...);
  check_launch("for_each_entry");
}

/// As on the CPU, with partial sums joined by += in a fixed order.
template <class Sum, class F, class... Operands> void reduce_rows(Gpu& gpu, Shape shape, F f, Operands... operands) {
  const dim3 block(warp_size, std::clamp<Index>(shape.cols / 8, 2, detail::row_warps));
  detail::row_kernel<Sum><<<ceil_div(shape.rows, warp_size), block, 0, gpu.stream()>>>(shape, f, operands...);
  check_launch("reduce_rows");
}

/// add(sum, i, j, operands...) for every entry, with partial sums joined by += in a fixed order.
template <class Sum, class F, class... Operands>
void sum_entries(Gpu& gpu, Shape shape, Sum* result, F add, Operands... operands) {
  const dim3 grid = detail::grid_for(shape, 1024);
  detail::sum_over_grid(gpu, grid, result, [&](Sum* sums) {
    detail::sum_kernel<<<grid, detail::block_threads, 0, gpu.stream()>>>(shape, sums, add, operands...);
  });
}

}  // namespace starla::core
