// A sparse factorisation and its solves, each as one task on the host.
#pragma once

#include <optional>

#include "codelets/backend/superlu.hpp"
#include "codelets/base/cost.hpp"
#include "codelets/elementwise/add.hpp"

namespace starla::core {

/// R·A·C = L·U, up to permutations. R and C are powers of two.
template <class W> struct SparseSystem {
  SparsePattern pattern;
  std::vector<W> values;  ///< until it is factored
  std::vector<double> row_scales = {}, column_scales = {};
  std::optional<SuperLu<W>> lu = {};
};

struct SparseLuOutcome {
  bool is_factored = false;          ///< false where that would have cost too much
  bool has_positive_pivots = false;  ///< all on the diagonal
  double entries = 0;                ///< of the factors, as predicted
  double rcond = 0, log_determinant = 0;
  Complex<double> sign = 1;
};

/// It declines if the fill that it predicts from the pattern exceeds a limit.
template <class W> struct SparseGetrf {
  std::shared_ptr<SparseSystem<W>> system;
  bool is_hermitian;
  double threshold;  ///< as SuperLu's
  double most_flops, most_entries;

  static constexpr auto name = "sparse_getrf";
  Cost cost(Shape) const { return arithmetic_cost<W>(100 * static_cast<double>(system->values.size())); }
  void cpu(Out<SparseLuOutcome> outcome) const;
};

/// Y := β·Y + α·op(A)⁻¹·X.
template <class T> struct SparseGetrs {
  std::shared_ptr<const SparseSystem<Wide<T>>> system;
  double entries;
  Op op;
  Blend blend;

  static constexpr auto name = "sparse_getrs";
  Cost cost(Shape x, Shape) const { return arithmetic_cost<Wide<T>>(entries * static_cast<double>(x.cols)); }
  void cpu(In<T> x, InOut<T> y) const {
    const std::vector<double>& before = op == Op::none ? system->row_scales : system->column_scales;
    const std::vector<double>& after = op == Op::none ? system->column_scales : system->row_scales;
    HostMatrix<Wide<T>> b(x.shape());
    for_each_entry(Cpu{}, b.shape(), [&](Index i, Index j) { b(i, j) = widen(x(i, j)) * before[i]; });
    system->lu->solve(op, b.view());
    for_each_entry(Cpu{}, b.shape(), [&](Index i, Index j) { blend.store(b(i, j) * after[i], y(i, j)); });
  }
};

}  // namespace starla::core
