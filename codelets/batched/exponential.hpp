#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/device.hpp"
#include "codelets/batched/team.hpp"

namespace starla::core::batched {

/// X := exp(A) by scaling and squaring, with the squarings that each member needs itself. A member is hard if it needs
/// too many, or if X is not finite.
template <class T> struct Exponential {
  int order;
  int most_squarings;

  static constexpr auto name = "scaling-and-squaring";
  Cost cost() const { return arithmetic_cost<T>(volume(order, order, 6 * order + 24)); }
  Index scratch_bytes(const GpuProperties& gpu, Index count) const;
  void cpu(Verdict* verdicts, Stack<const T> a, Stack<T> x) const;
  /// For large members it waits once, to learn the number of squarings.
  void cuda(Gpu& gpu, Scratch scratch, Verdict* verdicts, Stack<const T> a, Stack<T> x) const;
};

/// The steps for one member. Taylor's polynomial of degree 18 takes five products (Bader, Blanes and Casas, 2019).
/// The squarings keep the diagonal apart, both as it is and as its distance from 1, so that neither rounds the other
/// away. The diagonal of a triangular member is computed again after each squaring (Al-Mohy and Higham, 2009).
template <class T> class ExponentialMember {
  using R = Real<T>;

 public:
  /// The memory holds five matrices side by side, and then the diagonals.
  static constexpr int matrices = 5, vectors = 5;
  STARLA_HD static int columns(int order) { return matrices * order + vectors; }

  STARLA_HD explicit ExponentialMember(Block<T> memory) : m_(memory) {}

  STARLA_HD Block<T> matrix(int k) const { return m_.col_range(k * m_.rows, m_.rows); }

  /// All steps, where one team has the whole member.
  template <class Team>
  STARLA_TEAM void run(const Team& team, Verdict& verdict, int most_squarings, Strided<const T> a, Strided<T> x) const {
    const int n = m_.rows;
    const auto multiply = [&](int left, int right, int to, bool adds) {
      team.gemm(matrix(left), matrix(right), matrix(to), adds);
    };
    load(team, a, matrix(0));
    for (int k = 1; k < 4; ++k) multiply(k < 3 ? 0 : 2, k - 1, k, false);
    for (const int k : {0, 3}) team.row_sums(Op::adjoint, matrix(k), column_sums(k));
    const int squarings = choose_squarings(team, verdict, most_squarings);
    if (squarings < 0) return;
    team.for_each(n, n, false, [&](int i, int j) { combine_powers(i, j, squarings); });
    multiply(0, 1, 2, true);
    team.for_each(n, n, false, [&](int i, int j) { combine_factors(i, j); });
    multiply(3, 2, 4, true);
    team.for_each(n, [&](int i) { split_diagonal(i); });
    for (int step = 0; step < squarings; ++step) {
      multiply(4, 4, 0, false);
      team.for_each(n, n, false, [&](int i, int j) { finish_square(i, j, step); });
    }
    if (team.any_of(n, n, x.is_by_rows(), [&](int i, int j) { return !is_finite(x(i, j) = entry(i, j, squarings)); }))
      team.once([&] { verdict.kind = Verdict::hard; });
  }

  /// Memory for those of matrix k, until the diagonals need it.
  STARLA_HD R* column_sums(int k) const { return reinterpret_cast<R*>(&vector(k, 0)); }

  /// From the column sums of A and A⁶ in the matrices 0 and 3, since the norms of powers of a nonnormal matrix are far
  /// under the powers of its norm (Al-Mohy and Higham, 2009). It gives the verdict, and −1 for a hard member.
  template <class Team> STARLA_TEAM int choose_squarings(const Team& team, Verdict& verdict, int most) const {
    const auto norm_of = [&](int k) -> double {
      const R* const sums = column_sums(k);
      const auto add = [&](Largest<R>& sum, int i) {
        sum += {is_finite(sums[i]) ? sums[i] : std::numeric_limits<R>::infinity()};
      };
      return team.template reduce<Largest<R>>(m_.rows, add).value;
    };
    double norm = norm_of(0), sixth = norm_of(3);
    int squarings = 0;
    for (; squarings <= most; ++squarings, norm /= 2, sixth /= 64) {
      // The rest of the series is about ‖A‖·‖A⁶‖³/19!, unless the norm makes the next terms larger. 19!·2⁻⁵³ is 13.5.
      const double growth = larger(norm / 20, 1.0);
      if (sixth * sixth * sixth * growth * growth * growth * growth <= 13.5) break;
    }
    team.once([&] { verdict = {squarings > most ? Verdict::hard : Verdict::stands}; });
    return squarings > most ? -1 : squarings;
  }

  /// Replaces the four powers by five sums of them, for A/2ˢ. The multiples of I are left out, so that the polynomial
  /// comes out as its distance from I.
  STARLA_HD void combine_powers(int i, int j, int squarings) const {
    const R h = R(1) / static_cast<R>(1 << squarings), cube = h * h * h;
    const T a = at(0, i, j) * h, a2 = at(1, i, j) * (h * h), a3 = at(2, i, j) * cube, a6 = at(3, i, j) * cube * cube;
    if (i == j) exponent(i) = a;
    const auto sum = [&](double c1, double c2, double c3, double c6) {
      return a6 * R(c6) + a3 * R(c3) + a2 * R(c2) + a * R(c1);
    };
    at(0, i, j) = sum(-0.10036558103014462001, -0.00802924648241156960, -0.00089213849804572995, 0);
    at(1, i, j) = sum(0, -0.09233646193671185927, -0.01693649390020817171, -0.00001400867981820361);
    at(2, i, j) = sum(-0.06764045190713819075, 0.06759613017704596460, 0.02955525704293155274, -0.00001391802575160607);
    at(3, i, j) = sum(1.68015813878906197182, 0.05717798464788655127, -0.00698210122488052084, 0.00003349750170860705);
    at(4, i, j) = sum(0.39784974949964507614, 1.36783778460411719922, 0.49828962252538267755, -0.00063789819459472330);
  }

  /// The last product is (p·I + M₃)·(q·I + M₂), where p·q = 1. This forms M₃, and adds the terms with p and q to M₄.
  STARLA_HD void combine_factors(int i, int j) const {
    constexpr double q = -0.09043168323908105619, p = 1 / q;
    const T right = at(2, i, j), left = at(3, i, j) + right, sum = at(4, i, j);
    at(3, i, j) = left;
    at(4, i, j) = sum + right * R(p) + left * R(q);
  }

  STARLA_HD void split_diagonal(int i) const {
    diagonal(i, 0) = T(1) + (distance(i, 0) = std::exchange(at(4, i, i), T(0)));
  }

  /// (D + N)² from N in matrix 4 and N² in matrix 0.
  STARLA_HD void finish_square(int i, int j, int step) const {
    const T own = diagonal(i, step), product = at(0, i, j);
    if (i != j) {
      at(4, i, j) = multiply_add(own + diagonal(j, step), at(4, i, j), product);
      return;
    }
    const T from_one = multiply_add(own + T(1), distance(i, step), product);
    const bool is_near_one = abs1(from_one) < R(0.5);
    const T square = is_near_one ? T(1) + from_one : multiply_add(own, own, product);
    diagonal(i, step + 1) = is_near_one || !(product == T(0)) ? square : recomputed(square, i, step + 1);
    distance(i, step + 1) = is_near_one ? from_one : diagonal(i, step + 1) - T(1);
  }

  STARLA_HD T entry(int i, int j, int squarings) const { return i == j ? diagonal(i, squarings) : at(4, i, j); }

 private:
  /// Where no cycle passes through row i, its diagonal entry is the exponential of that of A. The terms of two cycles
  /// can cancel in one product, but then the entry is not that close to it.
  STARLA_HD T recomputed(T entry, int i, int squarings) const {
    const T x = exponent(i) * static_cast<R>(1 << squarings);
    T exact = T(std::exp(real(x)));
    if constexpr (is_complex<T>) exact = T(std::cos(x.im), std::sin(x.im)) * exact.re;
    return abs1(entry - exact) <= R(64 * epsilon<T>) * abs1(exact) ? exact : entry;
  }

  STARLA_HD T& at(int k, int i, int j) const { return m_(i, k * m_.rows + j); }
  STARLA_HD T& vector(int k, int i) const { return at(matrices, i, k); }
  // A step reads the old diagonal while it writes the new one.
  STARLA_HD T& diagonal(int i, int step) const { return vector(step % 2, i); }
  STARLA_HD T& distance(int i, int step) const { return vector(2 + step % 2, i); }
  /// The diagonal of A/2ˢ.
  STARLA_HD T& exponent(int i) const { return vector(4, i); }

  Block<T> m_;
};

}  // namespace starla::core::batched
