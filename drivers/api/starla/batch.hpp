// Many small matrices of one shape, as independent tasks of one graph.
//
// A matrix that needs more care, such as a nearly singular one, is done again by the function for a single matrix, as
// are all with more than 1024 rows or columns, and all under Options::check. An Error names its place in the batch.
// Results have the working precision of A, and overlap no input.
#pragma once

#include "starla/matrix.hpp"

namespace starla {

/// `count` arrays like `first`, each `stride` entries after the one before.
template <class Void> struct BasicBatch {
  BasicArrayView<Void> first;
  std::int64_t count = 0, stride = 0;
};
using Batch = BasicBatch<void>;
using ConstBatch = BasicBatch<const void>;

/// These two read the lower triangles alone. `values` are real columns.
Report cholesky_batch(const Runtime& runtime, const ConstBatch& a, const Batch& l, const Options& options = {});
Report eigh_batch(const Runtime& runtime, const ConstBatch& a, const Batch& values, const Batch& vectors,
                  const Options& options = {});
/// The thin factors.
Report svd_batch(const Runtime& runtime, const ConstBatch& a, const Batch& u, const Batch& values, const Batch& vt,
                 const Options& options = {});
Report qr_batch(const Runtime& runtime, const ConstBatch& a, const Batch& q, const Batch& r,
                const Options& options = {});
/// For square matrices.
Report solve_batch(const Runtime& runtime, const ConstBatch& a, const ConstBatch& b, const Batch& x,
                   const Options& options = {});

struct BatchDeterminants {
  std::vector<std::complex<double>> signs;  ///< 0 for a singular matrix
  std::vector<double> logarithms;           ///< of the magnitudes
  Report report;
};
BatchDeterminants slogdet_batch(const Runtime& runtime, const ConstBatch& a, const Options& options = {});

}  // namespace starla
