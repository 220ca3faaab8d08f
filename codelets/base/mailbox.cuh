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

template <class T> T* empty_mailbox(Gpu& gpu, Gpu::Workspace& workspace, Index slots) {
  T* const mailbox = workspace.take<T>(slots).data;
  check(cudaMemsetAsync(mailbox, 0xff, slots * sizeof(T), gpu.stream()), "cudaMemsetAsync");
  return mailbox;
}

}  // namespace starla::core
