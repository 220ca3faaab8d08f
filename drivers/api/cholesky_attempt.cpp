#include "graphs/factors/cholesky_attempt.hpp"
#include "drivers/api/attempts.hpp"
#include "drivers/api/cholesky_driver.hpp"

namespace starla::detail {
namespace {

template <class T> bool has_promising_corner(const io::BlockSourcePtr& source, double jitter) {
  const core::Index order = std::min(source->shape.rows, core::probed_corner);
  if (order == 0) return true;
  core::HostMatrix<T> corner;
  core::job().on_every_rank([&] { corner = io::leading_block<T>(source, {order, order}); });
  return core::may_be_definite(corner, jitter);
}

/// Calls routine(cholesky, copy). The factor overwrites that copy of A, or A itself where the copy is null.
template <class Result, class F>
std::optional<Result> attempt(const Matrix& a, double jitter, const Options& options, Chooser chooser, F routine) {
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
      return routine(cholesky, copy ? &*copy : nullptr);
    } catch (const NotPositiveDefinite&) {
      if (backup) backup->restore();
      return std::nullopt;
    }
  });
}

}  // namespace

std::optional<Solution> try_cholesky_solve(const Matrix& a, const Matrix& b, const Destination& x, double jitter,
                                           const Options& options) try {
  const double copies = core::volume(a.rows(), a.cols(), 3 * io::bytes_of(working_precision(a.precision())));
  const bool can_keep = copies <= core::volume(core::job().capacity().host_memory, core::job().ranks().count());
  const auto solve = [&](auto& cholesky, Matrix* /*copy*/) -> Solution {
    Matrix unknowns = working_copy(b);
    Report report = cholesky.solve(unknowns, x);
    return {std::move(unknowns), NAN, true, 0, std::move(report), NAN};
  };
  return naming(name_of(a), [&] {
    return attempt<Solution>(a, jitter, options, can_keep ? Chooser::starla_for_solve : Chooser::starla, solve);
  });
} catch (const NeedsRefinement&) {
  return solve_as_operator(working_copy(a), b, x, {.jitter = jitter}, options);
}

std::optional<MatrixResult> try_cholesky_inverse(Matrix& a, const Destination& x, double jitter,
                                                 const Options& options) {
  return attempt<MatrixResult>(a, jitter, options, Chooser::starla, [&](auto& cholesky, Matrix* copy) -> MatrixResult {
    Report report = cholesky.invert(x);
    return {std::move(copy != nullptr ? *copy : a), std::move(report)};
  });
}

std::optional<LogDeterminant> try_cholesky_logdet(const Matrix& a, double jitter, const Options& options) {
  const auto factor = [&](auto& cholesky, Matrix* /*copy*/) -> LogDeterminant {
    Report report = cholesky.factor({});
    return {cholesky.logdet(), 1.0, 0, true, std::move(report)};
  };
  return attempt<LogDeterminant>(a, jitter, options, Chooser::starla, factor);
}

}  // namespace starla::detail
