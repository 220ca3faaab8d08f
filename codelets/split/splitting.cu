// The splitting pass. Its first kernel measures each line and splits it into FP16 parts. The second judges those
// measures, and does nothing more unless FP16 has too little range for the operands.
#include "codelets/split/entries.cuh"

namespace starla::core::split {
namespace {

constexpr int splitting_threads = 512, block_lines = 32;
constexpr int line_threads = splitting_threads / block_lines;

__device__ int exponent_of(unsigned magnitude) { return static_cast<int>(magnitude >> 23) - 127; }

/// The worst over some lines. Magnitudes are the bits of floats, which order like integers, with NaN last.
struct Range {
  unsigned largest = 0, least_nonzero = 0x7f800000;
  int zeros = 0;     ///< in one line that has other entries too
  float spread = 0;  ///< the sum of log₂(largest / entry) over the nonzero entries of one line

  __device__ Range& operator+=(const Range& other) {
    return *this = {max(largest, other.largest), min(least_nonzero, other.least_nonzero), max(zeros, other.zeros),
                    fmaxf(spread, other.spread)};
  }
  /// The exponent of the scale under which BF16 reaches down to the last bit of the least entry.
  __device__ int bf16_shift() const { return min(max(-110 - exponent_of(least_nonzero), 0), 16); }
};

/// What a thread has seen of its line.
struct Measures {
  unsigned largest = 0, least_nonzero = 0x7f800000;
  int nonzeros = 0;
  float log_sum = 0;

  __device__ void add(float x) {
    const unsigned magnitude = __float_as_uint(x) & 0x7fffffff;
    if (magnitude != 0) *this += {magnitude, magnitude, 1, __log2f(fabsf(x))};
  }
  __device__ Measures& operator+=(const Measures& other) {
    return *this = {max(largest, other.largest), min(least_nonzero, other.least_nonzero), nonzeros + other.nonzeros,
                    log_sum + other.log_sum};
  }
};

/// Between these exponents of their largest entries, the product of two lines' units is a normal number.
constexpr int least_fp16_exponent = -48, most_fp16_exponent = 76;

/// Two FP16 parts miss an entry by at most 2⁻²³ of itself, or 2⁻³⁹ of its line's largest entry. The second error must
/// be small beside |a|ᵀ·|b| for every pair of lines. That sum has at least `terms` nonzero terms, and is at least as
/// many times their geometric mean, which the spreads bound from below.
__device__ bool suits_fp16(const Range& a, const Range& b, int length) {
  const int terms = length - a.zeros - b.zeros;
  if (terms < 64 || exponent_of(max(a.largest, b.largest)) > most_fp16_exponent) return false;
  const float log_error = -38 + (a.spread + b.spread) / terms + log2f(static_cast<float>(length) / terms);
  return log_error <= -20;
}

/// Three BF16 parts hold an entry exactly, unless the scale that its last bits need would make a sum overflow. An entry
/// that is not finite makes the product so in any format.
__device__ bool suits_bf16(const Range& a, const Range& b, int length) {
  const int top_a = exponent_of(a.largest) + a.bf16_shift(), top_b = exponent_of(b.largest) + b.bf16_shift();
  const bool is_scaled = a.bf16_shift() + b.bf16_shift() > 0;
  return exponent_of(max(a.largest, b.largest)) == 128 ||
         (max(top_a, top_b) < 127 && (!is_scaled || top_a + top_b + 32 - __clz(length) < 125));
}

struct Splitting {
  Lines lines[2];
  Parts parts[2];
  int blocks[2];  ///< B has none if it is A
  Range* ranges;  ///< one for each block
};

/// A thread's line, and its place among the threads of that line. Eight successive lanes take successive lines, so that
/// whole sectors are read whichever way the operand lies.
struct Share {
  __device__ explicit Share(const Splitting& all)
      : side(blockIdx.x < all.blocks[0] ? 0 : 1),
        lines(all.lines[side]),
        parts(all.parts[side]),
        line((blockIdx.x - side * all.blocks[0]) * block_lines + threadIdx.x / warp_size % 4 * 8 + threadIdx.x % 8),
        turn(threadIdx.x / (4 * warp_size) * 4 + threadIdx.x % warp_size / 8) {}

  /// It goes backwards, since the cache still holds what was measured last.
  template <Format format> __device__ void split(int shift) const {
    if (turn == 0) parts.units[line] = power_of_two(-shift);
#pragma unroll 2
    for (int place = parts.packets_per_line - 1 - turn; place >= 0; place -= line_threads) {
      Entries x;
      read(lines, line, place, x);
      for (float& entry : x) entry *= power_of_two(shift);
      Packet* const packet = parts.at<format>(line / panel_lines, place) + line % panel_lines;
#pragma unroll
      for (int part = 0; part < part_count<format>; ++part) {
        packet[part * panel_lines] = {take_part<format>(x[0], x[1]), take_part<format>(x[2], x[3]),
                                      take_part<format>(x[4], x[5]), take_part<format>(x[6], x[7])};
      }
    }
  }

  int side;
  const Lines& lines;
  const Parts& parts;
  int line, turn;
};

__global__ __launch_bounds__(splitting_threads, 2) void split_to_fp16_kernel(const __grid_constant__ Splitting all) {
  __shared__ alignas(Measures) std::byte memory[line_threads * block_lines * sizeof(Measures)];
  __shared__ int shifts[block_lines];
  auto* const shared = reinterpret_cast<Measures(*)[block_lines]>(memory);
  const Share share(all);
  Measures own;
  for (int place = share.turn; place < share.parts.packets_per_line; place += 2 * line_threads) {
    Entries x[2];
    read(share.lines, share.line, place, x[0]);
    read(share.lines, share.line, place + line_threads, x[1]);
#pragma unroll
    for (int k = 0; k < 2 * packet_entries; ++k) own.add(x[k / packet_entries][k % packet_entries]);
  }
  shared[share.turn][share.line % block_lines] = own;
  __syncthreads();
  if (threadIdx.x < block_lines) {
    Measures line;
    for (int turn = 0; turn < line_threads; ++turn) line += shared[turn][threadIdx.x];
    const float top = fmaxf(__uint_as_float(line.largest), power_of_two(least_fp16_exponent));
    shifts[threadIdx.x] = 14 - exponent_of(__float_as_uint(top));
    const Range range{line.largest, line.least_nonzero, line.nonzeros > 0 ? share.lines.length - line.nonzeros : 0,
                      line.nonzeros * log2f(top) - line.log_sum};
    const Range worst = detail::join_lanes(range, block_lines);
    if (threadIdx.x == 0) all.ranges[blockIdx.x] = worst;
  }
  __syncthreads();
  share.split<Format::two_fp16>(shifts[share.line % block_lines]);
}

/// The product in plain FP32, by all the threads of the grid. Only operands that span nearly all of FP32's range get
/// here, so it is short rather than fast.
__device__ void multiply_unsplit(const Lines& a, const Lines& b, const Job& job) {
  constexpr int width = 4;
  const Index count = a.count * ceil_div(b.count, width);
  for (Index own = Index{blockIdx.x} * blockDim.x + threadIdx.x; own < count; own += Index{gridDim.x} * blockDim.x) {
    const int i = static_cast<int>(own % a.count), left = static_cast<int>(own / a.count) * width;
    float sums[width] = {};
    for (int place = 0; place < job.a.packets_per_line; ++place) {
      Entries x, y;
      read(a, i, place, x);
#pragma unroll
      for (int j = 0; j < width; ++j) {
        read(b, left + j, place, y);
        for (int k = 0; k < packet_entries; ++k) sums[j] += x[k] * y[k];
      }
    }
#pragma unroll
    for (int j = 0; j < width; ++j) {
      if (left + j < job.columns_of(i).x || left + j >= job.columns_of(i).y) continue;
      job.c(i, left + j) = job.alpha * sums[j] + (job.beta == 0 ? 0 : job.beta * job.c(i, left + j));
    }
  }
}

/// Every block comes to the same verdict.
__global__ __launch_bounds__(splitting_threads, 2) void choose_format_kernel(const __grid_constant__ Splitting all,
                                                                             const __grid_constant__ Job job) {
  __shared__ alignas(Range) std::byte memory[2 * sizeof(Range)];
  auto* const worst = reinterpret_cast<Range*>(memory);
  if (const int side = threadIdx.x / warp_size; side < 2) {
    const int source = all.blocks[1] == 0 ? 0 : side;
    Range range;
#pragma unroll 8
    for (int k = threadIdx.x % warp_size; k < all.blocks[source]; k += warp_size)
      range += all.ranges[source * all.blocks[0] + k];
    range = detail::join_lanes(range, warp_size);
    if (threadIdx.x % warp_size == 0) worst[side] = range;
  }
  __syncthreads();
  const int length = all.lines[0].length;
  const Format format = suits_fp16(worst[0], worst[1], length)   ? Format::two_fp16
                        : suits_bf16(worst[0], worst[1], length) ? Format::three_bf16
                                                                 : Format::unsplit;
  if (blockIdx.x == 0 && threadIdx.x == 0) *job.format = format;
  if (format == Format::unsplit) multiply_unsplit(all.lines[0], all.lines[1], job);
  if (format != Format::three_bf16) return;
  const Share share(all);
  share.split<Format::three_bf16>(worst[share.side].bf16_shift());
}

Parts take_parts(Gpu::Workspace& workspace, const Lines& of) {
  const Index lines = round_up(of.count, panel_lines), packets = padded_length(of.length) / packet_entries;
  return {workspace.take<Packet>(lines * part_count<Format::three_bf16>, packets).data,
          workspace.take<float>(lines).data, static_cast<int>(lines / panel_lines), static_cast<int>(packets)};
}

}  // namespace

Index bytes_of_parts(Index lines, Index length) {
  constexpr Index beside_each_line = 8, alignment = 1024;
  const Index packets = part_count<Format::three_bf16> * padded_length(length) / packet_entries;
  return round_up(lines, panel_lines) * (packets * Index{sizeof(Packet)} + beside_each_line) + alignment;
}

void split_operands(Gpu& gpu, Gpu::Workspace& workspace, const Lines& a, const Lines& b, bool are_same, Job& job) {
  job.a = take_parts(workspace, a);
  job.b = are_same ? job.a : take_parts(workspace, b);
  job.format = workspace.take<Format>(1).data;
  constexpr int per_panel = panel_lines / block_lines;
  Splitting all{{a, b}, {job.a, job.b}, {job.a.panels * per_panel, are_same ? 0 : job.b.panels * per_panel}};
  const int blocks = all.blocks[0] + all.blocks[1];
  all.ranges = workspace.take<Range>(blocks).data;
  split_to_fp16_kernel<<<blocks, splitting_threads, 0, gpu.stream()>>>(all);
  choose_format_kernel<<<blocks, splitting_threads, 0, gpu.stream()>>>(all, job);
  check_launch("split_operands");
}

}  // namespace starla::core::split
