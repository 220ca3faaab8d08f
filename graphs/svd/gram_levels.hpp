// An SVD with the accuracy of LAPACK's, from Hermitian eigenproblems in FP64.
//
// V holds the eigenvectors of Aᴴ·A, and A·V = U·R. Both factors are then orthonormal whatever A is, and the only error
// is that R is not quite diagonal. Its entries in row i are about ε·σ₁²/σᵢ, but at most √ε·σ₁, which is under the
// rounding errors of FP32. In FP64, each further level does the same for the block of R with the values that are too
// small.
#pragma once

#include "graphs/svd/factors.hpp"

namespace starla::core {

/// Whether this route is faster than the two stages, and has room.
bool suits_gram_levels(Shape a, bool is_complex, bool wants_vectors);

/// The `count` largest singular values, and their vectors unless `factors` is null. It waits for the values, and scales
/// A, whose Frobenius norm this is.
template <class T>
std::vector<long double> svd_by_gram_levels(const Matrix<T>& a, long double norm, Index count,
                                            const Factors<T>* factors);

}  // namespace starla::core
