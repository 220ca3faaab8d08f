#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/entrywise.hpp"
#include "codelets/spectral/merge_table.hpp"

#ifdef __CUDACC__
#define STARLA_SUMS(...) _Pragma("unroll 4")
#else
#define STARLA_PRAGMA(text) _Pragma(#text)
#define STARLA_SUMS(...) STARLA_PRAGMA(omp simd reduction(__VA_ARGS__))
#endif

namespace starla::core {

/// Solves the arrows of a merge table, whose σ are the roots of 1 + Σ z²/(d² − σ²).
/// A stage gives some columns of the rows from `first_row` on, and needs the stage before for all rows.
struct Secular {
  using Table = MergeTable;
  enum class Stage {
    roots,
    weights,  ///< the z for which the roots are exact, so that the vectors are orthogonal (Gu and Eisenstat)
    vectors
  };

  Stage stage;
  Index first_row;
  Index poles;  ///< of a typical node

  STARLA_HD Table::Column first_result() const {
    return stage == Stage::roots ? Table::origin : (stage == Stage::weights ? Table::z : Table::u_scale);
  }
  Index results() const { return stage == Stage::roots ? 2 : (stage == Stage::weights ? 1 : 4); }

  static constexpr auto name = "secular";
  Cost cost(Shape, Shape part) const {
    return arithmetic_cost<double>(volume(part.rows, poles, stage == Stage::roots ? 200 : 30));
  }
  void cpu(In<double> table, Out<double> part) const;
  void cuda(Gpu& gpu, In<double> table, Out<double> part) const;

  STARLA_HD void operator()(Index i, Index /*j*/, In<double> entries, View<double> part) const {
    const Table table{entries};
    const Index row = first_row + i;
    const Index begin = table.index(row, Table::node_begin);
    const Arrow arrow{entries.row_range(begin, table.index(row, Table::node_poles)), row - begin};
    const View<double> result = part.row_range(i, 1);
    if (arrow.own >= arrow.rows.rows) {
      for (Index k = 0; k < part.cols; ++k) result(0, k) = entries(row, first_result() + k);
    } else if (stage == Stage::roots) {
      arrow.find_root(result);
    } else if (stage == Stage::weights) {
      result(0) = arrow.weight();
    } else {
      arrow.measure_vectors(result);
    }
  }

 private:
  struct Arrow {
    In<double> rows;
    Index own;

    struct Terms {
      double value, slope;
    };
    STARLA_HD Terms terms(Index begin, Index end, double origin, double shift) const {
      double value = 0;
      double slope = 0;
      STARLA_SUMS(+ : value, slope)
      for (Index k = begin; k < end; ++k) {
        const double ratio = rows(k, Table::z) / Table::distance(rows(k, Table::d), origin, shift);
        value += ratio * rows(k, Table::z);
        slope += ratio * ratio;
      }
      return {value, slope};
    }

    /// Each step fits a pole on either side to the terms there (Li's middle way), within a bracket.
    STARLA_HD void find_root(View<double> result) const {
      const bool is_last = own + 1 == rows.rows;
      double origin = rows(own, Table::d);
      double gap = is_last ? 0 : Table::distance(rows(own + 1, Table::d), origin, 0);  // to the other pole
      for (Index k = 0; is_last && k < rows.rows; ++k) gap += 2.001 * rows(k, Table::z) * rows(k, Table::z);
      const double noise = epsilon<double> * (2 + std::sqrt(static_cast<double>(rows.rows)) / 8);
      double share = 0.5;  // of the gap
      double low = 0x1p-400;
      double high = 0.5;
      for (int step = 0; step < 200; ++step) {
        const Terms below = terms(0, own + 1, origin, share * gap);
        const Terms above = terms(own + 1, rows.rows, origin, share * gap);
        const double f = 1 + below.value + above.value;
        if (step == 0 && f < 0 && !is_last) {
          origin = rows(own + 1, Table::d);
          gap = -gap;
        }
        (f * gap > 0 ? high : low) = share;
        const double near = (gap > 0 ? below : above).slope * gap * share;
        const double far = (gap > 0 ? above : below).slope * gap * (1 - share);
        // The fit is c − s/share + t/(1 − share), in the sign in which it rises.
        const double sign = gap > 0 ? 1 : -1;
        const double c = sign * (f + near - far);
        const double s = sign * near * share;
        const double b = c + s + sign * far * (1 - share);
        const double root = std::sqrt(std::fmax(b * b - 4 * c * s, 0.0));
        const double next = b > 0 ? 2 * s / (b + root) : (b - root) / (2 * c);
        const bool is_inside = next >= low && next <= high;
        const bool is_done = std::fabs(f) <= noise * (1 - below.value + above.value + std::fabs(near)) ||
                             std::fmin(std::fabs(next - share), high - low) <= 2 * epsilon<double> * share;
        if (is_done) {
          share = is_inside ? next : share;
          break;
        }
        share = is_inside && (step < 20 || step % 2 == 0) ? next : std::sqrt(low * high);
      }
      result(0, 0) = origin;
      result(0, 1) = share * gap;
    }

    STARLA_HD double weight() const {
      const Table table{rows};
      const double pole = rows(own, Table::d);
      double product = -table.distance(own, rows.rows - 1);
      STARLA_SUMS(* : product)
      for (Index k = 0; k < own; ++k) product *= table.distance(own, k) / Table::distance(pole, rows(k, Table::d), 0);
      STARLA_SUMS(* : product)
      for (Index k = own + 1; k < rows.rows; ++k)
        product *= table.distance(own, k - 1) / Table::distance(pole, rows(k, Table::d), 0);
      return std::copysign(std::sqrt(product), rows(own, Table::z));
    }

    STARLA_HD void measure_vectors(View<double> result) const {
      const Table table{rows};
      double u_squares = 1;
      double v_squares = 0;
      double first = 0;
      double last = 0;
      STARLA_SUMS(+ : u_squares, v_squares, first, last)
      for (Index k = 0; k < rows.rows; ++k) {
        const double entry = rows(k, Table::z) / table.distance(k, own);
        u_squares += entry * rows(k, Table::d) * entry * rows(k, Table::d);
        v_squares += entry * entry;
        first += entry * rows(k, Table::first);
        last += entry * rows(k, Table::last);
      }
      result(0, 0) = 1 / std::sqrt(u_squares);
      result(0, 1) = 1 / std::sqrt(v_squares);
      result(0, 2) = first * result(0, 1);
      result(0, 3) = last * result(0, 1);
    }
  };
};

}  // namespace starla::core
