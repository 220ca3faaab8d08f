// One step of inverse iteration with a Cholesky factor whose matrix is scaled to a unit diagonal. An `iterate` has
// the vector in its first column, and the square roots of that diagonal in its second.
#pragma once

#include "codelets/backend/triangular.hpp"
#include "codelets/base/cost.hpp"
#include "codelets/base/square_sum.hpp"
#include "codelets/elementwise/formula.hpp"

namespace starla::core {

/// Takes the roots from a diagonal tile of A, and starts from a random vector times them.
template <class T> struct StartIteration {
  std::uint64_t seed;
  Index offset;  ///< of the tile along the diagonal

  static constexpr auto name = "start_iteration";
  static Cost cost(Shape, Shape) { return {}; }
  STARLA_HD void operator()(Index i, Index, In<T> a, View<T> iterate) const {
    const Real<T> root = std::sqrt(real(a(i, i)));
    iterate(i, 0) = convert<T>(Formula{.seed = seed}.entry<is_complex<T>>(offset + i, 0)) * root;
    iterate(i, 1) = root;
  }
  void cpu(In<T> a, Out<T> iterate) const { for_each_entry(Cpu{}, {a.rows, 1}, *this, a, View<T>(iterate)); }
  void cuda(Gpu& gpu, In<T> a, Out<T> iterate) const;
};

/// x := op(L)⁻¹·x, and the squares of x: as it is for Op::none, and times the roots for the adjoint.
template <class T> struct IterationSolve {
  Op op;

  static constexpr auto name = "iteration_solve";
  static Cost cost(Shape l, Shape, Shape) { return arithmetic_cost<T>(volume(l.rows, l.rows) / 2, 3); }
  STARLA_HD void operator()(SquareSum& sum, Index i, Index, In<T> iterate) const {
    sum.add(widen(iterate(i, 0)) * (op == Op::none ? 1.0 : real(iterate(i, 1))));
  }
  void cpu(In<T> l, InOut<T> iterate, Out<SquareSum> squares) const {
    trsm<T>(Cpu{}, Side::left, {.op = op}, l, iterate.col_range(0, 1));
    squares(0) = {};
    for (Index i = 0; i < l.rows; ++i) (*this)(squares(0), i, 0, iterate);
  }
  void cuda(Gpu& gpu, In<T> l, InOut<T> iterate, Out<SquareSum> squares) const;
};

}  // namespace starla::core
