#pragma once

#include "graphs/base/vectors.hpp"

namespace starla::core {

/// x −= q·qᴴ·x, for x and q in the same blocks. It waits for its tasks.
template <class T> void project_out(const Vectors<T>& q, const Vectors<T>& x);

/// Makes the columns of x orthonormal, and orthogonal to the orthonormal columns of `earlier`. Both together must have
/// full rank, if only by rounding errors.
template <class T> void orthonormalise_against(const Vectors<T>& earlier, const Vectors<T>& x);

/// Overwrites the first columns of x with a nearly orthonormal basis of its span, and returns them. Directions that are
/// lost in rounding errors are left out.
template <class T> Vectors<T> independent_part(const Vectors<T>& x);

}  // namespace starla::core
