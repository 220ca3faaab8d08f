#include "codelets/batched/function_steps.hpp"

namespace starla::core::batched {

template <class T> void HermitianTest<T>::cpu(Verdict* verdicts, Stack<const T> a) const {
  const Cpu device;
  test_hermitian(device, *this, verdicts, a);
}

template <class T> void SpectralFunction<T>::cpu(Verdict* verdicts, Stack<const T> a, Stack<T> x) const {
  const Cpu device;
  std::vector<std::byte> memory(function_bytes<T>(a.count, order));
  spectral_function(device, *this, {memory.data(), std::ssize(memory)}, verdicts, a, x);
}

template <class T> void WholePower<T>::cpu(Verdict* verdicts, Stack<const T> a, Stack<T> x) const {
  const Cpu device;
  std::vector<std::byte> memory(function_bytes<T>(a.count, order));
  whole_power(device, *this, {memory.data(), std::ssize(memory)}, verdicts, a, x);
}

#define INSTANTIATE(T)                                                              \
  template void HermitianTest<T>::cpu(Verdict*, Stack<const T>) const;              \
  template void SpectralFunction<T>::cpu(Verdict*, Stack<const T>, Stack<T>) const; \
  template void WholePower<T>::cpu(Verdict*, Stack<const T>, Stack<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core::batched
