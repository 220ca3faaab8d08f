#include <vector>

#include "codelets/batched_spectra/polar_steps.hpp"

namespace starla::core::batched {

template <class T> void PolarFactors<T>::cpu(Verdict* verdicts, Stack<const T> a, Stack<T> u, Stack<T> p) const {
  std::vector<std::byte> memory(PolarWork<T>::bytes(a.shape, a.count));
  PackedScratch scratch{{memory.data(), std::ssize(memory)}, a.count};
  const PolarWork<T> work(a.shape, scratch);
  svd.cpu(verdicts, a, work.left.stack(), work.values.stack(), work.right.stack());
  const Cpu device;
  write_polar_factors(device, work, u, p);
}

#define INSTANTIATE(T) template void PolarFactors<T>::cpu(Verdict*, Stack<const T>, Stack<T>, Stack<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core::batched
