#include "codelets/base/launch.cuh"
#include "codelets/batched/shares.hpp"

namespace starla::core::batched {

void ShareOnGpu::cuda(Gpu& device, Out<Verdict> verdicts, Out<int> tally, Out<std::byte> scratch) const {
  Scratch memory(scratch.data, scratch.rows);
  Stacks operands = share.operands;
  if (const int* const on_host = operands.front().picks) {
    int* const picks = memory.take<int>(share.count());
    check(cudaMemcpyAsync(picks, on_host, share.count() * sizeof(int), cudaMemcpyHostToDevice, device.stream()),
          "cudaMemcpyAsync");
    for (AnyStack& operand : operands) operand.picks = picks;
  }
  share.method->cuda(device, memory, verdicts.data, operands);
  sum_entries(device, verdicts.shape(), tally.data,
              [=] __device__(int& sum, Index k, Index) { sum += verdicts(k).kind != Verdict::stands ? 1 : 0; });
}

}  // namespace starla::core::batched
