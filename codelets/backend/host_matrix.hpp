#pragma once

#include <algorithm>
#include <complex>
#include <vector>

#include "codelets/backend/blas.hpp"
#include "codelets/base/entrywise.hpp"

namespace starla::core {

/// Host code that is not in a hurry computes with these, whatever the element type.
using Number = std::complex<double>;
using Numbers = std::vector<Number>;

template <class T> Number as_number(T x) { return {real(x), imag(x)}; }
template <class T = Complex<double>> T from_number(Number x) { return convert<T>(Complex<double>(x.real(), x.imag())); }

/// A small matrix that owns its entries, outside any tile.
template <class T> class HostMatrix {
 public:
  /// All zeros.
  explicit HostMatrix(Shape shape = {}) : shape_(shape), entries_(shape.size(), T{}) {}
  template <class From> static HostMatrix copy_of(View<From> from, Transfer how = {}) {
    HostMatrix matrix(from.shape().under(how.op));
    copy<std::remove_const_t<From>, T>(Cpu{}, from, matrix.view(), how);
    return matrix;
  }
  static HostMatrix identity(Index order) {
    HostMatrix matrix({order, order});
    set(Cpu{}, matrix.view(), 1);
    return matrix;
  }

  static HostMatrix column_of(const Numbers& values) {
    HostMatrix column({std::ssize(values), 1});
    std::transform(values.begin(), values.end(), column.entries_.begin(), from_number<T>);
    return column;
  }
  /// The entries by columns.
  Numbers numbers() const {
    Numbers values(entries_.size());
    std::transform(entries_.begin(), entries_.end(), values.begin(), as_number<T>);
    return values;
  }

  Shape shape() const { return shape_; }
  Index rows() const { return shape_.rows; }
  Index cols() const { return shape_.cols; }
  View<T> view() { return {entries_.data(), rows(), cols(), std::max<Index>(rows(), 1)}; }
  In<T> view() const { return {entries_.data(), rows(), cols(), std::max<Index>(rows(), 1)}; }
  T& operator()(Index i, Index j = 0) { return view()(i, j); }
  const T& operator()(Index i, Index j = 0) const { return view()(i, j); }

  /// The block at (i, j), padded with zeros where it reaches beyond the matrix.
  HostMatrix block(Index i, Index j, Index height, Index width) const {
    HostMatrix part({height, width});
    part.paste(0, 0, view().block(i, j, std::min(height, rows() - i), std::min(width, cols() - j)));
    return part;
  }
  void paste(Index i, Index j, In<T> part) { copy<T, T>(Cpu{}, part, view().block(i, j, part.rows, part.cols)); }

  HostMatrix adjoint() const { return copy_of(view(), {.op = Op::adjoint}); }
  friend HostMatrix operator*(const HostMatrix& a, const HostMatrix& b) {
    HostMatrix c({a.rows(), b.cols()});
    if (c.shape().size() > 0 && a.cols() > 0) gemm<T>(Cpu{}, {}, a.view(), b.view(), c.view());
    return c;
  }

  friend HostMatrix operator-(HostMatrix a, const HostMatrix& b) {
    for_each_entry(Cpu{}, a.shape(), [&](Index i, Index j) { a(i, j) -= b(i, j); });
    return a;
  }

 private:
  Shape shape_;
  std::vector<T> entries_;
};

}  // namespace starla::core
