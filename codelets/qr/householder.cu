// QR of panels up to 64 wide, in one kernel with one grid-wide sum for each column.
//
// Blocks share out a panel's rows and warps its columns, which stay in registers. The sum gives the
// current column's products with all columns: its norm, the update of the later ones, and the entries
// of VᴴV from which T follows. Columns are scaled to become V only at the end.
#include "codelets/base/mailbox.cuh"
#include "codelets/base/substitute.cuh"
#include "codelets/qr/householder.hpp"
#include "codelets/qr/reflector.hpp"

namespace starla::core {
namespace {

constexpr int panel_warps = 16;
constexpr int panel_threads = panel_warps * warp_size;
template <class T> constexpr int register_rows = 64 / sizeof(T);  // of one lane

/// The sum of `count` slots, by a group of lanes, and the slot after them.
template <int group, class T> __device__ T receive_sum(const T* slots, int count, T& last) {
  constexpr int in_flight = 8;
  T sum = 0;
  for (int first = threadIdx.x % group; first < count || first < group; first += in_flight * group) {
    T parts[in_flight];
    for (bool arrived = false; !arrived;) {
      arrived = try_receive(slots + count, last);
#pragma unroll
      for (int k = 0; k < in_flight; ++k) {
        parts[k] = 0;
        if (first + k * group < count) arrived &= try_receive(slots + first + k * group, parts[k]);
      }
    }
#pragma unroll
    for (const T part : parts) sum += part;
  }
  return sum;
}

template <class T> struct Work {
  Panels<T> panels;
  int rows_per_lane;
  T* exchange;
};

/// Without `in_registers`, for panels too tall for that, the columns stay in V.
template <class T, bool in_registers>
__global__ __launch_bounds__(panel_threads, 1) void householder_kernel(Work<T> work) {
  constexpr int order = widest_leaf_panel<T>;
  constexpr int slots = order / panel_warps;
  constexpr int group = warp_size / slots;
  constexpr int unrolled = in_registers ? register_rows<T> : 4;
  __shared__ T current[register_rows<T> * warp_size];
  __shared__ T products[order], pivot_row[order], scales[order], betas[order], gram[order][order + 1];
  __shared__ Real<T> taus[order];

  const Panels<T> p = work.panels[blockIdx.y];
  const int height = static_cast<int>(p.v.rows);
  const int width = static_cast<int>(p.v.cols);
  const int lane = threadIdx.x % warp_size;
  const int warp = threadIdx.x / warp_size;
  const int depth = in_registers ? register_rows<T> : work.rows_per_lane;
  const int top = blockIdx.x * depth * warp_size + lane;
  const int blocks = gridDim.x;

  T held[slots][in_registers ? register_rows<T> : 1] = {};
  const auto get = [&](int slot, int k) -> T {
    const int row = top + k * warp_size;
    if constexpr (in_registers)
      return held[slot][k];
    else
      return row < height && slot * panel_warps + warp < width ? p.v(row, slot * panel_warps + warp) : T(0);
  };
  const auto put = [&](int slot, int k, T value) {
    const int row = top + k * warp_size;
    if constexpr (in_registers)
      held[slot][k] = value;
    else if (row < height && slot * panel_warps + warp < width)
      p.v(row, slot * panel_warps + warp) = value;
  };
  const auto for_each_own = [&](auto f) {
#pragma unroll unrolled
    for (int k = 0; k < depth; ++k) {
#pragma unroll
      for (int slot = 0; slot < slots; ++slot) f(slot, k, top + k * warp_size, slot * panel_warps + warp);
    }
  };
  const auto below_pivot = [&](int j, int k) -> T {
    const int row = top + k * warp_size;
    if constexpr (in_registers)
      return current[k * warp_size + lane];
    else
      return row > j && row < height ? p.v(row, j) : T(0);
  };

  for_each_own([&](int slot, int k, int row, int col) {
    T value = 0;
    if (row < height && col < width) value = p.op == Op::none ? p.source(row, col) : conj(p.source(col, row));
    put(slot, k, value);
  });
  if (p.source.data != p.v.data) {
    for_each_own([&](int, int, int row, int col) {
      if (row < height && col < width) (p.op == Op::none ? p.source(row, col) : p.source(col, row)) = 0;
    });
  }
  for (int k = threadIdx.x; k < order * order; k += panel_threads) gram[k / order][k % order] = 0;
  if (threadIdx.x < order) taus[threadIdx.x] = 0;

  for (int j = 0; j < width; ++j) {
    if (in_registers && warp == j % panel_warps) {
      for_each_own([&](int slot, int k, int row, int col) {
        if (col == j) current[k * warp_size + lane] = row > j ? get(slot, k) : T(0);
      });
    }
    __syncthreads();

    T* const column_slots = work.exchange + (Index{blockIdx.y} * order + j) * order * (blocks + 1);
    T x[in_registers ? register_rows<T> : 1];
    T partial[slots] = {};
    for_each_own([&](int slot, int k, int row, int col) {
      if (slot == 0) x[in_registers ? k : 0] = below_pivot(j, k);
      partial[slot] += conj(x[in_registers ? k : 0]) * get(slot, k);
      if (k < order / warp_size && row == j) send(column_slots + col * (blocks + 1) + blocks, get(slot, k));
    });
    const int own = lane / group * panel_warps + warp;
    const T in_block = sum_to_groups(partial);
    if (lane % group == 0) send(column_slots + own * (blocks + 1) + blockIdx.x, in_block);
    T pivot = 0;
    const T product = warp_sum<group>(receive_sum<group>(column_slots + own * (blocks + 1), blocks, pivot));
    if (lane % group == 0) {
      products[own] = product;
      pivot_row[own] = pivot;
    }
    __syncthreads();

    const Reflector<T> h(pivot_row[j], real(products[j]));
    const auto with_v = [&](int col) { return pivot_row[col] + conj(h.scale) * products[col]; };  // vᴴ·column
    T weight[slots];
#pragma unroll
    for (int slot = 0; slot < slots; ++slot) weight[slot] = with_v(slot * panel_warps + warp) * h.tau;
    T v = 0;
    for_each_own([&](int slot, int k, int row, int col) {
      if (slot == 0) v = row == j ? T(1) : (in_registers ? x[in_registers ? k : 0] : below_pivot(j, k)) * h.scale;
      if (col > j) put(slot, k, get(slot, k) - v * weight[slot]);
    });
    if (threadIdx.x < j) gram[threadIdx.x][j] = conj(with_v(threadIdx.x) * scales[threadIdx.x]);
    if (threadIdx.x == j) {
      scales[j] = h.scale;
      betas[j] = h.beta;
      taus[j] = h.tau;
    }
  }
  __syncthreads();

  for_each_own([&](int slot, int k, int row, int col) {
    if (row >= height || col >= width) return;
    const T value = get(slot, k);
    p.v(row, col) = row > col ? value * scales[col] : T(row == col ? 1 : 0);
    if (row >= width) return;
    const T r = row < col ? value : (row == col ? betas[col] : T(0));
    if (p.op == Op::none)
      p.r(row, col) = r;
    else
      p.r(col, row) = conj(r);
  });

  // T⁻¹ is the strict upper triangle of VᴴV, with 1/τ on the diagonal.
  const int row = threadIdx.x / lanes_per_row;
  if (blockIdx.x != 0 || row >= order) return;
  T t[1][order / lanes_per_row];
  const auto column_of = [](int slot) { return slot * lanes_per_row + static_cast<int>(threadIdx.x % lanes_per_row); };
#pragma unroll
  for (int slot = 0; slot < order / lanes_per_row; ++slot) t[0][slot] = T(column_of(slot) == row ? 1 : 0);
  substitute(t, gram, taus);
#pragma unroll
  for (int slot = 0; slot < order / lanes_per_row; ++slot) {
    if (row < width && column_of(slot) < width) p.t(row, column_of(slot)) = t[0][slot];
  }
}

}  // namespace

template <class T> void leaf::householder(Gpu& gpu, const Panels<T>& panels) {
  constexpr Index square = widest_leaf_panel<T> * widest_leaf_panel<T>;
  const Index planes = gpu.fitting<T>(square);  // of the exchange
  const Index most = std::min<Index>(gpu.properties().multiprocessors, planes - 1);
  const Index rows_per_lane = std::max<Index>(register_rows<T>, ceil_div(panels.v.rows, most * warp_size));
  const Index blocks = ceil_div(panels.v.rows, rows_per_lane * warp_size);
  const auto kernel = rows_per_lane == register_rows<T> ? householder_kernel<T, true> : householder_kernel<T, false>;
  const Index at_once = std::min(most / blocks, planes / (blocks + 1));

  for (Index first = 0; first < panels.count; first += at_once) {
    const Index count = std::min(at_once, panels.count - first);
    Gpu::Workspace workspace(gpu);
    T* const exchange = empty_mailbox<T>(gpu, workspace, count * square * (blocks + 1));
    launch_together(gpu, kernel, dim3(blocks, count), panel_threads,
                    Work<T>{panels[first], static_cast<int>(rows_per_lane), exchange});
  }
}

#define INSTANTIATE(T) template void leaf::householder<T>(Gpu&, const Panels<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
