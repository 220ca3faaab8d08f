// FP32 products on FP16 tensor cores. Each operand is scaled by powers of two and split into hi + lo;
// one GEMM of [lo, hi, hi] with [hi, lo, hi] adds the small products first.
//
// FP16 has little range, so the scaling is by line: each inner index is balanced between the operands,
// then every row of op(A) and column of op(B) is brought to 2¹⁴.
#include "codelets/backend/blas.hpp"
#include "codelets/base/launch.cuh"

namespace starla::core {
namespace {

constexpr Index longest_inner = 1024;  // tensor cores truncate as they add, so the error grows with it
constexpr int patch = 64;
constexpr int patch_warps = 8;

/// An operand with the largest magnitude along each of its lines, as float bits, which order like integers.
struct Operand {
  In<float> x;
  bool inner_is_row;
  unsigned* inner_largest;
  unsigned* outer_largest;
};

struct Operands {
  Operand side[2];
};

__device__ int exponent_of(unsigned magnitude) { return static_cast<int>(magnitude >> 23) - 127; }

/// An operand's entry after balancing. What meets only zeros in the other operand must not set a scale.
__device__ float balanced(const Operands& both, int side, float x, Index inner) {
  const unsigned own = both.side[side].inner_largest[inner];
  const unsigned other = both.side[1 - side].inner_largest[inner];
  const int shift = (exponent_of(other) - exponent_of(own)) / 2;
  return other == 0 ? x * 0 : x * __int_as_float((max(shift, -126) + 127) << 23);
}

__device__ int outer_shift(unsigned largest) { return 13 - max(exponent_of(largest), -113); }

/// Finds the largest entries along the inner lines or, after balancing, along the outer ones.
template <bool outer> __global__ void largest_kernel(const __grid_constant__ Operands both) {
  __shared__ unsigned row_largest[patch];
  const Operand& operand = both.side[blockIdx.z];
  const Index top = Index{blockIdx.x} * patch;
  const Index left = Index{blockIdx.y} * patch;
  if (top >= operand.x.rows || left >= operand.x.cols) return;
  const bool by_row = operand.inner_is_row != outer;
  unsigned* result = outer ? operand.outer_largest : operand.inner_largest;
  if (threadIdx.y < 2) row_largest[threadIdx.y * warp_size + threadIdx.x] = 0;

  unsigned size[patch / patch_warps][2];
#pragma unroll
  for (int c = 0; c < patch / patch_warps; ++c) {
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      const Index i = top + r * warp_size + threadIdx.x;
      const Index j = left + c * patch_warps + threadIdx.y;
      float x = 0;
      if (i < operand.x.rows && j < operand.x.cols) {
        x = outer ? balanced(both, blockIdx.z, operand.x(i, j), operand.inner_is_row ? i : j) : operand.x(i, j);
      }
      size[c][r] = __float_as_uint(fabsf(x));
    }
  }
  if (by_row) {
    __syncthreads();
    for (int r = 0; r < 2; ++r) {
      unsigned largest = 0;
      for (auto& column : size) largest = max(largest, column[r]);
      atomicMax(&row_largest[r * warp_size + threadIdx.x], largest);
    }
    __syncthreads();
    const int r = threadIdx.y * warp_size + threadIdx.x;
    if (r < patch && row_largest[r] != 0) atomicMax(result + top + r, row_largest[r]);
  } else {
#pragma unroll
    for (int c = 0; c < patch / patch_warps; ++c) {
      unsigned largest = max(size[c][0], size[c][1]);
      for (int d = warp_size / 2; d > 0; d /= 2) largest = max(largest, __shfl_xor_sync(whole_warp, largest, d));
      if (threadIdx.x == 0 && largest != 0) atomicMax(result + left + c * patch_warps + threadIdx.y, largest);
    }
  }
}

/// Writes the three parts of `length` inner indices from `first` side by side along the inner dimension,
/// each padded with zeros to a third of `parts`.
__global__ void split_kernel(const __grid_constant__ Operands both, Index first, Index length, View<Half> parts_a,
                             View<Half> parts_b) {
  const int side = blockIdx.z;
  const Operand& operand = both.side[side];
  const View<Half> parts = side == 0 ? parts_a : parts_b;
  const Shape one = operand.inner_is_row ? Shape{parts.rows / 3, parts.cols} : Shape{parts.rows, parts.cols / 3};
  const Index next_part = operand.inner_is_row ? one.rows : one.cols * parts.ld;
  const Index top = Index{blockIdx.x} * patch + 2 * threadIdx.x;
  if (top >= one.rows) return;
#pragma unroll
  for (int c = 0; c < patch / patch_warps; ++c) {
    const Index j = Index{blockIdx.y} * patch + c * patch_warps + threadIdx.y;
    if (j >= one.cols) break;
    float x[2] = {0, 0};
    for (int r = 0; r < 2; ++r) {
      const Index inner = operand.inner_is_row ? top + r : j;
      const Index outer = operand.inner_is_row ? j : top + r;
      if (inner >= length || top + r >= one.rows) continue;
      const float entry = operand.inner_is_row ? operand.x(first + inner, outer) : operand.x(outer, first + inner);
      const float scale = __int_as_float((outer_shift(operand.outer_largest[outer]) + 127) << 23);
      x[r] = balanced(both, side, entry, first + inner) * scale;
    }
    const __half2 hi = __floats2half2_rn(x[0], x[1]);
    const __half2 lo = __floats2half2_rn(x[0] - __low2float(hi), x[1] - __high2float(hi));
    for (int part = 0; part < 3; ++part) {
      *reinterpret_cast<__half2*>(&parts(top, j) + part * next_part) = part == side ? lo : hi;
    }
  }
}

View<Half> take_parts(Gpu::Workspace& workspace, Shape shape) {
  return workspace.take<Half>(round_up(shape.rows, 8), shape.cols).row_range(0, shape.rows);
}

dim3 patches(Shape a, Shape b) {
  return {static_cast<unsigned>(ceil_div(std::max(a.rows, b.rows), patch)),
          static_cast<unsigned>(ceil_div(std::max(a.cols, b.cols), patch)), 2};
}

void split_block(Gpu& gpu, const Product& p, In<float> a, In<float> b, View<float> c, Index chunk) {
  const Index inner = a.shape().under(p.op_a).cols;
  const dim3 block(warp_size, patch_warps);
  Gpu::Workspace workspace(gpu);
  const View<unsigned> largest = workspace.take<unsigned>(2 * inner + c.rows + c.cols);
  const unsigned* row_largest = &largest(2 * inner);
  const unsigned* col_largest = row_largest + c.rows;
  const Operands both{{{a, p.op_a == Op::adjoint, &largest(0), &largest(2 * inner)},
                       {b, p.op_b == Op::none, &largest(inner), &largest(2 * inner + c.rows)}}};
  check(cudaMemsetAsync(largest.data, 0, largest.rows * sizeof(unsigned), gpu.stream()), "cudaMemsetAsync");
  largest_kernel<false><<<patches(a.shape(), b.shape()), block, 0, gpu.stream()>>>(both);
  largest_kernel<true><<<patches(a.shape(), b.shape()), block, 0, gpu.stream()>>>(both);

  const View<float> scaled = workspace.take<float>(round_up(c.rows, 8), c.cols).row_range(0, c.rows);
  for (Index first = 0; first < inner; first += chunk) {
    Gpu::Workspace chunk_workspace(gpu);
    const Index length = std::min(chunk, inner - first);
    const Index padded = round_up(length, 8);
    const View<Half> parts_a = take_parts(chunk_workspace, Shape{c.rows, 3 * padded}.under(p.op_a));
    const View<Half> parts_b = take_parts(chunk_workspace, Shape{3 * padded, c.cols}.under(p.op_b));
    const dim3 grid = patches(Shape{c.rows, padded}.under(p.op_a), Shape{padded, c.cols}.under(p.op_b));
    split_kernel<<<grid, block, 0, gpu.stream()>>>(both, first, length, parts_a, parts_b);
    gemm<Half>(gpu, {.op_a = p.op_a, .op_b = p.op_b, .beta = first == 0 ? 0. : 1.}, parts_a, parts_b, scaled);
  }
  const auto alpha = convert<float>(p.alpha);
  const auto beta = convert<float>(p.beta);
  for_each_entry(gpu, c.shape(), [=] __device__(Index i, Index j) {
    const float product = alpha * ldexpf(scaled(i, j), -outer_shift(row_largest[i]) - outer_shift(col_largest[j]));
    c(i, j) = beta == 0 ? product : beta * c(i, j) + product;
  });
}

}  // namespace

void split_gemm(Gpu& gpu, const Product& p, In<float> a, In<float> b, View<float> c) {
  const Index inner = a.shape().under(p.op_a).cols;
  Index edge = 4096;
  const auto chunk = [&] { return std::min(edge, longest_inner); };
  const auto bytes = [&] { return 4 * edge * edge + 12 * edge * chunk() + 8 * (inner + edge) + 1024; };
  while (edge > 64 && bytes() > gpu.free_workspace()) edge /= 2;
  for (Index j = 0; j < c.cols; j += edge) {
    for (Index i = 0; i < c.rows; i += edge) {
      const View<float> part = c.block(i, j, std::min(edge, c.rows - i), std::min(edge, c.cols - j));
      split_block(gpu, p, p.op_a == Op::none ? a.row_range(i, part.rows) : a.col_range(i, part.rows),
                  p.op_b == Op::none ? b.col_range(j, part.cols) : b.row_range(j, part.cols), part, chunk());
    }
  }
}

}  // namespace starla::core
