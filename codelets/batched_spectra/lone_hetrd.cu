// Reduces one matrix with the whole GPU. A block has the entries in the rows of one group and the columns of another,
// which also stand for their mirror image, and keeps as many as it can in shared memory. One pass applies a reflector
// from both sides, and multiplies the matrix by the tail of the next one before that is scaled. So a column costs one
// exchange of numbers.
#include "codelets/batched_spectra/crew.cuh"
#include "codelets/batched_spectra/lone_mail.cuh"
#include "codelets/batched_spectra/stages.hpp"
#include "codelets/batched_spectra/steps.cuh"
#include "codelets/qr/reflector.hpp"

namespace starla::core::batched {
namespace {

constexpr int lone_warps = 16, lone_threads = lone_warps * warp_size;

template <class T> struct LoneReduction {
  /// The places in shared memory of the numbers that all threads need.
  enum { beta, scale, tau, form, pivot_product, pivot_entry, head, warp_forms, numbers = warp_forms + lone_warps };

  Packed<T> a, v, band;
  LoneMail<T> mail;
  Packed<T> spare;  ///< for each block, its entries and then a column for each warp
  int room;         ///< the entries of shared memory, after the numbers and seven vectors

  STARLA_HD int before_room() const { return numbers + 7 * mail.length; }
};

/// A block's rows or its columns, and their parts of the vectors. Before a step, the true matrix is A − v·wᴴ − w·vᴴ,
/// and the last column that was taken off it is a head above the tail t.
template <class T> struct LoneGroup {
  int group, first, end;
  int place;  ///< of the vectors in shared memory, whose entries alternate

  __device__ int size() const { return end - first; }
  __device__ T& v(int i) const { return shared_memory<T>()[place + 3 * i]; }
  __device__ T& w(int i) const { return shared_memory<T>()[place + 3 * i + 1]; }
  __device__ T& t(int i) const { return shared_memory<T>()[place + 3 * i + 2]; }
};

template <class T> class LoneBlock {
  using R = Real<T>;
  using Task = LoneReduction<T>;
  /// A thread has so many rows of so many columns in flight.
  static constexpr int deepest = sizeof(T) > 8 ? 2 : 4, together = sizeof(T) < 8 ? 8 : 4;

 public:
  __device__ explicit LoneBlock(const Task& task) : task_(task), mail_(task.mail) {
    int row_group = 0, column_group = blockIdx.x;
    while (column_group > row_group) column_group -= ++row_group;
    const auto group = [&](int number, int place) {
      return LoneGroup<T>{number, 0, (task.a.rows - number + mail_.groups - 1) / mail_.groups, place};
    };
    rows_ = group(row_group, Task::numbers);
    columns_ = group(column_group, Task::numbers + (row_group == column_group ? 0 : 3 * mail_.length));
  }

  __device__ void reduce() {
    for (int i = threadIdx.x; i < task_.before_room(); i += lone_threads) number(i) = 0;
    share_out_room();
    for_each_entry_from(0, [&](int i, int j) { column(j)[i] = task_.a(0, index(rows_, i), index(columns_, j)); });
    for (int step = 0; step < task_.a.rows; ++step) {
      __syncthreads();
      if (first_inside_ > columns_.first && rows_.first >= top_ + 8) take_more_inside();
      // The turns of direction find some entries still in the cache.
      pass(step % 2 != 0);
      __syncthreads();
      post(step);
      collect(step);
      __syncthreads();
      advance(step);
    }
  }

 private:
  __device__ static int lane() { return threadIdx.x % warp_size; }
  __device__ static int warp() { return threadIdx.x / warp_size; }
  __device__ bool is_diagonal() const { return rows_.group == columns_.group; }
  __device__ int index(const LoneGroup<T>& own, int i) const { return i * mail_.groups + own.group; }
  __device__ int bundles() const { return (columns_.size() + together - 1) / together; }
  __device__ static T& number(int place) { return shared_memory<T>()[place]; }
  __device__ T* column_sums() const { return &number(Task::numbers + 6 * mail_.length); }
  __device__ T* outside(int j) const { return &task_.spare(blockIdx.x, 0, j); }
  __device__ int room_for_sums() const { return 3 * lone_warps * height_ <= task_.room ? lone_warps * height_ : 0; }
  __device__ T* column(int j) const {
    return j < first_inside_ ? outside(j) : shared_memory<T>() + (origin_ + j * height_);
  }
  __device__ T* row_sums() const {
    return (room_for_sums() > 0 ? &number(task_.before_room()) : outside(mail_.length)) - top_;
  }

  /// The last columns lie in shared memory, since they are the last to be finished.
  __device__ void share_out_room() {
    top_ = rows_.first;
    height_ = max(rows_.size(), 1);
    first_inside_ = max(columns_.first, columns_.end - (task_.room - room_for_sums()) / height_);
    origin_ = task_.before_room() + room_for_sums() - first_inside_ * height_ - top_;
  }
  template <class F> __device__ void for_each_entry_from(int first_column, F f) const {
    for (int j = first_column + warp(); j < columns_.end; j += lone_warps) {
#pragma unroll 4
      for (int i = rows_.first + lane(); i < rows_.end; i += warp_size) f(i, j);
    }
  }
  __device__ void take_more_inside() {
    for_each_entry_from(first_inside_, [&](int i, int j) { outside(j)[i] = column(j)[i]; });
    __syncthreads();
    share_out_room();
    for_each_entry_from(first_inside_, [&](int i, int j) { column(j)[i] = outside(j)[i]; });
    __syncthreads();
  }

  /// Applies v and w, and leaves the parts of A·t and of tᴴ·A·t.
  __device__ void pass(bool is_backwards) {
    constexpr int span = deepest * warp_size;
    const int spans = warp() < bundles() ? (rows_.size() + span - 1) / span : 0;
    R form = 0;
#pragma unroll 1
    for (int k = 0; k < spans; ++k) {
      const int top = rows_.first + (is_backwards ? spans - 1 - k : k) * span;
      form += pass_over<deepest>(top, k == 0, is_backwards);
    }
    form = warp_sum(form);
    if (lane() == 0) number(Task::warp_forms + warp()) = is_diagonal() ? form : 2 * form;
  }

  template <int depth> __device__ R pass_over(int top, bool is_first, bool is_backwards) const {
    if constexpr (depth > 1) {
      if (rows_.end - top <= (depth - 1) * warp_size) return pass_over<depth - 1>(top, is_first, is_backwards);
    }
    const auto for_each_row = [&](auto f) {
#pragma unroll
      for (int d = 0; d < depth; ++d) {
        const int i = top + lane() + d * warp_size;
        if (d < depth - 1 || i < rows_.end) f(d, i);
      }
    };
    T v[depth] = {}, w[depth] = {}, t[depth] = {}, sums[depth] = {};
    for_each_row([&](int d, int i) { v[d] = rows_.v(i), w[d] = rows_.w(i), t[d] = rows_.t(i); });
#pragma unroll 1
    for (int bundle = warp(); bundle < bundles(); bundle += lone_warps) {
      const int start = columns_.first + (is_backwards ? bundles() - 1 - bundle : bundle) * together;
      T entries[together][depth], products[together] = {};
#pragma unroll
      for (int k = 0; k < together; ++k) {
        const T* const from = column(min(start + k, columns_.end - 1));
        for_each_row([&](int d, int i) { entries[k][d] = from[i]; });
      }
#pragma unroll
      for (int k = 0; k < together; ++k) {
        const int j = min(start + k, columns_.end - 1);
        const T own_v = conj(columns_.v(j)), own_w = conj(columns_.w(j)), own_t = j == start + k ? columns_.t(j) : T(0);
        for_each_row([&](int d, int) {
          const T entry = entries[k][d] = entries[k][d] - v[d] * own_w - w[d] * own_v;
          products[k] += conj(entry) * t[d];
          sums[d] += entry * own_t;
        });
      }
#pragma unroll
      for (int k = 0; k < together; ++k) {
        T* const to = column(start + k);
        if (start + k < columns_.end) for_each_row([&](int d, int i) { to[i] = entries[k][d]; });
      }
      const T sum = sum_to_groups(products);
      const int j = start + lane() / (warp_size / together);
      if (lane() % (warp_size / together) == 0 && j < columns_.end)
        column_sums()[j] = is_first ? sum : column_sums()[j] + sum;
    }
    R form = 0;
    for_each_row([&](int d, int i) {
      row_sums()[warp() * height_ + i] = sums[d];
      form += real(conj(t[d]) * sums[d]);
    });
    return form;
  }

  /// f(the rows or the columns, an index among them, whether they are the rows).
  template <class F> __device__ void for_each_index(F f) const {
#pragma unroll 1
    for (int k = threadIdx.x; k < rows_.size() + (is_diagonal() ? 0 : columns_.size()); k += lone_threads) {
      const bool is_row = k < rows_.size();
      const LoneGroup<T> own = is_row ? rows_ : columns_;
      f(own, own.first + (is_row ? k : k - rows_.size()), is_row);
    }
  }

  __device__ void post(int step) const {
    const auto post_number = [&](int slot, T value) {
      if (lane() == 0) mail_.post(step, slot, value), mail_.recycle(step, slot);
    };
    if (warp() == lone_warps - 1)
      post_number(mail_.form(blockIdx.x), warp_sum<lone_warps>(real(number(Task::warp_forms + lane() % lone_warps))));
    if (warp() == lone_warps - 2 && is_diagonal()) {
      R squares = 0;
      for (int i = rows_.first + lane(); i < rows_.end; i += warp_size) squares += abs_squared(rows_.t(i));
      post_number(mail_.squares(rows_.group), warp_sum(squares));
      post_number(mail_.head(rows_.group), rows_.group == pivot_group_ ? number(Task::head) : T(0));
    }
    for_each_index([&](const LoneGroup<T>& own, int i, bool is_row) {
      T sums[2] = {!is_row && rows_.size() > 0 ? column_sums()[i] : T(0), 0};
#pragma unroll
      for (int k = 0; k < lone_warps; ++k) sums[k % 2] += is_row && k < bundles() ? row_sums()[k * height_ + i] : T(0);
      const int other = is_row ? columns_.group : rows_.group;
      mail_.post(step, mail_.product(own.group, other) + i, sums[0] + sums[1]);
      if (other == pivot_group_)
        mail_.post(step, mail_.pivot_column(own.group) + i, is_row ? column(pivot_)[i] : conj(column(i)[pivot_]));
      mail_.recycle(step, mail_.product(own.group, other) + i);
      if (is_diagonal()) mail_.recycle(step, mail_.pivot_column(own.group) + i);
    });
    mail_.finish_recycling(step);
  }

  /// w := A·t, and v := the pivot's column.
  __device__ void collect(int step) const {
    for_each_index([&](const LoneGroup<T>& own, int i, bool) {
      // Backwards from the pivot's column, which so has a fixed place.
      T parts[LoneMail<T>::most_groups + 1], sums[2] = {};
      mail_.collect(step, mail_.pivot_column(own.group) + i, -mail_.length, mail_.groups + 1, parts);
#pragma unroll
      for (int k = 1; k <= LoneMail<T>::most_groups; ++k) sums[k % 2] += parts[k];
      own.v(i) = parts[0];
      own.w(i) = sums[0] + sums[1];
    });
    constexpr int half = warp_size / 2;
    const int place = lane() % half;
    const bool is_upper = lane() >= half;
    const auto sum_of_half = [&](int slot, bool exists) {
      T part[1];
      mail_.collect(step, slot, 0, exists ? 1 : 0, part);
      return warp_sum<half>(part[0]);
    };
    if (warp() == lone_warps - 1) {
      T parts[4];
      mail_.collect(step, mail_.form(lane()), warp_size * mail_.number_stride,
                    (mail_.blocks() - lane() + warp_size - 1) / warp_size, parts);
      const R form = warp_sum(real(parts[0] + parts[1] + parts[2] + parts[3]));
      if (lane() == 0) number(Task::form) = form;
    } else if (warp() == lone_warps - 2) {
      const T sum = sum_of_half(is_upper ? mail_.head(place) : mail_.squares(place), place < mail_.groups);
      const Reflector<T> h(shuffle(sum, half), real(shuffle(sum, 0)));
      if (lane() == 0) number(Task::beta) = h.beta, number(Task::scale) = h.scale, number(Task::tau) = h.tau;
    } else if (warp() == lone_warps - 3) {
      const T sum = sum_of_half(mail_.product(pivot_group_, is_upper ? mail_.groups : place) + pivot_,
                                place < (is_upper ? 1 : mail_.groups));
      if (place == 0) number(is_upper ? Task::pivot_entry : Task::pivot_product) = sum;
    }
  }

  /// v := the reflector u = e + scale·t, w := τ·A·u − γ·u, and t := the pivot's column after both.
  __device__ void advance(int step) {
    const T scale = number(Task::scale), product = scale * number(Task::pivot_product);
    const R tau = real(number(Task::tau)), corner = real(number(Task::pivot_entry)), u_pivot = tau != 0 ? 1 : 0;
    const R gamma = (corner + 2 * real(product) + abs_squared(scale) * real(number(Task::form))) * tau * tau / 2;
    const T w_pivot = (product + T(corner)) * tau - T(gamma);
    if (blockIdx.x == 0 && threadIdx.x == lone_threads - 1) {
      task_.band(0, step, 0) = corner - 2 * real(w_pivot);
      task_.band(0, step, 1) = 0;
      if (step > 0) task_.band(0, step - 1, 1) = number(Task::beta);
    }
    for_each_index([&](const LoneGroup<T>& own, int i, bool) {
      const int row = index(own, i);
      const T pivot_column = own.v(i);
      const T u = own.v(i) = row == step ? T(u_pivot) : own.t(i) * scale;
      const T w = own.w(i) = (pivot_column + scale * own.w(i)) * tau - u * gamma;
      const T entry = pivot_column - u * conj(w_pivot) - w * u_pivot;
      own.t(i) = row > step + 1 ? entry : T(0);
      if (row == step + 1) number(Task::head) = entry;
      if (step > 0 && is_diagonal()) task_.v(0, row, step - 1) = u;
    });
    rows_.first += rows_.group == pivot_group_ ? 1 : 0;
    columns_.first += columns_.group == pivot_group_ ? 1 : 0;
    if (++pivot_group_ == mail_.groups) pivot_group_ = 0, ++pivot_;
  }

  const Task& task_;
  const LoneMail<T>& mail_;
  LoneGroup<T> rows_, columns_;
  int top_ = 0, height_ = 0, first_inside_ = 0;  ///< the rows and columns in shared memory
  int origin_ = 0;                               ///< where the entry (0, 0) would lie there
  int pivot_group_ = 0, pivot_ = 0;
};

template <class T>
__global__ __launch_bounds__(lone_threads, 1) void lone_hetd2_kernel(const __grid_constant__ LoneReduction<T> task) {
  LoneBlock<T>(task).reduce();
}

template <class T> LoneMail<T> mail_for(Index order, int groups) {
  return {groups, static_cast<int>(round_up(ceil_div(order, groups), 8))};
}

/// Blocks with fewer rows would mostly wait for each other.
template <class T> int most_groups(Index order) { return std::clamp<Index>(order / 24, 1, LoneMail<T>::most_groups); }

}  // namespace

template <class T> Index lone_hetrd_bytes(Index order) {
  Index most = 0;
  for (int groups = 1; groups <= most_groups<T>(order); ++groups) {
    const LoneMail<T> mail = mail_for<T>(order, groups);
    most = std::max(most, packed_bytes<Real<T>>(1, mail.size()) +
                              packed_bytes<T>(mail.blocks(), mail.length, mail.length + lone_warps));
  }
  return most;
}

template <class T> bool try_lone_hetrd(Gpu& gpu, Packed<T> a, Packed<T> v, Packed<T> band, PackedScratch scratch) {
  LoneReduction<T> task{a, v, band, mail_for<T>(a.rows, most_groups<T>(a.rows))};
  LoneMail<T>& mail = task.mail;
  while (mail.blocks() > gpu.properties().multiprocessors) mail = mail_for<T>(a.rows, mail.groups - 1);
  task.room = std::min<Index>(gpu.properties().shared_bytes / Index{sizeof(T)} - task.before_room(),
                              mail.length * (mail.length + 3 * lone_warps));
  if (task.room < 0) return false;
  const Packed<Real<T>> slots = scratch.take<Real<T>>(mail.size());
  fill_bytes(gpu, slots, 0xff);
  mail.slots = slots.data;
  task.spare = PackedScratch{scratch.memory, mail.blocks()}.take<T>(mail.length, mail.length + lone_warps);
  allow_shared_memory(gpu, lone_hetd2_kernel<T>);
  void* addresses[] = {&task};
  check(cudaLaunchCooperativeKernel(lone_hetd2_kernel<T>, mail.blocks(), lone_threads, addresses,
                                    (task.before_room() + task.room) * sizeof(T), gpu.stream()),
        "cudaLaunchCooperativeKernel");
  return true;
}

#define INSTANTIATE(T)                       \
  template Index lone_hetrd_bytes<T>(Index); \
  template bool try_lone_hetrd(Gpu&, Packed<T>, Packed<T>, Packed<T>, PackedScratch);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core::batched
