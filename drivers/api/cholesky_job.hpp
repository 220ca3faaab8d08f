// The graphs around a Cholesky factorisation in place. Not installed.
#pragma once

#include <fmt/format.h>

#include "drivers/api/job.hpp"
#include "graphs/base/diagonal.hpp"
#include "graphs/base/entrywise.hpp"
#include "graphs/base/equilibration.hpp"
#include "graphs/cholesky/cholesky.hpp"
#include "graphs/cholesky/cholesky_check.hpp"
#include "graphs/cholesky/singularity.hpp"
#include "tasks/sum.hpp"

namespace starla::detail {

/// For a matrix that a more general method may take.
struct NotPositiveDefinite : Error {
  using Error::Error;
};

/// Who chose the method. Starla's own choice is stricter about symmetry, and leaves the tiles above the diagonal alone
/// until it has succeeded.
enum class Chooser { caller, starla };

/// A matrix on its way to becoming a factor, and then that factor.
template <class T> class CholeskyJob {
 public:
  CholeskyJob(const Matrix& a, const Options& options, double jitter, Chooser chooser = Chooser::caller)
      : name_(Internals::of(a).name),
        options_(options),
        is_tentative_(chooser == Chooser::starla),
        math_(math_for(options, precision, warnings_)) {
    note_jitter(jitter, precision, warnings_);
    const core::Index tile_size = tile_size_for(a, core::product_tiling);
    core::require_room(core::three_tiles({a.rows(), a.cols()}, sizeof(T))(tile_size));
    require_square(a);
    if (!is_tentative_ && Internals::of(a).blocks()) unread_twin_ = working_copy(a);
    unvetted_ = take_in(a, tile_size, core::Intake::lower_pairs);
    keep(a, *unvetted_);
    a_ = unvetted_->as<T>();
    is_one_call_ = a_.tile_rows() == 1 && !Internals::of(a).given_tile;
    if (jitter > 0) core::shift(a_, jitter);
    singularity_.emplace(a_, options.seed);
    if (!options.check) return;
    core::runtime().wait();
    check_.emplace(a_, vet_input() + jitter, options.seed);
  }

  double logdet() const { return 2 * pivots_->log_sum; }

  Report factor(const Destination& lower) {
    core::PendingNorms written;
    const auto sequel = [&] {
      singularity_->start(a_);
      if (lower.is_early()) written = lower.start(a_, core::Part::lower);
    };
    Report report = run(Operands().output(a_, core::Part::lower).followed_by(sequel, lower.is_early()), 0, [] {});
    if (is_tentative_)
      judge_condition(report);
    else if (is_lost_in_rounding())
      report.warnings.push_back(fmt::format("the matrix may be singular: {}", core::nearly_singular));
    if (check_) report.check = Check{check_->of_factor(a_)};
    if (lower.is_late()) clear_upper_triangle();
    lower.finish(a_);
    return report;
  }

  Report invert(const Destination& inverse) {
    // The way out writes the upper triangle too, so only a check needs it in tiles.
    const core::Part part = inverse.is_early() && !check_ ? core::Part::hermitian : core::Part::all;
    core::PendingNorms result;
    std::optional<core::PendingDiagonal<T>> l_diagonal;
    const auto sequel = [&] { result = inverse.is_early() ? inverse.start(a_, part) : core::start_norms(a_); };
    Report report = run(Operands().output(a_).followed_by(sequel, inverse.is_early()), cube() / 3, [&] {
      l_diagonal.emplace(a_);
      core::potri(a_, math_);
      if (part == core::Part::all && is_positive()) core::fill_triangle(a_, core::Part::hermitian);
    });
    const long double norm = vet_result(result, "inverse", report);
    // The product of the norms bounds the condition number.
    if (core::is_nearly_singular<T>(static_cast<double>(1 / (norm * norm_)))) judge_inverse(l_diagonal->get(), report);
    if (check_) report.check = Check{check_->of_inverse(a_, norm)};
    inverse.finish(a_);
    return report;
  }

  /// In the place of the right side.
  Report solve(const Matrix& right_side, const Destination& x) {
    widen(right_side);
    const core::Index tile_size = right_side_tile(right_side, a_.tile_size());
    retile(right_side, tile_size);
    const Input input = take_in(right_side, tile_size);
    keep(right_side, input);
    const core::Matrix<T>& b = input.as<T>();
    const auto vet_right_side = [&] {
      const core::Norms entries = input.norms.peek().entries;
      require_finite(entries, Internals::of(right_side).name, precision);
      return entries.squares.root();
    };
    if (check_) core::runtime().wait();
    const auto remembered = check_ ? std::optional(check_->remember(b, vet_right_side())) : std::nullopt;

    core::PendingNorms result;
    const auto sequel = [&] {
      if (!smallest_eigenvalue_) singularity_->start(a_);
      result = x.start_or_norms(b);
    };
    Report report = run(
        Operands().input(b).output(b).followed_by(sequel, x.is_early()), core::volume(a_.rows(), a_.rows(), b.cols()),
        [&] { core::potrs(a_, b, math_); }, vet_right_side);
    if (!is_tentative_ && is_lost_in_rounding())
      throw core::NumericalError(
          fmt::format("{} is singular in {}: {}", name_, enum_name(precision), core::nearly_singular));
    judge_condition(report);
    const long double norm = vet_result(result, "solution", report);
    if (check_) report.check = Check{check_->of_solution(b, norm, *remembered)};
    x.finish(b);
    return report;
  }

  void clear_upper_triangle() {
    if (std::exchange(is_cleared_, true)) return;
    core::fill_triangle(a_, core::Part::lower);
    core::runtime().wait();
  }

 private:
  static constexpr Precision precision = io::precision_for<T>;

  double cube() const { return core::volume(a_.rows(), a_.rows(), a_.rows()); }

  /// Of A with a unit diagonal.
  double smallest_eigenvalue() {
    if (!smallest_eigenvalue_) smallest_eigenvalue_ = singularity_->smallest_eigenvalue();
    return *smallest_eigenvalue_;
  }
  bool is_lost_in_rounding() { return core::is_lost_in_rounding<T>(smallest_eigenvalue()); }

  void judge_condition(Report& report) {
    if (is_lost_in_rounding()) core::require_no_lost_pivot<T>(singularity_->diagonal(), core::diagonal_of(a_));
    // The largest eigenvalue is at most the order, which mostly settles it.
    if (!core::is_nearly_singular<T>(smallest_eigenvalue() / static_cast<double>(a_.rows()))) return;
    const double rcond = smallest_eigenvalue() / core::largest_scaled_eigenvalue(singularity_->diagonal(), norm_);
    if (core::is_nearly_singular<T>(rcond)) report.warnings.push_back(core::nearly_singular_warning(rcond));
  }

  /// The same from the scaled inverse, whose largest eigenvalue lies between its largest diagonal entry and its trace.
  void judge_inverse(const core::Numbers& l_diagonal, Report& report) {
    const core::Numbers a_diagonal = singularity_->diagonal();
    const core::Numbers x_diagonal = core::diagonal_of(a_);
    double largest = 1;
    double trace = 0;
    for (std::size_t k = 0; k < a_diagonal.size(); ++k) {
      const double entry = std::abs(a_diagonal[k] * x_diagonal[k]);
      largest = std::max(largest, entry);
      trace += entry;
    }
    if (core::is_lost_in_rounding<T>(1 / trace)) core::require_no_lost_pivot<T>(a_diagonal, l_diagonal);
    const double rcond = 1 / std::sqrt(largest * trace) / core::largest_scaled_eigenvalue(a_diagonal, norm_);
    if (core::is_nearly_singular<T>(rcond)) report.warnings.push_back(core::nearly_singular_warning(rcond));
  }

  /// It waits for the factorisation alone.
  bool is_positive() {
    if (!pivots_) pivots_ = core::peek_sum(pending_pivots_);
    return pivots_->first_failure == core::DiagonalStatistics::none;
  }

  /// Returns the Frobenius norm.
  long double vet_input() {
    const core::SymmetryNorms found = unvetted_->norms.peek();
    unvetted_.reset();
    require_finite(found.entries, name_, precision);
    if (!(is_tentative_ ? core::is_safely_hermitian<T>(found) : core::is_nearly_hermitian<T>(found))) {
      throw NotPositiveDefinite(Error::Kind::input, not_hermitian(name_, precision, found.gaps));
    }
    may_be_uneven_ = !core::is_safely_hermitian<T>(found);
    if (may_be_uneven_ && !unread_twin_) compare_triangles(a_);
    return norm_ = found.entries.squares.root();
  }

  void compare_triangles(const core::Matrix<T>& a) {
    if (const auto place = core::find_asymmetry(a, core::magnitudes(singularity_->diagonal()))) {
      warnings_.push_back(fmt::format(
          "the entries in row {0}, column {1} and in row {1}, column {0} differ by more than rounding at their own "
          "scale, and only the lower triangle was used",
          place->row + 1, place->col + 1));
    }
  }

  /// Of an array, the upper triangle was not kept, and the lower one is overwritten by now.
  void compare_triangles_again() {
    const std::optional<Matrix> twin = std::exchange(unread_twin_, std::nullopt);
    if (!twin || !may_be_uneven_) return;
    try {
      read_whole(*twin, a_.tile_size());
    } catch (const core::ResourceError&) {
      warnings_.emplace_back("the triangles differ slightly, and there was no memory to see whether that matters");
      return;
    }
    compare_triangles(tiles_of<T>(*twin));
  }

  /// Runs the factorisation, unless it has run, and `rest` in the same graph. `vet_rest` vets the other inputs.
  Report run(Operands operands, double multiply_adds, const std::function<void()>& rest,
             const std::function<void()>& vet_rest = {}) {
    const bool factors = !pivots_;
    const double flops = core::arithmetic_cost<T>(multiply_adds + (factors ? cube() / 6 : 0)).flops;
    const auto vet = [&] {
      if (unvetted_) vet_input();
      if (vet_rest) vet_rest();
    };
    operands.input(a_, core::Part::lower).tiled_by(a_.tile_size()).vetted_by(vet, unvetted_ && unvetted_->is_arriving);
    Report report = operands.run("cholesky", options_, flops, [&] {
      if (factors) pending_pivots_ = core::potrf(a_, math_);
      rest();
    });
    if (is_one_call_ && factors) note_vendor("cholesky-cusolver", report);
    if (!is_positive()) {
      throw NotPositiveDefinite(Error::Kind::numerical,
                                fmt::format("{} is not positive definite in {}: pivot {} is not positive", name_,
                                            enum_name(precision), pivots_->first_failure + 1));
    }
    compare_triangles_again();
    append(report.warnings, warnings_);
    return report;
  }

  /// Refuses a result that overflowed, warns where the pivots lie far apart, and returns its norm.
  long double vet_result(const core::PendingNorms& result, const char* what, Report& report) const {
    const core::Norms entries = result.peek().entries;
    require_no_overflow(entries, what, precision);
    const long double spread = static_cast<long double>(pivots_->largest) / pivots_->smallest;
    if (1 < spread * spread * core::epsilon<T>) {
      report.warnings.push_back(fmt::format(
          "the condition number is at least {:.1e}, so the {} may have no correct digit", spread * spread, what));
    }
    return entries.squares.root();
  }

  core::Matrix<T> a_;
  std::string name_;
  Options options_;
  bool is_tentative_;
  std::vector<std::string> warnings_;
  core::Math math_;
  std::optional<Input> unvetted_;
  std::optional<Matrix> unread_twin_;
  std::optional<core::CholeskyCheck<T>> check_;
  std::optional<core::SingularityTest<T>> singularity_;
  std::optional<double> smallest_eigenvalue_;
  std::vector<core::Tile<core::DiagonalStatistics>> pending_pivots_;
  std::optional<core::DiagonalStatistics> pivots_;
  long double norm_ = 0;
  bool is_one_call_ = false, is_cleared_ = false, may_be_uneven_ = false;
};

}  // namespace starla::detail
