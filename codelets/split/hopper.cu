// The product of split operands on Hopper. One thread has the copy engine bring stretches of two panels into a ring of
// stages. Two warpgroups multiply them by wgmma, and add each stage's product to their running sums on the FP32 units.
// While one of them adds, the tensor cores serve the other.
#include "codelets/split/wgmma.cuh"

namespace starla::core::split {
namespace {

constexpr int ring_bytes = 192 * 1024;

struct Barriers {
  Barrier filled[4], emptied[4];
};

// clang-format off
#define STARLA_WGMMA(type)                                                                                         \
  asm volatile("{ .reg .pred adds; setp.ne.b32 adds, %66, 0; wgmma.mma_async.sync.aligned.m64n128k16.f32." type    \
               "." type " {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, "  \
               "%19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37, "   \
               "%38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, %53, %54, %55, %56, "   \
               "%57, %58, %59, %60, %61, %62, %63}, %64, %65, adds, 1, 1, 0, 0; }"                                 \
               : STARLA_EIGHT(d, 0), STARLA_EIGHT(d, 8), STARLA_EIGHT(d, 16), STARLA_EIGHT(d, 24),                 \
                 STARLA_EIGHT(d, 32), STARLA_EIGHT(d, 40), STARLA_EIGHT(d, 48), STARLA_EIGHT(d, 56)                \
               : "l"(a), "l"(b), "r"(int{adds}))
// clang-format on

/// Starts D := A·Bᵀ, or adds that to D, for 64 lines of A and 128 of B with 16 entries each.
template <Format format> __device__ void wgmma(std::uint64_t a, std::uint64_t b, bool adds, Sums& d) {
  if constexpr (format == Format::two_fp16)
    STARLA_WGMMA("f16");
  else
    STARLA_WGMMA("bf16");
}

#undef STARLA_WGMMA

template <Format format> class Ring {
 public:
  __device__ Ring(const Job& job, const TileRun& run, unsigned memory, Barriers& barriers)
      : job_(job), run_(run), memory_(memory), barriers_(barriers), steps_(job.a.packets_per_line / depth) {}

  __device__ void fill() {
    for (int col = run_.begin; col < run_.end; ++col) {
      for (int step = 0; step < steps_; ++step, advance()) {
        barriers_.emptied[stage_].wait(parity_ ^ 1);
        Barrier& filled = barriers_.filled[stage_];
        filled.arrive_and_expect(2 * stretch_bytes);
        filled.copy(stretch_of(0), job_.a.template at<format>(run_.row, step * depth), stretch_bytes);
        filled.copy(stretch_of(1), job_.b.template at<format>(col, step * depth), stretch_bytes);
      }
    }
  }

  /// The tiles of C move while the tensor cores work on the next one.
  __device__ void multiply(int thread) {
    TileUpdate update(job_, thread, run_.row);
    const int first_line = shuffle(thread / warpgroup, 0) * 64;
    Sums product;
    for (int col = run_.begin; col < run_.end; ++col) {
      Sums sums = {};
      const auto take_step = [&](auto meanwhile) {
        barriers_.filled[stage_].wait(parity_);
        start_products<0, joined_pairs<format>>(first_line, product);
        meanwhile();
        await_products(product);
        if constexpr (joined_pairs<format> < pair_count<format>) {
          add_to(sums, product);
          start_products<joined_pairs<format>, pair_count<format>>(first_line, product);
          await_products(product);
        }
        if (thread % warp_size == 0) barriers_.emptied[stage_].arrive();
        advance();
        add_to(sums, product);
      };
      take_step([&] {
        if (col > run_.begin) update.store(col - 1);
      });
      take_step([&] { update.load(col); });
      for (int step = 2; step < steps_; ++step) take_step([] {});
      update.add(sums);
    }
    update.store(run_.end - 1);
  }

 private:
  static constexpr int depth = format == Format::two_fp16 ? 8 : 4;  ///< of a stage, in packets
  static constexpr int place_packets = part_count<format> * panel_lines;
  static constexpr int stretch_bytes = depth * place_packets * sizeof(Packet);
  static constexpr int stages = ring_bytes / (2 * stretch_bytes);

  __device__ unsigned stretch_of(int side) const { return memory_ + (2 * stage_ + side) * stretch_bytes; }
  __device__ void advance() {
    if (++stage_ == stages) stage_ = 0, parity_ ^= 1;
  }

  template <int first_pair, int end_pair> __device__ void start_products(int first_line, Sums& product) const {
    const unsigned a = stretch_of(0) / sizeof(Packet) + first_line, b = stretch_of(1) / sizeof(Packet);
    begin_products();
#pragma unroll
    for (int number = first_pair; number < end_pair; ++number) {
      const PartPair pair = part_pair<format>(number);
#pragma unroll
      for (int place = 0; place < depth; place += 2) {
        wgmma<format>(descriptor(a, place_packets) + place * place_packets + pair.of_a * panel_lines,
                      descriptor(b, place_packets) + place * place_packets + pair.of_b * panel_lines,
                      number + place > first_pair, product);
      }
    }
    end_products();
  }

  const Job& job_;
  const TileRun& run_;
  unsigned memory_;
  Barriers& barriers_;
  int steps_, stage_ = 0, parity_ = 0;
};

__global__ __launch_bounds__(tile_threads + warpgroup, 1) void hopper_product_kernel(const __grid_constant__ Job job) {
  extern __shared__ __align__(128) Packet ring[];
  __shared__ Barriers barriers;
  const TileRun run(job);
  const Format format = *job.format;
  if (format == Format::unsplit || run.begin >= run.end) return;
  if (threadIdx.x < 4) {
    barriers.filled[threadIdx.x].start(1);
    barriers.emptied[threadIdx.x].start(tile_threads / warp_size);
  }
  __syncthreads();
  Ring<Format::two_fp16> of_fp16(job, run, shared_address(ring), barriers);
  Ring<Format::three_bf16> of_bf16(job, run, shared_address(ring), barriers);
  // The warpgroup that only copies gives its registers to the others.
  if (threadIdx.x >= tile_threads) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
    if (threadIdx.x == tile_threads) format == Format::two_fp16 ? of_fp16.fill() : of_bf16.fill();
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 240;");
    format == Format::two_fp16 ? of_fp16.multiply(threadIdx.x) : of_bf16.multiply(threadIdx.x);
  }
}

}  // namespace

void multiply_on_hopper(Gpu& gpu, const Job& job) {
  check(cudaFuncSetAttribute(hopper_product_kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, ring_bytes),
        "multiply_on_hopper");
  hopper_product_kernel<<<block_count(job), tile_threads + warpgroup, ring_bytes, gpu.stream()>>>(job);
  check_launch("multiply_on_hopper");
}

}  // namespace starla::core::split
