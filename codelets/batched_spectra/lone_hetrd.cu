// Reduces one matrix with the whole GPU. The columns are dealt out to the blocks, which keep as many as they can in
// shared memory, and a thread has the same rows of all of them. One pass applies a reflector from both sides, and
// multiplies the matrix by the tail of the next one before that is scaled. So a column costs one exchange of numbers.
#include <bit>

#include "codelets/base/mailbox.cuh"
#include "codelets/batched_spectra/crew.cuh"
#include "codelets/batched_spectra/stages.hpp"
#include "codelets/batched_spectra/steps.cuh"
#include "codelets/qr/reflector.hpp"
#include "codelets/spectral/heevd.hpp"

namespace starla::core::batched {
namespace {

constexpr int lone_warps = 16, lone_threads = lone_warps * warp_size;

template <class T> struct LoneReduction {
  Packed<T> a, v, band;
  Packed<T> mail;  ///< two columns for each step
  int steps;
  int columns;  ///< the most that a block has
  int outside;  ///< how many of those stay in global memory: the first, which are the first to be finished

  /// Of shared memory, beside the matrix.
  Index entries() const { return (lone_warps + 2) * columns + 2 * lone_warps + 4; }
};

/// A thread's part. Before a step, the true matrix is A − v·wᴴ − w·vᴴ. The last column that was taken off it is `head`
/// above the tail t.
template <class T, int depth> class LoneColumns {
  using R = Real<T>;
  /// So many columns are in flight.
  static constexpr int together = std::clamp<int>(std::bit_floor(128 / (depth * sizeof(T))), 1, 4);

 public:
  __device__ explicit LoneColumns(const LoneReduction<T>& task)
      : task_(task),
        order_(task.a.rows),
        columns_((order_ - static_cast<int>(blockIdx.x) + gridDim.x - 1) / gridDim.x),
        shares_(shared_memory<T>()),
        own_u_(shares_ + lone_warps * task.columns),
        own_y_(own_u_ + task.columns),
        sums_(own_y_ + task.columns),
        corner_(sums_ + 2 * lone_warps),
        inside_(corner_ + 4) {}

  __device__ void reduce() {
    for (int c = task_.outside; c < columns_; ++c)
      for_each_row(0, [&](int, int i) { column(c)[i] = task_.a(0, i, index_of(c)); });
    for (int c = threadIdx.x; c < 2 * task_.columns; c += lone_threads) own_u_[c] = 0;
    __syncthreads();
    for (int step = 0; step < order_; ++step) {
      // The turns of direction find some columns still in the cache.
      pass(step, step % 2 != 0);
      __syncthreads();
      exchange(step);
      __syncthreads();
      gamma_ = total(sums_ + lone_warps) * tau_ * tau_ / 2;
      if (step == task_.steps) return write_back();
      advance(step);
    }
    if (blockIdx.x == 0 && threadIdx.x == 0) task_.band(0, order_ - 1, 1) = 0;
  }

 private:
  __device__ int index_of(int c) const { return blockIdx.x + c * gridDim.x; }
  __device__ int first_column(int step) const { return (step + gridDim.x - 1 - blockIdx.x) / gridDim.x; }
  __device__ T* column(int c) const {
    return c < task_.outside ? &task_.a(0, 0, index_of(c)) : inside_ + (c - task_.outside) * order_;
  }
  __device__ T* slots(int step, int which) const { return &task_.mail(0, 0, 2 * step + which); }
  __device__ T w_from(T y, T u) const { return y * tau_ - u * gamma_; }

  /// f(its place in the registers, the row) for the thread's rows from this one on.
  template <class F> __device__ void for_each_row(int first, F f) const {
#pragma unroll
    for (int d = 0; d < depth; ++d) {
      const int i = threadIdx.x + d * lone_threads;
      if (i >= first && i < order_) f(d, i);
    }
  }

  __device__ static void share(R part, T* of_warps) {
    part = warp_sum(part);
    if (threadIdx.x % warp_size == 0) of_warps[threadIdx.x / warp_size] = part;
  }
  __device__ static R total(const T* of_warps) {
    return warp_sum<lone_warps>(real(of_warps[threadIdx.x % lone_warps]));
  }

  /// Applies v and w to the block's columns, and leaves each warp's part of their products with t.
  __device__ void pass(int step, bool is_backwards) {
    const int first = first_column(step), groups = (columns_ - first + together - 1) / together;
#pragma unroll 1
    for (int group = 0; group < groups; ++group) {
      const int start = first + (is_backwards && group > 0 ? groups - group : group) * together;
      T entries[together][depth], products[together] = {};
#pragma unroll
      for (int k = 0; k < together; ++k) {
        const T* const from = column(min(start + k, columns_ - 1));
        for_each_row(step, [&](int d, int i) { entries[k][d] = from[i]; });
      }
#pragma unroll
      for (int k = 0; k < together; ++k) {
        const int c = start + k;
        if (c >= columns_) continue;
        const T v = conj(own_u_[c]), w = conj(w_from(own_y_[c], own_u_[c]));
        const bool is_pivot = index_of(c) == step;
        T* const to = column(c);
        for_each_row(step, [&](int d, int i) {
          const T entry = to[i] = entries[k][d] - v_[d] * w - w_[d] * v;
          products[k] += conj(entry) * t_[d];
          if (is_pivot) send(slots(step, 0) + i, entry);
        });
      }
      const T sum = sum_to_groups(products);
      const int lane = threadIdx.x % warp_size, c = start + lane / (warp_size / together);
      if (lane % (warp_size / together) == 0 && c < columns_) shares_[c * lone_warps + threadIdx.x / warp_size] = sum;
    }
    R squares = 0;
    for_each_row(step, [&](int d, int) { squares += abs_squared(t_[d]); });
    share(squares, sums_);
  }

  /// v := the reflector u, t := the pivot's column, and w := y = A·u.
  __device__ void exchange(int step) {
    for (int start = first_column(step); start < columns_; start += lone_threads / lone_warps) {
      const int c = start + threadIdx.x / lone_warps;
      const T sum = warp_sum<lone_warps>(c < columns_ ? shares_[c * lone_warps + threadIdx.x % lone_warps] : T(0));
      if (c < columns_ && threadIdx.x % lone_warps == 0) send(slots(step, 1) + index_of(c), sum);
    }
    const Reflector<T> h(head_, total(sums_));
    const bool has_columns = (threadIdx.x & (gridDim.x - 1)) == blockIdx.x;
    tau_ = h.tau;
    if (step > 0 && blockIdx.x == 0 && threadIdx.x == 0) task_.band(0, step - 1, 1) = h.beta;
    for_each_row(step, [&](int d, int i) {
      v_[d] = i == step && h.tau != 0 ? T(1) : t_[d] * h.scale;
      if (step > 0 && has_columns) task_.v(0, i, step - 1) = v_[d];
    });
    for (bool arrived = false; !arrived;) {
      arrived = true;
      for_each_row(step, [&](int d, int i) {
        arrived &= try_receive(slots(step, 0) + i, t_[d]) & try_receive(slots(step, 1) + i, w_[d]);
      });
    }
    R part = 0;
    for_each_row(step, [&](int d, int i) {
      w_[d] = t_[d] + h.scale * w_[d];
      part += real(conj(v_[d]) * w_[d]);
      if (has_columns) own_u_[i / gridDim.x] = v_[d], own_y_[i / gridDim.x] = w_[d];
      if (i == step) corner_[0] = w_[d];
      if (i == step + 1) corner_[1] = t_[d], corner_[2] = v_[d], corner_[3] = w_[d];
    });
    share(part, sums_ + lone_warps);
  }

  /// Finishes w, and applies it to the pivot's column.
  __device__ void advance(int step) {
    const T u_pivot = tau_ != 0 ? 1 : 0, w_pivot = conj(w_from(corner_[0], u_pivot));
    head_ = corner_[1] - corner_[2] * w_pivot - w_from(corner_[3], corner_[2]) * u_pivot;
    for_each_row(step, [&](int d, int i) {
      w_[d] = w_from(w_[d], v_[d]);
      const T entry = t_[d] - v_[d] * w_pivot - w_[d] * u_pivot;
      t_[d] = i > step + 1 ? entry : T(0);
      if (i == step && blockIdx.x == 0) task_.band(0, step, 0) = entry;
    });
  }

  __device__ void write_back() const {
    for (int c = first_column(task_.steps); c < columns_; ++c) {
      const T v = conj(own_u_[c]), w = conj(w_from(own_y_[c], own_u_[c]));
      for_each_row(task_.steps, [&](int d, int i) {
        task_.a(0, i, index_of(c)) = column(c)[i] - v_[d] * w - w_from(w_[d], v_[d]) * v;
      });
    }
  }

  const LoneReduction<T>& task_;
  int order_, columns_;
  T *shares_, *own_u_, *own_y_, *sums_, *corner_, *inside_;
  T v_[depth] = {}, w_[depth] = {}, t_[depth] = {};
  T head_ = 0;
  R tau_ = 0, gamma_ = 0;
};

template <class T, int depth>
__global__ __launch_bounds__(lone_threads, 1) void lone_hetd2_kernel(const LoneReduction<T> task) {
  LoneColumns<T, depth>(task).reduce();
}

template <class T> auto lone_kernel_for(int order) {
  constexpr int deepest = largest_heevd_order(sizeof(T)) / lone_threads;
  if (order <= 2 * lone_threads) return lone_hetd2_kernel<T, 2>;
  if (order <= 4 * lone_threads) return lone_hetd2_kernel<T, 4>;
  return order <= 6 * lone_threads ? lone_hetd2_kernel<T, 6> : lone_hetd2_kernel<T, deepest>;
}

}  // namespace

template <class T> int reduce_lone_columns(Gpu& gpu, Packed<T> a, Packed<T> v, Packed<T> band, PackedScratch scratch) {
  constexpr Index cached_mail_bytes = 6 << 20;
  const int order = a.rows;
  const int blocks =
      std::bit_floor(std::clamp<unsigned>(order / 3, 1, std::min(gpu.properties().multiprocessors, 256)));
  LoneReduction<T> task{a, v, band};
  task.steps = std::min<Index>({order, most_lone_steps, cached_mail_bytes / (2 * order * Index{sizeof(T)})});
  task.columns = ceil_div(order, blocks);
  const Index room = gpu.properties().shared_bytes / Index{sizeof(T)} - task.entries();
  const int inside = std::min<Index>(room / order, task.columns);
  task.outside = task.columns - inside;
  fill_bytes(gpu, task.mail = scratch.take<T>(order, 2 * task.steps + 2), 0xff);
  const auto kernel = lone_kernel_for<T>(order);
  allow_shared_memory(gpu, kernel);
  void* addresses[] = {&task};
  check(cudaLaunchCooperativeKernel(kernel, blocks, lone_threads, addresses,
                                    (task.entries() + inside * order) * sizeof(T), gpu.stream()),
        "cudaLaunchCooperativeKernel");
  return task.steps;
}

#define INSTANTIATE(T) template int reduce_lone_columns(Gpu&, Packed<T>, Packed<T>, Packed<T>, PackedScratch);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core::batched
