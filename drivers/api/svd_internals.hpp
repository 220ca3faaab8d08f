// What the SVD's methods share. Not installed.
#pragma once

#include "drivers/api/operator_internals.hpp"
#include "graphs/svd/factors.hpp"
#include "starla/svd.hpp"

namespace starla::detail {

/// These throw for options that do not go together, or not with the matrix.
SvdMethod svd_method(const SvdOptions& wanted);
core::Index svd_count(const SvdOptions& wanted, core::Shape shape, const std::string& name);
/// How the method would have its matrix cut.
core::Tiling svd_tiling_for(const SvdOptions& wanted);

/// Those of U and Vᴴ, for so many triplets.
inline std::array<core::Shape, 2> factor_shapes(const SvdOptions& wanted, core::Shape a, core::Index count) {
  return {{{a.rows, wanted.full_matrices ? a.rows : count}, {wanted.full_matrices ? a.cols : count, a.cols}}};
}

/// Zeros in `result.u` and `result.vt`.
template <class T>
core::Factors<T> allocate_factors(const Internals::Owner& runtime, std::array<core::Shape, 2> shapes,
                                  std::optional<core::Index> tile, Svd& result) {
  const auto zeros = [&](core::Shape size) {
    const core::Tiling as_given = [](core::Shape, core::Index, std::optional<core::Index> given) { return *given; };
    Matrix matrix =
        Internals::zeros(runtime, size, {io::precision_for<T>, tile}, tile ? as_given : core::product_tiling);
    Internals::of(matrix).given_tile.reset();
    return matrix;
  };
  result.u = zeros(shapes[0]);
  result.vt = zeros(shapes[1]);
  return {tiles_of<T>(*result.u), tiles_of<T>(*result.vt)};
}

/// To the digits of the precision's arithmetic, but with the range of FP64.
std::vector<double> rounded_values(const std::vector<long double>& values, Precision precision,
                                   const char* what = "the largest singular value");
/// Sets `result.centring`.
void explain(const core::Spread& spread, core::Index samples, Svd& result);

struct SvdDestinations {
  Destination u, vt;

  bool are_early() const { return u.is_early() && vt.is_early(); }
};

/// It writes the destinations if they are early.
Svd direct_svd(const Matrix& a, const SvdOptions& wanted, const Options& options, const SvdDestinations& to);
/// `own` has the entries of A, if they may be overwritten.
template <class T>
Svd randomized_svd(const Internals::Owner& runtime, const core::OperatorPtr<T>& a, core::Index count,
                   const SvdOptions& wanted, const Options& options, const core::Matrix<T>& own = {});

}  // namespace starla::detail
