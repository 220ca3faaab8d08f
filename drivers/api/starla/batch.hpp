// Many matrices of one shape, each with the result that it would have alone.
//
// One task serves a whole stack of members, in the caller's own arrays. Members that need more care are done again
// together, and the few that are left go to the function for a single matrix. So do all of a batch whose order is above
// 1536, whose arrays lie on several devices or overlap, or that is run with Options::check. An Error names the first
// bad member. Results have the working precision of A, and one that is given as {} is not computed.
#pragma once

#include <complex>
#include <cstdint>
#include <vector>

#include "starla/matrix.hpp"
#include "starla/triangular.hpp"

namespace starla {

/// `count` arrays like `first`, each `stride` entries after the one before.
template <class Void> struct BasicBatch {
  BasicArrayView<Void> first;
  std::int64_t count = 0, stride = 0;

  operator BasicBatch<const void>() const requires(!std::is_const_v<Void>) { return {first, count, stride}; }
};

using Batch = BasicBatch<void>;
using ConstBatch = BasicBatch<const void>;

/// What became of the members of a batch.
struct BatchLog {
  struct Failure {
    std::int64_t member;  ///< counted from 0
    int info;  ///< as LAPACK's: the pivot that fails or the column that is not finite, or 0 if that is unknown
  };

  std::vector<Failure> failures;
  std::int64_t alone = 0;  ///< how many went to the function for a single matrix
};

struct BatchOptions {
  /// Cholesky and eigh read the lower triangles alone. Otherwise they refuse a member that is not Hermitian.
  bool reads_one_triangle = true;
  /// Whether a member that fails is only listed in the log, and throws no Error. Its results are undefined.
  bool tolerates_failures = false;
  BatchLog* log = nullptr;
};

/// L and U of each member, packed, and its pivots as Lu gives them. `pivots` lies on the device of the factors, with
/// those of one member after the other.
struct BatchLu {
  Batch factors = {};
  std::int32_t* pivots = nullptr;
};

Report cholesky_batch(const Runtime& runtime, const ConstBatch& a, const Batch& l, const Options& options = {},
                      const BatchOptions& batch = {});
Report lu_batch(const Runtime& runtime, const ConstBatch& a, const BatchLu& lu, const Options& options = {});

/// For square matrices. `kept` gets the factors, unless a member goes alone.
Report solve_batch(const Runtime& runtime, const ConstBatch& a, const ConstBatch& b, const Batch& x,
                   const Options& options = {}, const BatchOptions& batch = {}, const BatchLu& kept = {});
Report inverse_batch(const Runtime& runtime, const ConstBatch& a, const Batch& x, const Options& options = {},
                     const BatchOptions& batch = {});

/// As their namesakes in triangular.hpp.
Report solve_triangular_batch(const Runtime& runtime, const ConstBatch& a, const ConstBatch& b, const Batch& x,
                              const TriangularOptions& triangle = {}, const Options& options = {});
Report solve_with_cholesky_batch(const Runtime& runtime, const ConstBatch& factors, bool lower, const ConstBatch& b,
                                 const Batch& x, const Options& options = {});
Report solve_with_lu_batch(const Runtime& runtime, const ConstBatch& factors, const std::int32_t* pivots,
                           const ConstBatch& b, const Batch& x, bool adjoint = false, const Options& options = {});

/// Each member has a sign, which is 0 if it is singular, and the logarithm of its determinant's magnitude in FP64.
Report slogdet_batch(const Runtime& runtime, const ConstBatch& a, const Batch& signs, const Batch& logarithms,
                     const Options& options = {});

struct BatchDeterminants {
  std::vector<std::complex<double>> signs;
  std::vector<double> logarithms;
  Report report;
};

BatchDeterminants slogdet_batch(const Runtime& runtime, const ConstBatch& a, const Options& options = {});

/// `values` are real columns.
Report eigh_batch(const Runtime& runtime, const ConstBatch& a, const Batch& values, const Batch& vectors,
                  const Options& options = {}, const BatchOptions& batch = {});
/// The thin factors, or the full ones if both arrays are square.
Report svd_batch(const Runtime& runtime, const ConstBatch& a, const Batch& u, const Batch& values, const Batch& vt,
                 const Options& options = {});
/// The thin factors.
Report qr_batch(const Runtime& runtime, const ConstBatch& a, const Batch& q, const Batch& r,
                const Options& options = {});

/// What lstsq() gives. The values and the norms are real columns, and `ranks` lies on the device of A.
struct BatchLstsq {
  Batch x = {}, singular_values = {}, residual_norms = {};
  std::int32_t* ranks = nullptr;
};

/// Without B, it gives the ranks and the values alone.
Report lstsq_batch(const Runtime& runtime, const ConstBatch& a, const ConstBatch& b, const BatchLstsq& results,
                   std::optional<double> rcond = {}, const Options& options = {});

}  // namespace starla
