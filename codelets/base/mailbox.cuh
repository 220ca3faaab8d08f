// Blocks pass numbers through memory that starts as all ones, a NaN that no block sends. A number is thus its own
// flag, and needs no fence.
#pragma once

#include "codelets/base/launch.cuh"

namespace starla::core {

template <class R> using Word = std::conditional_t<sizeof(R) == 8, unsigned long long, unsigned>;

template <class T> __device__ void send(T* slot, T value) {
  if constexpr (is_complex<T>) {
    send(&slot->re, value.re);
    send(&slot->im, value.im);
  } else {
    *reinterpret_cast<volatile Word<T>*>(slot) = min(bits_as<Word<T>>(value), ~Word<T>{1});
  }
}

template <class T> __device__ bool try_receive(const T* slot, T& value) {
  if constexpr (is_complex<T>) {
    return try_receive(&slot->re, value.re) & try_receive(&slot->im, value.im);
  } else {
    const Word<T> word = *reinterpret_cast<const volatile Word<T>*>(slot);
    value = bits_as<T>(word);
    return word != ~Word<T>{0};
  }
}

template <class T> __device__ T receive(const T* slot) {
  T value;
  while (!try_receive(slot, value)) continue;
  return value;
}

/// A slot that is used again and again. Each word has half of its bits for a tag that says which number it is part of.
template <class T> struct Tagged {
  __device__ void send(int tag, T value) {
    const auto parts = bits_as<Parts>(value);
#pragma unroll
    for (int k = 0; k < count; ++k) words[k] = Word<double>{static_cast<unsigned>(tag)} << 32 | parts.of[k];
  }
  __device__ bool try_receive(int tag, T& value) const {
    Parts parts;
    bool arrived = true;
#pragma unroll
    for (int k = 0; k < count; ++k) {
      const Word<double> word = words[k];
      parts.of[k] = static_cast<unsigned>(word);
      arrived &= static_cast<int>(word >> 32) == tag;
    }
    value = bits_as<T>(parts);
    return arrived;
  }

  static constexpr int count = sizeof(T) / sizeof(unsigned);
  struct Parts {
    unsigned of[count];
  };
  volatile Word<double> words[count];
};

template <class T> T* empty_mailbox(Gpu& gpu, Gpu::Workspace& workspace, Index slots) {
  T* const mailbox = workspace.take<T>(slots).data;
  check(cudaMemsetAsync(mailbox, 0xff, slots * sizeof(T), gpu.stream()), "cudaMemsetAsync");
  return mailbox;
}

}  // namespace starla::core
