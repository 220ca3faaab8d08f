#include "codelets/batched/method.hpp"

#include <algorithm>

namespace starla::core::batched {
namespace {

/// An array on the host may be less aligned than our complex numbers are.
bool is_usable(const AnyStack& stack, Type type) {
  return stack.entries() == 0 ||
         (stack.type == type && reinterpret_cast<std::uintptr_t>(stack.data) % bytes_of(type) == 0);
}

Index bytes_of_copies(std::span<const Method::Parameter> parameters, const Stacks& operands) {
  Index bytes = 0;
  for (std::size_t k = 0; k < operands.size(); ++k) {
    if (!is_usable(operands[k], parameters[k].type))
      bytes += Scratch::bytes_for<std::byte>(operands[k].entries() * bytes_of(parameters[k].type));
  }
  return bytes;
}

/// Calls `body` with operands of the declared types.
template <class Device, class F>
void with_copies(Device&& device, std::span<const Method::Parameter> parameters, const Stacks& operands,
                 Scratch& scratch, Verdict* verdicts, F body) {
  Stacks usable = operands;
  for (std::size_t k = 0; k < operands.size(); ++k) {
    const auto [type, is_result] = parameters[k];
    if (is_usable(operands[k], type)) continue;
    usable[k] = {Layout::packed(operands[k].count, operands[k].shape),
                 scratch.take<std::byte>(operands[k].entries() * bytes_of(type)), type};
    if (!is_result) copy(device, operands[k], usable[k]);
  }
  body(usable);
  for (std::size_t k = 0; k < operands.size(); ++k) {
    if (parameters[k].is_result && usable[k].data != operands[k].data)
      copy(device, usable[k], operands[k], {.verdicts = verdicts});
  }
}

}  // namespace

Index Method::scratch_bytes(const GpuProperties& gpu, const Stacks& operands) const {
  return bytes_of_copies(parameters(), operands) + own_scratch_bytes(gpu, operands.front().count);
}

void Method::cpu(Verdict* verdicts, const Stacks& operands) const {
  std::vector<std::byte> memory(bytes_of_copies(parameters(), operands));
  Scratch scratch(memory.data(), std::ssize(memory));
  with_copies(Cpu{}, parameters(), operands, scratch, verdicts, [&](const Stacks& own) { own_cpu(verdicts, own); });
}

#ifdef STARLA_CUDA
void Method::cuda(Gpu& gpu, Scratch scratch, Verdict* verdicts, const Stacks& operands) const {
  with_copies(gpu, parameters(), operands, scratch, verdicts,
              [&](const Stacks& own) { own_cuda(gpu, scratch, verdicts, own); });
}
#endif

}  // namespace starla::core::batched
