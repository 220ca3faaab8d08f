#include <algorithm>
#include <vector>

#include "codelets/batched/blocked.cuh"
#include "codelets/batched/exponential.hpp"

namespace starla::core::batched {
namespace {

template <class T> int exponential_bytes(int order) {
  return Carver::bytes_for<T>(order * ExponentialMember<T>::columns(order));
}

/// Beyond this, cuBLAS's products gain more than the passes over global memory cost.
template <class T> bool is_small_exponential(const GpuProperties& gpu, int order) {
  return order <= warp_size && exponential_bytes<T>(order) <= Teams::most_bytes(gpu);
}

template <class T> Shape exponential_memory(int order) {
  return {aligned_rows(order), ExponentialMember<T>::columns(order)};
}

template <class F> __global__ void entries_kernel(int order, F f) {
  for (int entry = blockIdx.y * blockDim.x + threadIdx.x; entry < order * order; entry += gridDim.y * blockDim.x)
    f(blockIdx.x, entry % order, entry / order);
}

/// f(k, i, j) for every entry of so many square members.
template <class F> void for_each_entry_of(Gpu& gpu, Index count, int order, F f) {
  constexpr int threads = 256;
  const dim3 grid(count, std::min<Index>(ceil_div(order * order, threads), 1 << 15));
  entries_kernel<<<grid, threads, 0, gpu.stream()>>>(order, f);
  check_launch("for_each_entry_of");
}

}  // namespace

template <class T> Index Exponential<T>::scratch_bytes(const GpuProperties& gpu, Index count) const {
  if (is_small_exponential<T>(gpu, order)) return 0;
  return Scratch::bytes_for<T>(count * exponential_memory<T>(order).size()) + Scratch::bytes_for<int>(count);
}

template <class T>
void Exponential<T>::cuda(Gpu& gpu, Scratch scratch, Verdict* verdicts, Stack<const T> a, Stack<T> x) const {
  using Member = ExponentialMember<T>;
  const int n = order, most = most_squarings;
  const Index count = a.count;
  if (is_small_exponential<T>(gpu.properties(), n)) {
    return for_each_member(
        gpu, count, Teams::in_shared_memory(gpu.properties(), n, exponential_bytes<T>(n)),
        [=] __device__(const GpuTeam& team, Index k, std::byte* shared) {
          Member(Carver(shared).take<T>(n, Member::columns(n), n)).run(team, verdicts[k], most, a[k], x[k]);
        });
  }
  // The exponential of the transpose is the transpose of the exponential, so X can always be written by columns.
  if (std::abs(x.col_step) < std::abs(x.row_step)) a = a.transposed(), x = x.transposed();
  const Stack<T> memory = scratch.take<T>(count, exponential_memory<T>(n)).block({}, {n, Member::columns(n)});
  int* const squarings = scratch.take<int>(count);
  const auto matrix = [&](int k) { return memory.block({0, k * n}, {n, n}); };
  const auto multiply = [&](int left, int right, int to, bool adds) {
    gemm(gpu, {.beta = adds ? 1 : 0}, matrix(left), matrix(right), matrix(to));
  };
  const auto member = [=] __device__(Index k) { return Member(block_of(memory.view(k))); };

  copy(gpu, a, matrix(0));
  for (int k = 1; k < 4; ++k) multiply(k < 3 ? 0 : 2, k - 1, k, false);
  for_each_entry(gpu, {warp_size, 2 * count * n}, [=] __device__(Index lane, Index column) {
    const Member own = member(column / (2 * n));
    const int power = column / n % 2 * 3, j = column % n;
    Real<T> sum = 0;
#pragma unroll 4
    for (int i = lane; i < n; i += warp_size) sum += abs1(own.matrix(power)(i, j));
    sum = warp_sum(sum);
    if (lane == 0) own.column_sums(power)[j] = sum;
  });
  for_each_member(gpu, count, n, 0, [=] __device__(const GpuTeam& team, Index k, std::byte*) {
    const int own = member(k).choose_squarings(team, verdicts[k], most);
    team.once([&] { squarings[k] = max(own, 0); });
  });
  for_each_entry_of(gpu, count, n,
                    [=] __device__(Index k, int i, int j) { member(k).combine_powers(i, j, squarings[k]); });
  std::vector<int> on_host(count);
  check(cudaMemcpyAsync(on_host.data(), squarings, count * sizeof(int), cudaMemcpyDeviceToHost, gpu.stream()),
        "cudaMemcpyAsync");
  check(cudaStreamSynchronize(gpu.stream()), "cudaStreamSynchronize");
  multiply(0, 1, 2, true);
  for_each_entry_of(gpu, count, n, [=] __device__(Index k, int i, int j) { member(k).combine_factors(i, j); });
  multiply(3, 2, 4, true);
  for_each_entry(gpu, {count * n, 1},
                 [=] __device__(Index i, Index) { member(i / n).split_diagonal(static_cast<int>(i % n)); });
  for (int step = 0, steps = *std::max_element(on_host.begin(), on_host.end()); step < steps; ++step) {
    multiply(4, 4, 0, false);
    for_each_entry_of(gpu, count, n, [=] __device__(Index k, int i, int j) {
      if (step < squarings[k]) member(k).finish_square(i, j, step);
    });
  }
  for_each_entry_of(gpu, count, n, [=] __device__(Index k, int i, int j) {
    if (!is_finite(x[k](i, j) = member(k).entry(i, j, squarings[k]))) verdicts[k].kind = Verdict::hard;
  });
}

#define INSTANTIATE(T)                                                             \
  template Index Exponential<T>::scratch_bytes(const GpuProperties&, Index) const; \
  template void Exponential<T>::cuda(Gpu&, Scratch, Verdict*, Stack<const T>, Stack<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core::batched
