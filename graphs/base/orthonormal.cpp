#include "graphs/base/orthonormal.hpp"

#include "codelets/backend/schur.hpp"
#include "codelets/base/errors.hpp"

namespace starla::core {
namespace {

/// xᴴ·x for columns that are scaled to length 1.
template <class T> struct Cosines {
  explicit Cosines(const Vectors<T>& x) : g(gram(x, x)), scales(x.cols()) {
    for (Index k = 0; k < g.rows(); ++k) {
      if (!is_finite(g(k, k))) throw NumericalError("a product with the operator is not finite");
      scales[k] = real(g(k, k)) > 0 ? 1 / std::sqrt(real(g(k, k))) : 0;
    }
    for_each_entry(Cpu{}, g.shape(), [&](Index i, Index j) { g(i, j) = g(i, j) * scales[i] * scales[j]; });
  }

  /// Whether x is so near to orthonormal that one more pass ends at rounding.
  bool is_white() const {
    double squares = 0;
    for_each_entry(Cpu{}, g.shape(), [&](Index i, Index j) { squares += i == j ? 0 : abs_squared(g(i, j)); });
    return squares < 0.25 && std::ranges::all_of(scales, [](double scale) { return std::abs(scale - 1) < 0.1; });
  }

  /// The inverse Cholesky factor, with as small a shift as lets it exist.
  HostMatrix<Wide<T>> whitening() const {
    HostMatrix<Wide<T>> l;
    int info = 1;
    for (double shift = is_white() ? 0 : 16 * epsilon<T>; info != 0; shift = 8 * shift + epsilon<T>) {
      l = g;
      for (Index k = 0; k < l.rows(); ++k) l(k, k) += shift;
      potrf(Cpu{}, l.view(), &info);
    }
    trtri(Cpu{}, l.view());
    auto z = HostMatrix<Wide<T>>::copy_of(l.view(), {Op::adjoint, Part::lower});
    for_each_entry(Cpu{}, z.shape(), [&](Index i, Index j) { z(i, j) = z(i, j) * scales[i]; });
    return z;
  }

  HostMatrix<Wide<T>> g;
  std::vector<double> scales;
};

}  // namespace

template <class T> void project_out(const Vectors<T>& q, const Vectors<T>& x) {
  if (q.cols() > 0) multiply({-1, 1}, q, gram(q, x), x);
}

template <class T> void orthonormalise_against(const Vectors<T>& earlier, const Vectors<T>& x) {
  for (int pass = 0; pass < 12; ++pass) {
    project_out(earlier, x);
    const Cosines<T> cosines(x);
    rotate(x, cosines.whitening());
    if (cosines.is_white()) return;
  }
  throw NumericalError("no orthonormal basis was found for the products with the operator");
}

template <class T> Vectors<T> independent_part(const Vectors<T>& x) {
  const Cosines<T> cosines(x);
  const Schur<Wide<T>> axes(cosines.g, true);
  const std::vector<Eigenvalue> values = axes.values();
  const double floor = 16 * epsilon<T> * std::max(values.back().real(), 1.0);
  const Index weak = std::ranges::count_if(values, [&](Eigenvalue value) { return value.real() < floor; });
  const Index count = x.cols() - weak;
  HostMatrix<Wide<T>> z = axes.z.block(0, weak, x.cols(), count);
  for_each_entry(Cpu{}, z.shape(), [&](Index i, Index j) {
    z(i, j) = z(i, j) * (cosines.scales[i] / std::sqrt(values[weak + j].real()));
  });
  if (count > 0) rotate(x, z);
  return x.columns(0, count);
}

#define INSTANTIATE(T)                                                        \
  template void project_out(const Vectors<T>&, const Vectors<T>&);            \
  template void orthonormalise_against(const Vectors<T>&, const Vectors<T>&); \
  template Vectors<T> independent_part(const Vectors<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
