#include "drivers/api/attempts.hpp"
#include "drivers/api/cholesky_job.hpp"
#include "graphs/base/hermitian.hpp"
#include "tasks/tile_cache.hpp"

namespace starla::detail {
namespace {

/// False only where all of A would be refused too. It spares most general matrices a factorisation that is bound to
/// fail.
template <class T> bool has_promising_corner(const io::BlockSourcePtr& source, double jitter) {
  const core::Index order = std::min<core::Index>(source->shape.rows, 8);
  if (order == 0) return true;
  core::HostMatrix<T> corner;
  core::runtime().on_every_rank([&] { corner = io::leading_block<T>(source, {order, order}); });
  core::SymmetryNorms found;
  for (core::Index j = 0; j < corner.cols(); ++j) {
    if (core::real(corner(j, j)) + jitter <= 0) return false;
    found.least_diagonal = std::fmin(found.least_diagonal, core::abs1(corner(j, j)));
    for (core::Index i = j; i < corner.rows(); ++i)
      found.gaps.add(core::widen(core::half_gap(corner(i, j), corner(j, i))), {});
  }
  return core::is_safely_hermitian<T>(found);
}

/// What restores a matrix after a failed factorisation: its diagonal tiles, since those above them stay.
template <class T> class Backup {
 public:
  explicit Backup(core::Matrix<T> a) : a_(std::move(a)) {
    const auto cache = core::TileCache::as_planned(is_in_the_way());
    for (core::Index k = 0; k < a_.tile_rows(); ++k) {
      submit({}, core::Copy<T>{}, a_(k, k), diagonal_.emplace_back(a_(k, k).shape(), a_(k, k).owner()));
      cache.release(diagonal_.back(), core::NextUse::next_stage);
    }
  }

  void restore() const {
    const core::TileCache cache(a_);
    a_.for_each_index([&](core::Index i, core::Index j) {
      if (i == j) submit({}, core::Copy<T>{}, diagonal_[i], a_(i, i));
      if (i > j) submit({}, core::Copy<T>{{.op = core::Op::adjoint}}, a_(j, i), a_(i, j));
    });
    core::runtime().wait();
  }

 private:
  bool is_in_the_way() const { return core::all_gpus() > 0 && 2 * a_.bytes() > core::room_on_gpus(); }

  core::Matrix<T> a_;
  std::vector<core::Tile<T>> diagonal_;
};

/// work(the job, the matrix that it overwrites), which is null where that is A itself.
template <class Result, class F>
std::optional<Result> attempt(const Matrix& a, double jitter, const Options& options, Chooser chooser, F work) {
  widen(a);
  return io::with_arithmetic_type(a.precision(), [&]<class T>(T) -> std::optional<Result> {
    std::optional<Matrix> twin;
    std::optional<Backup<T>> backup;
    if (const io::BlockSourcePtr source = Internals::of(a).blocks()) {
      if (!has_promising_corner<T>(source, jitter)) return std::nullopt;
      twin = working_copy(a);
    } else {
      const core::SymmetryNorms found = validate(a, core::product_tiling, core::Intake::pairs);
      if (!core::is_safely_hermitian<T>(found)) return std::nullopt;
      if (chooser == Chooser::starla_for_solve && core::cholesky_needs_refinement(found)) throw NeedsRefinement();
      backup.emplace(tiles_of<T>(a));
    }
    try {
      CholeskyJob<T> job(twin ? *twin : a, options, jitter, chooser);
      return work(job, twin ? &*twin : nullptr);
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
  const bool can_keep = copies <= core::volume(core::runtime().capacity().host_memory, core::runtime().ranks().count());
  const auto solve = [&](auto& job, Matrix* /*factor*/) -> Solution {
    Matrix unknowns = working_copy(b);
    Report report = job.solve(unknowns, x);
    return {std::move(unknowns), NAN, true, 0, std::move(report), NAN};
  };
  return naming(Internals::of(a).name, [&] {
    return attempt<Solution>(a, jitter, options, can_keep ? Chooser::starla_for_solve : Chooser::starla, solve);
  });
} catch (const NeedsRefinement&) {
  return solve_as_operator(working_copy(a), b, x, {.jitter = jitter}, options);
}

std::optional<MatrixResult> try_cholesky_inverse(Matrix& a, const Destination& x, double jitter,
                                                 const Options& options) {
  return attempt<MatrixResult>(a, jitter, options, Chooser::starla, [&](auto& job, Matrix* twin) -> MatrixResult {
    Report report = job.invert(x);
    return {std::move(twin != nullptr ? *twin : a), std::move(report)};
  });
}

std::optional<LogDeterminant> try_cholesky_logdet(const Matrix& a, double jitter, const Options& options) {
  return attempt<LogDeterminant>(a, jitter, options, Chooser::starla,
                                 [&](auto& job, Matrix* /*factor*/) -> LogDeterminant {
                                   Report report = job.factor({});
                                   return {job.logdet(), 1.0, 0, true, std::move(report)};
                                 });
}

}  // namespace starla::detail
