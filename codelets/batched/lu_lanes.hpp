// Lu for tiny members on a CPU. Their loops are too short for the vector units, so each lane takes a member.
#pragma once

#include <array>
#include <vector>

#include "codelets/batched/cpu_team.hpp"
#include "codelets/batched/lu_member.hpp"

namespace starla::core::batched {

/// Eliminates in [A·C | I | B], which also gives the exact condition number. It settles only the members whose rows are
/// even, and whose results need no warning and no refinement. LuMember takes the others.
template <class T> class LuLanes {
  using R = Real<T>;

 public:
  static constexpr int lanes = 64 / sizeof(R);
  template <class U> using ForLanes = std::array<U, lanes>;

  static bool suits(const Lu<T>& method, const LuOperands<T>& all) {
    constexpr int largest_order = 20;
    return method.order <= largest_order && method.columns <= 2 * largest_order && all.factors.shape.rows == 0;
  }

  LuLanes(const Lu<T>& method, const LuOperands<T>& all)
      : limits_(method.limits),
        all_(all),
        n_(method.order),
        sides_(static_cast<int>(all.b.shape.cols)),
        width_(2 * n_ + sides_),
        entries_(2 * n_ * width_),
        c_(n_) {}

  /// Takes the members from `first` on, and tells for each lane whether its results and its verdict are written.
  ForLanes<int> run(Index first) {
    const int count = static_cast<int>(std::min<Index>(lanes, all_.a.count - first));
    for (int l = 0; l < lanes; ++l) read(l, first + std::min(l, count - 1));

    swaps_.fill(0);
    equilibrate();
    for (int k = 0; k < n_; ++k) eliminate(k);
    substitute();
    for (int j = 0; j < sides_; ++j) judge_solution(j);
    for (int l = 0; l < count; ++l) stands_[l] = stands_[l] != 0 && write(l, first + l);
    return stands_;
  }

 private:
  /// One entry of each lane's member.
  struct alignas(64) Entry {
    R parts[is_complex<T> ? 2 : 1][lanes];

    T operator[](int l) const { return convert<T>(Complex<R>(parts[0][l], parts[is_complex<T> ? 1 : 0][l])); }
    void set(int l, T x) { parts[is_complex<T> ? 1 : 0][l] = imag(x), parts[0][l] = real(x); }
  };

  template <class F> static void each(F f) { CpuTeam().for_each(lanes, f); }

  Entry& at(int i, int j) { return entries_[i * width_ + j]; }
  /// A and B as they were, in the same columns.
  Entry& given(int i, int j) { return at(n_ + i, j); }

  void read(int l, Index k) {
    const Strided<const T> a = all_.a[k], b = all_.b[k];
    for (int i = 0; i < n_; ++i) {
      for (int j = 0; j < n_; ++j) given(i, j).set(l, a(i, j));
      for (int j = 0; j < sides_; ++j) given(i, 2 * n_ + j).set(l, b(i, j));
    }
  }

  /// The largest magnitude, or with `adds` their sum, along so many entries.
  template <bool adds, class F> static ForLanes<R> size_of(int count, F entry) {
    ForLanes<R> size{};
    for (int k = 0; k < count; ++k) {
      const Entry& own = entry(k);
      each([&](int l) { size[l] = adds ? size[l] + abs1(own[l]) : larger(size[l], abs1(own[l])); });
    }
    return size;
  }

  /// Whether the largest of so many sizes is within the ratio of the least.
  template <class F> ForLanes<int> are_even(F sizes) const {
    ForLanes<R> least = sizes(0), largest = least;
    for (int k = 1; k < n_; ++k) {
      const ForLanes<R> own = sizes(k);
      each([&](int l) { least[l] = smaller(least[l], own[l]), largest[l] = larger(largest[l], own[l]); });
    }
    ForLanes<int> is_even;
    each([&](int l) { is_even[l] = largest[l] <= static_cast<R>(limits_.even_ratio) * least[l]; });
    return is_even;
  }

  void equilibrate() {
    stands_ = are_even([&](int i) { return size_of<false>(n_, [&](int j) -> Entry& { return given(i, j); }); });
    norm_ = {};
    for (int j = 0; j < n_; ++j) {
      const ForLanes<R> largest = size_of<false>(n_, [&](int i) -> Entry& { return given(i, j); });
      each([&](int l) { c_[j][l] = scale_for(largest[l]); });
      for (int i = 0; i < n_; ++i)
        each([&](int l) { at(i, j).set(l, given(i, j)[l] * c_[j][l]), at(i, n_ + j).set(l, T(i == j ? 1 : 0)); });
      const ForLanes<R> sum = size_of<true>(n_, [&](int i) -> Entry& { return at(i, j); });
      each([&](int l) { norm_[l] = larger(norm_[l], sum[l]); });
    }
    for (int i = 0; i < n_; ++i) std::copy_n(&given(i, n_) + n_, sides_, &at(i, n_) + n_);
  }

  void eliminate(int k) {
    ForLanes<R> largest{}, pivots;
    pivots.fill(static_cast<R>(k));
    for (int i = k; i < n_; ++i) {
      each([&](int l) {
        pivots[l] = abs1(at(i, k)[l]) > largest[l] ? static_cast<R>(i) : pivots[l];
        largest[l] = larger(largest[l], abs1(at(i, k)[l]));
      });
    }
    for (int l = 0; l < lanes; ++l) swaps_[l] += pivots[l] != static_cast<R>(k) ? 1 : 0;
    for (int i = k + 1; i < n_; ++i) {
      for (int j = k; j < width_; ++j) {
        each([&](int l) {
          const T upper = at(k, j)[l], lower = at(i, j)[l];
          at(k, j).set(l, choose(pivots[l] == static_cast<R>(i), lower, upper));
          at(i, j).set(l, choose(pivots[l] == static_cast<R>(i), upper, lower));
        });
      }
    }
    const ForLanes<R> growth = size_of<false>(n_ - k, [&](int j) -> Entry& { return at(k, k + j); });
    each([&](int l) { stands_[l] &= growth[l] <= static_cast<R>(limits_.growth); });
    for (int i = k + 1; i < n_; ++i) {
      each([&](int l) { at(i, k).set(l, divided(at(i, k)[l], at(k, k)[l], inverse_of(at(k, k)[l]))); });
      subtract_row(i, k, k + 1);
    }
  }

  static T choose(bool condition, T a, T b) {
    return convert<T>(Complex<R>(condition ? real(a) : real(b), condition ? imag(a) : imag(b)));
  }

  /// Takes at(i, k) times row k from row i, from a column on.
  void subtract_row(int i, int k, int first) {
    const Entry factor = at(i, k);
    for (int j = first; j < width_; ++j)
      each([&](int l) { at(i, j).set(l, multiply_add(-factor[l], at(k, j)[l], at(i, j)[l])); });
  }

  /// Leaves A⁻¹ and X in their columns. An entry that is not finite, or a zero pivot, spoils the condition number.
  void substitute() {
    for (int k = n_ - 1; k >= 0; --k) {
      Entry inverse;
      each([&](int l) { inverse.set(l, inverse_of(at(k, k)[l])), stands_[l] &= abs1(at(k, k)[l]) > 0; });
      for (int j = n_; j < width_; ++j) each([&](int l) { at(k, j).set(l, at(k, j)[l] * inverse[l]); });
      for (int i = 0; i < k; ++i) subtract_row(i, k, n_);
    }
    const ForLanes<int> is_even = are_even([&](int j) { return c_[j]; });
    const auto warning = static_cast<R>(limits_.warning_rcond), trusted = static_cast<R>(limits_.trusted_rcond);
    for (int j = n_; j < width_; ++j) {
      const ForLanes<R> sum = size_of<true>(n_, [&](int i) -> Entry& { return at(i, j); });
      if (j < 2 * n_)
        each([&](int l) { stands_[l] &= norm_[l] * sum[l] * (is_even[l] != 0 ? warning : trusted) <= 1; });
      for (int i = 0; i < n_; ++i) each([&](int l) { at(i, j).set(l, at(i, j)[l] * c_[i][l]); });
    }
  }

  void judge_solution(int side) {
    const int j = 2 * n_ + side;
    for (int i = 0; i < n_; ++i) {
      Entry residual = given(i, j);
      ForLanes<R> terms;
      each([&](int l) { terms[l] = abs1(residual[l]); });
      for (int k = 0; k < n_; ++k) {
        each([&](int l) {
          residual.set(l, multiply_add(-given(i, k)[l], at(k, j)[l], residual[l]));
          terms[l] += abs1(given(i, k)[l]) * abs1(at(k, j)[l]);
        });
      }
      each([&](int l) { stands_[l] &= abs1(residual[l]) <= static_cast<R>(limits_.backward_error) * terms[l]; });
    }
  }

  /// It fails for results beyond the range.
  bool write(int l, Index k) {
    bool is_in_range = true;
    const Strided<T> x = all_.x[k];
    for (int j = 0; j < all_.x.shape.cols; ++j) {
      for (int i = 0; i < n_; ++i) is_in_range &= is_finite(x(i, j) = at(i, (sides_ > 0 ? 2 * n_ : n_) + j)[l]);
    }
    if (all_.signs.shape.rows > 0) {
      Wide<T> determinant = swaps_[l] % 2 == 0 ? 1 : -1;
      for (int i = 0; i < n_; ++i) {
        determinant = determinant * (widen(at(i, i)[l]) / double{c_[i][l]});
        is_in_range &= std::isnormal(abs_squared(determinant));
      }
      const double size = std::sqrt(abs_squared(determinant));
      all_.signs[k](0) = convert<T>(determinant / size);
      all_.logarithms[k](0) = std::log(size);
    }
    all_.verdicts[k] = {};
    return is_in_range;
  }

  const LuLimits& limits_;
  const LuOperands<T>& all_;
  int n_, sides_, width_;
  std::vector<Entry> entries_;
  std::vector<ForLanes<R>> c_;
  ForLanes<R> norm_{};
  ForLanes<int> stands_{}, swaps_{};
};

}  // namespace starla::core::batched
