#include "codelets/base/launch.cuh"
#include "codelets/spectral/bisect.hpp"

namespace starla::core {
namespace {

constexpr int bisect_threads = 128;

/// A count is one long chain of divisions, so `lanes` lanes share each value and cut its interval in lanes + 1.
template <class Count>
__global__ __launch_bounds__(bisect_threads) void bisect_kernel(Bisect<Count> bisect, int lanes, In<double> entries,
                                                                View<double> values) {
  __shared__ double2 rows[4 * bisect_threads];
  const Index n = entries.rows;
  const Index value = (Index{blockIdx.x} * bisect_threads + threadIdx.x) / lanes;
  const int lane = threadIdx.x % lanes;
  const unsigned team = (whole_warp >> (warp_size - lanes)) << (threadIdx.x % warp_size - lane);

  Index low = Count::lowest;
  Index span = Count::highest - low;
  while (span > bisect.resolution()) {
    span = ceil_div(span, lanes + 1);
    const double shift = Count::shift(low + (lane + 1) * span);
    double t = -shift;
    int below = 0;
    for (Index start = 0; start < n; start += 4 * bisect_threads) {
      const int count = static_cast<int>(min(n - start, Index{4 * bisect_threads}));
      __syncthreads();
      for (int k = threadIdx.x; k < count; k += bisect_threads) {
        rows[k] = {entries(start + k, 0), start + k + 1 < n ? entries(start + k + 1, 1) : 0};
      }
      __syncthreads();
#pragma unroll 4
      for (int k = 0; k < count; ++k) bisect.eliminate(rows[k].x, rows[k].y, shift, t, below);
    }
    low += span * __popc(__ballot_sync(whole_warp, below < Count::rank(bisect.first + value, n)) & team);
  }
  if (lane == 0 && value < values.rows) values(value) = Count::value_between(low, low + span);
}

}  // namespace

template <class Count> void Bisect<Count>::cuda(Gpu& gpu, In<double> entries, Out<double> values) const {
  int lanes = 1;  // as many as fill the GPU when all values are sought at once
  while (lanes < warp_size && entries.rows * lanes * 2 <= 512 * gpu.properties().multiprocessors) lanes *= 2;
  bisect_kernel<<<ceil_div(values.rows * lanes, bisect_threads), bisect_threads, 0, gpu.stream()>>>(*this, lanes,
                                                                                                    entries, values);
  check_launch("bisect");
}

template void Bisect<SingularValueCount>::cuda(Gpu&, In<double>, Out<double>) const;
template void Bisect<EigenvalueCount>::cuda(Gpu&, In<double>, Out<double>) const;

}  // namespace starla::core
