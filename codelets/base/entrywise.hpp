// Copying and filling, on any kind of worker.
#pragma once

#include <algorithm>

#include "codelets/base/device.hpp"

namespace starla::core {

/// Which matrix a block stands for.
enum class Part {
  all,
  lower,       ///< its lower triangle, with zeros above
  unit_lower,  ///< the same with ones on the diagonal
  upper,       ///< its upper triangle, with zeros below
  hermitian,   ///< its lower triangle, mirrored
};

template <class T> STARLA_HD std::remove_const_t<T> entry_of(View<T> a, Part part, Index i, Index j) {
  using Value = std::remove_const_t<T>;
  if (part == Part::unit_lower && i <= j) return convert<Value>(i == j ? 1.F : 0.F);
  if ((part == Part::lower && i < j) || (part == Part::upper && i > j)) return convert<Value>(0.F);
  if (part == Part::hermitian && i <= j) return i == j ? convert<Value>(real(a(i, i))) : conj(a(j, i));
  return a(i, j);
}

/// to := op(part of from), rounded. Without `op`, the two may be the same block.
struct Transfer {
  Op op = Op::none;
  Part part = Part::all;

  template <class From, class To> STARLA_HD void operator()(Index i, Index j, In<From> from, View<To> to) const {
    to(i, j) = convert<To>(op == Op::none ? entry_of(from, part, i, j) : conj(entry_of(from, part, j, i)));
  }
};

template <class F, class... Operands> void for_each_entry(Cpu, Shape shape, F f, Operands... operands) {
  for (Index j = 0; j < shape.cols; ++j) {
    for (Index i = 0; i < shape.rows; ++i) f(i, j, operands...);
  }
}

/// The shape of the blocks of about edge² entries into which a matrix is cut. They are square unless it is narrower.
inline Shape block_shape(Shape whole, Index edge) {
  const auto side = [&](Index across) { return edge * (edge / std::clamp<Index>(across, 1, edge)); };
  return {side(whole.cols), side(whole.rows)};
}

/// f(corner, shape) for the blocks of a matrix, by columns.
template <class F> void for_each_block(Shape whole, Shape block, F f) {
  for (Index left = 0; left < whole.cols; left += block.cols) {
    for (Index top = 0; top < whole.rows; top += block.rows)
      f(Position{top, left}, Shape{std::min(block.rows, whole.rows - top), std::min(block.cols, whole.cols - left)});
  }
}

/// Joins each row's entries through f.add(sum, i, j, operands...), and calls f.finish(sum, i, operands...).
template <class Sum, class F, class... Operands> void reduce_rows(Cpu cpu, Shape shape, F f, Operands... operands) {
  constexpr Index strip = 256;
  for (Index top = 0; top < shape.rows; top += strip) {
    Sum sums[strip] = {};
    const Index rows = std::min(strip, shape.rows - top);
    for_each_entry(cpu, {rows, shape.cols}, [&](Index i, Index j) { f.add(sums[i], top + i, j, operands...); });
    for (Index i = 0; i < rows; ++i) f.finish(sums[i], top + i, operands...);
  }
}

template <class From, class To> STARLA_VECTORISED void convert_run(const From* from, To* to, Index count) {
  for (Index i = 0; i < count; ++i) to[i] = convert<To>(from[i]);
}

template <class From, class To> void copy(Cpu cpu, In<From> from, View<To> to, Transfer how = {}) {
  if (how.op == Op::none && how.part == Part::all) {
    for (Index j = 0; j < to.cols; ++j) convert_run(&from(0, j), &to(0, j), to.rows);
    return;
  }
  constexpr Index strip = 16;  // keeps a transposition's source lines in cache
  for (Index top = 0; top < to.rows; top += strip) {
    for_each_entry(cpu, {std::min(strip, to.rows - top), to.cols},
                   [&](Index i, Index j) { how(top + i, j, from, to); });
  }
}
template <class From, class To> void copy(Gpu&, In<From> from, View<To> to, Transfer how = {});
template <class From, class To> void copy(Opencl&, In<From> from, View<To> to, Transfer how = {});

/// to := from, in strips that keep a transposition's source lines in the cache.
template <class T> void copy_strided(Strided<const T> from, View<T> to) {
  for_each_block(to.shape(), {32, to.cols}, [&](Position corner, Shape shape) {
    for_each_entry(Cpu{}, shape, [&](Index i, Index j) { to(corner.row + i, j) = from(corner.row + i, j); });
  });
}

/// A := diagonal·I.
template <class T> void set(Cpu cpu, View<T> a, float diagonal = 0) {
  for_each_entry(cpu, a.shape(), [&](Index i, Index j) { a(i, j) = convert<T>(i == j ? diagonal : 0.F); });
}
template <class T> void set(Gpu&, View<T> a, float diagonal = 0);
template <class T> void set(Opencl&, View<T> a, float diagonal = 0);

/// Y := β·Y + α·X. With β = 0, Y is not read.
template <class T> void geadd(Opencl&, double alpha, In<T> x, double beta, View<T> y);

}  // namespace starla::core
