#include "codelets/batched/blocked.cuh"

namespace starla::core::batched {

namespace {

constexpr int panel_width = warp_size;

/// Where a recursion cuts so many columns, such that all panels but the last are whole.
int first_half(int columns, int panel) { return static_cast<int>(round_up(ceil_div(columns, 2), panel)); }

/// Each team takes some rows under the diagonal block of a panel, and factors that block for itself. None writes it,
/// since the others may still have to read it.
template <class T> void solve_cholesky_panel(Gpu& gpu, Stack<T> panel) {
  const int height = gpu.properties().shared_bytes > (96 << 10) ? 128 : 64;
  const int width = panel.shape.cols, share = height - width, below = panel.shape.rows - width;
  const int shares = ceil_div(below, share);
  if (shares == 0) return;
  for_each_member(gpu, panel.count * shares, {height, Carver::bytes_for<T>(padded(height) * width)},
                  [=] __device__(const GpuTeam& team, Index number, std::byte* shared) {
                    const Block<T> all = block_of(panel.view(number / shares));
                    const int skipped = static_cast<int>(number % shares) * share, rows = min(share, below - skipped);
                    const Block<T> own = Carver(shared).take<T>(width + rows, width, padded(height));
                    team.assign(own, false, [&](int i, int j) { return all(i < width ? i : i + skipped, j); });
                    team.potrf(own);
                    team.for_each(rows, width, false,
                                  [&](int i, int j) { all(width + skipped + i, j) = own(width + i, j); });
                  });
}

template <class T> void potrf_below_diagonal_blocks(Gpu& gpu, Stack<T> a) {
  const auto [rows, cols] = a.shape;
  if (cols <= panel_width) return solve_cholesky_panel(gpu, a);
  const int half = first_half(cols, panel_width);
  const Stack<T> rest = a.block({half, half}, {rows - half, cols - half});
  potrf_below_diagonal_blocks(gpu, a.block({}, {rows, half}));
  gemm(gpu, {.op_b = Op::adjoint, .alpha = -1}, a.block({half, 0}, {rows - half, half}),
       a.block({half, 0}, {cols - half, half}), rest);
  potrf_below_diagonal_blocks(gpu, rest);
}

template <class T> void factor_lu_panel(Gpu& gpu, Stack<T> panel, Stack<int> pivots, int first) {
  const int rows = panel.shape.rows, width = panel.shape.cols;
  const int bytes = Carver::bytes_for<T>(padded(rows) * width);
  for_each_member(gpu, panel.count, {Teams::for_rows(ceil_div(rows, 2)).size, bytes},
                  [=] __device__(const GpuTeam& team, Index k, std::byte* shared) {
                    const Block<T> own = Carver(shared).take<T>(rows, width, padded(rows));
                    int* const found = &pivots[k](first);
                    load<GpuTeam, T>(team, panel[k], own);
                    team.getrf(own, found);
                    store(team, own, panel[k]);
                    team.for_each(width, [&](int j) { found[j] += first; });
                  });
}

constexpr int swapped_columns = 4, swap_warps = 8;

/// Applies the interchanges of a panel to all other columns. A lane moves the two rows of one interchange, from where
/// the whole sequence takes them.
template <class T> __global__ void swap_kernel(Stack<T> a, Stack<int> pivots, int first, int width) {
  const int lane = threadIdx.x, step = min(lane, width - 1);
  const int targets[2] = {first + step, pivots[blockIdx.x](first + step)};
  int sources[2] = {targets[0], targets[1]};
  for (int k = width - 1; k >= 0; --k) {
    const int row = first + k, other = shuffle(targets[1], k);
    for (int& source : sources) source = source == row ? other : (source == other ? row : source);
  }
  const Block<T> own = block_of(a.view(blockIdx.x));
  const int start = (blockIdx.y * swap_warps + threadIdx.y) * swapped_columns;
  const auto for_each_move = [&](auto move) {
    for (int n = 0; n < swapped_columns; ++n) {
      const int j = start + n < first ? start + n : start + n + width;
      for (int side = 0; side < 2; ++side) {
        if (j < own.cols && lane < width && sources[side] != targets[side]) move(n, side, j);
      }
    }
  };
  T held[swapped_columns][2];
  for_each_move([&](int n, int side, int j) { held[n][side] = own(sources[side], j); });
  __syncwarp();
  for_each_move([&](int n, int side, int j) { own(targets[side], j) = held[n][side]; });
}

template <class T> constexpr int trsm_columns = 16 / sizeof(T) * warp_size;

/// Solves with a triangle of at most a panel's width. A thread has one column in its registers. An upper triangle is a
/// lower one with its rows and columns reversed.
template <class T>
__global__ __launch_bounds__(trsm_columns<T>) void trsm_kernel(Triangle t, Stack<T> a, Stack<T> b, int strips) {
  __shared__ T lower[panel_width][panel_width], columns[trsm_columns<T>][panel_width + 1];
  const int order = b.shape.rows, first = blockIdx.x % strips * trsm_columns<T>, lane = threadIdx.x % warp_size;
  const int warp = threadIdx.x / warp_size, count = min(trsm_columns<T>, static_cast<int>(b.shape.cols) - first);
  const auto place = [&](int i) { return t.acts_as_lower() ? i : order - 1 - i; };
  const Operand<T> entries = Operand<T>::of(block_of(a.view(blockIdx.x / strips)), t.op);
  const Block<T> own = block_of(b.view(blockIdx.x / strips).col_range(first, count));
  constexpr int warps = trsm_columns<T> / warp_size;
#pragma unroll 8
  for (int j = warp; j < panel_width; j += warps)
    lower[j][lane] = lane < order && j <= lane ? -entries(place(lane), place(j)) : T(0);
#pragma unroll 8
  for (int j = warp; j < trsm_columns<T>; j += warps)
    columns[j][lane] = lane < order && j < count ? own(place(lane), j) : T(0);
  __syncthreads();
  if (warp == 0) lower[lane][lane] = t.diag == Diag::unit || lane >= order ? T(1) : inverse_of(-lower[lane][lane]);
  __syncthreads();
  T x[panel_width];
#pragma unroll
  for (int i = 0; i < panel_width; ++i) x[i] = columns[threadIdx.x][i];
#pragma unroll
  for (int j = 0; j < panel_width; ++j) {
    columns[threadIdx.x][j] = x[j] = x[j] * lower[j][j];
#pragma unroll
    for (int i = j + 1; i < panel_width; ++i) x[i] = multiply_add(lower[j][i], x[j], x[i]);
  }
  __syncthreads();
  for (int j = warp; lane < order && j < count; j += warps) own(place(lane), j) = columns[j][lane];
}

template <class T> void getrf_columns(Gpu& gpu, Stack<T> a, Stack<int> pivots, int first, int columns) {
  const int order = a.shape.rows, rows = order - first;
  const unsigned fitting = Teams::most_bytes(gpu.properties()) / Carver::bytes_for<T>(padded(rows));
  const int width = std::min<int>(panel_width, std::bit_floor(fitting));
  if (columns <= width) {
    factor_lu_panel(gpu, a.block({first, first}, {rows, columns}), pivots, first);
    if (columns == order) return;
    const dim3 grid(a.count, ceil_div(order - columns, swap_warps * swapped_columns));
    swap_kernel<<<grid, dim3(warp_size, swap_warps), 0, gpu.stream()>>>(a, pivots, first, columns);
    return check_launch("swap");
  }
  const int half = first_half(columns, width), middle = first + half;
  const Stack<T> upper = a.block({first, middle}, {half, columns - half});
  getrf_columns(gpu, a, pivots, first, half);
  trsm(gpu, {.diag = Diag::unit}, a.block({first, first}, {half, half}), upper);
  gemm(gpu, {.alpha = -1}, a.block({middle, first}, {rows - half, half}), upper,
       a.block({middle, middle}, {rows - half, columns - half}));
  getrf_columns(gpu, a, pivots, middle, columns - half);
}

}  // namespace

template <class T> void potrf(Gpu& gpu, Stack<T> a) {
  constexpr int width = panel_width;
  potrf_below_diagonal_blocks(gpu, a);
  const int order = a.shape.rows, blocks = ceil_div(order, width);
  for_each_member(gpu, a.count * blocks, {2 * width, Carver::bytes_for<T>(padded(width) * width)},
                  [=] __device__(const GpuTeam& team, Index number, std::byte* shared) {
                    const int first = static_cast<int>(number % blocks) * width, rows = min(+width, order - first);
                    const Strided<T> diagonal = a[number / blocks].from({first, first});
                    const Block<T> own = Carver(shared).take<T>(rows, rows, padded(width));
                    load<GpuTeam, T>(team, diagonal, own);
                    team.potrf(own);
                    store(team, own, diagonal);
                  });
}

template <class T> void trsm(Gpu& gpu, Triangle t, Stack<T> a, Stack<T> b) {
  const int order = b.shape.rows, columns = b.shape.cols;
  if (order <= panel_width) {
    const int strips = ceil_div(columns, trsm_columns<T>);
    trsm_kernel<<<b.count * strips, trsm_columns<T>, 0, gpu.stream()>>>(t, a, b, strips);
    return check_launch("trsm");
  }
  const int half = first_half(order, panel_width), rest = order - half;
  std::pair source(a.block({}, {half, half}), b.block({}, {half, columns}));
  std::pair target(a.block({half, half}, {rest, rest}), b.block({half, 0}, {rest, columns}));
  if (!t.acts_as_lower()) std::swap(source, target);
  const Stack<T> beside = t.uplo == Uplo::lower ? a.block({half, 0}, {rest, half}) : a.block({0, half}, {half, rest});
  trsm(gpu, t, source.first, source.second);
  gemm(gpu, {.op_a = t.op, .alpha = -1}, beside, source.second, target.second);
  trsm(gpu, t, target.first, target.second);
}

template <class T> void getrf(Gpu& gpu, Stack<T> a, Stack<int> pivots) {
  getrf_columns(gpu, a, pivots, 0, static_cast<int>(a.shape.cols));
}

#define INSTANTIATE(T)                                    \
  template void potrf(Gpu&, Stack<T>);                    \
  template void trsm(Gpu&, Triangle, Stack<T>, Stack<T>); \
  template void getrf(Gpu&, Stack<T>, Stack<int>);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core::batched
