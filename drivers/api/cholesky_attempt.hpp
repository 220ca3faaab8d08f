// Not installed.
#pragma once

#include "drivers/api/cholesky_driver.hpp"
#include "graphs/factors/cholesky_attempt.hpp"

namespace starla::detail {

template <class T> bool has_promising_corner(const io::BlockSourcePtr& source, double jitter) {
  const core::Index order = std::min(source->shape.rows, core::probed_corner);
  if (order == 0) return true;
  core::HostMatrix<T> corner;
  core::job().on_every_rank([&] { corner = io::leading_block<T>(source, {order, order}); });
  return core::may_be_definite(corner, jitter);
}

/// Calls routine(cholesky, the matrix that the factor overwrites). Unless A proves to be positive definite, this gives
/// nothing and leaves A as it was.
template <class Result, class F>
std::optional<Result> try_cholesky(Matrix& a, double jitter, const Options& options, Chooser chooser, F routine) {
  widen(a);
  return io::with_arithmetic_type(a.precision(), [&]<class T>(T) -> std::optional<Result> {
    std::optional<Matrix> copy;
    std::optional<core::HermitianBackup<T>> backup;
    if (const io::BlockSourcePtr source = Internals::of(a).blocks()) {
      if (!has_promising_corner<T>(source, jitter)) return std::nullopt;
      copy = working_copy(a);
    } else {
      const core::SymmetryNorms found = validate(a, core::product_tiling, core::Intake::pairs);
      if (!core::is_safely_hermitian<T>(found)) return std::nullopt;
      if (chooser == Chooser::starla_for_solve && core::cholesky_needs_refinement(found)) throw NeedsRefinement();
      backup.emplace(tiles_of<T>(a));
    }
    try {
      CholeskyDriver<T> cholesky(copy ? *copy : a, options, jitter, chooser);
      return routine(cholesky, copy ? *copy : a);
    } catch (const NotPositiveDefinite&) {
      if (backup) backup->restore();
      return std::nullopt;
    }
  });
}

}  // namespace starla::detail
