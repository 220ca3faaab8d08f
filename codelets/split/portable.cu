// The product of split operands on any card from Ampere on, by mma.sync. All threads copy the stages asynchronously,
// and each warp multiplies 16 lines of A with all of B's.
#include <cuda_pipeline.h>

#include "codelets/split/tiles.cuh"

namespace starla::core::split {
namespace {

constexpr int stages = 3, stage_bytes = 32 * 1024;

/// Reads one packet at the address of each lane, and spreads them over the warp as an MMA takes them.
__device__ uint4 ldmatrix(const Packet* own) {
  uint4 x;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(x.x), "=r"(x.y), "=r"(x.z), "=r"(x.w)
               : "r"(shared_address(own))
               : "memory");
  return x;
}

#define STARLA_MMA(type)                                                     \
  asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type                 \
      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])                       \
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b_first), "r"(b_second))

/// D += A·Bᵀ, for 16 lines of A and 8 of B with 16 entries each.
template <Format format> __device__ void mma(uint4 a, unsigned b_first, unsigned b_second, float* d) {
  if constexpr (format == Format::two_fp16)
    STARLA_MMA("f16");
  else
    STARLA_MMA("bf16");
}

#undef STARLA_MMA

template <Format format> struct PortableProduct {
  static constexpr int depth = format == Format::two_fp16 ? 4 : 2;  ///< of a stage, in packets
  static constexpr int parts = part_count<format>;
  using Stretch = Packet[depth][parts][panel_lines];
  struct Stage {
    Stretch a, b;
  };
  static_assert(sizeof(Stage) <= stage_bytes);

  __device__ static void fetch(const Packet* from, Stretch& to) {
#pragma unroll
    for (int k = 0; k < depth * parts * panel_lines; k += tile_threads)
      __pipeline_memcpy_async(&to[0][0][0] + k + threadIdx.x, from + k + threadIdx.x, sizeof(Packet));
  }

  __device__ static void add_product(const Stage& stage, Sums& sums) {
    const int lane = threadIdx.x % warp_size;
    const auto read = [](const Stretch& from, int place, int line, uint4(&to)[depth / 2][parts]) {
#pragma unroll
      for (int k = 0; k < depth / 2 * parts; ++k)
        to[k / parts][k % parts] = ldmatrix(&from[k / parts * 2 + place][k % parts][line]);
    };
    uint4 a[depth / 2][parts], b[depth / 2][parts];
    read(stage.a, lane / 16, threadIdx.x / warp_size * 16 + lane % 16, a);
#pragma unroll
    for (int left = 0; left < panel_lines; left += 16) {
      read(stage.b, lane / 8 % 2, left + lane / 16 * 8 + lane % 8, b);
      float product[8] = {};
#pragma unroll
      for (int number = 0; number < pair_count<format>; ++number) {
        const PartPair pair = part_pair<format>(number);
        if (number == joined_pairs<format>) {
          add_to(sums + left / 2, product);
          for (float& entry : product) entry = 0;
        }
#pragma unroll
        for (int k = 0; k < depth / 2; ++k) {
          mma<format>(a[k][pair.of_a], b[k][pair.of_b].x, b[k][pair.of_b].y, product);
          mma<format>(a[k][pair.of_a], b[k][pair.of_b].z, b[k][pair.of_b].w, product + 4);
        }
      }
      add_to(sums + left / 2, product);
    }
  }

  __device__ static void multiply(const Job& job, const TileRun& run, void* memory) {
    auto* const ring = static_cast<Stage*>(memory);
    const int steps = job.a.packets_per_line / depth;
    TileUpdate update(job, threadIdx.x, run.row);
    for (int col = run.begin; col < run.end; ++col) {
      const auto fetch_stage = [&](int step) {
        if (step < steps) {
          fetch(job.a.at<format>(run.row, step * depth), ring[step % stages].a);
          fetch(job.b.at<format>(col, step * depth), ring[step % stages].b);
        }
        __pipeline_commit();
      };
      for (int step = 0; step + 1 < stages; ++step) fetch_stage(step);
      update.load(col);
      Sums sums = {};
      for (int step = 0; step < steps; ++step) {
        __pipeline_wait_prior(stages - 2);
        __syncthreads();
        fetch_stage(step + stages - 1);
        add_product(ring[step % stages], sums);
      }
      update.add(sums);
      update.store(col);
      __syncthreads();
    }
  }
};

__global__ __launch_bounds__(tile_threads, 1) void portable_product_kernel(const __grid_constant__ Job job) {
  extern __shared__ __align__(128) Packet ring[];
  const TileRun run(job);
  if (*job.format == Format::two_fp16) PortableProduct<Format::two_fp16>::multiply(job, run, ring);
  if (*job.format == Format::three_bf16) PortableProduct<Format::three_bf16>::multiply(job, run, ring);
}

}  // namespace

void multiply_portably(Gpu& gpu, const Job& job) {
  constexpr int bytes = stages * stage_bytes;
  check(cudaFuncSetAttribute(portable_product_kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
        "multiply_portably");
  portable_product_kernel<<<block_count(job), tile_threads, bytes, gpu.stream()>>>(job);
  check_launch("multiply_portably");
}

}  // namespace starla::core::split
