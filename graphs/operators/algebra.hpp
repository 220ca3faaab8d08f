// Operators with a structure. Shapes must agree; that is checked before these are called.
#pragma once

#include "codelets/operators/covariance.hpp"
#include "graphs/operators/operator.hpp"

namespace starla::core {

template <class T> using Operators = std::vector<OperatorPtr<T>>;

template <class T> OperatorPtr<T> scalar_operator(Index order, Number value);
template <class T> OperatorPtr<T> diagonal_operator(Numbers entries);
/// Row i of the product is row sources[i] of the vector.
template <class T> OperatorPtr<T> permutation_operator(std::vector<Index> sources);
/// The first row is the conjugate of the first column.
template <class T> OperatorPtr<T> toeplitz_operator(const Numbers& column);
/// The unitary discrete Fourier transform, for a complex T.
template <class T> OperatorPtr<T> fourier_operator(Index order);
/// The covariances between points, one to a row. Without `sources`, among the targets themselves.
template <class T>
OperatorPtr<T> kernel_operator(Covariance covariance, HostMatrix<Real<T>> targets,
                               std::optional<HostMatrix<Real<T>>> sources);
/// What kernel_operator was given for this one. It waits.
template <class R> struct KernelPoints {
  Covariance covariance;
  HostMatrix<R> targets;
  std::optional<HostMatrix<R>> sources;
};
template <class T> KernelPoints<Real<T>> points_of_kernel(const Operator<T>& kernel);
/// Of a square operator, which it forms.
template <class T> OperatorPtr<T> lower_triangle(const Operator<T>& a);
/// L⁻¹ for the lower triangle of a square matrix, whose tiles it shares.
template <class T> OperatorPtr<T> substitution(Matrix<T> l);

template <class T> OperatorPtr<T> adjoint(const OperatorPtr<T>& a);
template <class T> OperatorPtr<T> scaled(Number weight, const OperatorPtr<T>& a);
template <class T> OperatorPtr<T> conjugate(const OperatorPtr<T>& a);
template <class T> OperatorPtr<T> slice(const OperatorPtr<T>& a, Region region);
template <class T> Region region_of_slice(const Operator<T>& slice);
/// The square block whose diagonal is that of A at `offset`.
template <class T> OperatorPtr<T> window(const OperatorPtr<T>& a, Index offset) {
  const Index length = a->diagonal_length(offset);
  return slice(a, region_at({std::max<Index>(-offset, 0), std::max<Index>(offset, 0)}, {length, length}));
}

template <class T> OperatorPtr<T> sum(const Operators<T>& terms);
template <class T> OperatorPtr<T> product(const Operators<T>& factors);
template <class T> OperatorPtr<T> block_diagonal(const Operators<T>& blocks);
/// One under the other, and side by side.
template <class T> OperatorPtr<T> vstack(const Operators<T>& blocks);
template <class T> OperatorPtr<T> hstack(Operators<T> blocks) {
  std::ranges::transform(blocks, blocks.begin(), adjoint<T>);
  return adjoint(vstack(blocks));
}
template <class T> OperatorPtr<T> hadamard(const OperatorPtr<T>& a, const OperatorPtr<T>& b);
template <class T> OperatorPtr<T> kronecker(const OperatorPtr<T>& a, const OperatorPtr<T>& b);
/// A ⊗ I + I ⊗ B.
template <class T> OperatorPtr<T> kronecker_sum(const OperatorPtr<T>& a, const OperatorPtr<T>& b);

/// Undoes kronecker_sum().
template <class T> Operators<T> terms_of_kronecker_sum(const Operator<T>& a) {
  const Operators<T>& terms = a.parts().front()->parts();
  return {terms[0]->parts()[0], terms[1]->parts()[1]};
}
/// Undoes scaled().
template <class T> std::pair<Number, OperatorPtr<T>> without_weight(const OperatorPtr<T>& a);
/// Whether A is Bᴴ by the way in which they were made.
template <class T> bool are_adjoints(const OperatorPtr<T>& a, const OperatorPtr<T>& b);

/// What is known of c·A.
inline Kind scaled_kind(Number c, Kind kind) {
  if (c.imag() != 0 || kind == Kind::general) return Kind::general;
  return c.real() > 0 ? kind : (c.real() == 0 ? Kind::semidefinite : Kind::hermitian);
}

/// What is known of a Hermitian operator with no eigenvalue under `lowest`.
inline Kind kind_above(double lowest) {
  return lowest > 0 ? Kind::definite : (lowest == 0 ? Kind::semidefinite : Kind::hermitian);
}

/// The parts of a list, with those of the operators of this name in their place.
template <class T> Operators<T> flattened(const Operators<T>& list, std::string_view name) {
  Operators<T> all;
  for (const OperatorPtr<T>& a : list) {
    if (a->traits().name == name)
      all.insert(all.end(), a->parts().begin(), a->parts().end());
    else
      all.push_back(a);
  }
  return all;
}

}  // namespace starla::core
