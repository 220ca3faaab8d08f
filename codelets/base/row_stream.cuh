// Streams the rows of two tall operands through a block's shared memory. The blocks of a grid take turns.
#pragma once

#include <cuda_pipeline.h>

#include "codelets/base/launch.cuh"

namespace starla::core {

/// What a lane moves at once.
template <class T> struct alignas(16) Pack {
  static constexpr int size = 16 / sizeof(T);
  T at[size];
};

template <class T> bool is_aligned(In<T> a) {
  return reinterpret_cast<std::uintptr_t>(a.data) % 16 == 0 && (a.cols == 1 || a.ld % Pack<T>::size == 0);
}

/// The dynamic shared memory holds `stages` stages, each with a run of packs from every column.
template <class T, int threads, int stage_packs> class RowStream {
 public:
  static constexpr int stage_bytes = stage_packs * 16;

  __device__ RowStream(In<T> a, In<T> b, int stages, bool aligned) : rows_(a.rows), stages_(stages), aligned_(aligned) {
    first_of_b_ = a.data == b.data && a.ld == b.ld && b.cols <= a.cols ? 0 : static_cast<int>(a.cols);
    columns_ = static_cast<int>(max(a.cols, first_of_b_ + b.cols));
    run_bits_ = 31 - __clz(stage_packs / columns_);
    const int column = threadIdx.x;
    if (column < columns_) starts()[column] = column < a.cols ? &a(0, column) : &b(0, column - a.cols);
    __syncthreads();
  }

  /// Packs of a column in a stage.
  __device__ int run() const { return 1 << run_bits_; }
  /// Where a pack lies in a stage. Odd columns are shuffled, so that neighbours start in different banks.
  __device__ int place_of_a(int column, int pack) const { return (column << run_bits_) + (pack ^ (column & 1) * 4); }
  __device__ int place_of_b(int column, int pack) const { return place_of_a(first_of_b_ + column, pack); }

  /// use(stage) for this block's share of the rows, padded with zeros. Afterwards the shared memory is free.
  template <class F> __device__ void for_each_stage(F use) const {
    const Index stride = (Index{gridDim.x} * size) << run_bits_;
    Index top = (Index{blockIdx.x} * size) << run_bits_;
    for (int slot = 0; slot + 1 < stages_; ++slot) fetch(top + stride * slot, slot);
    for (int slot = 0; top < rows_; top += stride, slot = slot + 1 == stages_ ? 0 : slot + 1) {
      __pipeline_wait_prior(stages_ - 2);
      __syncthreads();
      fetch(top + stride * (stages_ - 1), (slot == 0 ? stages_ : slot) - 1);
      use(static_cast<const Pack<T>*>(stage(slot)));
    }
    __syncthreads();
  }

  __device__ static void* memory() {
    extern __shared__ int4 shared[];
    return shared;
  }

 private:
  static constexpr int size = Pack<T>::size;

  __device__ static const T** starts() {
    __shared__ const T* table[256];
    return table;
  }
  __device__ static Pack<T>* stage(int slot) { return static_cast<Pack<T>*>(memory()) + slot * stage_packs; }

  __device__ void fetch(Index top, int slot) const {
    if (aligned_ && top + run() * size <= rows_) {
#pragma unroll 4
      for (int k = threadIdx.x; k < columns_ << run_bits_; k += threads) {
        const int pack = k & (run() - 1);
        __pipeline_memcpy_async(stage(slot) + place_of_a(k >> run_bits_, pack),
                                starts()[k >> run_bits_] + top + pack * size, 16);
      }
    } else if (top < rows_) {
      const auto present = static_cast<unsigned>(min(rows_ - top, Index{run()} * size));
#pragma unroll 4
      for (unsigned k = threadIdx.x; k < (columns_ * size) << run_bits_; k += threads) {
        const int column = (k / size) >> run_bits_;
        const unsigned row = k & (run() * size - 1);
        T* const to = stage(slot)->at + (k ^ (column & 1) * 4 * size);
        const T* const from = starts()[column] + top + row;
        if (row >= present)
          *to = convert<T>(0.F);
        else if constexpr (is_16_bit<T>)
          *to = *from;
        else
          __pipeline_memcpy_async(to, from, sizeof(T));
      }
    }
    __pipeline_commit();
  }

  Index rows_;
  int stages_;
  bool aligned_;
  int first_of_b_, columns_, run_bits_;
};

}  // namespace starla::core
