#include "codelets/batched/shares.hpp"

#include <algorithm>

namespace starla::core::batched {

Share Share::range(Index first, Index members) const {
  Share part = *this;
  for (AnyStack& operand : part.operands) operand = operand.range(first, members);
  return part;
}

Cost Share::cost(Workers workers) const {
  Cost all = method->cost();
  all.flops *= static_cast<double>(count());
  all.workers = workers;
  return all;
}

Index Share::tile_bytes(bool of_results) const {
  Index bytes = 0;
  for (std::size_t k = 0; k < operands.size(); ++k) {
    if (method->parameters()[k].is_result == of_results) bytes += Scratch::bytes_for<std::byte>(operands[k].bytes());
  }
  return bytes;
}

Stacks Share::in_tiles(const std::byte* inputs, const std::byte* results) const {
  Stacks packed;
  for (const AnyStack& operand : operands) {
    const std::byte*& start = method->parameters()[packed.size()].is_result ? results : inputs;
    Layout layout = Layout::packed(operand.count, operand.shape);
    if (std::abs(operand.col_step) < std::abs(operand.row_step)) {
      layout.row_step = operand.shape.cols;
      layout.col_step = 1;
    }
    packed.emplace_back(layout, const_cast<std::byte*>(start), operand.type);
    if (start != nullptr) start += Scratch::bytes_for<std::byte>(operand.bytes());
  }
  return packed;
}

Index Share::scratch_bytes(const GpuProperties& gpu) const {
  return method->scratch_bytes(gpu, operands) + Scratch::bytes_for<int>(count());
}

void ShareOnGpu::cpu(Out<Verdict> verdicts, Out<int> tally, Out<std::byte> /*scratch*/) const {
  share.method->cpu(verdicts.data, share.operands);
  const auto is_noted = [](const Verdict& verdict) { return verdict.kind != Verdict::stands; };
  tally(0) = static_cast<int>(std::count_if(verdicts.data, verdicts.data + verdicts.rows, is_noted));
}

void PackShare::cpu(Out<std::byte> inputs) const {
  const Stacks packed = share.in_tiles(inputs.data, nullptr);
  for (std::size_t k = 0; k < packed.size(); ++k) {
    if (!share.method->parameters()[k].is_result) copy(Cpu{}, share.operands[k], packed[k]);
  }
}

void UnpackShare::cpu(In<std::byte> results, Out<int> token) const {
  const Stacks packed = share.in_tiles(nullptr, results.data);
  for (std::size_t k = 0; k < packed.size(); ++k) {
    if (share.method->parameters()[k].is_result) copy(Cpu{}, packed[k], share.operands[k]);
  }
  token(0) = 0;
}

}  // namespace starla::core::batched
