// Jacobi's methods for one member, in FP64. They suit tiny matrices, and keep the small values of graded ones accurate
// (Demmel and Veselić, 1992). A team of threads shares the pairs of columns.
#pragma once

#include <vector>

#include "codelets/batched_spectra/scaling.hpp"
#include "codelets/batched_spectra/svd.hpp"

namespace starla::core::batched {

/// The team on a CPU.
struct OneThread {
  static constexpr int rank = 0, size = 1;

  static void sync() {}
  static double max(double x) { return x; }
  /// Teams that advance together all go on while one of them must.
  static bool goes_on(bool must) { return must; }
};

/// The rotation that makes a Hermitian matrix of order 2 diagonal.
template <class W> struct JacobiRotation {
  STARLA_HD JacobiRotation(double first, double last, W coupling, double tolerance) {
    const double square = abs_squared(coupling);
    if (!(square > std::fmax(tolerance * tolerance * std::fabs(first * last), 0x1p-1000))) return;
    const double gap = (last - first) / 2;
    const double factor = 1 / (gap + std::copysign(std::sqrt(gap * gap + square), gap));
    is_needed = true;
    shift = square * factor;
    cosine = 1 / std::sqrt(1 + shift * factor);
    sine = coupling * (factor * cosine);
  }

  /// To two vectors whose entries lie `step` apart.
  STARLA_HD void apply(W* __restrict__ x, W* __restrict__ y, int length, int step = 1) const {
    for (int i = 0; i < length * step; i += step) {
      const W left = x[i];
      const W right = y[i];
      x[i] = left * cosine - conj(sine) * right;
      y[i] = sine * left + right * cosine;
    }
  }

  bool is_needed = false;
  double shift = 0;  ///< what the last diagonal entry gains, and the first one loses
  double cosine = 1;
  W sine = 0;
};

/// A scaled matrix G, under it the product V of its rotations, and under that a row of values.
template <class W, class Team> class JacobiWork {
 public:
  /// Products of four entries stay in range, unless one of them is under `faint`.
  static constexpr int largest_exponent = 200;
  static constexpr double faint = 0x1p-200;

  template <class F>
  STARLA_HD JacobiWork(Team threads, W* memory, Shape shape, F entry)
      : team(threads),
        rows(static_cast<int>(shape.rows)),
        order(static_cast<int>(shape.cols)),
        ld(ld_for(shape)),
        memory_(memory) {
    double largest = 0;
    for_own_columns([&](int j) {
      for (int i = 0; i < rows; ++i) largest = std::fmax(largest, size_of(g(i, j) = widen(entry(i, j))));
    });
    largest = team.max(largest);
    has_failed_ = std::isinf(largest);
    scale = unit_scale<double>(largest, largest_exponent);
    for_own_columns([&](int j) {
      double size = 0;
      for (int i = 0; i < rows; ++i) size = std::fmax(size, size_of(g(i, j)));
      is_hard |= size > 0 && size * scale < faint;
      for (int i = 0; i < rows; ++i) g(i, j) = has_failed_ ? W(0) : g(i, j) * scale;
      for (int i = 0; i < order; ++i) v(i, j) = i == j ? 1 : 0;
    });
    team.sync();
  }

  /// An odd one keeps a row out of any one bank of shared memory.
  STARLA_HD static int ld_for(Shape shape) { return static_cast<int>(shape.rows + shape.cols + 1) | 1; }

  STARLA_HD W& g(int i, int j) const { return memory_[i + j * ld]; }
  STARLA_HD W& v(int i, int j) const { return g(rows + i, j); }
  STARLA_HD W& value(int j) const { return v(order, j); }
  template <class F> STARLA_HD void for_own_columns(F f) const {
    for (int j = team.rank; j < order; j += team.size) f(j);
  }
  STARLA_HD static double length(const W* x, int entries) {
    double squares = 0;
    for (int i = 0; i < entries; ++i) squares += abs_squared(x[i]);
    return std::sqrt(squares);
  }

  /// The columns meet as in a round-robin tournament, until rotate(p, q) has declined for a whole sweep. A thread with
  /// no pair calls it with p = −1.
  template <class F> STARLA_HD void sweep(F rotate) {
    constexpr int most_sweeps = 60;
    const int rounds = order - 1 + order % 2;
    bool has_rotated = true;
    for (int sweep = 0; sweep < most_sweeps && team.goes_on(has_rotated); ++sweep) {
      has_rotated = false;
      for (int round = 0; round < rounds; ++round) {
        for (int first = order % 2; 2 * first < order; first += team.size) {
          const int pair = first + team.rank;
          const int p = round + pair - (round + pair < rounds ? 0 : rounds);
          const int q = pair == 0 ? rounds : round - pair + (round < pair ? rounds : 0);
          has_rotated |= rotate(2 * pair < order ? p : -1, q);
          team.sync();
        }
      }
    }
    is_hard |= has_rotated;
  }

  /// Of a column, once they are sorted by sign·value.
  STARLA_HD int place_of(int j, double sign) const {
    const double own = sign * real(value(j));
    int place = 0;
    for (int l = 0; l < order; ++l) place += sign * real(value(l)) < own || (sign * real(value(l)) == own && l < j);
    return place;
  }
  template <class R> STARLA_HD void write_value(int j, R& to) {
    to = static_cast<R>(real(value(j)) / scale);
    is_hard |= !std::isfinite(to);
  }
  STARLA_HD Verdict verdict() const {
    const bool is_any_hard = team.max(is_hard ? 1 : 0) > 0;
    return {has_failed_ ? Verdict::failed : (is_any_hard ? Verdict::hard : Verdict::stands)};
  }

  Team team;
  int rows, order, ld;
  double scale;
  bool is_hard = false;

 private:
  W* memory_;
  bool has_failed_;
};

/// Runs one of the two routines below on all members.
template <class Routine> void run_jacobi(Cpu, Verdict* verdicts, const Routine& routine) {
  using W = typename Routine::W;
  std::vector<W> memory(JacobiWork<W, OneThread>::ld_for(routine.a.shape) * routine.a.shape.cols);
  for (Index k = 0; k < routine.a.count; ++k) verdicts[k] = routine(OneThread{}, memory.data(), k);
}

/// Rotates both sides of A until it is diagonal.
template <class T> struct TwoSidedJacobi {
  using W = Wide<T>;

  Stack<const T> a;
  Stack<Real<T>> values;
  Stack<T> vectors;

  template <class Team> STARLA_HD Verdict operator()(Team team, W* memory, Index k) const {
    JacobiWork<W, Team> work(team, memory, a.shape, FromLower<T>{a[k]});
    const int n = work.order;
    const int height = vectors.shape.size() > 0 ? 2 * n : n;
    work.sweep([&](int p, int q) {
      const double first = p < 0 ? 0 : real(work.g(p, p));
      const double last = p < 0 ? 0 : real(work.g(q, q));
      JacobiRotation<W> rotation(first, last, p < 0 ? W(0) : work.g(p, q), epsilon<T> / 4);
      if (rotation.is_needed) rotation.apply(&work.g(0, p), &work.g(0, q), height);
      team.sync();
      if (!rotation.is_needed) return false;
      rotation.sine = conj(rotation.sine);
      rotation.apply(&work.g(p, 0), &work.g(q, 0), n, work.ld);
      work.g(p, p) = first - rotation.shift;
      work.g(q, q) = last + rotation.shift;
      work.g(p, q) = work.g(q, p) = 0;
      return true;
    });
    work.for_own_columns([&](int j) { work.value(j) = work.g(j, j); });
    team.sync();
    work.for_own_columns([&](int j) {
      const int place = work.place_of(j, 1);
      work.write_value(j, values[k](place));
      const double shrink = 1 / work.length(&work.v(0, j), n);
      for (int i = 0; i < height - n; ++i) vectors[k](i, place) = convert<T>(work.v(i, j) * shrink);
    });
    return work.verdict();
  }
};

/// Rotates the columns of a tall A until they are orthogonal (Hestenes, 1958).
template <class T> struct OneSidedJacobi : TallSvd<T> {
  using W = Wide<T>;
  /// Rounding errors that lie along other columns shrink for ever. With a square under this, they count as zero.
  static constexpr double vanished = 0x1p-450;

  template <class Team> STARLA_HD Verdict operator()(Team team, W* memory, Index k) const {
    JacobiWork<W, Team> work(team, memory, this->a.shape, this->a[k]);
    const int m = work.rows;
    const int n = work.order;
    const double tolerance = std::fmax(epsilon<T> / 4, std::sqrt(m + 2.0) * epsilon<W>);
    work.sweep([&](int p, int q) {
      if (p < 0) return false;
      double first = 0;
      double last = 0;
      W coupling = 0;
      for (int i = 0; i < m; ++i) {
        first += abs_squared(work.g(i, p));
        last += abs_squared(work.g(i, q));
        coupling += conj(work.g(i, p)) * work.g(i, q);
      }
      const JacobiRotation<W> rotation(first, last, std::fmin(first, last) > vanished ? coupling : W(0), tolerance);
      if (rotation.is_needed) rotation.apply(&work.g(0, p), &work.g(0, q), m + n);
      return rotation.is_needed;
    });
    // Rounded rotations stretch a column of G and that of V alike.
    work.for_own_columns([&](int j) {
      const double length = work.length(&work.g(0, j), m);
      const double stretch = work.length(&work.v(0, j), n);
      const bool is_zero = !(length * length > 2 * vanished);
      work.value(j) = is_zero ? 0 : length / stretch;
      multiply(&work.g(0, j), m, is_zero ? 0 : 1 / length);
      multiply(&work.v(0, j), n, 1 / stretch);
    });
    team.sync();
    for (int j = 0; team.rank == 0 && this->wants_vectors() && j < n; ++j) {
      if (work.value(j) == 0) complete(work, j);
    }
    team.sync();
    work.for_own_columns([&](int j) {
      const int place = work.place_of(j, -1);
      work.write_value(j, this->values[k](place));
      if (!this->wants_vectors()) return;
      for (int i = 0; i < m; ++i) this->u[k](i, place) = convert<T>(work.g(i, j));
      for (int i = 0; i < n; ++i) this->vt[k](place, i) = convert<T>(conj(work.v(i, j)));
    });
    return work.verdict();
  }

 private:
  STARLA_HD static void multiply(W* x, int length, double factor) {
    for (int i = 0; i < length; ++i) x[i] = x[i] * factor;
  }

  /// Fills a column of zeros with the unit vector that the others cover least, less its parts along them.
  template <class Work> STARLA_HD static void complete(const Work& work, int j) {
    int row = 0;
    double least = INFINITY;
    for (int i = 0; i < work.rows; ++i) {
      double squares = 0;
      for (int l = 0; l < work.order; ++l) squares += abs_squared(work.g(i, l));
      row = squares < least ? i : row;
      least = std::fmin(squares, least);
    }
    for (int i = 0; i < work.rows; ++i) {
      W entry = i == row ? 1 : 0;
      for (int l = 0; l < work.order; ++l) entry -= l == j ? W(0) : work.g(i, l) * conj(work.g(row, l));
      work.g(i, j) = entry;
    }
    multiply(&work.g(0, j), work.rows, 1 / work.length(&work.g(0, j), work.rows));
  }
};

}  // namespace starla::core::batched
