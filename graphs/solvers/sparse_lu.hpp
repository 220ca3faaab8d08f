// The graph of a sparse factorisation: one task analyses, a tree of tasks factors, and one judges the result.
#pragma once

#include "codelets/sparse/sparse_lu.hpp"
#include "graphs/operators/csr.hpp"

namespace starla::core {

template <class W> struct FactoredSparse {
  std::shared_ptr<SparseLu<W>> lu;
  SparseQuality quality;
};

/// Factors the square matrix with this adjoint. Nothing if that takes more than `most_flops` or half of the host's
/// budget, or if elimination is unstable. It throws Singular by the rule of the dense LU, and Indefinite where pivots
/// must be positive.
template <class W>
std::optional<FactoredSparse<W>> sparse_lu(Csr<W> adjoint, bool is_hermitian, Pivoting pivoting, double most_flops);

/// The same matrix, factored again with the same scales and strict pivoting. Nothing if that takes far more work.
template <class W>
std::optional<FactoredSparse<W>> with_strict_pivots(const std::shared_ptr<const SparseColumns<W>>& a,
                                                    const FactoredSparse<W>& factored);

}  // namespace starla::core
