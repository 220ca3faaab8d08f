// Hopper's instructions for asynchronous copies and products.
#pragma once

#include "codelets/split/tiles.cuh"

/// Eight accumulators, as the operands of an instruction.
#define STARLA_EIGHT(d, k)                                                                                    \
  "+f"(d[k]), "+f"(d[k + 1]), "+f"(d[k + 2]), "+f"(d[k + 3]), "+f"(d[k + 4]), "+f"(d[k + 5]), "+f"(d[k + 6]), \
      "+f"(d[k + 7])

namespace starla::core::split {

constexpr int warpgroup = 4 * warp_size;

/// An mbarrier in shared memory.
struct Barrier {
  __device__ void start(int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(arrivals));
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  }
  __device__ void arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(this)) : "memory");
  }
  __device__ void arrive_and_expect(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)), "r"(bytes)
                 : "memory");
  }
  /// The bytes count towards those that the barrier expects.
  __device__ void copy(unsigned to, const Packet* from, int bytes) {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(to),
                 "l"(from), "r"(bytes), "r"(shared_address(this))
                 : "memory");
  }
  __device__ void wait(int parity) {
    asm volatile(
        "{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1; @!done bra again; }" ::"r"(
            shared_address(this)),
        "r"(parity)
        : "memory");
  }

  std::uint64_t state;
};

/// Describes an operand in shared memory by its start, and by the step between two packets of a line. Both count
/// packets, and the packets of successive lines lie side by side.
__device__ inline std::uint64_t descriptor(unsigned start, int step) { return start | step << 16 | 8ULL << 32; }

/// These enclose the wgmma instructions of one group.
__device__ inline void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ inline void end_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int count> __device__ void await_products(float (&results)[count]) {
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
#pragma unroll
  for (int k = 0; k < count; ++k)
    asm volatile("" : "+f"(results[k])::"memory");  // or the compiler might read it earlier
}

}  // namespace starla::core::split
