// Solves with an LU that lies in one tile. Each is one task, since a task costs more than its few small kernels.
#pragma once

#include <array>

#include "codelets/blas/trsm.hpp"
#include "codelets/elementwise/scale.hpp"
#include "codelets/lu/condition.hpp"
#include "codelets/lu/laswp.hpp"

namespace starla::core {

/// The triangles of op(L·U), in the order in which a solve meets them.
constexpr std::array<Triangle, 2> lu_triangles(Op op) {
  constexpr Triangle l{.diag = Diag::unit};
  constexpr Triangle u{.uplo = Uplo::upper};
  return op == Op::none ? std::array{l, u} : std::array{u.under(op), l.under(op)};
}

/// X := C·U⁻¹·L⁻¹·P·B, for the diagonal C that a column holds. X is not B.
template <class T> struct Getrs {
  static constexpr auto name = "getrs";
  static Cost cost(Shape lu, Shape, Shape, Shape b, Shape) {
    return arithmetic_cost<T>(volume(lu.rows, b.rows, b.cols), 2 + static_cast<double>(ceil_div(lu.rows, 16)));
  }
  void cpu(In<T> lu, In<int> sources, In<T> c, In<T> b, Out<T> x) const {
    PermuteRows<T>{}.cpu(sources, b, x);
    for (const Triangle triangle : lu_triangles(Op::none)) trsm<T>(Cpu{}, Side::left, triangle, lu, x);
    Scale<T>{Side::left}.cpu(c, x, {x});
  }
  void cuda(Gpu& gpu, In<T> lu, In<int> sources, In<T> c, In<T> b, Out<T> x) const {
    PermuteRows<T>{}.cuda(gpu, sources, b, x);
    for (const Triangle triangle : lu_triangles(Op::none)) trsm<T>(gpu, Side::left, triangle, lu, x);
    Scale<T>{Side::left}.cuda(gpu, c, x, {x});
  }
};

/// x := (L·U)⁻ᴴ·phases((L·U)⁻¹·x), which may lose digits.
template <class T> struct HagerStep {
  static constexpr auto name = "gecon";
  static Cost cost(Shape lu, Shape) { return arithmetic_cost<T>(2 * volume(lu.rows, lu.cols), 5); }
  void cpu(In<T> lu, InOut<T> x) const {
    for (const Op op : {Op::none, Op::adjoint}) {
      for (const Triangle triangle : lu_triangles(op)) trsm<T>(Cpu{}, Side::left, triangle, lu, x);
      if (op == Op::none) Phases<T>{}.cpu(x);
    }
  }
  void cuda(Gpu& gpu, In<T> lu, InOut<T> x) const {
    for (const Op op : {Op::none, Op::adjoint}) {
      for (const Triangle triangle : lu_triangles(op)) rough_trsv<T>(gpu, triangle, lu, x);
      if (op == Op::none) Phases<T>{}.cuda(gpu, x);
    }
  }
};

}  // namespace starla::core
