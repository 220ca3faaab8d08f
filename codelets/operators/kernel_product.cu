// With few vectors and few dimensions, covariances go from registers straight into the sums. Otherwise they are
// written out in patches for cuBLAS.
#include "codelets/base/launch.cuh"
#include "codelets/operators/kernel_product.hpp"

namespace starla::core {
namespace {

using Kind = Covariance::Kind;

constexpr int kernel_threads = 128;
constexpr int rows_each = 2;  // rows of a thread
constexpr int widest_fused = 4;

template <Kind kind, class T> struct Entry {
  Covariance covariance;

  __device__ void operator()(Index i, Index j, In<Real<T>> targets, In<Real<T>> sources, View<T> a) const {
    Real<T> squares = 0;
    for (Index axis = 0; axis < targets.cols; ++axis) squares += abs_squared(targets(i, axis) - sources(j, axis));
    a(i, j) = covariance.at<kind>(squares);
  }
};

/// Each y of the grid takes a share of the sources, and leaves its sums in `shares`, side by side.
template <Kind kind, int axes, int width, class R>
__global__ __launch_bounds__(kernel_threads) void fused_kernel(Covariance covariance, In<R> targets, In<R> sources,
                                                               In<R> x, View<R> shares) {
  __shared__ R staged[kernel_threads][axes + width];
  const Index top = Index{blockIdx.x} * rows_each * kernel_threads + threadIdx.x;
  R own[rows_each][axes];
  R sums[rows_each][width] = {};
#pragma unroll
  for (int e = 0; e < rows_each * axes; ++e) {
    own[e / axes][e % axes] =
        e % axes < targets.cols ? targets(min(top + e / axes * kernel_threads, targets.rows - 1), e % axes) : 0;
  }
  for (Index first = Index{blockIdx.y} * kernel_threads; first < x.rows; first += Index{gridDim.y} * kernel_threads) {
    const Index source = first + threadIdx.x;
    __syncthreads();
    for (int k = 0; k < axes; ++k)
      staged[threadIdx.x][k] = source < x.rows && k < sources.cols ? sources(source, k) : 0;
    for (int k = 0; k < width; ++k) staged[threadIdx.x][axes + k] = source < x.rows && k < x.cols ? x(source, k) : 0;
    __syncthreads();
#pragma unroll 2
    for (const auto& point : staged) {
#pragma unroll
      for (int r = 0; r < rows_each; ++r) {
        R squares = 0;
#pragma unroll
        for (int k = 0; k < axes; ++k) squares += abs_squared(own[r][k] - point[k]);
        const R entry = covariance.at<kind>(squares);
#pragma unroll
        for (int k = 0; k < width; ++k) sums[r][k] += entry * point[axes + k];
      }
    }
  }
#pragma unroll
  for (int e = 0; e < rows_each * width; ++e) {
    const Index row = top + e / width * kernel_threads;
    if (row < targets.rows && e % width < x.cols)
      shares(row, blockIdx.y * x.cols + e % width) = sums[e / width][e % width];
  }
}

template <Kind kind, class R>
void fused(Gpu& gpu, const KernelProduct<R>& product, In<R> targets, In<R> sources, In<R> x, View<R> y) {
  const Index strips = ceil_div(y.rows, rows_each * kernel_threads);
  const Index count =
      std::min({ceil_div(x.rows, kernel_threads), ceil_div(16 * gpu.properties().multiprocessors, strips),
                gpu.fitting<R>(y.shape().size())});
  Gpu::Workspace workspace(gpu);
  const View<R> shares = workspace.take<R>(y.rows, count * y.cols);
  const auto kernel = targets.cols <= 3
                          ? (x.cols == 1 ? fused_kernel<kind, 3, 1, R> : fused_kernel<kind, 3, widest_fused, R>)
                          : fused_kernel<kind, 8, widest_fused, R>;
  kernel<<<dim3(strips, count), kernel_threads, 0, gpu.stream()>>>(product.covariance, targets, sources, x, shares);
  for_each_entry(gpu, y.shape(), [=, blend = product.blend] __device__(Index i, Index j) {
    R sum = 0;
    for (Index k = j; k < shares.cols; k += y.cols) sum += shares(i, k);
    blend.store(sum, y(i, j));
  });
}

}  // namespace

template <class T> void KernelTile<T>::cuda(Gpu& gpu, Points targets, Points sources, Out<T> a) const {
  covariance.with_kind([&](auto kind) {
    for_each_entry(gpu, a.shape(), Entry<decltype(kind)::value, T>{covariance}, targets, sources, a);
  });
}

template <class T> void KernelProduct<T>::cuda(Gpu& gpu, Points targets, Points sources, In<T> x, InOut<T> y) const {
  if constexpr (!is_complex<T>) {
    if (x.cols <= widest_fused && targets.cols <= 8 && gpu.fitting<T>(y.shape().size()) > 0) {
      if (covariance.kind == Kind::gaussian) return fused<Kind::gaussian, T>(gpu, *this, targets, sources, x, y);
      if (covariance.kind == Kind::closed) return fused<Kind::closed, T>(gpu, *this, targets, sources, x, y);
    }
  }
  const Index rows = std::min<Index>(y.rows, 16384);
  Gpu::Workspace workspace(gpu);
  const View<T> patch = workspace.take<T>(rows, std::clamp<Index>(gpu.fitting<T>(rows) / 8 * 8, 1, x.rows));
  by_patches(gpu, patch, targets, sources, x, y,
             [&](Points down, Points across, View<T> k) { KernelTile<T>{covariance}.cuda(gpu, down, across, {k}); });
}

#define INSTANTIATE(T)                                                   \
  template void KernelTile<T>::cuda(Gpu&, Points, Points, Out<T>) const; \
  template void KernelProduct<T>::cuda(Gpu&, Points, Points, In<T>, InOut<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
