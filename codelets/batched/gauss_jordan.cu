// Gauss–Jordan elimination inverts a matrix in place with one kind of step, so the matrix can stay in registers. It is
// less stable than an LU, and so every result is tested. An inverse comes from the transpose, which makes A·X − I small
// (Dekker and Hoffmann, 1989), and a solution is refined once.
#include "codelets/batched/gauss_jordan.hpp"
#include "codelets/batched/gpu_team.cuh"

namespace starla::core::batched {
namespace {

/// A member M belongs to `groups` groups of `lanes` threads. A thread holds `depth` rows of every `groups`th column. No
/// row moves, and the pivots only say where the entries of the inverse belong.
template <class T, int lanes, int depth> class GaussJordan {
  using R = Real<T>;

 public:
  static constexpr int width = lanes < 16 ? lanes : 16, height = lanes * depth;

  STARLA_HD static constexpr int groups_for(int order) { return (order + width - 1) / width; }
  static int bytes(int order) {
    return Carver::bytes_for<T>((padded(order) + 3) * order + (groups_for(order) + 1) * height) +
           Carver::bytes_for<R>(2 * order) + Carver::bytes_for<int>(2 * order + 1);
  }

  __device__ GaussJordan(int order, int rank, Carver memory)
      : n_(order),
        rank_(rank),
        lane_(rank % lanes),
        group_(lanes < warp_size ? 0 : rank / lanes),
        groups_(lanes < warp_size ? 1 : groups_for(order)),
        m_(memory.take<T>(n_, n_, padded(n_))),
        shares_(memory.take<T>((groups_ + 1) * height)),
        scales_(memory.take<T>(n_)),
        r_(memory.take<T>(n_)),
        x_(memory.take<T>(n_)),
        sums_(memory.take<R>(2 * n_)),
        pivots_(memory.take<int>(n_)),
        steps_(memory.take<int>(n_)),
        is_hard_(memory.take<int>(1)) {}

  /// It leaves the verdict to has_failed().
  __device__ void run(const LuLimits& limits, Strided<const T> a, Strided<const T> b, Strided<T> x, int columns,
                      bool inverts, bool writes) {
    load(inverts ? a.transposed() : a);
    const R norm = measure(inverts ? static_cast<R>(limits.even_ratio) : std::numeric_limits<R>::infinity());
    eliminate();
    // An estimate of the condition number, as the LU takes it, must agree that there is nothing to warn of.
    const R condition = norm * real(fold([](T entry, int) { return T(abs1(entry)); }));
    require(condition * static_cast<R>(8 * limits.warning_rcond) < 1);
    const auto tolerance = static_cast<R>(limits.backward_error);
    if (inverts) {
      test_inverse(tolerance * condition);
      write_inverse(x.transposed(), writes);
    }
    for (int j = 0; !inverts && j < columns; ++j) {
      const T solved = solve(owns_row() ? b(rank_, j) : T(0), tolerance);
      if (owns_row() && writes) x(rank_, j) = solved;
    }
    sync();
  }

  __device__ bool has_failed() const { return *is_hard_ != 0; }

 private:
  __device__ static void sync() { lanes < warp_size ? __syncwarp() : __syncthreads(); }
  /// In the vectors, a thread has the entry with its own number.
  __device__ bool owns_row() const { return rank_ < n_; }
  __device__ void require(bool holds) const {
    if (owns_row() && !holds) *is_hard_ = 1;
  }

  /// f(entry, row, column) for the thread's entries within the matrix.
  template <class F> __device__ void for_each_own(F f) {
#pragma unroll
    for (int c = 0; c < width; ++c) {
      const int j = group_ + (c + turns_) % width * groups_;
#pragma unroll
      for (int d = 0; d < depth; ++d) {
        if (j < n_ && lane_ + d * lanes < n_) f(own_[d][c], lane_ + d * lanes, j);
      }
    }
  }

  __device__ void load(Strided<const T> m) {
    const bool is_by_rows = m.is_by_rows();
    const Strided<const T> along_lanes = is_by_rows ? m.transposed() : m;
    for_each_own([&](T& entry, int i, int j) { entry = along_lanes(i, j); });
    for_each_own([&](T entry, int i, int j) { (is_by_rows ? m_(j, i) : m_(i, j)) = entry; });
    if (rank_ == 0) *is_hard_ = 0;
    sync();
    if (is_by_rows) for_each_own([&](T& entry, int i, int j) { entry = m_(i, j); });
  }

  template <class V> __device__ static V largest_in_group(V value) {
#pragma unroll
    for (int distance = lanes / 2; distance > 0; distance /= 2)
      value = max(value, __shfl_xor_sync(whole_warp, value, distance));
    return value;
  }

  /// Gives the largest sum of a row. That of a column must not exceed any other by more than the ratio either.
  __device__ R measure(R even_ratio) const {
    R row = 0, column = 0;
    if (owns_row()) {
#pragma unroll 4
      for (int j = 0; j < n_; ++j) row += abs1(m_(rank_, j)), column += abs1(m_(j, rank_));
      sums_[rank_] = row, sums_[n_ + rank_] = column;
    }
    sync();
    R of_rows = 0, of_columns = 0;
    for (int i = lane_; i < n_; i += lanes)
      of_rows = larger(of_rows, sums_[i]), of_columns = larger(of_columns, sums_[n_ + i]);
    of_rows = largest_in_group(of_rows), of_columns = largest_in_group(of_columns);
    // Within this range, no step underflows.
    require(row * even_ratio >= of_rows && column * even_ratio >= of_columns && row > R(0x1p-40) && row < R(0x1p40));
    return of_rows;
  }

  /// The group that holds column k chooses its pivot, and tells all others the multipliers.
  __device__ void publish_column(int k, T* multipliers) {
    unsigned best = 0;
#pragma unroll
    for (int d = 0; d < depth; ++d) {
      const auto size = static_cast<unsigned>(bits_as<Bits>(abs1(own_[d][0])) >> (8 * sizeof(R) - 32));
      if (lane_ + d * lanes < n_ && (used_ >> d & 1) == 0) best = max(best, (size & ~255U) | 128 | (lane_ + d * lanes));
    }
    const int p = static_cast<int>(largest_in_group(best) & 127);
    const T inverse = inverse_of(of_row(p, 0));
#pragma unroll
    for (int d = 0; d < depth; ++d)
      multipliers[lane_ + d * lanes] = lane_ + d * lanes == p ? T(0) : -own_[d][0] * inverse;
    if (lane_ == 0) pivots_[k] = p, steps_[p] = k, scales_[k] = inverse;
  }

  __device__ T of_row(int p, int c) const {
    T entry = own_[0][c];
#pragma unroll
    for (int d = 1; d < depth; ++d) entry = p >= d * lanes ? own_[d][c] : entry;
    return shuffle(entry, p % lanes, lanes);
  }

  /// The pivots' rows keep their scales until the end. The registers turn by one column whenever all groups have had
  /// theirs, so that no loop has to index them.
  __device__ void eliminate() {
#pragma unroll 1
    for (int first = 0; first < n_; first += groups_, ++turns_) {
#pragma unroll 1
      for (int k = first; k < first + groups_ && k < n_; ++k) {
        const bool has_column = group_ == k - first;
        T* const multipliers = shares_ + k % 2 * height;
        if (has_column) publish_column(k, multipliers);
        sync();
        const int p = pivots_[k];
        if (p % lanes == lane_) used_ |= 1U << p / lanes;
        T factors[depth];
#pragma unroll
        for (int d = 0; d < depth; ++d) factors[d] = multipliers[lane_ + d * lanes];
#pragma unroll
        for (int c = 0; c < width; ++c) {
          const T above = of_row(p, c);
#pragma unroll
          for (int d = 0; d < depth; ++d) own_[d][c] = multiply_add(factors[d], above, own_[d][c]);
        }
#pragma unroll
        for (int d = 0; d < depth; ++d) {
          if (has_column) own_[d][0] = lane_ + d * lanes == p ? T(1) : factors[d];
        }
      }
#pragma unroll
      for (auto& row : own_) {
        const T leading = row[0];
#pragma unroll
        for (int c = 0; c < width; ++c) row[c] = c + 1 < width ? row[(c + 1) % width] : leading;
      }
    }
    for_each_own([&](T& entry, int i, int) { entry = entry * scales_[steps_[i]]; });
  }

  /// The sum of term(entry, column) over the thread's own row of the inverse.
  template <class F> __device__ T fold(F term) {
    sync();
    T sums[depth] = {};
#pragma unroll
    for (int c = 0; c < width; ++c) {
      const int k = group_ + (c + turns_) % width * groups_;
#pragma unroll
      for (int d = 0; d < depth; ++d) {
        if (k < n_) sums[d] += term(own_[d][c], pivots_[k]);
      }
    }
#pragma unroll
    for (int d = 0; d < depth; ++d) shares_[group_ * height + lane_ + d * lanes] = sums[d];
    sync();
    T total = 0;
    for (int group = 0; owns_row() && group < groups_; ++group) total += shares_[group * height + pivots_[rank_]];
    return total;
  }

  /// These two take and give the thread's own entry of a vector.
  __device__ T times_inverse(T entry) {
    if (owns_row()) r_[rank_] = entry;
    return fold([&](T inverse, int j) { return inverse * r_[j]; });
  }
  __device__ T times_matrix(T entry, R& terms) const {
    if (owns_row()) x_[rank_] = entry;
    sync();
    T product = 0;
    terms = 0;
#pragma unroll 4
    for (int j = 0; j < (owns_row() ? n_ : 0); ++j) {
      product = multiply_add(m_(rank_, j), x_[j], product);
      terms += abs1(m_(rank_, j)) * abs1(x_[j]);
    }
    return product;
  }

  __device__ void test_inverse(R tolerance) {
    const T probe = probe_entry<R>(rank_);
    R terms;
    require(abs1(times_inverse(times_matrix(probe, terms)) - probe) <= tolerance);
  }

  __device__ void write_inverse(Strided<T> x, bool writes) {
    const bool is_by_rows = x.is_by_rows();
    const Strided<T> along_lanes = is_by_rows ? x.transposed() : x;
    for_each_own([&](T entry, int i, int j) { m_(steps_[i], pivots_[j]) = entry; });
    sync();
    if (writes) for_each_own([&](T, int i, int j) { along_lanes(i, j) = is_by_rows ? m_(j, i) : m_(i, j); });
  }

  /// Each equation is judged by the size of its own terms, as in LuMember.
  __device__ T solve(T b, R tolerance) {
    T x = 0, residual = b;
    R terms = 0;
#pragma unroll 1
    for (int step = 0; step < 2; ++step) residual = b - times_matrix(x += times_inverse(residual), terms);
    require(abs1(residual) <= tolerance * (terms + abs1(b)) && std::isfinite(terms));
    return x;
  }

  using Bits = std::conditional_t<sizeof(R) == 8, std::uint64_t, std::uint32_t>;

  int n_, rank_, lane_, group_, groups_;
  int turns_ = 0;
  unsigned used_ = 0;  ///< a bit for each of the thread's rows that has been a pivot's
  T own_[depth][width] = {};
  Block<T> m_;
  T *shares_, *scales_, *r_, *x_;
  R* sums_;
  int *pivots_, *steps_, *is_hard_;
};

constexpr int small_member_threads = 128;

template <class T, int lanes, int depth>
__global__ __launch_bounds__(lanes < warp_size ? small_member_threads
                                               : 2 * depth * warp_size) void gauss_jordan_kernel(Lu<T> method,
                                                                                                 LuOperands<T> all,
                                                                                                 int bytes) {
  extern __shared__ __align__(16) std::byte shared[];
  const int size = lanes < warp_size ? lanes : blockDim.x, place = threadIdx.x / size, rank = threadIdx.x % size;
  // The members of a warp advance together, so spare lanes repeat the last one.
  const Index wanted = Index{blockIdx.x} * (blockDim.x / size) + place,
              k = wanted < all.a.count ? wanted : all.a.count - 1;
  GaussJordan<T, lanes, depth> member(method.order, rank, Carver(shared + place * bytes));
  member.run(method.limits, all.a[k], all.b[k], all.x[k], method.columns, all.b.shape.rows == 0, k == wanted);
  if (rank == 0 && k == wanted) all.verdicts[k] = {member.has_failed() ? Verdict::hard : Verdict::stands};
}

template <class T, int lanes, int depth>
bool run_gauss_jordan(Gpu& gpu, const Lu<T>& method, const LuOperands<T>& all) {
  using Member = GaussJordan<T, lanes, depth>;
  const auto kernel = gauss_jordan_kernel<T, lanes, depth>;
  const int in_block = lanes < warp_size ? small_member_threads / lanes : 1, bytes = Member::bytes(method.order);
  const int most_bytes = gpu.properties().shared_bytes;
  if (in_block * bytes > most_bytes) return false;
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most_bytes), "cudaFuncSetAttribute");
  const int threads = in_block * lanes * Member::groups_for(method.order);
  kernel<<<ceil_div(all.a.count, in_block), threads, in_block * bytes, gpu.stream()>>>(method, all, bytes);
  check_launch("gauss_jordan");
  return true;
}

}  // namespace

template <class T> bool try_gauss_jordan(Gpu& gpu, const Lu<T>& method, const LuOperands<T>& all) {
  constexpr int most_right_sides = 8;
  const int n = method.order;
  if (!all.wants_x_alone() || (all.b.shape.rows > 0 && method.columns > most_right_sides)) return false;
  if (n <= 8) return run_gauss_jordan<T, 8, 1>(gpu, method, all);
  if (n <= 16) return run_gauss_jordan<T, 16, 1>(gpu, method, all);
  if (n <= 32) return run_gauss_jordan<T, warp_size, 1>(gpu, method, all);
  if (n <= 64) return run_gauss_jordan<T, warp_size, 2>(gpu, method, all);
  if (n <= 96) return run_gauss_jordan<T, warp_size, 3>(gpu, method, all);
  return n <= largest_in_registers<T> && run_gauss_jordan<T, warp_size, largest_in_registers<T> / 32>(gpu, method, all);
}

#define INSTANTIATE(T) template bool try_gauss_jordan(Gpu&, const Lu<T>&, const LuOperands<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core::batched
