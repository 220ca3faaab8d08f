#pragma once

#include "graphs/base/vectors.hpp"

namespace starla::core {

/// x −= q·qᴴ·x, in the same blocks. It waits.
template <class T> void project_out(const Vectors<T>& q, const Vectors<T>& x);

/// Makes x an orthonormal basis of what it adds to the orthonormal `earlier`. Together they must have full rank,
/// if only by rounding errors.
template <class T> void orthonormalise_against(const Vectors<T>& earlier, const Vectors<T>& x);

/// The first columns of x := a nearly orthonormal basis of its span, without directions that rounding hides.
template <class T> Vectors<T> independent_part(const Vectors<T>& x);

}  // namespace starla::core
