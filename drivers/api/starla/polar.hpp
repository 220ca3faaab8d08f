// The polar decomposition, for any shape and rank.
#pragma once

#include "starla/batch.hpp"

namespace starla {

/// A = U·P. U has the shape of A, and is the nearest matrix to it whose columns, or rows, are orthonormal. It is unique
/// if A has full rank.
struct PolarDecomposition {
  Matrix u;
  Matrix p;  ///< the positive semidefinite root of Aᴴ·A
  Report report;
};

PolarDecomposition polar(Matrix a, const Options& options = {});
Report polar_batch(const Runtime& runtime, const ConstBatch& a, const Batch& u, const Batch& p,
                   const Options& options = {});

}  // namespace starla
