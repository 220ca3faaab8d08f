// A panel lies in the shared memory of a crew. One pass over it applies a reflector, and takes the products of the next
// column with all others, from which the next reflector and its weights follow. Products of matrices do the rest.
#include "codelets/base/mailbox.cuh"
#include "codelets/batched_spectra/crew.cuh"
#include "codelets/batched_spectra/stages.hpp"
#include "codelets/batched_spectra/steps.cuh"
#include "codelets/qr/reflector.hpp"

namespace starla::core::batched {
namespace {

constexpr int most_panel_threads = 512;
constexpr int least_panel_rows = 128;
constexpr int rows_for_thread = 16;

template <class T> struct PanelTask {
  Packed<T> a, v;
  Packed<T> mail;  ///< for each step, a column from each block and one with the pivot's row
  int block_rows;

  /// Beside its entries, a row has those of two vectors. The odd length keeps a column out of any one bank.
  STARLA_HD static int row_length(int cols) { return (cols + 2) | 1; }
  static Index entries(int rows, int cols, int threads) { return Index{rows} * row_length(cols) + threads + 2 * cols; }
};

/// One block's rows of a panel. A thread has one column, and in it a slice of the rows.
template <class T> class PanelRows {
 public:
  __device__ PanelRows(const PanelTask<T>& task, int member)
      : task_(task),
        member_(member),
        first_(blockIdx.y * task.block_rows),
        rows_(min(task.block_rows, task.a.rows - first_)),
        cols_(task.a.cols),
        ld_(task.row_length(cols_)),
        slices_(blockDim.x / cols_),
        column_(threadIdx.x % cols_),
        slice_(threadIdx.x / cols_),
        shares_(shared_memory<T>()),
        products_(shares_ + blockDim.x),
        pivots_(products_ + cols_),
        entries_(pivots_ + cols_) {}

  __device__ void factor() {
    for (int i = threadIdx.x; i < rows_; i += blockDim.x) {
#pragma unroll 8
      for (int j = 0; j < cols_; ++j) at(i, j) = task_.a(member_, first_ + i, j);
      reflector(i) = 0;
      tail(i) = first_ + i > 0 ? at(i, 0) : T(0);
    }
    T weight = 0;
    for (int step = 0; step < cols_; ++step) {
      __syncthreads();
      const T product = sum_of_slices(column_ >= step && slice_ < slices_ ? update(weight) : T(0));
      share(step, product);
      const Reflector<T> h(pivots_[step], real(products_[step]));
      weight = column_ > step + 1 ? weight_of(h, column_) : T(0);
      advance(step, h);
    }
    __syncthreads();
    for (int i = slice_; first_ == 0 && slice_ < slices_ && i <= column_; i += slices_)
      task_.a(member_, i, column_) = at(i, column_);
    __syncthreads();
  }

 private:
  __device__ T& at(int i, int j) const { return entries_[i * ld_ + j]; }
  __device__ T& reflector(int i) const { return at(i, cols_); }
  /// The pivot's column under the diagonal, with zeros above.
  __device__ T& tail(int i) const { return at(i, cols_ + 1); }

  __device__ T weight_of(const Reflector<T>& h, int j) const {
    return (pivots_[j] + conj(h.scale) * products_[j]) * h.tau;
  }

  /// Applies the last reflector to the thread's entries, and returns their product with the tail.
  __device__ T update(T weight) const {
    T product = 0;
    update_in_batches(
        slice_, rows_, slices_, [&](int i) { return at(i, column_) - reflector(i) * weight; },
        [&](int i, T entry) {
          product += conj(tail(i)) * entry;
          return &at(i, column_);
        });
    return product;
  }

  /// Only the first slice gets it.
  __device__ T sum_of_slices(T part) const {
    shares_[threadIdx.x] = part;
    __syncthreads();
    for (int slice = 1; slice_ == 0 && slice < slices_; ++slice) part += shares_[slice * cols_ + column_];
    return part;
  }

  /// Gives each block the pivot's row, and the products over all rows.
  __device__ void share(int step, T product) const {
    const int blocks = gridDim.y;
    T pivot = first_ == 0 && slice_ == 0 ? at(step, column_) : T(0);
    if (blocks > 1) {
      const auto slot = [&](int block) { return &task_.mail(member_, column_, step * (blocks + 1) + block); };
      if (slice_ == 0) send(slot(blockIdx.y), product);
      if (slice_ == 0 && first_ == 0) send(slot(blocks), pivot);
      __syncthreads();
      T part = 0;
      for (int block = slice_; slice_ < slices_ && block < blocks; block += slices_) part += receive(slot(block));
      if (slice_ == slices_ - 1) pivots_[column_] = receive(slot(blocks));
      product = sum_of_slices(part);
    } else if (slice_ == 0) {
      pivots_[column_] = pivot;
    }
    if (slice_ == 0) products_[column_] = product;
    __syncthreads();
  }

  /// Forms the reflector, and applies it to the next column alone.
  __device__ void advance(int step, const Reflector<T>& h) const {
    const int next = step + 1;
    const T weight = next < cols_ ? weight_of(h, next) : T(0);
    for (int i = threadIdx.x; i < rows_; i += blockDim.x) {
      const int row = first_ + i;
      const T entry = row == step && h.tau != 0 ? T(1) : tail(i) * h.scale;
      task_.v(member_, row, step) = reflector(i) = entry;
      if (row == step) at(i, step) = h.beta;
      if (next == cols_) continue;
      const T updated = at(i, next) -= entry * weight;
      tail(i) = row > next ? updated : T(0);
    }
  }

  const PanelTask<T>& task_;
  int member_, first_, rows_, cols_, ld_, slices_, column_, slice_;
  T *shares_, *products_, *pivots_, *entries_;
};

template <class T> __global__ __launch_bounds__(most_panel_threads) void geqr2_kernel(PanelTask<T> task) {
  for (int member = blockIdx.x; member < task.a.count; member += gridDim.x) PanelRows<T>(task, member).factor();
}

template <class T> int most_panel_rows(const GpuProperties& gpu, int cols) {
  const Index room = gpu.shared_bytes / Index{sizeof(T)};
  return (room - PanelTask<T>::entries(0, cols, most_panel_threads)) / PanelTask<T>::row_length(cols);
}

template <class T> void factor_panel(Gpu& gpu, Packed<T> a, Packed<T> v, PackedScratch scratch) {
  const Crew crew(gpu, a.count, a.rows, least_panel_rows, most_panel_rows<T>(gpu.properties(), a.cols));
  PanelTask<T> task{a, v, {}, crew.rows};
  if (crew.blocks > 1) fill_bytes(gpu, task.mail = scratch.take<T>(a.cols, a.cols * (crew.blocks + 1)), 0xff);
  const int threads =
      std::min<Index>(round_up(a.cols * ceil_div(crew.rows, rows_for_thread), warp_size), most_panel_threads);
  crew.launch(gpu, geqr2_kernel<T>, threads, task.entries(crew.rows, a.cols, threads) * sizeof(T), task);
}

}  // namespace

template <class T> Reflectors<T> geqrf(Gpu& gpu, Packed<T> a, PackedScratch& scratch) {
  Reflectors<T> q(gpu, a.rows, std::min(a.rows, a.cols), scratch);
  while (q.width > 1 && most_panel_rows<T>(gpu.properties(), q.width) * gpu.properties().multiprocessors < a.rows)
    q.width /= 2;
  for (int first = 0; first < q.v.cols; first += q.width) {
    const int cols = std::min(q.width, q.v.cols - first);
    factor_panel(gpu, a.block(first, first, a.rows - first, cols), q.v.from(first, first), scratch);
    q.close_panel(gpu, first, cols, scratch);
    q.apply_panel(gpu, Op::adjoint, first, cols, a.from(first, first + cols), scratch);
  }
  return q;
}

template <class T> Index geqrf_bytes(const GpuProperties& gpu, Index count, Shape a, Index q_cols) {
  const Index order = std::min(a.rows, a.cols);
  const int cols = std::min<Index>(order, widest_panel);
  const Index blocks = ceil_div(a.rows, std::min(least_panel_rows, most_panel_rows<T>(gpu, cols)));
  return Reflectors<T>::bytes(count, a.rows, order, std::max(a.cols, q_cols)) +
         (blocks > 1 ? packed_bytes<T>(count, cols, cols * (blocks + 1)) : 0);
}

#define INSTANTIATE(T)                                           \
  template Reflectors<T> geqrf(Gpu&, Packed<T>, PackedScratch&); \
  template Index geqrf_bytes<T>(const GpuProperties&, Index, Shape, Index);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core::batched
