// The steps of Lu for one member, which all its bodies share.
#pragma once

#include <numbers>

#include "codelets/batched/lu.hpp"
#include "codelets/batched/team.hpp"

namespace starla::core::batched {

template <class T> struct LuOperands {
  Verdict* verdicts;
  Stack<const T> a, b;
  Stack<T> x, factors;
  Stack<int> pivots;
  Stack<T> signs;
  Stack<double> logarithms;

  bool wants_x_alone() const { return x.shape.size() > 0 && factors.shape.rows == 0 && signs.shape.rows == 0; }
};

/// P·D·A·C = L·U, where D and C are diagonal and hold powers of two.
template <class T, class Team> class LuMember {
  using R = Real<T>;

 public:
  /// Of the vectors that it keeps beside the factors. The pivots come first.
  static int vector_bytes(int order) { return Carver::bytes_for<std::byte>(order * (2 * sizeof(int) + 4 * sizeof(R))); }

  STARLA_TEAM LuMember(const Team& team, const Lu<T>& method, const LuOperands<T>& all, Index k, Block<T> lu,
                       Carver vectors)
      : team_(team),
        limits_(method.limits),
        all_(all),
        k_(k),
        n_(method.order),
        lu_(lu),
        pivots_(vectors.take<int>(n_)),
        places_(vectors.take<int>(n_)),
        d_(vectors.take<R>(n_)),
        c_(vectors.take<R>(n_)),
        column_sums_(vectors.take<R>(n_)),
        sizes_(vectors.take<R>(n_)) {}

  /// All steps, where one team has the whole member. `slice` is memory for some columns.
  STARLA_TEAM void run(Block<T> slice) const {
    load(team_, all_.a[k_], lu_);
    equilibrate();
    team_.getrf(lu_, pivots_);
    if (!judge(slice.col_range(0, 1))) return;
    const int columns = static_cast<int>(all_.x.shape.cols);
    for (int first = 0; first < columns; first += slice.cols)
      solve(first, slice.col_range(0, columns - first < slice.cols ? columns - first : slice.cols));
  }

  /// Scales the copy of A. The largest entry of a row may be large for its column's sake, so uneven rows get two more
  /// sweeps, by their sums (Sinkhorn, 1964).
  STARLA_TEAM void equilibrate() const {
    team_.for_each(n_, [&](int i) { d_[i] = c_[i] = 1; });
    for (int sweep = 0; sweep < 3; ++sweep) {
      sweep == 0 ? team_.row_maxima(Op::none, lu_, sizes_) : team_.row_sums(Op::none, lu_, sizes_);
      const bool is_uneven = spread_of(sizes_).exceeds(sweep == 0 ? static_cast<R>(limits_.even_ratio) : 4);
      if (is_uneven) scale(Side::left);
      if (is_uneven || sweep == 0) {
        team_.row_maxima(Op::adjoint, lu_, sizes_);
        scale(Side::right);
      }
      if (!is_uneven) break;
    }
    team_.row_sums(Op::adjoint, lu_, column_sums_);
  }

  /// Gives the verdict on the factors and all results but X, and tells whether they stand. `x` is memory for a column.
  STARLA_TEAM bool judge(Block<T> x) const {
    const Verdict verdict = verdict_on(inspect_factors(), x);
    team_.once([&] { all_.verdicts[k_] = verdict; });
    if (verdict.kind >= Verdict::hard) return false;
    team_.find_places(n_, pivots_, places_);
    if (all_.signs.shape.rows > 0) write_determinant(verdict.pivot > 0);
    if (all_.factors.shape.rows > 0) write_factors();
    return true;
  }

  /// R := P·D·B for some columns of B, from this one on.
  STARLA_TEAM void load_right_sides(int first, Block<T> r) const {
    team_.for_each(n_, r.cols, !inverts() && all_.b[k_].is_by_rows(),
                   [&](int i, int j) { r(places_[i], j) = right_side(i, first + j) * d_[i]; });
  }

  /// Computes and refines those columns of X. With `is_substituted`, R has been through both triangles already.
  STARLA_TEAM void solve(int first, Block<T> r, bool is_substituted = false) const {
    constexpr int most_refinements = 3;
    const Strided<T> x = all_.x[k_].from({0, first});
    if (!is_substituted) load_right_sides(first, r);
    for (int step = 0;; ++step) {
      if (step > 0 || !is_substituted) substitute(Op::none, r);
      const bool overflows = team_.any_of(n_, r.cols, x.is_by_rows(), [&](int i, int j) {
        return !is_finite(x(i, j) = r(i, j) * c_[i] + (step > 0 ? x(i, j) : T(0)));
      });
      if (overflows) return give_up();
      if (step == most_refinements || (inverts() && !has_scaled_rows())) return;
      // Each equation is judged by the size of its own terms (Oettli and Prager, 1964).
      const auto is_inaccurate = [&](int i, int j, T product, R terms) {
        const T given = right_side(i, first + j), residual = given - product;
        r(places_[i], j) = residual * d_[i];
        return !(abs1(residual) <= static_cast<R>(limits_.backward_error) * (terms + abs1(given)));
      };
      if (!team_.any_of_product(n_, r.cols, all_.a[k_], Strided<const T>(x), is_inaccurate)) return;
    }
  }

 private:
  struct Findings {
    First not_finite, zero_pivot;
    Largest<R> norm, growth;
    Spread<R> column_scales;
    Factors<R> determinant;  ///< of the matrix whose columns have a 1-norm of 1

    STARLA_TEAM void operator+=(const Findings& other) {
      not_finite += other.not_finite, zero_pivot += other.zero_pivot, norm += other.norm, growth += other.growth;
      column_scales += other.column_scales, determinant += other.determinant;
    }
  };

  STARLA_TEAM bool inverts() const { return all_.b.shape.rows == 0; }
  STARLA_TEAM T right_side(int i, int j) const { return inverts() ? T(i == j ? 1 : 0) : all_.b[k_](i, j); }

  STARLA_TEAM Spread<R> spread_of(const R* sizes) const {
    return team_.template reduce<Spread<R>>(n_, [&](Spread<R>& sum, int i) { sum.add(sizes[i]); });
  }

  template <class F> STARLA_TEAM int first_with(F holds) const {
    return team_.template reduce<First>(n_, [&](First& first, int i) { first.add(i, holds(i)); }).number();
  }

  STARLA_TEAM bool has_scaled_rows() const {
    return first_with([&](int i) { return d_[i] != 1; }) > 0;
  }

  STARLA_TEAM void give_up() const {
    team_.once([&] { all_.verdicts[k_] = {Verdict::hard, n_}; });
  }

  /// Brings `sizes_` of the rows or of the columns to about 1.
  STARLA_TEAM void scale(Side side) const {
    R* const all = side == Side::left ? d_ : c_;
    team_.for_each(n_, [&](int i) { all[i] *= sizes_[i] = scale_for(sizes_[i]); });
    team_.assign(lu_, false, [&](int i, int j) { return lu_(i, j) * sizes_[side == Side::left ? i : j]; });
  }

  STARLA_TEAM void substitute(Op op, Block<T> x) const {
    const Triangle l{Uplo::lower, op, Diag::unit}, u{Uplo::upper, op};
    team_.trsm(op == Op::none ? l : u, lu_, x);
    team_.trsm(op == Op::none ? u : l, lu_, x);
  }

  STARLA_TEAM Findings inspect_factors() const {
    team_.row_maxima(Op::none, lu_, sizes_);
    return team_.template reduce<Findings>(n_, [&](Findings& sum, int k) {
      sum.not_finite.add(k, !is_finite(column_sums_[k]));
      sum.zero_pivot.add(k, abs1(lu_(k, k)) == 0);
      sum.norm += {column_sums_[k]};
      sum.growth += {is_finite(lu_(k, k)) && is_finite(d_[k] + c_[k]) ? sizes_[k] : std::numeric_limits<R>::infinity()};
      sum.column_scales.add(c_[k]);
      sum.determinant += {larger(std::fabs(real(lu_(k, k))), std::fabs(imag(lu_(k, k)))) / column_sums_[k]};
    });
  }

  STARLA_TEAM Verdict verdict_on(const Findings& found, Block<T> x) const {
    if (found.not_finite.number() > 0) return {Verdict::failed, found.not_finite.number()};
    const int zero_pivot = found.zero_pivot.number();
    const Verdict hard{Verdict::hard, zero_pivot > 0 ? zero_pivot : n_};
    const bool scales_rows = has_scaled_rows();
    // Scaling the rows may have taken a whole column to the end of the range.
    const bool may_underflow = scales_rows && found.column_scales.largest * std::numeric_limits<R>::min() > epsilon<T>;
    if (found.growth.value > limits_.growth || may_underflow) return hard;

    const bool is_uneven = scales_rows || found.column_scales.exceeds(static_cast<R>(limits_.even_ratio));
    const double enough = is_uneven ? limits_.trusted_rcond : limits_.warning_rcond;
    // The determinant bounds the smallest singular value, which often spares a small member the estimate.
    if (found.determinant.value > 2 * n_ * found.norm.value * enough) return {};
    const R rcond = zero_pivot > 0 ? 0 : 1 / (found.norm.value * inverse_norm(x));
    if (rcond >= enough) return {};
    if (is_uneven && may_have_better_scales()) return hard;

    const int pivot = zero_pivot > 0 ? zero_pivot : (rcond < limits_.epsilon ? lost_pivot() : 0);
    const bool solves = all_.x.shape.rows > 0;
    if (pivot == 0 || (zero_pivot == 0 && !solves && all_.signs.shape.rows == 0))
      return {rcond < limits_.warning_rcond ? Verdict::nearly_singular : Verdict::stands, 0, static_cast<float>(rcond)};
    if (zero_pivot > 0 && !solves && all_.signs.shape.rows > 0) return {Verdict::stands, pivot};
    if (zero_pivot == 0 && !limits_.may_refuse) return {Verdict::hard, pivot};
    return {solves ? Verdict::failed : Verdict::singular, pivot,
            zero_pivot > 0 ? 0 : static_cast<float>(limits_.epsilon)};
  }

  /// One step of Hager's method (1984). It is infinite after an overflow.
  STARLA_TEAM R inverse_norm(Block<T> x) const {
    team_.for_each(n_, [&](int i) { x(i) = probe_entry<R>(i); });
    substitute(Op::none, x);
    team_.for_each(n_, [&](int i) { x(i) = abs1(x(i)) == 0 ? T(1) : x(i) / abs1(x(i)); });
    substitute(Op::adjoint, x);
    const auto add = [&](Largest<R>& sum, int i) {
      sum += {is_finite(x(i)) ? abs1(x(i)) : std::numeric_limits<R>::infinity()};
    };
    return team_.template reduce<Largest<R>>(n_, add).value;
  }

  /// Scales can make a matrix look singular only through a block of tiny entries, which has at least about as many as
  /// a row (Frobenius and König). No scales help where a row or a column is zero.
  STARLA_TEAM bool may_have_better_scales() const {
    const Strided<const T> a = all_.a[k_];
    const int zero_line = first_with([&](int k) {
      bool has_row = false, has_column = false;
      for (int i = 0; i < n_; ++i) has_row |= abs1(a(k, i)) > 0, has_column |= abs1(a(i, k)) > 0;
      return !has_row || !has_column;
    });
    const auto count_tiny = [&](int& count, int i) {
      for (int j = 0; j < n_; ++j) count += abs1(a(i, j)) * d_[i] * c_[j] < R(0x1p-10) ? 1 : 0;
    };
    return zero_line == 0 && team_.template reduce<int>(n_, count_tiny) >= n_ - 1;
  }

  /// The rule of core::lost_pivot: the first pivot that has cancelled far more than the others, or 0.
  STARLA_TEAM int lost_pivot() const {
    R* const shares = sizes_;
    team_.for_each(n_, [&](int k) {
      R terms = abs1(lu_(k, k));
      for (int j = 0; j < k; ++j) terms += abs1(lu_(k, j)) * abs1(lu_(j, k));
      shares[k] = abs1(lu_(k, k)) / terms;
    });
    const auto root = static_cast<R>(std::sqrt(limits_.epsilon)), gap = 1 / std::sqrt(root);
    const auto under_gaps = team_.template reduce<Spread<R>>(n_, [&](Spread<R>& sum, int k) {
      bool has_gap = shares[k] <= 16 * root;
      for (int j = 0; j < n_; ++j) has_gap &= shares[j] <= shares[k] || shares[j] > gap * shares[k];
      if (has_gap) sum.add(shares[k]);
    });
    return under_gaps.largest == 0 ? 0 : first_with([&](int k) { return shares[k] <= under_gaps.least; });
  }

  STARLA_TEAM void write_determinant(bool is_zero) const {
    struct Determinant {
      double logarithm = 0, angle = 0;
      int sign = 1;
      STARLA_TEAM void operator+=(Determinant other) {
        logarithm += other.logarithm, angle += other.angle, sign *= other.sign;
      }
    };
    const auto found = team_.template reduce<Determinant>(n_, [&](Determinant& sum, int k) {
      const bool is_negative = real(lu_(k, k)) < 0;
      const Wide<T> pivot = widen(is_negative ? -lu_(k, k) : lu_(k, k));
      const double size = is_complex<T> ? std::hypot(real(pivot), imag(pivot)) : real(pivot);
      const int exponent = std::ilogb(d_[k]) + std::ilogb(c_[k]);
      sum += {std::log(size) - exponent * std::numbers::ln2, is_complex<T> ? std::atan2(imag(pivot), real(pivot)) : 0,
              is_negative == (pivots_[k] == k) ? -1 : 1};
    });
    team_.once([&] {
      const T phase = is_complex<T> ? convert<T>(Complex<double>(std::cos(found.angle), std::sin(found.angle))) : T(1);
      all_.signs[k_](0) = is_zero ? T(0) : phase * static_cast<R>(found.sign);
      all_.logarithms[k_](0) = is_zero ? -std::numeric_limits<double>::infinity() : found.logarithm;
    });
  }

  /// Those of A itself, with the same pivots.
  STARLA_TEAM void write_factors() const {
    R* const d = sizes_;
    team_.for_each(n_, [&](int i) { d[places_[i]] = d_[i], all_.pivots[k_](i) = pivots_[i]; });
    const Strided<T> factors = all_.factors[k_];
    const bool overflows = team_.any_of(n_, n_, factors.is_by_rows(), [&](int i, int j) {
      const R scale = i > j ? d[j] / d[i] : 1 / (d[i] * c_[j]);
      return !is_finite(factors(i, j) = lu_(i, j) * scale) || scale == 0;
    });
    if (overflows) give_up();
  }

  Team team_;
  const LuLimits& limits_;
  const LuOperands<T>& all_;
  Index k_;
  int n_;
  Block<T> lu_;
  int *pivots_, *places_;
  R *d_, *c_, *column_sums_, *sizes_;
};

}  // namespace starla::core::batched
