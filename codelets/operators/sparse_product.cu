// A few lanes share each row, as many as suit the mean length. The whole warp takes the long rows.
#include "codelets/base/launch.cuh"
#include "codelets/operators/sparse_product.hpp"

namespace starla::core {
namespace {

constexpr int sparse_threads = 256;
constexpr int entries_per_lane = 4;  // whose loads are in flight together

template <class T, int width>
__global__ __launch_bounds__(sparse_threads) void sparse_kernel(SparseProduct<T> product, int lane_bits,
                                                                In<int> pattern, In<T> values, In<T> x, View<T> y) {
  const int lanes = 1 << lane_bits;
  const int lane = threadIdx.x % warp_size;
  const Index row = (Index{blockIdx.x} * sparse_threads + threadIdx.x) >> lane_bits;
  const bool exists = row < product.stored_rows;
  const int begin = exists ? pattern(row) : 0;
  const int end = exists ? pattern(row + 1) : 0;
  const bool is_long = lanes < warp_size && end - begin > 8 * entries_per_lane * lanes;
  const bool leads = lane % lanes == 0;
  const int* const columns = product.columns_in(pattern);

  for (Index left = Index{blockIdx.y} * width; left < y.cols; left += Index{gridDim.y} * width) {
    const auto add_up = [&](int first, int last, int team, T(&sums)[width]) {
      for (int k = first + (lane & (team - 1)); k < last; k += entries_per_lane * team) {
        int column[entries_per_lane];
        T value[entries_per_lane];
#pragma unroll
        for (int e = 0; e < entries_per_lane; ++e) {
          const bool inside = k + e * team < last;
          column[e] = inside ? __ldg(columns + k + e * team) : -1;
          value[e] = inside ? values(k + e * team) : T(0);
        }
#pragma unroll
        for (int e = 0; e < entries_per_lane; ++e) {
#pragma unroll
          for (int j = 0; j < width; ++j)
            sums[j] += value[e] * (column[e] < 0 ? T(0) : x(column[e], min(left + j, y.cols - 1)));
        }
      }
      for (int distance = team / 2; distance > 0; distance /= 2) {
#pragma unroll
        for (T& sum : sums) sum += shuffle(sum, lane ^ distance);
      }
    };
    T sums[width] = {};
    add_up(begin, is_long ? begin : end, lanes, sums);
    for (unsigned waiting = __ballot_sync(whole_warp, is_long && leads); waiting != 0; waiting &= waiting - 1) {
      const int leader = __ffs(waiting) - 1;
      T shared[width] = {};
      add_up(shuffle(begin, leader), shuffle(end, leader), warp_size, shared);
#pragma unroll
      for (int j = 0; j < width; ++j) sums[j] = lane == leader ? shared[j] : sums[j];
    }
#pragma unroll
    for (int j = 0; j < width; ++j) {
      if (exists && leads && left + j < y.cols) product.finish(pattern, static_cast<int>(row), left + j, sums[j], x, y);
    }
  }
}

}  // namespace

template <class T> void SparseProduct<T>::cuda(Gpu& gpu, In<int> pattern, In<T> values, In<T> x, InOut<T> y) const {
  int lane_bits = 0;
  while (1 << lane_bits < warp_size && (Index{stored_rows} * entries_per_lane << lane_bits) < entries) ++lane_bits;
  const dim3 grid(ceil_div(Index{stored_rows} << lane_bits, sparse_threads),
                  std::min<Index>(ceil_div(y.cols, 4), 1024));
  const auto kernel = y.cols == 1 ? sparse_kernel<T, 1> : sparse_kernel<T, 4>;
  kernel<<<grid, sparse_threads, 0, gpu.stream()>>>(*this, lane_bits, pattern, values, x, y);
  check_launch("sparse_product");
}

#define INSTANTIATE(T) template void SparseProduct<T>::cuda(Gpu&, In<int>, In<T>, In<T>, InOut<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
