#pragma once

#include "codelets/base/cost.hpp"
#include "codelets/base/entrywise.hpp"

namespace starla::core {

/// y := β·y + α·x. With β = 0, y is not read.
struct Blend {
  Complex<double> alpha = 1, beta = 0;

  /// In the precision of X.
  template <class X, class Y> STARLA_HD void store(X x, Y& y) const {
    const X scaled = x * convert<X>(alpha);
    y = convert<Y>(beta == 0 ? scaled : scaled + convert<X>(y) * convert<X>(beta));
  }
};

/// Y := β·Y + α·X. The two may be the same block.
template <class T> struct Add {
  Blend blend;

  static constexpr auto name = "add";
  static Cost cost(Shape x, Shape) { return arithmetic_cost<T>(volume(x.rows, x.cols)); }
  void cpu(In<T> x, InOut<T> y) const { for_each_entry(Cpu{}, y.shape(), *this, x, y); }
  void cuda(Gpu& gpu, In<T> x, InOut<T> y) const;
  void opencl(Opencl& device, In<T> x, InOut<T> y) const { geadd<T>(device, blend.alpha.re, x, blend.beta.re, y); }

  STARLA_HD void operator()(Index i, Index j, In<T> x, View<T> y) const { blend.store(x(i, j), y(i, j)); }
};

}  // namespace starla::core
