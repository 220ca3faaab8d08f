// What a codelet sees of a tile.
#pragma once

#include "codelets/base/scalar.hpp"

namespace starla::core {

enum class Op { none, adjoint };
enum class Side { left, right };
enum class Uplo { lower, upper };
enum class Diag { non_unit, unit };
/// How a GPU forms large products. Each way keeps to the error bound of IEEE arithmetic.
enum class Math {
  strict,     ///< in IEEE arithmetic
  automatic,  ///< as `fast` or `emulated`, where that is predicted to be faster
  fast,       ///< in FP32, from 16-bit parts on tensor cores
  emulated,   ///< in FP64, by cuBLAS's emulation on integer tensor cores
};

constexpr Op opposite(Op op) { return op == Op::none ? Op::adjoint : Op::none; }

/// op(a triangle of A), as BLAS describes it.
struct Triangle {
  Uplo uplo = Uplo::lower;
  Op op = Op::none;
  Diag diag = Diag::non_unit;

  /// Whether it is lower triangular after `op`.
  constexpr bool acts_as_lower() const { return (uplo == Uplo::lower) == (op == Op::none); }
  constexpr Triangle under(Op more) const { return {uplo, more == Op::none ? op : opposite(op), diag}; }
};

struct Shape {
  Index rows = 0, cols = 0;

  STARLA_HD constexpr Index size() const { return rows * cols; }
  STARLA_HD constexpr Shape under(Op op) const { return op == Op::none ? *this : Shape{cols, rows}; }
  bool operator==(const Shape&) const = default;
};

struct Position {
  Index row = 0, col = 0;

  STARLA_HD constexpr Position transposed() const { return {col, row}; }
  STARLA_HD constexpr Position operator+(Position other) const { return {row + other.row, col + other.col}; }
};

/// A column-major block of memory, on the CPU or the GPU.
template <class T> struct View {
  using Element = T;

  T* data = nullptr;
  Index rows = 0, cols = 0, ld = 1;

  STARLA_HD T& operator()(Index i, Index j = 0) const { return data[i + j * ld]; }
  STARLA_HD Shape shape() const { return {rows, cols}; }
  STARLA_HD View block(Index i, Index j, Index height, Index width) const {
    return {data + i + j * ld, height, width, ld};
  }
  STARLA_HD View block(Position at, Shape shape) const { return block(at.row, at.col, shape.rows, shape.cols); }
  /// The block of this matrix that holds such a block of op(this matrix).
  STARLA_HD View block_under(Op op, Position at, Shape shape) const {
    return block(op == Op::none ? at : at.transposed(), shape.under(op));
  }
  STARLA_HD View row_range(Index first, Index count) const { return block(first, 0, count, cols); }
  STARLA_HD View col_range(Index first, Index count) const { return block(0, first, rows, count); }
  template <class U, class = std::enable_if_t<std::is_same_v<U, const T>>> STARLA_HD operator View<U>() const {
    return {data, rows, cols, ld};
  }
};

/// A block of memory with any steps between its rows and between its columns, of either sign.
template <class T> struct Strided {
  T* data = nullptr;
  Index row_step = 1, col_step = 1;

  STARLA_HD T& operator()(Index i, Index j = 0) const { return data[i * row_step + j * col_step]; }
  STARLA_HD Strided from(Position corner) const { return {&(*this)(corner.row, corner.col), row_step, col_step}; }
  STARLA_HD Strided transposed() const { return {data, col_step, row_step}; }
  /// Whether the entries of a row lie closer together than those of a column.
  STARLA_HD bool is_by_rows() const {
    return (col_step < 0 ? -col_step : col_step) < (row_step < 0 ? -row_step : row_step);
  }
  template <class U, class = std::enable_if_t<std::is_same_v<U, const T>>> STARLA_HD operator Strided<U>() const {
    return {data, row_step, col_step};
  }
};

template <class T> STARLA_HD Strided<T> strided(View<T> a) { return {a.data, 1, a.ld}; }

// The types of a codelet's operands are also their access modes.
template <class T> using In = View<const T>;
template <class T> struct InOut : View<T> {};
template <class T> struct Out : View<T> {};
/// A block that is written on the host while other tasks write other blocks of its tile. Unless it is the
/// whole tile, `Fence` tasks bracket them.
template <class T> struct OutPart : View<T> {};

}  // namespace starla::core
