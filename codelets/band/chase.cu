// One persistent kernel. A block takes one hop of many sweeps, and keeps that hop's window of the band in registers.
//
// From sweep to sweep the window moves down the diagonal by one. It loses its first column to the hop before, and gets
// its last one from the hop after. Rows and columns keep their places in the registers, modulo the width.
#include "codelets/band/chase.hpp"
#include "codelets/base/errors.hpp"
#include "codelets/base/mailbox.cuh"
#include "codelets/qr/reflector.hpp"

namespace starla::core {
namespace {

constexpr int threads_down = 16, threads_across = 8;
constexpr int chase_threads = threads_down * threads_across;

/// What a hop is sent for one sweep. τ stands for the reflector's leading 1, and the diagonal entry for the column's
/// first one, which is `corner` and comes earlier.
template <class T> struct Letters { Tagged<T> reflector[Chase<T>::gpu_width], column[Chase<T>::gpu_width], corner; };

template <class T> struct ChaseWork {
  Chase<T> chase;
  View<T> left, right, carry;
  int begin, end;  ///< of the launch's share
  Letters<T>* letters;
  int boxes;
};

template <class T> struct ChaseShared {
  static constexpr int width = Chase<T>::gpu_width;
  T partial[threads_down][width + 1];
  T u[width], v[width], weight[width], head_row[width], column[width];
  T of_above[width], of_diagonal[width];  ///< their first columns, and then their products with τ·v
  T corner;
  Real<T> tau_u, tau_v;
};

template <class T, bool hermitian> class Window {
 public:
  __device__ Window(const ChaseWork<T>& work, ChaseShared<T>& shared, int hop) : work_(work), s_(shared), hop_(hop) {}

  __device__ void run(int first, int end) {
    i_ = first;
    load();
    for (;; ++i_) {
      if (warp() == 3) receive_reflector();
      __syncthreads();
      sum_columns(above_);
      for_own_row(hop_ == 0 ? tail() : head(), [&](int r, int c) { s_.head_row[col(c)] = above_[r][c]; });
      __syncthreads();
      if (warp() == 0) clear_first_row();
      if (warp() == 1) receive_column();
      __syncthreads();
      if (i_ > 0) insert_column();
      reflect_from_left(above_);
      sum_rows();
      __syncthreads();
      if (warp() == 1) finish_above();
      if (warp() == 2) finish_diagonal();
      __syncthreads();
      reflect_from_right();
      if constexpr (!hermitian) clear_first_column();
      if (i_ + 1 == end) return store();
      move_on();
    }
  }

 private:
  static constexpr int width = Chase<T>::gpu_width;
  static constexpr int rows = width / threads_down, cols = width / threads_across;  // of one thread
  static constexpr int each = width / warp_size;                                    // of a vector, for one lane
  using Block = T[rows][cols];
  using Vector = T[each];

  __device__ static int warp() { return threadIdx.x / warp_size; }
  __device__ static int down() { return threadIdx.x % threads_down; }
  __device__ static int across() { return threadIdx.x / threads_down; }
  __device__ static int row(int r) { return down() + threads_down * r; }
  __device__ static int col(int c) { return across() + threads_across * c; }
  __device__ static int place(int k) { return threadIdx.x % warp_size + warp_size * k; }

  /// The places of the window's first and last row or column, and how far into it another place is.
  __device__ int head() const { return i_ & (width - 1); }
  __device__ int tail() const { return (i_ - 1) & (width - 1); }
  __device__ int offset(int at) const { return (at - i_) & (width - 1); }
  __device__ Index first_column() const { return work_.chase.first_sweep + i_ + 1 + Index{hop_} * width; }
  __device__ bool has_column(int offset) const { return first_column() + offset < work_.chase.order; }
  /// Counted from the window's first diagonal entry.
  __device__ T* entry(int i, int j) const {
    return work_.chase.address(work_.left, work_.right, first_column() + i, first_column() + j);
  }
  __device__ Letters<T>& letters(int i, int hop) const { return work_.letters[2 * (hop & (work_.boxes - 1)) + i % 2]; }
  __device__ bool hands_back() const { return hop_ > 0 && i_ + 1 < work_.chase.sweeps; }

  template <class F> __device__ static void for_own(F f) {
#pragma unroll
    for (int c = 0; c < cols; ++c) {
#pragma unroll
      for (int r = 0; r < rows; ++r) f(r, c);
    }
  }
  template <class F> __device__ static void for_own_row(int at, F f) {
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      if (row(r) != at) continue;
#pragma unroll
      for (int c = 0; c < cols; ++c) f(r, c);
    }
  }
  template <class F> __device__ static void for_own_column(int at, F f) {
#pragma unroll
    for (int c = 0; c < cols; ++c) {
      if (col(c) != at) continue;
#pragma unroll
      for (int r = 0; r < rows; ++r) f(r, c);
    }
  }
  template <class F> __device__ static void for_lane(F f) {
#pragma unroll
    for (int k = 0; k < each; ++k) f(k, place(k));
  }

  /// f(an entry in the registers, its place in the band, whether it has one) for the columns from `begin` to `end`.
  template <class F> __device__ void for_stored(int begin, int end, F f) {
    end = static_cast<int>(min(Index{end}, work_.chase.order - first_column()));
#pragma unroll
    for (int c = 0; c < cols; ++c) {
      const int j = offset(col(c));
      T* const column = entry(0, j);
#pragma unroll
      for (int r = 0; r < rows; ++r) {
        const int i = offset(row(r));
        const bool exists = j >= begin && j < end;
        f(above_[r][c], column + i - width, exists && i >= (hop_ > 0 ? begin : width - 1 + begin));
        f(diagonal_[r][c], column + i, exists && i < (hermitian ? j + 1 : end));
      }
    }
  }

  /// It leaves zeros behind, since what the sweeps clear is never written.
  __device__ void load() {
    const int known = i_ == 0 ? width : width - 1;
    for_stored(0, known, [](T& own, const T* at, bool exists) { own = exists ? *at : T(0); });
    if constexpr (hermitian) {
      for_own([&](int r, int c) {
        const int i = offset(row(r));
        if (i > offset(col(c)) && i < known && has_column(i)) diagonal_[r][c] = conj(entry(0, i)[offset(col(c))]);
      });
      __syncthreads();
    }
    for_stored(0, known, [](T&, T* at, bool exists) {
      if (exists) *at = 0;
    });
    __threadfence();
  }

  __device__ void store() {
    for_stored(1, width, [](const T& own, T* at, bool exists) {
      if (exists) *at = own;
    });
  }

  __device__ void move_on() {
    for_own_row(head(), [&](int r, int c) {
      above_[r][c] = diagonal_[r][c];
      diagonal_[r][c] = 0;
    });
    for_own_column(head(), [&](int r, int c) { above_[r][c] = diagonal_[r][c] = 0; });
  }

  __device__ void receive_vector(const Tagged<T>* from, Vector& x) const {
    for (bool arrived = false; !arrived;) {
      arrived = true;
      for_lane([&](int k, int at) { arrived &= from[at].try_receive(i_, x[k]); });
    }
  }

  __device__ void receive_reflector() {
    Vector u = {};
    if (hop_ > 0 && i_ + hop_ == work_.begin)
      for_lane([&](int k, int at) { u[k] = work_.carry(at == head() ? width : offset(at), i_); });
    else if (hop_ > 0)
      receive_vector(letters(i_, hop_).reflector, u);
    for_lane([&](int k, int at) {
      if (at == head()) s_.tau_u = real(u[k]);
      s_.u[at] = at == head() ? T(1) : u[k];
    });
  }

  /// `v` has τ in its first place.
  __device__ void pass_on(const Vector& v) const {
    for_lane([&](int k, int at) {
      if (i_ + hop_ + 1 < work_.end) return letters(i_, hop_ + 1).reflector[at].send(i_, v[k]);
      work_.carry(at == head() ? width : offset(at), i_) = v[k];
      if (at == head()) work_.carry(0, i_) = 1;
    });
  }

  __device__ void record(Side side, const Vector& v) const {
    if (work_.chase.recorded > 0)
      for_lane([&](int k, int at) { work_.carry(work_.chase.record_row(side, hop_) + offset(at), i_) = v[k]; });
  }

  __device__ void receive_column() {
    Vector column = {};
    if (i_ > 0 && has_column(width - 1)) receive_vector(letters(i_, hop_).column, column);
    for_lane([&](int k, int at) { s_.column[at] = column[k]; });
  }

  __device__ void insert_column() {
    for_own_column(tail(), [&](int r, int c) {
      if (row(r) == tail()) above_[r][c] = s_.corner;
      diagonal_[r][c] = s_.column[row(r)];
    });
    if constexpr (hermitian) for_own_row(tail(), [&](int r, int c) { diagonal_[r][c] = conj(s_.column[col(c)]); });
  }

  /// Turns x into the reflector that clears its tail, with τ in its first place. Gives what is left of its head.
  __device__ T make_reflector(Vector& x, T* copy, Real<T>& tau) const {
    T first = 0;
    Real<T> squares = 0;
    for_lane([&](int k, int at) {
      if (at == head())
        first = x[k];
      else
        squares += abs_squared(x[k]);
    });
    const Reflector<T> h(shuffle(first, head() % warp_size), warp_sum(squares));
    for_lane([&](int k, int at) {
      x[k] = at == head() ? T(h.tau) : x[k] * h.scale;
      copy[at] = at == head() ? T(1) : x[k];
    });
    tau = h.tau;
    return h.beta;
  }

  template <int count> __device__ T total(int first, int at) const {
    T sums[4] = {};
#pragma unroll
    for (int part = 0; part < count; ++part) sums[part % 4] += s_.partial[first + part][at];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }

  __device__ void sum_columns(const Block& m) {
    T sums[cols] = {};
    for_own([&](int r, int c) { sums[c] += conj(s_.u[row(r)]) * m[r][c]; });
#pragma unroll
    for (int c = 0; c < cols; ++c) s_.partial[down()][col(c)] = sums[c];
  }

  __device__ void reflect_from_left(Block& m) const {
    for_own([&](int r, int c) { m[r][c] -= s_.u[row(r)] * s_.weight[col(c)]; });
  }

  __device__ void clear_first_row() {
    Vector x;
    for_lane([&](int k, int at) { x[k] = total<threads_down>(0, at); });
    T corner = 0;
    while (i_ > 0 && has_column(width - 1) && !letters(i_, hop_).corner.try_receive(i_, corner)) continue;
    s_.corner = corner;
    for_lane([&](int k, int at) {
      const T late = at == tail() ? corner : T(0);
      const T weight = s_.weight[at] = (x[k] + conj(s_.u[at]) * late) * s_.tau_u;
      x[k] = conj(s_.head_row[at] + (hop_ == 0 ? late : -weight));
    });
    const T beta = conj(make_reflector(x, s_.v, s_.tau_v));
    if constexpr (hermitian) pass_on(x);
    if (place(0) == 0 && hands_back()) letters(i_ + 1, hop_ - 1).corner.send(i_ + 1, beta);
    if (place(0) == 0 && !hands_back()) *entry(hop_ == 0 ? -1 : -width, 0) = beta;
    record(Side::right, x);
  }

  __device__ void sum_rows() {
    T sums[2][rows] = {};
    for_own([&](int r, int c) {
      sums[0][r] += above_[r][c] * s_.v[col(c)];
      sums[1][r] += diagonal_[r][c] * s_.v[col(c)];
    });
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      s_.partial[across()][row(r)] = sums[0][r];
      s_.partial[threads_across + across()][row(r)] = sums[1][r];
    }
    for_own_column(head(), [&](int r, int c) {
      s_.of_above[row(r)] = above_[r][c];
      s_.of_diagonal[row(r)] = diagonal_[r][c];
    });
  }

  /// An entry of the finished first column, in row `i` of the window.
  __device__ void hand_back(int at, int i, T value) const {
    if (hands_back())
      letters(i_ + 1, hop_ - 1).column[at].send(i_ + 1, value);
    else
      *entry(i, 0) = value;
  }

  __device__ void finish_above() {
    for_lane([&](int, int at) {
      const T product = hop_ > 0 ? total<threads_across>(0, at) * s_.tau_v : T(0);
      if (hop_ > 0 && at != head()) hand_back(at, offset(at) - width, s_.of_above[at] - product);
      s_.of_above[at] = product;
    });
  }

  __device__ void finish_diagonal() {
    Vector p;
    for_lane([&](int k, int at) { p[k] = total<threads_across>(threads_across, at) * s_.tau_v; });
    if constexpr (hermitian) {
      Real<T> overlap = 0;
      for_lane([&](int k, int at) { overlap += real(conj(s_.v[at]) * p[k]); });
      overlap = warp_sum(overlap) * s_.tau_v / 2;
      for_lane([&](int k, int at) {
        p[k] -= s_.v[at] * overlap;
        if (at == head()) hand_back(at, 0, T(real(s_.of_diagonal[at]) - 2 * real(p[k])));
      });
    } else {
      Vector x;
      for_lane([&](int k, int at) { x[k] = s_.of_diagonal[at] - p[k]; });
      const T beta = make_reflector(x, s_.u, s_.tau_u);
      pass_on(x);
      if (place(0) == 0) hand_back(head(), 0, beta);
      record(Side::left, x);
    }
    for_lane([&](int k, int at) { s_.of_diagonal[at] = p[k]; });
  }

  __device__ void reflect_from_right() {
    for_own([&](int r, int c) {
      above_[r][c] -= s_.of_above[row(r)] * conj(s_.v[col(c)]);
      diagonal_[r][c] -= s_.of_diagonal[row(r)] * conj(s_.v[col(c)]);
    });
    if constexpr (hermitian)
      for_own([&](int r, int c) { diagonal_[r][c] -= s_.v[row(r)] * conj(s_.of_diagonal[col(c)]); });
  }

  __device__ void clear_first_column() {
    sum_columns(diagonal_);
    __syncthreads();
    if (threadIdx.x < width) s_.weight[threadIdx.x] = total<threads_down>(0, threadIdx.x) * s_.tau_u;
    __syncthreads();
    reflect_from_left(diagonal_);
    __syncthreads();  // the next sweep's reflector takes the place of this one
  }

  const ChaseWork<T>& work_;
  ChaseShared<T>& s_;
  int hop_, i_ = 0;
  Block above_, diagonal_;
};

/// A block's hops come in the order of their sweeps, so none waits for a later one.
template <class T, bool hermitian>
__global__ __launch_bounds__(chase_threads, 3) void chase_kernel(const __grid_constant__ ChaseWork<T> work) {
  __shared__ ChaseShared<T> shared;
  const Chase<T>& chase = work.chase;
  for (int hop = work.end - 1 - static_cast<int>(blockIdx.x); hop >= 0; hop -= static_cast<int>(gridDim.x)) {
    const Index until_the_edge = chase.order - 1 - chase.first_sweep - Index{hop} * chase.gpu_width;
    const int first = max(work.begin - hop, 0);
    const int end = static_cast<int>(min(min(chase.sweeps, Index{work.end - hop}), until_the_edge));
    if (first < end) Window<T, hermitian>(work, shared, hop).run(first, end);
  }
}

}  // namespace

template <class T> void Chase<T>::cuda(Gpu& gpu, InOut<T> left, InOut<T> right, InOut<T> carry) const {
  if (width != gpu_width) throw std::invalid_argument("a GPU cannot chase a band of this width");
  const auto kernel = is_hermitian ? chase_kernel<T, true> : chase_kernel<T, false>;
  const auto floor_to_power = [](Index count) { return Index{1} << std::ilogb(static_cast<double>(count)); };
  const Index all = all_hops(0);
  const Index boxes = floor_to_power(std::min(4 * all, gpu.fitting<Letters<T>>(2)));
  const Index blocks = std::min({all, most_blocks(gpu, kernel, chase_threads), boxes / 2});
  // With more hops than blocks, launches take narrower shares. The hops under way span twice a share.
  const Hops whole = share();
  const Index step = blocks == all ? whole.end : blocks / 2;
  Gpu::Workspace workspace(gpu);
  Letters<T>* const letters = workspace.take<Letters<T>>(2 * boxes).data;
  for (Index begin = whole.begin; begin < whole.end; begin += step) {
    check(cudaMemsetAsync(letters, 0xff, 2 * boxes * sizeof(Letters<T>), gpu.stream()), "cudaMemsetAsync");
    launch_together(
        gpu, kernel, blocks, chase_threads,
        ChaseWork<T>{*this, left, right, carry, static_cast<int>(begin),
                     static_cast<int>(std::min(begin + step, whole.end)), letters, static_cast<int>(boxes)});
  }
}

#define INSTANTIATE(T) template void Chase<T>::cuda(Gpu&, InOut<T>, InOut<T>, InOut<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
