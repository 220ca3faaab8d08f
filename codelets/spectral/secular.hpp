#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/entrywise.hpp"
#include "codelets/spectral/merge_table.hpp"
#include "codelets/spectral/secular_root.hpp"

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
  struct Poles : OneLane {
    In<double> rows;
    int count;

    STARLA_HD double d(Index k) const { return rows(k, Table::d); }
    STARLA_HD double z(Index k) const { return rows(k, Table::z); }
    STARLA_HD static double divide(double x, double y) { return x / y; }
    STARLA_HD static double distance(double pole, double from, double by) { return Table::distance(pole, from, by); }
  };

  struct Arrow {
    In<double> rows;
    Index own;

    STARLA_HD void find_root(View<double> result) const {
      const SecularRoot root =
          SecularEquation<Poles>{{{}, rows, static_cast<int>(rows.rows)}}.root(static_cast<int>(own));
      result(0, 0) = root.origin;
      result(0, 1) = root.shift;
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
