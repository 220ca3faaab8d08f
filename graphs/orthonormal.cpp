// Whitens vectors through the eigenvectors of their Gram matrix, which unlike its Cholesky factor always exist.
#include "graphs/orthonormal.hpp"

#include "codelets/support/errors.hpp"
#include "codelets/support/schur.hpp"

namespace starla::core {
namespace {

/// x·z has orthogonal columns of length 1, but for the first `weak`, which are shorter.
template <class T> struct Whitening {
  explicit Whitening(const Vectors<T>& x) {
    HostMatrix<Wide<T>> g = gram(x, x);
    std::vector<double> scales(g.rows());
    for (Index k = 0; k < g.rows(); ++k) {
      if (!is_finite(g(k, k))) throw NumericalError("a product with the operator is not finite");
      scales[k] = real(g(k, k)) > 0 ? 1 / std::sqrt(real(g(k, k))) : 0;
      was_white = was_white && std::abs(scales[k] - 1) < 0.1;
    }
    for_each_entry(Cpu{}, g.shape(), [&](Index i, Index j) { g(i, j) = g(i, j) * scales[i] * scales[j]; });
    const Schur<Wide<T>> axes(g, true);
    const std::vector<Eigenvalue> values = axes.values();
    const double floor = 16 * epsilon<T> * std::max(values.back().real(), 1.0);
    was_white = was_white && values.front().real() > 0.5;
    weak = std::ranges::count_if(values, [&](Eigenvalue value) { return value.real() < floor; });
    z = axes.z;
    for_each_entry(Cpu{}, z.shape(), [&](Index i, Index j) {
      z(i, j) = z(i, j) * (scales[i] / std::sqrt(std::max(values[j].real(), floor)));
    });
  }

  HostMatrix<Wide<T>> z;
  Index weak = 0;
  bool was_white = true;
};

}  // namespace

template <class T> void project_out(const Vectors<T>& q, const Vectors<T>& x) {
  if (q.cols() > 0) multiply({-1, 1}, q, gram(q, x), x);
}

template <class T> void orthonormalise_against(const Vectors<T>& earlier, const Vectors<T>& x) {
  for (int pass = 0; pass < 12; ++pass) {
    project_out(earlier, x);
    const Whitening<T> whitening(x);
    rotate(x, whitening.z);
    if (whitening.was_white) return;
  }
  throw NumericalError("no orthonormal basis was found for the products with the operator");
}

template <class T> Vectors<T> independent_part(const Vectors<T>& x) {
  const Whitening<T> whitening(x);
  const Index count = x.cols() - whitening.weak;
  if (count > 0) rotate(x, whitening.z.block(0, whitening.weak, x.cols(), count));
  return x.columns(0, count);
}

#define INSTANTIATE(T)                                                        \
  template void project_out(const Vectors<T>&, const Vectors<T>&);            \
  template void orthonormalise_against(const Vectors<T>&, const Vectors<T>&); \
  template Vectors<T> independent_part(const Vectors<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
