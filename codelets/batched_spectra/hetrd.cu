// The matrix lies in the shared memory of a crew. One pass over it applies a reflector from both sides, and multiplies
// it by the next one, so the blocks exchange numbers once for each column. A launch reduces a part of the columns, and
// the next one fits more members on the chip.
#include "codelets/base/mailbox.cuh"
#include "codelets/batched_spectra/crew.cuh"
#include "codelets/batched_spectra/stages.hpp"
#include "codelets/batched_spectra/steps.cuh"
#include "codelets/qr/reflector.hpp"

namespace starla::core::batched {
namespace {

constexpr int most_reduction_threads = 512;

template <class T> struct ReductionTask {
  Packed<T> a, v, band;
  Packed<T> mail;  ///< two columns for each step
  int steps, block_rows;
  int outside;  ///< how many columns stay in global memory: the first, which are the first to be finished

  /// Of shared memory, beside the matrix.
  static Index entries(int order, int threads) { return 3 * order + threads + warp_size + 1; }
};

/// One block's rows of a matrix, with whole copies of the vectors. A thread has one row, and in it a slice of the
/// columns. Between two steps, the true matrix is A − v·wᴴ − w·vᴴ, and u is the next reflector.
template <class T> class ReductionRows {
 public:
  __device__ ReductionRows(const ReductionTask<T>& task, int member)
      : task_(task),
        member_(member),
        order_(task.a.rows),
        first_(blockIdx.y * task.block_rows),
        slices_(blockDim.x / task.block_rows),
        slice_(threadIdx.x / task.block_rows),
        row_(slice_ < slices_ ? first_ + threadIdx.x % task.block_rows : order_),
        u_(shared_memory<T>()),
        v_(u_ + order_),
        w_(v_ + order_),
        shares_(w_ + order_),
        sums_(shares_ + blockDim.x),
        head_(sums_ + warp_size),
        inside_(head_ + 1 + threadIdx.x % task.block_rows),
        outside_(&task.a(member, row_)) {}

  __device__ void reduce() {
    for (int i = threadIdx.x; i < 3 * order_; i += blockDim.x) u_[i] = 0;
#pragma unroll 4
    for (int j = task_.outside + slice_; row_ < order_ && j < order_; j += slices_) inside(j) = outside(j);
    Real<T> tau = 0;
    for (int step = 0; step < min(first_ + task_.block_rows, order_); ++step) {
      __syncthreads();
      shares_[threadIdx.x] = row_ >= step && row_ < order_ ? update(step) : T(0);
      __syncthreads();
      // w = τ·y − γ·u, where y = A·u.
      const Real<T> gamma = block_total(share(step), sums_) * tau * tau / 2;
      if (step == task_.steps) {
        write_back(tau, gamma);
        break;
      }
      tau = advance(step, tau, gamma);
    }
    __syncthreads();
  }

 private:
  __device__ T& inside(int j) const { return inside_[(j - task_.outside) * task_.block_rows]; }
  __device__ T& outside(int j) const { return outside_[j * task_.a.ld]; }
  __device__ T entry(int j) const { return j < task_.outside ? outside(j) : inside(j); }
  /// The first of the thread's indices into a vector that is not under `step`.
  __device__ static int first_index(int step) {
    int i = threadIdx.x;
    while (i < step) i += blockDim.x;
    return i;
  }

  __device__ static Real<T> block_total(Real<T> part, T* of_warps) {
    part = warp_sum(part);
    if (threadIdx.x % warp_size == 0) of_warps[threadIdx.x / warp_size] = part;
    __syncthreads();
    Real<T> total = 0;
    for (int warp = 0; warp < blockDim.x / warp_size; ++warp) total += real(of_warps[warp]);
    return total;
  }

  /// Applies v and w to the thread's entries, and returns their product with u.
  __device__ T update(int step) const {
    const T v = v_[row_];
    const T w = w_[row_];
    T product = 0;
    const auto update_columns = [&](int first, int end, auto at) {
      update_in_batches(
          first + slice_, end, slices_, [&](int j) { return at(j) - v * conj(w_[j]) - w * conj(v_[j]); },
          [&](int j, T entry) {
            product += entry * u_[j];
            return &at(j);
          });
    };
    update_columns(step, task_.outside, [&](int j) -> T& { return outside(j); });
    update_columns(max(step, task_.outside), order_, [&](int j) -> T& { return inside(j); });
    return product;
  }

  /// Puts y in the place of w, and the pivot's column in that of v. It returns the thread's part of uᴴ·y.
  __device__ Real<T> share(int step) const {
    const auto slot = [&](int i, int which) { return &task_.mail(member_, i, 2 * step + which); };
    if (slice_ == 0 && row_ >= step && row_ < order_) {
      T y = 0;
      for (int slice = 0; slice < slices_; ++slice) y += shares_[slice * task_.block_rows + threadIdx.x];
      if (gridDim.y == 1) {
        w_[row_] = y;
        v_[row_] = entry(step);
      } else {
        send(slot(row_, 0), y);
        send(slot(row_, 1), entry(step));
      }
    }
    Real<T> part = 0;
    for (int i = first_index(step); i < order_; i += blockDim.x) {
      if (gridDim.y > 1) {
        T y, x;
        while (!(try_receive(slot(i, 0), y) & try_receive(slot(i, 1), x))) continue;
        w_[i] = y;
        v_[i] = x;
      }
      part += real(conj(u_[i]) * w_[i]);
    }
    return part;
  }

  /// Finishes w, applies it to the pivot's column, and makes that the next reflector, whose τ it returns.
  __device__ Real<T> advance(int step, Real<T> tau, Real<T> gamma) {
    const T u_pivot = u_[step];
    const T w_pivot = w_[step] * tau - u_pivot * gamma;
    const bool is_scribe = blockIdx.y + 1 == gridDim.y;
    Real<T> squares = 0;
    for (int i = first_index(step); i < order_; i += blockDim.x) {
      const T w = w_[i] * tau - u_[i] * gamma;
      const T x = v_[i] = v_[i] - u_[i] * conj(w_pivot) - w * conj(u_pivot);
      if (i > step) w_[i] = w;
      if (i == step && is_scribe) task_.band(member_, step, 0) = x;
      if (i == step + 1) *head_ = x;
      if (i > step + 1) squares += abs_squared(x);
    }
    squares = block_total(squares, sums_ + warp_size / 2);
    const Reflector<T> h(step + 1 < order_ ? *head_ : T(0), squares);
    if (is_scribe && threadIdx.x == 0) task_.band(member_, step, 1) = h.beta;
    for (int i = first_index(step + 1); i < order_; i += blockDim.x) {
      v_[i] = i == step + 1 && h.tau != 0 ? T(1) : v_[i] * h.scale;
      if (i >= first_ && i < first_ + task_.block_rows) task_.v(member_, i, step) = v_[i];
    }
    T* const next = v_;
    v_ = u_;
    u_ = next;
    return h.tau;
  }

  __device__ void write_back(Real<T> tau, Real<T> gamma) const {
    if (row_ < task_.steps || row_ >= order_) return;
    const auto w = [&](int i) { return w_[i] * tau - u_[i] * gamma; };
    for (int j = task_.steps + slice_; j < order_; j += slices_)
      outside(j) = entry(j) - u_[row_] * conj(w(j)) - w(row_) * conj(u_[j]);
  }

  const ReductionTask<T>& task_;
  int member_, order_, first_, slices_, slice_, row_;
  T *u_, *v_, *w_, *shares_, *sums_, *head_, *inside_, *outside_;
};

template <class T> __global__ __launch_bounds__(most_reduction_threads) void hetd2_kernel(ReductionTask<T> task) {
  for (int member = blockIdx.x; member < task.a.count; member += gridDim.x) ReductionRows<T>(task, member).reduce();
}

/// Returns how many columns it has reduced: those that hold half of the entries.
template <class T> int reduce_some_columns(Gpu& gpu, Packed<T> a, Packed<T> v, Packed<T> band, PackedScratch scratch) {
  constexpr int last_order = 32;
  constexpr int columns_for_thread = 32;
  // Blocks with fewer rows mostly wait for each other, so they rather leave more columns in global memory.
  constexpr int few_rows = 24;
  const int order = a.rows;
  const int steps = order > last_order ? order * 3 / 10 : order;
  const Index room =
      gpu.properties().shared_bytes / Index{sizeof(T)} - ReductionTask<T>::entries(order, most_reduction_threads);
  const Crew crew(gpu, a.count, order, few_rows / 3,
                  std::clamp<Index>(room / (order - order * 3 / 10), few_rows, most_reduction_threads));
  const int inside = std::min<Index>(room / crew.rows, order);
  ReductionTask<T> task{a, v, band, {}, steps, crew.rows, order - inside};
  if (crew.blocks > 1) fill_bytes(gpu, task.mail = scratch.take<T>(order, 2 * steps + 2), 0xff);
  const int threads =
      std::min<Index>(round_up(crew.rows * ceil_div(order, columns_for_thread), warp_size), most_reduction_threads);
  crew.launch(gpu, hetd2_kernel<T>, threads, (task.entries(order, threads) + inside * crew.rows) * sizeof(T), task);
  return steps;
}

}  // namespace

template <class T> Reflectors<T> hetrd(Gpu& gpu, Packed<T> a, Packed<T> band, PackedScratch& scratch) {
  // One block finishes a small matrix sooner than many could pass their mail.
  constexpr int least_lone_order = 96;
  const Reflectors<T> q(gpu, a.rows, a.rows - 1, scratch);
  if (a.count == 1 && a.rows >= least_lone_order && try_lone_hetrd(gpu, a, q.v, band, scratch)) return q;
  for (int done = 0; done < a.rows;)
    done += reduce_some_columns(gpu, a.from(done, done), q.v.from(done, done), band.from(done, 0), scratch);
  return q;
}

#define INSTANTIATE(T) template Reflectors<T> hetrd(Gpu&, Packed<T>, Packed<T>, PackedScratch&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core::batched
