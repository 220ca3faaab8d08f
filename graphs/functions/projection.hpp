#pragma once

#include "graphs/krylov/arnoldi.hpp"
#include "graphs/operators/operator.hpp"

namespace starla::core {

/// An Arnoldi decomposition for one vector at a time.
template <class T> class Projection {
 public:
  Projection(const Operator<T>& a, Index steps)
      : a_(a), scale_(unit_scale<T>(typical_gain(a, 0))), process_(a.rows(), block_rows_for(a, steps + 1), steps, 0) {}

  /// Gives the norm of x.
  double start(const Vectors<T>& x) {
    const double norm = column_norms(x)[0];
    if (!std::isfinite(norm)) throw NumericalError("a vector on the way to a matrix function is not finite");
    const Vectors<T> unit = x.another();
    add({.alpha = unit_scale<T>(norm)}, x, unit);
    process_.start(0, unit);
    h_ = HostMatrix<Wide<T>>();
    return norm;
  }
  void grow(Index steps) {
    const Index done = h_.cols();
    if (steps > process_.steps()) process_.enlarge(steps, block_rows_for(a_, steps + 1), done);
    h_ = done == 0 ? HostMatrix<Wide<T>>({process_.steps() + 1, steps}) : h_.block(0, 0, process_.steps() + 1, steps);
    process_.extend([&](const Vectors<T>& x, const Vectors<T>& y) { a_.apply({.alpha = scale_}, x, y); }, done, steps,
                    h_);
  }

  /// The steps, up to a breakdown.
  Index size() const {
    Index k = 1;
    while (k < h_.cols() && h_(k, k - 1) != 0) ++k;
    return k;
  }
  bool is_exact() const { return h_(size(), size() - 1) == 0; }
  /// The square corner of H, in which a column beyond the steps is zero.
  HostMatrix<Wide<T>> corner(Index order) const {
    HostMatrix<Wide<T>> h = h_.block(0, 0, order, size()).block(0, 0, order, order);
    for_each_entry(Cpu{}, h.shape(), [&](Index i, Index j) { h(i, j) = h(i, j) / scale_; });
    return h;
  }
  /// y := weight·Q·coefficients.
  void combine(double weight, const Numbers& coefficients, const Vectors<T>& y) const {
    const Vectors<T> sum = process_.basis().another(1);
    multiply({}, process_.basis().columns(0, std::ssize(coefficients)), HostMatrix<Wide<T>>::column_of(coefficients),
             sum);
    add({.alpha = weight}, sum, y);
  }

 private:
  const Operator<T>& a_;
  double scale_;
  Arnoldi<T> process_;
  HostMatrix<Wide<T>> h_;
};

}  // namespace starla::core
