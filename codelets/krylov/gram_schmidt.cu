// One kernel for each pass. Blocks take strips of rows in turn, and warps share out a strip's columns. Each
// block leaves one row of sums, and the blocks of the next pass all add those up for themselves.
#include "codelets/base/add_rows.cuh"
#include "codelets/krylov/gram_schmidt.hpp"

namespace starla::core {
namespace {

constexpr int warps = 8;
constexpr int threads = warps * warp_size;
constexpr int depth = 4;  // rows of a lane
constexpr int strip = depth * warp_size;
constexpr int batch = 4;  // columns that a warp loads together

template <class T> struct Pass {
  In<T> q;
  View<T> w;
  In<Wide<T>> earlier;
  View<T> coefficients;  ///< a column for each block
};

/// Adds up the earlier sums, and returns the squared norm of the coefficients.
template <class T> __device__ double prepare(const Pass<T>& pass) {
  __shared__ double squares[warps];
  double own = 0;
  for (Index c = threadIdx.x / warp_size; c < pass.q.cols; c += warps) {
    const Wide<T> h = column_sum(pass.earlier, c);
    pass.coefficients(c, blockIdx.x) = convert<T>(h);
    own += abs_squared(h);
  }
  squares[threadIdx.x / warp_size] = own;
  __syncthreads();
  double all = 0;
  for (const double part : squares) all += part;
  return all;
}

/// use(first, entries) for this warp's columns of a strip: `first` and every warps-th after it. Zeros pad them.
template <class T, class F> __device__ void for_each_batch(In<T> q, Index top, F use) {
  for (Index first = threadIdx.x / warp_size; first < q.cols; first += batch * warps) {
    T entries[batch][depth];
#pragma unroll
    for (int c = 0; c < batch; ++c) {
#pragma unroll
      for (int r = 0; r < depth; ++r) {
        const Index row = top + r * warp_size + threadIdx.x % warp_size;
        entries[c][r] = row < q.rows && first + c * warps < q.cols ? q(row, first + c * warps) : T(0);
      }
    }
    use(first, entries);
  }
}

/// This lane's rows of a strip of w, less those of Q·h if there are earlier sums.
template <class T> __device__ void load_strip(const Pass<T>& pass, Index top, T (&w)[depth]) {
  __shared__ T shares[warps][strip];
  const int lane = threadIdx.x % warp_size;
#pragma unroll
  for (int r = 0; r < depth; ++r)
    w[r] = top + r * warp_size + lane < pass.q.rows ? pass.w(top + r * warp_size + lane) : T(0);
  if (pass.earlier.rows == 0) return;
  T share[depth] = {};
  for_each_batch(pass.q, top, [&](Index first, const T(&entries)[batch][depth]) {
#pragma unroll
    for (int c = 0; c < batch; ++c) {
      const T h = first + c * warps < pass.q.cols ? pass.coefficients(first + c * warps, blockIdx.x) : T(0);
#pragma unroll
      for (int r = 0; r < depth; ++r) share[r] += entries[c][r] * h;
    }
  });
  __syncthreads();
#pragma unroll
  for (int r = 0; r < depth; ++r) shares[threadIdx.x / warp_size][r * warp_size + lane] = share[r];
  __syncthreads();
#pragma unroll
  for (int r = 0; r < depth; ++r) {
    T sum = 0;
#pragma unroll
    for (const auto& of_warp : shares) sum += of_warp[r * warp_size + lane];
    w[r] -= sum;
  }
}

/// One thread makes all additions to a sum, so their order is fixed. As atomics they do not stall it.
template <class W> __device__ void accumulate(W& sum, W term, bool is_first) {
  if (is_first) {
    sum = term;
  } else if constexpr (is_complex<W>) {
    atomicAdd(&sum.re, term.re);
    atomicAdd(&sum.im, term.im);
  } else {
    atomicAdd(&sum, term);
  }
}

template <class T>
__global__ __launch_bounds__(threads) void project_kernel(const __grid_constant__ Pass<T> pass, View<Wide<T>> sums) {
  constexpr int group = warp_size / batch;
  const int lane = threadIdx.x % warp_size;
  const bool keeps_w = threadIdx.x / warp_size == warps - 1;
  if (pass.earlier.rows > 0) prepare(pass);
  double squares = 0;
  for (Index top = Index{blockIdx.x} * strip; top < pass.q.rows; top += Index{gridDim.x} * strip) {
    T w[depth];
    load_strip(pass, top, w);
#pragma unroll
    for (int r = 0; r < depth; ++r) {
      if (!keeps_w || top + r * warp_size + lane >= pass.q.rows) break;
      if (pass.earlier.rows > 0) pass.w(top + r * warp_size + lane) = w[r];
      squares += abs_squared(widen(w[r]));
    }
    for_each_batch(pass.q, top, [&](Index first, const T(&entries)[batch][depth]) {
      T dots[batch] = {};
#pragma unroll
      for (int c = 0; c < batch; ++c) {
#pragma unroll
        for (int r = 0; r < depth; ++r) dots[c] += conj(entries[c][r]) * w[r];
      }
      const T dot = sum_to_groups(dots);
      const Index column = first + lane / group * warps;
      if (lane % group == 0 && column < pass.q.cols)
        accumulate(sums(blockIdx.x, column), widen(dot), top == Index{blockIdx.x} * strip);
    });
  }
  squares = warp_sum(squares);
  if (keeps_w && lane == 0) sums(blockIdx.x, pass.q.cols) = squares;
}

template <class T>
__global__ __launch_bounds__(threads) void append_kernel(const __grid_constant__ Pass<T> pass, In<Wide<T>> first,
                                                         T* appended, View<Wide<T>> column) {
  const int lane = threadIdx.x % warp_size;
  const int warp = threadIdx.x / warp_size;
  const Index last = pass.q.cols;
  const double removed = prepare(pass);
  const double norm = remaining_norm<T>(real(column_sum(first, last)), real(column_sum(pass.earlier, last)), removed);
  const auto factor = static_cast<Real<T>>(norm == 0 ? 0 : 1 / norm);
  for (Index c = Index{blockIdx.x} * warps + warp; c <= last; c += Index{gridDim.x} * warps) {
    column(c) = c == last ? Wide<T>(norm) : column_sum(first, c) + column_sum(pass.earlier, c);
  }
  for (Index top = Index{blockIdx.x} * strip; top < pass.q.rows; top += Index{gridDim.x} * strip) {
    T w[depth];
    load_strip(pass, top, w);
#pragma unroll
    for (int r = 0; r < depth; ++r) {
      const Index row = top + r * warp_size + lane;
      if (warp == r && row < pass.q.rows) appended[row] = pass.w(row) = w[r] * factor;
    }
  }
}

/// The grid for a basis, with the workspace of its passes.
template <class T> class Launcher {
 public:
  Launcher(Gpu& gpu, In<T> q, View<T> w)
      : gpu_(gpu),
        workspace_(gpu),
        blocks_(std::max<Index>(std::min({ceil_div(q.rows, strip), 4 * Index{gpu.properties().multiprocessors},
                                          gpu.fitting<Wide<T>>(q.cols + 16) / 3}),
                                1)),
        q_(q),
        w_(w),
        coefficients_(workspace_.take<T>(round_up(q.cols + 1, 8), blocks_)) {}

  In<Wide<T>> project(In<Wide<T>> earlier) {
    const View<Wide<T>> sums = workspace_.take<Wide<T>>(blocks_, q_.cols + 1);
    project_kernel<T><<<blocks_, threads, 0, gpu_.stream()>>>({q_, w_, earlier, coefficients_}, sums);
    return sums;
  }
  void append(In<Wide<T>> first, In<Wide<T>> second, T* appended, View<Wide<T>> column) {
    append_kernel<T><<<blocks_, threads, 0, gpu_.stream()>>>({q_, w_, second, coefficients_}, first, appended, column);
    check_launch("append");
  }

 private:
  Gpu& gpu_;
  Gpu::Workspace workspace_;
  Index blocks_;
  In<T> q_;
  View<T> w_, coefficients_;
};

}  // namespace

template <class T> void project(Gpu& gpu, In<T> q, View<T> w, In<Wide<T>> earlier, View<Wide<T>> sums) {
  Launcher<T> launcher(gpu, q, w);
  add_rows(gpu, launcher.project(earlier), sums);
}

template <class T>
void append(Gpu& gpu, View<T> basis, View<T> w, In<Wide<T>> first, In<Wide<T>> second, View<Wide<T>> column) {
  Launcher<T>(gpu, basis.col_range(0, basis.cols - 1), w).append(first, second, &basis(0, basis.cols - 1), column);
}

template <class T> void orthonormalise(Gpu& gpu, View<T> basis, View<T> w, View<Wide<T>> column) {
  Launcher<T> launcher(gpu, basis.col_range(0, basis.cols - 1), w);
  const In<Wide<T>> first = launcher.project({});
  launcher.append(first, launcher.project(first), &basis(0, basis.cols - 1), column);
}

#define INSTANTIATE(T)                                                                      \
  template void project<T>(Gpu&, In<T>, View<T>, In<Wide<T>>, View<Wide<T>>);               \
  template void append<T>(Gpu&, View<T>, View<T>, In<Wide<T>>, In<Wide<T>>, View<Wide<T>>); \
  template void orthonormalise<T>(Gpu&, View<T>, View<T>, View<Wide<T>>);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
