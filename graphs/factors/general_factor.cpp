#include "graphs/factors/general_factor.hpp"

#include "codelets/refinement/judge_solution.hpp"
#include "graphs/blas/gemm.hpp"
#include "graphs/factors/lu_probes.hpp"
#include "graphs/factors/refinement.hpp"
#include "graphs/lu/lu_check.hpp"
#include "tasks/scopes.hpp"

namespace starla::core {
namespace {

constexpr auto growth_warning = "partial pivoting let the entries of U grow, so the factors may be inaccurate";

}  // namespace

template <class T>
GeneralFactor<T>::GeneralFactor(Matrix<T> a, const FactorOptions& options) : a_(std::move(a)), options_(options) {
  if (a_.rows() != a_.cols()) options_.method = DenseMethod::qr;
  if (options_.method == DenseMethod::qr) return;
  if (a_.rows() > 0 && std::isfinite(options_.tolerated_ratio)) rows_.emplace(a_, options_.tolerated_ratio);
  packed_ = {a_.shape(), a_.tile_size()};
}

template <class T> void GeneralFactor<T>::start() {
  if (options_.method == DenseMethod::qr) return take_qr();
  const bool is_even = options_.may_wait && rows_ && rows_->is_identity();
  lu_.emplace(a_, std::exchange(packed_, {}), options_.seed, is_even ? std::nullopt : rows_);
}

template <class T> void GeneralFactor<T>::take_qr() {
  lu_.reset();
  qr_rcond_ = qr_.emplace(QrInverse<T>::of_full_rank(a_, options_.seed)).rcond();
}

template <class T> void GeneralFactor<T>::substitute(Op op, const Matrix<T>& b, const Matrix<T>& x) const {
  if (lu_) lu_->solve(op, b, x);
  if (qr_) qr_->solve(op, b, x);
}

template <class T> void GeneralFactor<T>::invert(const Matrix<T>& x) const {
  if (lu_) return lu_->invert(x);
  shift(x, 1);
  substitute(Op::none, x, x);
}

template <class T> bool GeneralFactor<T>::has_doubtful_scales() const {
  return lu_ && lu_->scales_rows() && !is_nearly_singular<T>(lu_->quality().rcond) &&
         RowSpread(a_, Op::adjoint).exceeds(options_.tolerated_ratio);
}

template <class T> void GeneralFactor<T>::refine_inverse(const Matrix<T>& x) {
  // The scales are the columns' if the rows are better conditioned as they are.
  if (try_rows(std::nullopt, 1)) {
    x.for_each_index([&](Index i, Index j) { submit({}, Clear<T>{}, x(i, j)); });
    invert(x);
  }
  const Matrix<T> residual(x.shape(), x.tile_size());
  shift(residual, 1);
  gemm({.alpha = -1}, a_, x, residual);
  substitute(Op::none, residual, residual);
  add({1, 1}, residual, x);
}

template <class T> bool GeneralFactor<T>::is_plainly_good() const {
  return lu_ && !lu_->quality().has_grown && !is_nearly_singular<T>(lu_->quality().rcond) &&
         (lu_->quality().rcond >= least_trusted_rcond<T>() || !lu_->is_unevenly_scaled());
}

// An LU is stable in the units that chose its pivots. It may fill a zero that is huge in the caller's units, such as
// the corner of a saddle point with heavy constraints, and leave rounding errors of that size there.
template <class T> bool GeneralFactor<T>::reproduces_matrix(const LuFactor<T>& factor) const {
  constexpr double tolerated = 4;
  return normwise_lu_ratio(a_, norms_of(a_).squares.root(), factor.unscaled(), factor.pivots(), options_.seed) <=
         tolerated;
}

template <class T> bool GeneralFactor<T>::try_rows(std::optional<RowScaling<T>> rows, double gain) {
  LuFactor<T> other(a_, {a_.shape(), a_.tile_size()}, options_.seed, std::move(rows));
  if (other.quality().has_grown || !(other.quality().rcond > gain * lu().quality().rcond)) return false;
  if (options_.is_result && !lu().quality().has_grown && !reproduces_matrix(other)) return false;
  lu_ = std::move(other);
  return true;
}

template <class T> bool GeneralFactor<T>::settle() {
  if (!lu_) return false;
  bool has_changed = false;
  // One pass over the rows cannot tell their scales from those of the columns in a matrix with many zeros.
  if (rows_ && lu_->quality().rcond < least_trusted_rcond<T>() && lu_->is_unevenly_scaled()) {
    const BetterRows<T> better = better_row_sizes(a_, *lu_, options_.seed);
    if (better.sizes) has_changed = try_rows(RowScaling<T>(*better.sizes, 1), options_.tolerated_ratio);
    if (!better.has_best && !rows_->is_identity() && is_nearly_singular<T>(lu().quality().rcond))
      has_changed = try_rows(std::nullopt, options_.tolerated_ratio) || has_changed;
  }
  if (!lu().quality().has_grown || options_.method != DenseMethod::automatic) return has_changed;
  take_qr();
  return true;
}

template <class T> void GeneralFactor<T>::require_nonsingular() const {
  if (!lu_) return;
  if (const auto zero = lu_->quality().zero_pivot) throw Singular::at_pivot(*zero, true);
  const std::optional<Index> lost = lu_->lost_pivot();
  if (lost && !(a_.rows() >= least_order_with_chance_pivots && has_correct_digit(a_, *lu_, options_.seed)))
    throw Singular::at_pivot(*lost, false);
}

template <class T> Warnings GeneralFactor<T>::warnings() const {
  Warnings all;
  if (lu_ && lu_->quality().has_grown) all.emplace_back(growth_warning);
  const double rcond = lu_ ? lu_->quality().rcond : qr_rcond_;
  if (const auto zero = lu_ ? lu_->quality().zero_pivot : std::nullopt)
    all.emplace_back(Singular::at_pivot(*zero, true).what());
  else if (is_nearly_singular<T>(rcond))
    all.push_back(nearly_singular_warning(rcond));
  return all;
}

template <class T> std::pair<double, Number> GeneralFactor<T>::determinant() const {
  return lu_ ? std::pair(lu_->quality().log_determinant, lu_->quality().sign) : qr_.value().determinant();
}

template <class T> void GeneralFactor<T>::judge(Solve& solve) const {
  if (solve.x.bytes() == 0) return;
  const Index groups = judged_groups(solve.x);
  const Matrix<T> c = lu_ ? lu_->column_scales() : Matrix<T>();
  if (c.tile_rows() == 1 && a_.tile_rows() == 1 && solve.x.tile_rows() == 1 &&
      solve.x.cols() <= std::min<Index>(solve.x.tile_size(), 64)) {
    const auto sums = Tile<ResidualSums>::summary(solve.residual(0, 0).owner(), solve.x.cols());
    submit({}, JudgeSolution<T>{groups}, a_(0, 0), c(0, 0), solve.b(0, 0), solve.x(0, 0), solve.residual(0, 0), sums);
    solve.accuracy = {solve.x.cols(), {{0, sums}}};
    return;
  }
  copy(solve.b, solve.residual);
  gemm({.alpha = -1}, a_, solve.x, solve.residual);
  solve.accuracy = EquationTerms<T>(magnitudes_of(a_), c, solve.x, groups).judge(solve.b, solve.residual);
}

template <class T> auto GeneralFactor<T>::start_solve(const Matrix<T>& b, const Matrix<T>& x) const -> Solve {
  Solve solve{b, x, Matrix<T>::temporary(b.shape(), b.tile_size())};
  substitute(Op::none, b, x);
  judge(solve);
  return solve;
}

template <class T> bool GeneralFactor<T>::is_accurate(const Accuracy& accuracy) const {
  return accuracy.componentwise <= rounding_level<T>(a_.rows());
}

template <class T> Accuracy GeneralFactor<T>::finish_solve(Solve solve, const Accuracy& accuracy) {
  const Refinement how{[&](const Accuracy& reached) { return is_accurate(reached); },
                       [&](const Accuracy& /*before*/) {
                         substitute(Op::none, solve.residual, solve.residual);
                         add({1, 1}, solve.residual, solve.x);
                         judge(solve);
                         return solve.accuracy.get();
                       }};
  const Accuracy reached = refine(solve.x, accuracy, how);
  const bool has_overflowed = std::isinf(reached.backward_error);
  if (!lu_ || options_.method != DenseMethod::automatic || has_overflowed || is_backward_stable<T>(reached, a_.rows()))
    return reached;
  take_qr();
  solve = start_solve(solve.b, solve.x);
  return refine(solve.x, solve.accuracy.get(), how);
}

#define INSTANTIATE(T) template class GeneralFactor<T>;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
