// The product of a large real A with a narrow B on Hopper. A splitting pass over A would take longer than the product,
// so each thread splits its entries of A in its registers, on their way to the tensor cores.
//
// Their range is not known by then. Both operands are therefore scaled by 2¹⁶, under which three BF16 parts hold any
// small entry exactly. A large one makes its sums overflow instead, and those are formed again in plain FP32.
#include "codelets/split/entries.cuh"
#include "codelets/split/wgmma.cuh"

namespace starla::core::split {
namespace {

constexpr Format format = Format::three_bf16;
constexpr int parts = part_count<format>;
constexpr float scale = 0x1p16F;

/// A block multiplies so many lines of A with so many of B, over a range of slices of their entries.
constexpr int narrow_threads = 3 * warpgroup, a_lines = narrow_threads / 2, b_lines = 64, slice_entries = 64;
constexpr int place_packets = parts * b_lines, slice_packets = slice_entries / packet_entries * place_packets;
constexpr int slice_bytes = slice_packets * sizeof(Packet);
constexpr int narrow_stages = 6, slices_ahead = 4;

struct Plan {
  /// The ranges are brief, since urgent kernels wait for a block's end, and the last wave of blocks fills the GPU.
  Plan(const Gpu& gpu, const NarrowJob& job)
      : a_blocks(static_cast<int>(ceil_div(job.a.count, a_lines))),
        b_blocks(static_cast<int>(ceil_div(job.b.count, b_lines))),
        slices(static_cast<int>(ceil_div(job.a.length, slice_entries))) {
    constexpr int longest_range = 96, start_and_end = 3;
    const int fewest = static_cast<int>(ceil_div(slices, longest_range));
    for (int count = fewest; count <= std::min(fewest + 64, slices); ++count) {
      const Index length = ceil_div(slices, count), blocks = ceil_div(slices, length) * a_blocks * b_blocks;
      const Index time = ceil_div(blocks, gpu.properties().multiprocessors) * (length + start_and_end);
      if (count == fewest || time < duration) duration = time, range_slices = static_cast<int>(length);
    }
  }
  Index ranges() const { return ceil_div(slices, range_slices); }
  Index packets() const { return Index{b_blocks} * slices * slice_packets; }
  /// The sums of all ranges lie side by side.
  Shape sums() const { return {Index{a_blocks} * a_lines, ranges() * b_blocks * b_lines}; }
  Index bytes() const { return packets() * Index{sizeof(Packet)} + sums().size() * Index{sizeof(float)}; }

  int a_blocks, b_blocks, slices, range_slices = 0;
  Index duration = 0;  ///< in slices
};

/// Splits 16 entries of a line of B. A thread of the product holds four successive entries of A, where wgmma expects
/// two pairs that lie eight apart, so the entries of B change places to match.
struct SplitNarrow {
  __device__ void operator()(Index line, Index step, Lines b, Index slices, Packet* packets) const {
    Entries x[2];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      read(b, static_cast<int>(line), static_cast<int>(2 * step + half), x[half]);
      for (float& entry : x[half]) entry *= scale;
    }
    Packet* const first = packets + line / b_lines * slices * slice_packets + 2 * step * place_packets + line % b_lines;
#pragma unroll
    for (int k = 0; k < 2 * parts; ++k) {
      const auto pair = [&](int half, int at) {
        return take_part<format>(x[half][at + k / parts * 2], x[half][at + k / parts * 2 + 1]);
      };
      first[k * b_lines] = {pair(0, 0), pair(0, 4), pair(1, 0), pair(1, 4)};
    }
  }
};

using NarrowSums = float[b_lines / 2];

/// Starts D := A·Bᵀ, or adds that to D, for 64 lines of each with 16 entries. A is in registers.
__device__ void wgmma(const unsigned (&a)[4], std::uint64_t b, bool adds, NarrowSums& d) {
  asm volatile(
      "{ .reg .pred adds; setp.ne.b32 adds, %37, 0; wgmma.mma_async.sync.aligned.m64n64k16.f32.bf16.bf16 {%0, %1, %2, "
      "%3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, "
      "%26, %27, %28, %29, %30, %31}, {%32, %33, %34, %35}, %36, adds, 1, 1, 0; }"
      : STARLA_EIGHT(d, 0), STARLA_EIGHT(d, 8), STARLA_EIGHT(d, 16), STARLA_EIGHT(d, 24)
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "r"(int{adds}));
}

/// A thread's share of a slice of A: in each step of 16 entries, four of each of two neighbouring lines.
template <bool lines_are_contiguous> struct SliceShare {
  static constexpr int steps = slice_entries / 16;

  /// A load may reach beyond the operand, but never beyond an aligned vector that begins in it.
  __device__ void load(const Lines& a, int line, int slice) {
    const int first = slice * slice_entries + threadIdx.x % 4 * 4;
    left = a.length - first;
#pragma unroll
    for (int step = 0; step < steps; ++step) {
      if constexpr (lines_are_contiguous) {
#pragma unroll
        for (int half = 0; half < 2; ++half) {
          const float* const start = a.data + min(line + half, a.count - 1) * a.line_step + first + 16 * step;
          const float4 four = 16 * step < left ? __ldg(reinterpret_cast<const float4*>(start)) : float4{};
          x[step][half][0] = four.x, x[step][half][1] = four.y, x[step][half][2] = four.z, x[step][half][3] = four.w;
        }
      } else {
        const float* const start = a.data + (line < a.count ? line : 0) + (first + 16 * step) * a.entry_step;
#pragma unroll
        for (int k = 0; k < 4; ++k) {
          const float2 two =
              16 * step + k < left ? __ldg(reinterpret_cast<const float2*>(start + k * a.entry_step)) : float2{};
          x[step][0][k] = two.x, x[step][1][k] = two.y;
        }
      }
    }
  }

  __device__ void split(unsigned (&to)[parts][steps][4]) const {
#pragma unroll
    for (int k = 0; k < 4 * steps; ++k) {
      const int step = k / 4, half = k % 2, at = k % 4 / 2 * 2;
      const auto entry = [&](int e) {
        return !lines_are_contiguous || 16 * step + e < left ? scale * x[step][half][e] : 0;
      };
      float first = entry(at), second = entry(at + 1);
#pragma unroll
      for (int part = 0; part < parts; ++part) to[part][step][k % 4] = take_part<format>(first, second);
    }
  }

  float x[steps][2][4];
  int left;  ///< the entries of a line from this thread's first on
};

template <bool lines_are_contiguous>
__global__ __launch_bounds__(narrow_threads, 1) void narrow_product_kernel(const __grid_constant__ Lines a, Plan plan,
                                                                           const Packet* packets,
                                                                           View<float> all_sums) {
  extern __shared__ __align__(128) Packet ring[];
  __shared__ Barrier filled[narrow_stages], emptied[narrow_stages];
  const int b_block = blockIdx.x % plan.b_blocks, a_block = blockIdx.x / plan.b_blocks % plan.a_blocks;
  const int range = blockIdx.x / plan.b_blocks / plan.a_blocks;
  const int first = range * plan.range_slices, count = min(plan.range_slices, plan.slices - first);
  const int line = a_block * a_lines + threadIdx.x / 4 * 2;
  SliceShare<lines_are_contiguous> share;
  share.load(a, line, first);
  if (threadIdx.x < narrow_stages) {
    filled[threadIdx.x].start(1);
    emptied[threadIdx.x].start(narrow_threads / warp_size);
  }
  __syncthreads();
  const auto fetch = [&](int k) {
    if (threadIdx.x > 0 || k >= count) return;
    emptied[k % narrow_stages].wait((k / narrow_stages + 1) % 2);
    filled[k % narrow_stages].arrive_and_expect(slice_bytes);
    filled[k % narrow_stages].copy(shared_address(ring) + k % narrow_stages * slice_bytes,
                                   packets + (Index{b_block} * plan.slices + first + k) * slice_packets, slice_bytes);
  };
  for (int k = 0; k < slices_ahead; ++k) fetch(k);

  NarrowSums sums = {}, product;
  for (int k = 0; k < count; ++k) {
    unsigned of_a[parts][share.steps][4];
    share.split(of_a);
    if (k + 1 < count) share.load(a, line, first + k + 1);
    fetch(k + slices_ahead);
    __syncwarp();
    filled[k % narrow_stages].wait(k / narrow_stages % 2);
    const std::uint64_t of_b =
        descriptor(shared_address(ring) / sizeof(Packet) + k % narrow_stages * slice_packets, place_packets);
    begin_products();
#pragma unroll
    for (int number = 0; number < pair_count<format>; ++number) {
      const PartPair pair = part_pair<format>(number);
#pragma unroll
      for (int step = 0; step < share.steps; ++step)
        wgmma(of_a[pair.of_a][step], of_b + 2 * step * place_packets + pair.of_b * b_lines, number + step > 0, product);
    }
    end_products();
    await_products(product);
    if (threadIdx.x % warp_size == 0) emptied[k % narrow_stages].arrive();
    add_to(sums, product);
  }
#pragma unroll
  for (int k = 0; k < b_lines / 4; ++k) {
    const Index column = (Index{range} * plan.b_blocks + b_block) * b_lines + k / 2 * 8 + threadIdx.x % 4 * 2 + k % 2;
    *reinterpret_cast<float2*>(&all_sums(line, column)) = {sums[k / 2 * 4 + k % 2], sums[k / 2 * 4 + 2 + k % 2]};
  }
}

/// Adds up the ranges of one entry, in a fixed order. Its indices are those of C as it is stored.
struct JoinRanges {
  __device__ void operator()(Index row, Index col, NarrowJob job, In<float> sums, Index width) const {
    const Index i = job.c.is_by_rows() ? col : row, j = job.c.is_by_rows() ? row : col;
    float sum = 0;
#pragma unroll 4
    for (Index column = j; column < sums.cols; column += width) sum += sums(i, column);
    sum /= scale * scale;
    if (!isfinite(sum)) {
      sum = 0;
      for (Index k = 0; k < job.a.length; ++k) sum += job.a(i, k) * job.b(j, k);
    }
    job.c(i, j) = job.alpha * sum + (job.beta == 0 ? 0 : job.beta * job.c(i, j));
  }
};

}  // namespace

double narrow_seconds(const Gpu& gpu, const NarrowJob& job) {
  const GpuProperties& card = gpu.properties();
  const Index ld = std::max(job.a.line_step, job.a.entry_step);
  if (!card.has_wgmma || reinterpret_cast<std::uintptr_t>(job.a.data) % 16 != 0 || ld % 4 != 0) return INFINITY;
  const Plan plan(gpu, job);
  if (plan.bytes() + 512 > gpu.free_workspace()) return INFINITY;
  constexpr double launches = 10e-6, speedup = 2.2, usable_bandwidth = 0.85;
  const double flops = 2. * a_lines * b_lines * slice_entries * card.multiprocessors * plan.duration;
  const double bytes_of_a = static_cast<double>(sizeof(float)) * job.a.count * job.a.length;
  return launches + std::max(flops / (speedup * card.flops32), bytes_of_a / (usable_bandwidth * card.bandwidth)) +
         3. * plan.bytes() / card.bandwidth;
}

void multiply_narrow(Gpu& gpu, const NarrowJob& job) {
  const Plan plan(gpu, job);
  Gpu::Workspace workspace(gpu);
  Packet* const packets = workspace.take<Packet>(plan.packets()).data;
  const View<float> sums = workspace.take<float>(plan.sums().rows, plan.sums().cols);
  const Index width = Index{plan.b_blocks} * b_lines;
  for_each_entry(gpu, {width, Index{plan.slices} * slice_entries / 16}, SplitNarrow{}, job.b, Index{plan.slices},
                 packets);
  const auto kernel = job.a.entry_step == 1 ? narrow_product_kernel<true> : narrow_product_kernel<false>;
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, narrow_stages * slice_bytes),
        "multiply_narrow");
  kernel<<<plan.ranges() * plan.a_blocks * plan.b_blocks, narrow_threads, narrow_stages * slice_bytes, gpu.stream()>>>(
      job.a, plan, packets, sums);
  const Shape shape = Shape{job.a.count, job.b.count}.under(job.c.is_by_rows() ? Op::adjoint : Op::none);
  for_each_entry(gpu, shape, JoinRanges{}, job, In<float>(sums), width);
}

}  // namespace starla::core::split
