// Reduces one matrix with the whole GPU. A block has the entries in the rows of one group and the columns of another,
// which also stand for their mirror image, and keeps as many as it can in shared memory. One pass applies a reflector
// from both sides, and multiplies the matrix by the tail of the next one before that is scaled. So a column costs one
// exchange of numbers.
#include "codelets/batched/team.hpp"
#include "codelets/batched_spectra/crew.cuh"
#include "codelets/batched_spectra/lone_mail.cuh"
#include "codelets/batched_spectra/stages.hpp"
#include "codelets/batched_spectra/steps.cuh"
#include "codelets/qr/reflector.hpp"

namespace starla::core::batched {
namespace {

constexpr int lone_warps = 16, lone_threads = lone_warps * warp_size;

template <class T> struct LoneReduction {
  /// A thread has so many rows of so many columns in flight.
  static constexpr int deepest = sizeof(T) > 8 ? 2 : 4, together = sizeof(T) < 8 ? 8 : 4;
  static constexpr int longest_span = deepest * warp_size;
  /// Places in shared memory: the numbers that all threads need, the warps' sums over their rows, and the vectors.
  enum { beta, scale, tau, form, pivot_product, pivot_entry, head, warp_forms = 8 };
  static constexpr int row_sums = warp_forms + lone_warps, vectors = row_sums + lone_warps * longest_span;

  LoneReduction(int order, int groups)
      : length(round_up(ceil_div(order, groups), 8)), mail{groups, static_cast<int>(ceil_div(length, warp_size))} {}

  int length;  ///< of a group, or a little more
  LoneMail<T> mail;
  int column_sums = vectors + 6 * length;
  int inside = column_sums + static_cast<int>(ceil_div(length, longest_span)) * length;
  int room = 0;  ///< for the entries that lie inside
  Packed<T> a, v, band, outside;
};

/// The compiler would merge this offset with the constant ones after it, and so compute each address anew.
__device__ int opaque(int offset) {
  asm("" : "+r"(offset));
  return offset;
}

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
  static constexpr int together = Task::together;

 public:
  __device__ explicit LoneBlock(const Task& task) : task_(task), mail_(task.mail) {
    int row_group = 0, column_group = blockIdx.x;
    while (column_group > row_group) column_group -= ++row_group;
    const auto group = [&](int number, int place) {
      return LoneGroup<T>{number, 0, (task.a.rows - number + mail_.groups - 1) / mail_.groups, place};
    };
    rows_ = group(row_group, Task::vectors);
    columns_ = group(column_group, Task::vectors + (row_group == column_group ? 0 : 3 * task.length));
  }

  __device__ void reduce() {
    for (int i = threadIdx.x; i < task_.inside; i += lone_threads) number(i) = 0;
    for_each_entry_from(0, [&](int i, int j) {
      outside(j)[i] = j < columns_.end ? task_.a(0, index(rows_, i), index(columns_, j)) : T(0);
    });
#pragma unroll 1
    for (int step = 0; step < task_.a.rows; ++step) {
      __syncthreads();
      if (step == 0 || rows_.first >= top_ + 8) rearrange();
      if (warp() == lone_warps - 1 && is_diagonal()) post_head_and_tail(step);
      // The turns of direction find some entries still in the cache.
      pass<Task::deepest>(step % 2 != 0);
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
  __device__ static T& number(int place) { return shared_memory<T>()[place]; }
  __device__ bool is_diagonal() const { return rows_.group == columns_.group; }
  __device__ int index(const LoneGroup<T>& own, int i) const { return i * mail_.groups + own.group; }
  /// The columns go in whole bundles, of which some may be finished, or lie beyond the matrix.
  __device__ int first_column() const { return columns_.first & -together; }
  __device__ int end_of_columns() const { return (columns_.end + together - 1) & -together; }
  __device__ T* outside(int j) const { return task_.outside.data + (blockIdx.x * task_.length + j) * task_.length; }
  __device__ T* inside(int j) const { return &number(origin_ + j * height_); }
  __device__ T entry(int i, int j) const { return j < first_inside_ ? outside(j)[i] : inside(j)[i]; }

  template <class F> __device__ void for_each_entry_from(int first, F f) const {
#pragma unroll 1
    for (int j = first + warp(); j < end_of_columns(); j += lone_warps) {
#pragma unroll 2
      for (int i = rows_.first + lane(); i < rows_.end; i += warp_size) f(i, j);
    }
  }

  /// Drops the finished rows. The last columns lie in shared memory, since they are the last to be finished. A warp
  /// gets a span of the rows, and in it a slice of the columns.
  __device__ void rearrange() {
    for_each_entry_from(first_inside_, [&](int i, int j) { outside(j)[i] = inside(j)[i]; });
    __syncthreads();
    top_ = rows_.first;
    height_ = max(rows_.size(), 1);
    first_inside_ = max(first_column(), end_of_columns() - (task_.room / height_ & -together));
    origin_ = task_.inside - first_inside_ * height_ - top_;
    spans_ = (height_ + Task::longest_span - 1) / Task::longest_span;
    span_length_ = ((height_ - 1) / (spans_ * warp_size) + 1) * warp_size;
    slices_ = lone_warps / spans_;
    span_ = warp() / slices_;
    for_each_entry_from(first_inside_, [&](int i, int j) { inside(j)[i] = outside(j)[i]; });
    __syncthreads();
  }

  /// Applies v and w, and leaves the parts of A·t and of tᴴ·A·t. A finished row or column has no entry in t.
  template <int depth> __device__ void pass(bool is_backwards) const {
    if constexpr (depth > 1) {
      if (span_length_ < depth * warp_size) return pass<depth - 1>(is_backwards);
    }
    const int slice = warp() - span_ * slices_, row = top_ + span_ * span_length_ + lane();
    const auto for_each_row = [&](auto f) {
#pragma unroll
      for (int d = 0; d < depth; ++d) {
        if (row + d * warp_size < rows_.end) f(d, d * warp_size);
      }
    };
    T v[depth] = {}, w[depth] = {}, t[depth] = {}, sums[depth] = {}, entries[together][depth] = {};
    for_each_row([&](int d, int i) { v[d] = rows_.v(row + i), w[d] = rows_.w(row + i), t[d] = rows_.t(row + i); });
    const auto update = [&](int j, T* memory, int first, int ld) {
      T products[together] = {};
      T* places[together];
#pragma unroll
      for (int k = 0; k < together; ++k) {
        places[k] = memory + opaque(first + k * ld);
        for_each_row([&](int d, int i) { entries[k][d] = places[k][i]; });
      }
#pragma unroll
      for (int k = 0; k < together; ++k) {
        const T own_v = conj(columns_.v(j + k)), own_w = conj(columns_.w(j + k)), own_t = columns_.t(j + k);
#pragma unroll
        for (int d = 0; d < depth; ++d) {
          const T entry = entries[k][d] = multiply_add(-w[d], own_v, multiply_add(-v[d], own_w, entries[k][d]));
          products[k] = multiply_add(conj(entry), t[d], products[k]);
          sums[d] = multiply_add(entry, own_t, sums[d]);
        }
      }
#pragma unroll
      for (int k = 0; k < together; ++k) for_each_row([&](int d, int i) { places[k][i] = entries[k][d]; });
      constexpr int lanes = warp_size / together;
      const T sum = sum_to_groups(products);
      if (lane() % lanes == 0) number(task_.column_sums + span_ * task_.length + j + lane() / lanes) = sum;
    };
    int j = span_ < spans_ ? first_column() + slice * together : end_of_columns();
#pragma unroll 1
    for (; j < first_inside_; j += slices_ * together) {
      const int turned = is_backwards ? first_column() + first_inside_ - together - j : j;
      update(turned, task_.outside.data, (blockIdx.x * task_.length + turned) * task_.length + row, task_.length);
    }
#pragma unroll 1
    for (; j < end_of_columns(); j += slices_ * together)
      update(j, shared_memory<T>(), origin_ + j * height_ + row, height_);
    R form = 0;
    for_each_row([&](int d, int i) {
      number(Task::row_sums + slice * height_ + row - top_ + i) = sums[d];
      form += real(conj(t[d]) * sums[d]);
    });
    form = warp_sum(form);
    if (lane() == 0) number(Task::warp_forms + warp()) = is_diagonal() ? form : 2 * form;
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

  __device__ void post_number(int step, int slot, T value) const {
    if (lane() == 0) mail_.post(step, slot, value), mail_.recycle(step, slot);
  }

  /// This goes ahead of the pass, so that the reflector is ready when the products arrive.
  __device__ void post_head_and_tail(int step) const {
    R squares = 0;
#pragma unroll 2
    for (int i = rows_.first + lane(); i < rows_.end; i += warp_size) squares += abs_squared(rows_.t(i));
    post_number(step, mail_.squares(rows_.group), warp_sum(squares));
    post_number(step, mail_.head(rows_.group), rows_.group == pivot_group_ ? number(Task::head) : T(0));
  }

  __device__ void post(int step) const {
    if (warp() == lone_warps - 1) {
      const R form = warp_sum<lone_warps>(real(number(Task::warp_forms + lane() % lone_warps)));
      post_number(step, mail_.form(blockIdx.x), form);
    }
    for_each_index([&](const LoneGroup<T>& own, int i, bool is_row) {
      const int other = is_row ? columns_.group : rows_.group, slot = mail_.product(own.group, other, i);
      const T pivot_column = other == pivot_group_ ? entry(is_row ? i : pivot_, is_row ? pivot_ : i) : T(0);
      const T* const parts = &number(is_row ? Task::row_sums + i - top_ : task_.column_sums + i);
      const int count = is_row ? slices_ : spans_, stride = is_row ? height_ : task_.length;
      T sums[4] = {};
#pragma unroll
      for (int k = 0; k < lone_warps; ++k) sums[k % 4] += k < count ? parts[k * stride] : T(0);
      mail_.post(step, slot, (sums[0] + sums[1]) + (sums[2] + sums[3]));
      if (other == pivot_group_)
        mail_.post(step, mail_.pivot_column(own.group, i), is_row ? pivot_column : conj(pivot_column));
      mail_.recycle(step, slot);
      if (is_diagonal()) mail_.recycle(step, mail_.pivot_column(own.group, i));
    });
    mail_.finish_posting(step, warp() == lone_warps - 2);
  }

  /// w := A·t, and v := the pivot's column.
  __device__ void collect(int step) const {
    constexpr int lines = LoneMail<T>::lines;
    for_each_index([&](const LoneGroup<T>& own, int i, bool) {
      T parts[lines];
      mail_.collect(step, mail_.product(own.group, 0, i), parts);
#pragma unroll
      for (int k = 4; k < lines - 1; ++k) parts[k % 4] += parts[k];
      own.v(i) = parts[lines - 1];
      own.w(i) = (parts[0] + parts[1]) + (parts[2] + parts[3]);
    });
    T part[1];
    if (warp() == lone_warps - 1) {
      T parts[LoneMail<T>::form_lines];
      mail_.collect(step, mail_.form(lane()), parts);
      const R form = warp_sum(real((parts[0] + parts[1]) + (parts[2] + parts[3])));
      if (lane() == 0) number(Task::form) = form;
    } else if (warp() == lone_warps - 2) {
      mail_.collect(step, mail_.squares(lane()), part);
      const T sum = warp_sum<lines>(part[0]);
      const Reflector<T> h(shuffle(sum, lines), real(shuffle(sum, 0)));
      if (lane() == 0) number(Task::beta) = h.beta, number(Task::scale) = h.scale, number(Task::tau) = h.tau;
    } else if (warp() == lone_warps - 3) {
      mail_.collect(step, mail_.product(pivot_group_, lane() % lines, pivot_), part);
      const T sum = warp_sum<lines>(lane() < lines - 1 ? part[0] : T(0));
      if (lane() == lines - 1) number(Task::pivot_entry) = part[0], number(Task::pivot_product) = sum;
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
  int top_ = 0, height_ = 0, first_inside_ = task_.length;  ///< the rows and columns in shared memory
  int origin_ = 0;                                          ///< where the entry (0, 0) would lie there
  int spans_ = 0, span_length_ = 0, slices_ = 0, span_ = 0;
  int pivot_group_ = 0, pivot_ = 0;
};

template <class T>
__global__ __launch_bounds__(lone_threads, 1) void lone_hetd2_kernel(const __grid_constant__ LoneReduction<T> task) {
  LoneBlock<T>(task).reduce();
}

}  // namespace

template <class T> Index lone_hetrd_bytes(Index order) {
  Index most = 0;
  for (int groups = 1; groups <= LoneMail<T>::most_groups; ++groups) {
    const LoneReduction<T> task(order, groups);
    most = std::max(most, packed_bytes<Real<T>>(1, task.mail.ring * task.mail.step_size) +
                              packed_bytes<T>(task.mail.blocks(), task.length, task.length));
  }
  return most;
}

template <class T> bool try_lone_hetrd(Gpu& gpu, Packed<T> a, Packed<T> v, Packed<T> band, PackedScratch scratch) {
  LoneReduction<T> task(a.rows, LoneMail<T>::most_groups);
  while (task.mail.blocks() > gpu.properties().multiprocessors) task = {a.rows, task.mail.groups - 1};
  task.room =
      std::min<Index>(gpu.properties().shared_bytes / Index{sizeof(T)} - task.inside, task.length * task.length);
  if (task.room < 0 || task.length > lone_warps * task.longest_span) return false;
  task.a = a, task.v = v, task.band = band;
  const int slots = task.mail.ring * task.mail.step_size;
  task.mail.slots = scratch.take<Word<Real<T>>>(slots).data;
  task.outside = PackedScratch{scratch.memory, task.mail.blocks()}.take<T>(task.length, task.length);
  for_each_index(gpu, 1, slots, 1,
                 [mail = task.mail] __device__(int, int slot, int) { mail.slots[slot] = mail.first_content(slot); });
  allow_shared_memory(gpu, lone_hetd2_kernel<T>);
  void* addresses[] = {&task};
  check(cudaLaunchCooperativeKernel(lone_hetd2_kernel<T>, task.mail.blocks(), lone_threads, addresses,
                                    (task.inside + task.room) * sizeof(T), gpu.stream()),
        "cudaLaunchCooperativeKernel");
  return true;
}

#define INSTANTIATE(T)                       \
  template Index lone_hetrd_bytes<T>(Index); \
  template bool try_lone_hetrd(Gpu&, Packed<T>, Packed<T>, Packed<T>, PackedScratch);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core::batched
