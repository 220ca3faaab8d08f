// The routines around a Cholesky factorisation in place. Not installed.
#pragma once

#include "drivers/api/driver.hpp"
#include "graphs/base/diagonal.hpp"
#include "graphs/base/entrywise.hpp"
#include "graphs/base/hermitian.hpp"
#include "graphs/cholesky/cholesky_check.hpp"
#include "graphs/factors/cholesky_factor.hpp"

namespace starla::detail {

/// For a matrix that a more general method may take.
struct NotPositiveDefinite : Error {
  using Error::Error;
};

/// For a matrix that must not be overwritten, since a solution may need refinement.
struct NeedsRefinement : std::exception {};

/// Who chose the method. Starla's own choice is stricter about symmetry, and leaves the tiles above the diagonal alone
/// until it has succeeded. For a solve, it also declines a matrix that should be kept for refinement.
enum class Chooser { caller, starla, starla_for_solve };

/// Takes a matrix in. The first routine that is called factors it in its own graph, and later ones use that factor.
template <class T> class CholeskyDriver {
 public:
  CholeskyDriver(const Matrix& a, const Options& options, double jitter, Chooser chooser = Chooser::caller)
      : blank_(Operands(a), options), name_(name_of(a)), chooser_(chooser) {
    note_jitter(jitter, precision, notes_);
    const core::Index tile_size = tile_size_for(a, core::product_tiling);
    core::require_room(core::three_tiles(shape_of(a), sizeof(T))(tile_size));
    require_square(a);
    if (chooser == Chooser::caller && Internals::of(a).blocks()) unread_copy_ = working_copy(a);
    unvalidated_ = take_in(a, tile_size, core::Intake::lower_pairs);
    keep(a, *unvalidated_);
    a_ = unvalidated_->as<T>();
    is_one_call_ = a_.tile_rows() == 1 && !Internals::of(a).given_tile;
    if (jitter > 0) core::shift(a_, jitter);
    factor_.emplace(a_, options.seed);
    if (!options.check) return;
    core::job().wait();
    validate_a();
    check_.emplace(a_, norm_ + jitter, options.seed);
  }

  double logdet() const { return logdet_; }

  Report factor(const Destination& lower) {
    Driver driver = blank_;
    driver.result(a_, {.to = lower, .part = core::Part::lower}).epilogue([&] { factor_->start_estimate(); });
    run(driver, 0, [] {});
    if (chooser_ != Chooser::caller)
      judge_condition(driver);
    else if (factor_->is_lost_in_rounding())
      driver.warn(fmt::format("the matrix may be singular: {}", core::nearly_singular));
    if (lower.is_late()) clear_upper_triangle();
    return driver.finish([&] { return check_->of_factor(a_); });
  }

  Report invert(const Destination& inverse) {
    // The tasks that write an early destination mirror the lower triangle, so only a check needs the upper tiles.
    const core::Part part = inverse.is_early() && !check_ ? core::Part::hermitian : core::Part::all;
    std::optional<core::PendingDiagonal<T>> l_diagonal;
    Driver driver = blank_;
    run(driver.result(a_, {"inverse", inverse, part}), cube() / 3, [&] {
      l_diagonal.emplace(a_);
      core::potri(a_);
      if (part == core::Part::all && !factor_->failed_pivot()) core::fill_triangle(a_, core::Part::hermitian);
    });
    // The product of the norms bounds the condition number.
    if (core::is_nearly_singular<T>(static_cast<double>(1 / (driver.result_norm() * norm_))))
      factor_->judge_inverse(norm_, l_diagonal->get(), driver.report().warnings);
    return driver.finish([&] { return check_->of_inverse(a_, driver.result_norm()); });
  }

  /// The solution takes the place of the right side.
  Report solve(const Matrix& right_side, const Destination& x) {
    widen(right_side);
    const core::Index tile_size = right_side_tile(right_side, a_.tile_size());
    retile(right_side, tile_size);
    const Input input = take_in(right_side, tile_size);
    keep(right_side, input);
    const core::Matrix<T>& b = input.as<T>();
    if (check_) core::job().wait();
    const auto remembered = check_ ? std::optional(check_->remember(b, input.finite_norm())) : std::nullopt;

    Driver driver = blank_;
    driver.input(b).result(b, {"solution", x}).epilogue([&] { factor_->start_estimate(); });
    const auto substitute = [&] { core::potrs(a_, b); };
    run(driver, core::volume(a_.rows(), a_.rows(), b.cols()), substitute, &input);
    if (chooser_ == Chooser::caller && factor_->is_lost_in_rounding())
      throw core::NumericalError(lost_in_rounding(name_, precision));
    judge_condition(driver);
    return driver.finish([&] { return check_->of_solution(a_, b, driver.result_norm(), *remembered); });
  }

  void clear_upper_triangle() {
    if (std::exchange(is_cleared_, true)) return;
    core::fill_triangle(a_, core::Part::lower);
    core::job().wait();
  }

 private:
  static constexpr Precision precision = io::precision_for<T>;

  double cube() const { return core::volume(a_.rows(), a_.rows(), a_.rows()); }

  /// Runs the factorisation, unless it has run before, and `rest` in the same graph.
  void run(Driver& driver, double multiply_adds, const std::function<void()>& rest, const Input* b = nullptr) {
    const bool factors = !std::exchange(is_factored_, true);
    const auto validate = [&] {
      if (unvalidated_) validate_a();
      if (b != nullptr) b->validate();
    };
    driver.input(a_, core::Part::lower).tiled_by(a_.tile_size());
    driver.validate(validate, unvalidated_ && unvalidated_->is_arriving);
    driver.method("cholesky").run(multiply_adds + (factors ? cube() / 6 : 0), [&] {
      if (factors) factor_->start();
      rest();
    });
    if (is_one_call_ && factors) driver.vendor_method("cholesky-cusolver");
    if (const std::optional<core::Index> pivot = factor_->failed_pivot())
      throw NotPositiveDefinite(Error::Kind::numerical, not_definite(name_, precision, *pivot));
    logdet_ = factor_->log_determinant();
    compare_triangles_of_array();
    driver.warn(notes_);
  }

  void judge_condition(Driver& driver) {
    factor_->require_nonsingular();
    factor_->judge_condition(norm_, driver.report().warnings);
  }

  void validate_a() {
    const core::SymmetryNorms found = std::exchange(unvalidated_, std::nullopt)->validate();
    may_be_uneven_ = !core::is_safely_hermitian<T>(found);
    if (chooser_ == Chooser::caller ? !core::is_nearly_hermitian<T>(found) : may_be_uneven_)
      throw NotPositiveDefinite(Error::Kind::input, not_hermitian(name_, precision, found.gaps));
    if (chooser_ == Chooser::starla_for_solve && core::cholesky_needs_refinement(found)) throw NeedsRefinement();
    if (may_be_uneven_ && !unread_copy_) compare_triangles(a_);
    norm_ = found.entries.squares.root();
  }

  void compare_triangles(const core::Matrix<T>& a) {
    if (const auto place = core::find_asymmetry(a, core::magnitudes(factor_->diagonal()))) {
      notes_.push_back(fmt::format(
          "the entries in row {0}, column {1} and in row {1}, column {0} differ by more than rounding at their own "
          "scale, and only the lower triangle was used",
          place->row + 1, place->col + 1));
    }
  }

  /// A borrowed array must be read again for this, since its upper triangle was never copied.
  void compare_triangles_of_array() {
    const std::optional<Matrix> copy = std::exchange(unread_copy_, std::nullopt);
    if (!copy || !may_be_uneven_) return;
    try {
      read_whole(*copy, a_.tile_size());
    } catch (const core::ResourceError&) {
      notes_.emplace_back("the triangles differ slightly, and there was no memory to see whether that matters");
      return;
    }
    compare_triangles(tiles_of<T>(*copy));
  }

  Driver blank_;  ///< each routine starts from a copy of it, and so has a report of its own
  std::string name_;
  Chooser chooser_;
  std::vector<std::string> notes_;  ///< the warnings about A, which every report repeats
  core::Matrix<T> a_;
  std::optional<Input> unvalidated_;
  std::optional<Matrix> unread_copy_;
  std::optional<core::CholeskyCheck<T>> check_;
  std::optional<core::CholeskyFactor<T>> factor_;
  double logdet_ = 0;
  long double norm_ = 0;
  bool is_factored_ = false, is_one_call_ = false, is_cleared_ = false, may_be_uneven_ = false;
};

}  // namespace starla::detail
