// What the blocks of the reduction of one matrix send each other in each step.
#pragma once

#include "codelets/base/mailbox.cuh"

namespace starla::core::batched {

/// The indices of a matrix are dealt out in turn to some groups, and there is a block for each pair of groups. The mail
/// of a step has a part of a vector from each block of a group, the pivot's column, and some numbers. Imaginary parts
/// lie apart from real ones, so that a warp reads whole lines.
template <class T> struct LoneMail {
  static constexpr int most_groups = 15;
  /// The mail of so many steps has places of its own.
  static constexpr int ring = 8;
  /// Numbers from different blocks lie in different sectors of the cache.
  static constexpr int number_stride = 32 / sizeof(Real<T>);

  int groups;
  int length;  ///< of a group, or a little more
  Real<T>* slots = nullptr;

  STARLA_HD int blocks() const { return groups * (groups + 1) / 2; }
  /// The slots of one step, for real parts.
  STARLA_HD int plane() const { return (squares(2 * groups) + 31) / 32 * 32; }
  STARLA_HD int size() const { return ring * (is_complex<T> ? 2 : 1) * plane(); }

  STARLA_HD int product(int group, int other_group) const { return (group * (groups + 1) + other_group) * length; }
  STARLA_HD int pivot_column(int group) const { return product(group, groups); }
  STARLA_HD int form(int block) const { return product(groups, 0) + block * number_stride; }
  STARLA_HD int squares(int group) const { return form(blocks() + group); }
  STARLA_HD int head(int group) const { return squares(groups + group); }

  __device__ void post(int step, int slot, T value) const {
    send(at(step) + slot, real(value));
    if constexpr (is_complex<T>) send(at(step) + slot + plane(), imag(value));
  }

  /// Empties a slot that has been read two steps ago. Every block is done with that, or it would not have sent its form
  /// in the last step.
  __device__ void recycle(int step, int slot) const {
    for (int part = 0; part < (is_complex<T> ? 2 : 1); ++part)
      *reinterpret_cast<volatile Word<Real<T>>*>(at(step + ring - 2) + slot + part * plane()) = ~Word<Real<T>>{0};
  }
  /// Makes sure that all blocks see the emptied slots before their turn comes again.
  __device__ static void finish_recycling(int step) {
    if (step % (ring / 2) == 0) __threadfence();
  }

  /// Waits for `count` slots, a stride apart. The other values are 0.
  template <int most> __device__ void collect(int step, int slot, int stride, int count, T (&values)[most]) const {
    const Real<T>* const first = at(step) + slot;
    Real<T> re[most] = {}, im[most] = {};
    for (bool arrived = false; !arrived;) {
      arrived = true;
#pragma unroll
      for (int k = 0; k < most; ++k) {
        if (k < count) arrived &= try_receive(first + k * stride, re[k]);
        if (k < count && is_complex<T>) arrived &= try_receive(first + k * stride + plane(), im[k]);
      }
    }
#pragma unroll
    for (int k = 0; k < most; ++k) values[k] = convert<T>(Complex<Real<T>>(re[k], im[k]));
  }

 private:
  __device__ Real<T>* at(int step) const { return slots + step % ring * (size() / ring); }
};

}  // namespace starla::core::batched
