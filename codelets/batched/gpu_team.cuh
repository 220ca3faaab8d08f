// The team of a GPU. cpu_team.hpp says what each operation does.
#pragma once

#include <bit>

#include "codelets/base/launch.cuh"
#include "codelets/batched/team.hpp"

namespace starla::core::batched {

constexpr int largest_team = 1024;

/// A thread holds so many columns of a product or a solution in its registers.
constexpr int register_columns = 4;

/// An odd leading dimension puts the entries of a row into different banks of shared memory.
STARLA_HD constexpr int padded(int rows) { return rows | 1; }

/// A factor of a product, with any steps.
template <class T> struct Operand {
  const T* data;
  int row_step, col_step;
  bool is_conjugate;

  __device__ static Operand of(Block<T> a, Op op = Op::none) {
    return op == Op::none ? Operand{a.data, 1, a.ld, false} : Operand{a.data, a.ld, 1, true};
  }
  __device__ T operator()(int i, int j) const {
    const T entry = data[i * row_step + j * col_step];
    return is_conjugate ? conj(entry) : entry;
  }
  __device__ Operand from(int i, int j) const {
    return {data + i * row_step + j * col_step, row_step, col_step, is_conjugate};
  }
};

/// Its size is a power of two. Up to a warp, a block holds several teams.
class GpuTeam {
 public:
  __device__ explicit GpuTeam(int size) : size_(size), rank_(static_cast<int>(threadIdx.x) & (size - 1)) {}

  template <class F> __device__ void once(F f) const {
    if (rank_ == 0) f();
    sync();
  }

  template <class F> __device__ void for_each(int count, F f) const {
#pragma unroll 1
    for (int i = rank_; i < count; i += size_) f(i);
    sync();
  }

  template <class F> __device__ void for_each(int rows, int cols, bool is_by_rows, F f) const {
    const Grid grid(rank_, size_, is_by_rows ? cols : rows);
#pragma unroll 1
    for (int fast = grid.row; fast < (is_by_rows ? cols : rows); fast += grid.rows) {
#pragma unroll 2
      for (int slow = grid.col; slow < (is_by_rows ? rows : cols); slow += grid.cols)
        f(is_by_rows ? slow : fast, is_by_rows ? fast : slow);
    }
    sync();
  }

  /// It reads several entries before it writes them, so that their latencies overlap.
  template <class T, class F> __device__ void assign(Block<T> to, bool is_by_rows, F entry) const {
    constexpr int ahead = sizeof(T) > 8 ? 4 : 8;
    const int height = is_by_rows ? to.cols : to.rows, width = is_by_rows ? to.rows : to.cols;
    const Grid grid(rank_, size_, height);
#pragma unroll 1
    for (int fast = grid.row; fast < height; fast += grid.rows) {
#pragma unroll 1
      for (int first = grid.col; first < width; first += ahead * grid.cols) {
        T held[ahead];
        for (int n = 0, slow = first; n < ahead; ++n, slow += grid.cols) {
          if (slow < width) held[n] = entry(is_by_rows ? slow : fast, is_by_rows ? fast : slow);
        }
        for (int n = 0, slow = first; n < ahead; ++n, slow += grid.cols) {
          if (slow < width) to(is_by_rows ? slow : fast, is_by_rows ? fast : slow) = held[n];
        }
      }
    }
    sync();
  }

  template <class F> __device__ bool any_of(int rows, int cols, bool is_by_rows, F f) const {
    bool found = false;
    for_each(rows, cols, is_by_rows, [&](int i, int j) { found |= f(i, j); });
    return any(found);
  }

  template <class Sum, class F> __device__ Sum reduce(int count, F add) const {
    Sum sum{};
#pragma unroll 1
    for (int i = rank_; i < count; i += size_) add(sum, i);
    sum = join(sum, lanes());
    if (size_ > warp_size) {
      static_assert(sizeof(Sum) <= largest_sum);
      Sum* const of_warps = static_cast<Sum*>(shared_sums());
      if (rank_ % warp_size == 0) of_warps[rank_ / warp_size] = sum;
      sync();
      sum = join(of_warps[rank_ & (size_ / warp_size - 1)], size_ / warp_size);
    }
    sync();
    return sum;
  }

  template <class T> __device__ void row_maxima(Op op, Block<T> a, Real<T>* maxima) const {
    fold_rows<Largest<Real<T>>>(*this, op, a, reinterpret_cast<Largest<Real<T>>*>(maxima));
  }

  template <class T> __device__ void row_sums(Op op, Block<T> a, Real<T>* sums) const {
    fold_rows<Real<T>>(*this, op, a, sums);
  }

  template <class T> __device__ void gemm(Block<T> a, Block<T> b, Block<T> c, bool adds = false) const {
    multiply<register_columns>(Operand<T>::of(a), Operand<T>::of(b), a.cols, 1, adds, c.rows, c.cols, c);
  }

  template <class T> __device__ void trsm(Triangle t, Block<T> a, Block<T> x) const {
    x.cols == 1 ? substitute<1>(*this, t, a, x) : substitute<register_columns>(*this, t, a, x);
  }

  template <class T, class F>
  __device__ bool any_of_product(int order, int cols, Strided<const T> a, Strided<const T> x, F judge) const {
    struct Sum {
      T product;
      Real<T> terms;
      __device__ void operator+=(Sum other) { *this = {product + other.product, terms + other.terms}; }
    };
    bool found = false;
    fold<Sum>(
        order, cols, order, a.is_by_rows(),
        [&](Sum& sum, int i, int j, int k) {
          sum = {multiply_add(a(i, k), x(k, j), sum.product), sum.terms + abs1(a(i, k)) * abs1(x(k, j))};
        },
        [&](Sum sum, int i, int j) { found |= judge(i, j, sum.product, sum.terms); });
    return any(found);
  }

  /// Left-looking. A may be a tall panel, and the entries above its diagonal are undefined afterwards.
  template <class T> __device__ void potrf(Block<T> a) const {
    for (int k = 0; k < a.cols; ++k) {
      const int first = k - k % delay;
      if (k == first && k > 0) {
        const Block<T> left = a.block(k, 0, a.rows - k, k);
        multiply<register_columns>(Operand<T>::of(left), Operand<T>::of(left, Op::adjoint), k, -1, true, left.rows,
                                   min(delay, a.cols - k), a.block(k, k, 0, 0));
      }
      // Each thread finds the pivot for itself, which saves a barrier.
      Real<T> root = 0;
      for_each(a.rows - k, [&](int below) {
        Real<T> pivot = real(a(k, k));
        T entry = a(k + below, k);
#pragma unroll 4
        for (int j = first; j < k; ++j) {
          pivot -= abs_squared(a(k, j));
          entry = multiply_add(a(k + below, j), -conj(a(k, j)), entry);
        }
        root = std::sqrt(pivot);
        if (below > 0) a(k + below, k) = entry * (1 / root);
      });
      if (rank_ == 0) a(k, k) = root;
    }
    sync();
  }

  /// In Crout's order within each group of columns, so that the trailing matrix is written once for the group. A may be
  /// a tall panel.
  template <class T> __device__ void getrf(Block<T> a, int* pivots) const {
    for (int k = 0; k < a.cols; ++k) {
      const int first = k - k % delay;
      const auto update = [&](int i, int j) {
        T entry = a(i, j);
#pragma unroll 4
        for (int done = first; done < k; ++done) entry = multiply_add(a(i, done), -a(done, j), entry);
        return a(i, j) = entry;
      };
      const auto best = reduce<Pivot<Real<T>>>(a.rows - k, [&](Pivot<Real<T>>& own, int below) {
        own += {abs1(update(k + below, k)), below};
      });
      const int p = k + best.below;
      if (rank_ == 0) pivots[k] = p;
      for_each(a.cols, [&](int j) { a(p, j) = std::exchange(a(k, j), a(p, j)); });
      if (best.size > 0 && k + 1 + rank_ < a.rows) {
        const T pivot = a(k, k), inverse = inverse_of(pivot);
#pragma unroll 1
        for (int i = k + 1 + rank_; i < a.rows; i += size_) a(i, k) = divided(a(i, k), pivot, inverse);
      }
      for_each(a.cols - k - 1, [&](int right) { update(k, k + 1 + right); });
      if (const int next = k + 1; next == first + delay && next < a.cols) {
        const Operand<T> all = Operand<T>::of(a);
        multiply<register_columns>(all.from(next, first), all.from(first, next), delay, -1, true, a.rows - next,
                                   a.cols - next, a.block(next, next, 0, 0));
      }
    }
  }

  __device__ void find_places(int order, const int* pivots, int* places) const {
    for_each(order, [&](int i) {
      int place = i;
#pragma unroll 4
      for (int k = 0; k < order; ++k) place = place == k ? pivots[k] : (place == pivots[k] ? k : place);
      places[i] = place;
    });
  }

 private:
  /// The factorisations put off the update of the other columns for so many steps.
  static constexpr int delay = 16;
  static constexpr int largest_sum = 64;

  /// Lays threads over a matrix, with as many along a column as it can use.
  struct Grid {
    int row, col, rows, cols;

    __device__ Grid(int rank, int size, int height) {
      const int shift = 32 - __clz(min(size, max(height, 1)) - 1);
      rows = 1 << shift, cols = size >> shift, row = rank & (rows - 1), col = rank >> shift;
    }
  };

  template <class R> struct Pivot {
    R size = 0;
    int below = 0;

    __device__ void operator+=(Pivot other) {
      if (other.size > size || (other.size == size && other.below < below)) *this = other;
    }
  };

  template <int width, class T> struct Columns {
    T of[width];

    __device__ void operator+=(const Columns& other) {
      for (int c = 0; c < width; ++c) of[c] += other.of[c];
    }
  };

  __device__ int lanes() const { return min(size_, warp_size); }

  /// Of the aligned group of so many lanes that this thread is in.
  __device__ static unsigned mask_of(int lanes) {
    return whole_warp >> (warp_size - lanes) << (threadIdx.x & (warp_size - lanes));
  }

  __device__ void sync() const { size_ > warp_size ? __syncthreads() : __syncwarp(mask_of(size_)); }

  __device__ bool any(bool own) const {
    return (size_ > warp_size ? __syncthreads_or(own) : __any_sync(mask_of(size_), own)) != 0;
  }

  __device__ static void* shared_sums() {
    __shared__ alignas(16) std::byte memory[warp_size * largest_sum];
    return memory;
  }

  /// shuffle(word) for each word of a value.
  template <class T, class F> __device__ static T by_words(T value, F shuffle) {
    auto words = bits_as<Columns<sizeof(T) / sizeof(unsigned), unsigned>>(value);
    for (unsigned& word : words.of) word = shuffle(word);
    return bits_as<T>(words);
  }

  /// Every thread of a group of so many lanes gets the sum over the group.
  template <class Sum> __device__ static Sum join(Sum sum, int lanes) {
    const unsigned mask = mask_of(lanes);
#pragma unroll 1
    for (int distance = 1; distance < lanes; distance *= 2)
      sum += by_words(sum, [&](unsigned word) { return __shfl_xor_sync(mask, word, distance); });
    return sum;
  }

  /// For each entry of a matrix, add(sum, i, j, k) over k and then finish(sum, i, j). Where the terms of one sum lie
  /// side by side in global memory, several lanes share it.
  template <class Sum, class Add, class Finish>
  __device__ void fold(int rows, int cols, int terms, bool are_side_by_side, Add add, Finish finish) const {
    const int shift = are_side_by_side ? 31 - __clz(min(lanes(), terms > 128 ? warp_size : max(terms / 4, 1))) : 0;
    const int sharers = 1 << shift, share = rank_ & (sharers - 1);
    const Grid grid(rank_ >> shift, size_ >> shift, rows);
#pragma unroll 1
    for (int i = grid.row; i < rows; i += grid.rows) {
#pragma unroll 1
      for (int j = grid.col; j < cols; j += grid.cols) {
        Sum sum{};
#pragma unroll 4
        for (int k = share; k < terms; k += sharers) add(sum, i, j, k);
        sum = join(sum, sharers);
        if (share == 0) finish(sum, i, j);
      }
    }
    sync();
  }

  template <class T> __device__ static bool is_by_rows_in_global(Operand<T> a) {
    return std::abs(a.col_step) == 1 && !__isShared(a.data);
  }

  template <class Sum, class T>
  __device__ __noinline__ static void fold_rows(GpuTeam team, Op op, Block<T> a, Sum* sums) {
    const Operand<T> entries = Operand<T>::of(a, op);
    team.fold<Sum>(
        op == Op::none ? a.rows : a.cols, 1, op == Op::none ? a.cols : a.rows, is_by_rows_in_global(entries),
        [&](Sum& sum, int i, int, int k) { sum += Sum{abs1(entries(i, k))}; },
        [&](Sum sum, int i, int) { sums[i] = sum; });
  }

  /// c(i, j) := sign·(A·B)(i, j), or with `adds` that is added to it.
  template <int width, class T, class C>
  __device__ void multiply(Operand<T> a, Operand<T> b, int inner, Real<T> sign, bool adds, int rows, int cols, C c,
                           bool is_by_rows = false) const {
    using Sum = Columns<width, T>;
    const auto column = [&](int group, int k) { return min(group * width + k, cols - 1); };
    fold<Sum>(
        rows, (cols + width - 1) / width, inner, is_by_rows,
        [&](Sum& sum, int i, int group, int k) {
          const T left = a(i, k);
          for (int n = 0; n < width; ++n) sum.of[n] = multiply_add(left, b(k, column(group, n)), sum.of[n]);
        },
        [&](Sum sum, int i, int group) {
          for (int n = 0; n < width; ++n) sum.of[n] = sum.of[n] * sign + (adds ? c(i, column(group, n)) : T(0));
          for (int n = 0; n < width; ++n) {
            if (group * width + n < cols) c(i, group * width + n) = sum.of[n];
          }
        });
  }

  /// Solves with a lower triangle that has at most a row for each lane. Each warp takes `width` columns at a time.
  template <int width, class T>
  __device__ void substitute_in_lanes(Operand<T> l, int order, Diag diag, Block<T> x, bool is_reversed) const {
    const int lane = rank_ & (warp_size - 1), i = min(lane, order - 1), row = is_reversed ? order - 1 - i : i;
    const unsigned mask = mask_of(lanes());
#pragma unroll 1
    for (int j = rank_ / warp_size * width; j < x.cols; j += max(size_ / warp_size, 1) * width) {
      const T inverse = diag == Diag::unit ? T(1) : inverse_of(l(i, i));
      T own[width];
      for (int n = 0; n < width; ++n) own[n] = x(row, min(j + n, x.cols - 1));
      constexpr int ahead = width == 1 ? 128 / sizeof(T) / 2 : 4;  // entries of L that are loaded at once
#pragma unroll 1
      for (int first = 0; first < order - 1; first += ahead) {
        T entries[ahead];
        for (int k = 0; k < ahead; ++k) entries[k] = first + k < i ? -l(i, first + k) : T(0);
#pragma unroll
        for (int k = 0; k < ahead; ++k) {
          if (first + k == order - 1) break;
          for (T& entry : own) {
            const T solved =
                by_words(entry * inverse, [&](unsigned word) { return __shfl_sync(mask, word, first + k, lanes()); });
            entry = multiply_add(entries[k], solved, entry);
          }
        }
      }
      for (int n = 0; n < width; ++n) {
        if (lane < order && j + n < x.cols) x(row, j + n) = own[n] * inverse;
      }
    }
    sync();
  }

  /// X lies in shared memory. An upper triangle is a lower one with its rows and columns reversed.
  template <int width, class T>
  __device__ __noinline__ static void substitute(GpuTeam team, Triangle t, Block<T> a, Block<T> x) {
    __builtin_assume(__isShared(x.data));
    const Operand<T> all = Operand<T>::of(a, t.op);
    const bool is_lower = t.acts_as_lower();
    for (int done = 0; done < a.rows; done += team.lanes()) {
      const int order = min(team.lanes(), a.rows - done), rest = a.rows - done - order;
      const int top = is_lower ? done : rest, other = is_lower ? top + order : 0;
      Operand<T> leaf = all.from(top, top);
      if (!is_lower) leaf = {leaf.from(order - 1, order - 1).data, -leaf.row_step, -leaf.col_step, leaf.is_conjugate};
      const Block<T> solved = x.block(top, 0, order, x.cols);
      team.substitute_in_lanes<width>(leaf, order, t.diag, solved, !is_lower);
      if (rest > 0) {
        team.multiply<width>(all.from(other, top), Operand<T>::of(solved), order, -1, true, rest, x.cols,
                             x.block(other, 0, rest, x.cols), is_by_rows_in_global(all));
      }
    }
  }

  int size_, rank_;
};

/// How a kernel's teams are made up.
struct Teams {
  int size;
  int bytes = 0;  ///< of shared memory for each

  /// What all teams on a multiprocessor can have.
  static int most_bytes(const GpuProperties& gpu) { return gpu.shared_bytes - 4096; }

  /// A lane for each row of a member, and more threads where the memory leaves room for only a few teams.
  static Teams in_shared_memory(const GpuProperties& gpu, int rows, int bytes) {
    const auto filling = std::bit_floor(static_cast<unsigned>(Index{largest_team} * bytes / most_bytes(gpu)));
    const auto lanes = std::bit_ceil(static_cast<unsigned>(std::min(rows, warp_size)));
    return {static_cast<int>(std::max(lanes, filling)), bytes};
  }

  /// A thread for each row of a member that stays in global memory.
  static Teams for_rows(int rows, int bytes = 0) {
    const int threads = rows <= warp_size ? rows : std::min(2 * rows, largest_team);
    return {static_cast<int>(std::bit_ceil(static_cast<unsigned>(threads))), bytes};
  }
};

template <class F> __global__ __launch_bounds__(largest_team) void team_kernel(Index count, Teams teams, F f) {
  extern __shared__ __align__(16) std::byte shared[];
  const int place = static_cast<int>(threadIdx.x) / teams.size;
  const Index k = Index{blockIdx.x} * (blockDim.x / teams.size) + place;
  if (k < count) f(GpuTeam(teams.size), k, shared + place * teams.bytes);
}

/// Calls f(team, k, shared memory) for each k up to `count`, with a team for each.
template <class F> void for_each_member(Gpu& gpu, Index count, Teams teams, F f) {
  const int most_bytes = Teams::most_bytes(gpu.properties());
  const int wanted = teams.size > warp_size ? 1 : 2 * warp_size / teams.size;
  const int in_block = std::clamp(most_bytes / std::max(teams.bytes, 1), 1, wanted);
  check(cudaFuncSetAttribute(team_kernel<F>, cudaFuncAttributeMaxDynamicSharedMemorySize, most_bytes),
        "cudaFuncSetAttribute");
  team_kernel<<<ceil_div(count, in_block), in_block * teams.size, in_block * teams.bytes, gpu.stream()>>>(count, teams,
                                                                                                          f);
  check_launch("for_each_member");
}

/// The same for members with so many rows that stay in global memory.
template <class F> void for_each_member(Gpu& gpu, Index count, int rows, int bytes, F f) {
  for_each_member(gpu, count, Teams::for_rows(rows, bytes), f);
}

}  // namespace starla::core::batched
