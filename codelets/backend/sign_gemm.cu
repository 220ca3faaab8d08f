// FP32 products with a matrix of signs, on FP16 tensor cores. Signs are exact in FP16, so only A is split: its rows
// are brought to 2¹⁴, and [lo, hi] multiplies [B; B]. C holds the scaled sums until the end.
#include "codelets/backend/blas.hpp"
#include "codelets/base/entrywise.hpp"
#include "codelets/base/launch.cuh"

namespace starla::core {
namespace {

constexpr Index longest_sign_inner = 2048;  // tensor cores truncate as they add, so the error grows with it

/// The power of two that brings a row's largest entry under 2¹⁴.
struct RowScale {
  struct Size {
    float value = 0;
    __device__ Size& operator+=(Size other) { return *this = {fmaxf(value, other.value)}; }
  };
  __device__ void add(Size& size, Index i, Index j, In<float> a, View<float>) const { size += {fabsf(a(i, j))}; }
  __device__ void finish(Size size, Index i, In<float>, View<float> scales) const {
    scales(i) = ldexpf(1, 13 - max(ilogbf(size.value), -113));
  }
};

/// These write two rows at a time, and pad them with zeros.
__device__ __half2& pair_at(View<Half> parts, Index pair, Index j) {
  return *reinterpret_cast<__half2*>(&parts(2 * pair, j));
}

void split(Gpu& gpu, In<float> a, In<float> scales, View<Half> parts) {
  const Index half = parts.cols / 2;
  for_each_entry(gpu, {parts.rows / 2, half}, [=] __device__(Index pair, Index j) {
    const auto entry = [&](Index i) { return i < a.rows && j < a.cols ? a(i, j) * scales(i) : 0.F; };
    const float x[2] = {entry(2 * pair), entry(2 * pair + 1)};
    const __half2 hi = __floats2half2_rn(x[0], x[1]);
    pair_at(parts, pair, j) = __floats2half2_rn(x[0] - __low2float(hi), x[1] - __high2float(hi));
    pair_at(parts, pair, half + j) = hi;
  });
}

void stack_twice(Gpu& gpu, In<float> b, View<Half> parts) {
  const Index pairs = parts.rows / 4;
  for_each_entry(gpu, {pairs, b.cols}, [=] __device__(Index pair, Index j) {
    const auto entry = [&](Index i) { return i < b.rows ? b(i, j) : 0.F; };
    pair_at(parts, pair, j) = pair_at(parts, pairs + pair, j) = __floats2half2_rn(entry(2 * pair), entry(2 * pair + 1));
  });
}

}  // namespace

bool sign_gemm(Gpu& gpu, float alpha, In<float> a, In<float> b, View<float> c) {
  const Index chunk = std::min(longest_sign_inner, round_up(a.cols, 8));
  const Index most_rows = (gpu.fitting<Half>(2 * chunk) - b.cols - ceil_div(a.rows, chunk) - 1) / 128 * 128;
  if (most_rows < 128) return false;
  const Index strip = round_up(ceil_div(a.rows, ceil_div(a.rows, most_rows)), 128);

  Gpu::Workspace workspace(gpu);
  const View<float> scales = workspace.take<float>(a.rows);
  reduce_rows<RowScale::Size>(gpu, a.shape(), RowScale{}, a, scales);

  for (Index first = 0; first < a.cols; first += chunk) {
    const Index length = std::min(chunk, a.cols - first);
    Gpu::Workspace chunk_workspace(gpu);
    const View<Half> right = chunk_workspace.take<Half>(2 * round_up(length, 8), b.cols);
    const View<Half> left = chunk_workspace.take<Half>(strip, right.rows);
    stack_twice(gpu, b.row_range(first, length), right);
    for (Index top = 0; top < a.rows; top += strip) {
      const Index rows = std::min(strip, a.rows - top);
      split(gpu, a.block(top, first, rows, length), scales.row_range(top, rows), left.row_range(0, round_up(rows, 2)));
      gemm<Half>(gpu, {.beta = first == 0 ? 0. : 1.}, left.row_range(0, rows), right, c.row_range(top, rows));
    }
  }
  for_each_entry(gpu, c.shape(), [=] __device__(Index i, Index j) { c(i, j) = c(i, j) / scales(i) * alpha; });
  return true;
}

}  // namespace starla::core
