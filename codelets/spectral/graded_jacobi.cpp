#include "codelets/spectral/graded_jacobi.hpp"

#include <numeric>

#include "codelets/backend/host_solvers.hpp"
#include "codelets/backend/schur.hpp"
#include "codelets/base/interrupt.hpp"
#include "codelets/spectral/column_rotation.hpp"

namespace starla::core {
namespace {

/// A = G·J·Gᴴ for a square G. A column with the sign 0 only completes the basis.
template <class W> class SignedFactor {
 public:
  SignedFactor(HostMatrix<W> a, bool clears_noise) : order_(a.rows()), g_(a.shape()), terms_(order_) {
    std::vector<bool> is_eliminated(order_);
    for (std::vector<Index> pivots = pivots_of(a); !pivots.empty(); pivots = pivots_of(a)) {
      throw_if_interrupted();
      eliminate(a, pivots);
      if (clears_noise) clear_dependent_rows(a);
      for (const Index k : pivots) is_eliminated[k] = true;
    }
    for (Index k = 0; k < order_; ++k) {
      if (is_eliminated[k]) continue;
      g_(k, std::ssize(signs_)) = 1;
      signs_.push_back(0);
    }
    for (Index k = 0; k < order_; ++k) lengths_.push_back(vector_length(order_, &g_(0, k)));
  }

  /// Tells whether it has converged.
  bool orthogonalise() {
    constexpr int most_sweeps = 30;
    bool has_rotated = true;
    for (int sweep = 0; has_rotated && sweep < most_sweeps; ++sweep) {
      has_rotated = false;
      for (Index p = 0; p < order_; ++p) {
        throw_if_interrupted();
        for (Index q = p + 1; q < order_; ++q) has_rotated = orthogonalise(p, q) || has_rotated;
      }
    }
    return !has_rotated;
  }

  // These hold once the columns are orthogonal.
  double value(Index k) const { return signs_[k] * lengths_[k] * lengths_[k]; }
  W vector_entry(Index i, Index k) const { return g_(i, k) / lengths_[k]; }

 private:
  /// One index or two, and none for a matrix of zeros.
  static std::vector<Index> pivots_of(const HostMatrix<W>& a) {
    Position largest;
    Index on_diagonal = 0;
    for (Index j = 0; j < a.cols(); ++j) {
      if (abs1(a(j, j)) > abs1(a(on_diagonal, on_diagonal))) on_diagonal = j;
      for (Index i = j; i < a.rows(); ++i) {
        if (abs1(a(i, j)) > abs1(a(largest.row, largest.col))) largest = {i, j};
      }
    }
    const double size = abs1(a(largest.row, largest.col));
    if (!(size > 0 && std::isfinite(size))) return {};
    constexpr double least_share = 0.64;  // which makes the growth of both kinds of step equal
    if (abs1(a(on_diagonal, on_diagonal)) >= least_share * size) return {on_diagonal};
    return {largest.row, largest.col};
  }

  /// Moves the share of these rows and columns from A into new columns of G. Only the lower triangle of A counts, since
  /// the two differ where rounding errors are all that is left.
  void eliminate(HostMatrix<W>& a, const std::vector<Index>& pivots) {
    const Index count = std::ssize(pivots);
    HostMatrix<W> columns({order_, count});
    for_each_entry(Cpu{}, columns.shape(),
                   [&](Index i, Index j) { columns(i, j) = entry_of<W>(a.view(), Part::hermitian, i, pivots[j]); });
    HostMatrix<W> block({count, count});
    for_each_entry(Cpu{}, block.shape(), [&](Index i, Index j) { block(i, j) = columns(pivots[i], j); });
    // The new columns of G would give this update as a difference of far larger terms.
    gemm<W>(Cpu{}, {.op_b = Op::adjoint, .alpha = -1}, (columns * inverse_of(block)).view(), columns.view(), a.view());
    const Schur<W> pairs(block, true);
    columns = columns * pairs.z;
    for (Index j = 0; j < count; ++j) {
      const double pivot = real(pairs.t(j, j));
      for (Index i = 0; i < order_; ++i) g_(i, std::ssize(signs_)) = columns(i, j) / std::sqrt(std::abs(pivot));
      for (Index i = 0; i < order_; ++i) terms_[i] = std::hypot(terms_[i], abs1(g_(i, std::ssize(signs_))));
      signs_.push_back(std::copysign(1.0, pivot));
    }
    for (const Index k : pivots) {
      for (Index i = 0; i < order_; ++i) a(i, k) = a(k, i) = 0;
    }
    for (Index k = 0; k < order_; ++k) a(k, k) = real(a(k, k));
  }

  /// What is left of a large row that depends on the eliminated ones is noise, and would be the next pivot.
  void clear_dependent_rows(HostMatrix<W>& a) const {
    for (Index k = 0; k < order_; ++k) {
      bool is_noise = true;
      for (Index i = 0; is_noise && i < order_; ++i)
        is_noise = abs1(entry_of<W>(a.view(), Part::hermitian, i, k)) <= 2 * epsilon<W> * terms_[i] * terms_[k];
      for (Index i = 0; is_noise && i < order_; ++i) a(i, k) = a(k, i) = 0;
    }
  }

  /// Tells whether the two columns were not orthogonal yet. Their product is compared with its own terms, since a test
  /// against their lengths would leave errors in the tiny entries that meet large rows.
  bool orthogonalise(Index p, Index q) {
    W* const x = &g_(0, p);
    W* const y = &g_(0, q);
    const W product = vector_dot(order_, x, y);
    double terms = 0;
#pragma omp simd reduction(+ : terms)
    for (Index i = 0; i < order_; ++i) terms += abs1(x[i]) * abs1(y[i]);
    const double negligible =
        std::numeric_limits<double>::min() / epsilon<W> * std::max(lengths_[p] * lengths_[q], 1.0);
    if (!(abs1(product) > 4 * epsilon<W> * std::sqrt(order_) * terms + negligible)) return false;
    if (signs_[p] != 0 && signs_[q] == 0) {
      for (Index i = 0; i < order_; ++i) y[i] -= x[i] / lengths_[p] * (product / lengths_[p]);
      lengths_[q] = vector_length(order_, y);
    } else {
      rotate_columns(order_, x, y, product, lengths_[p], lengths_[q], signs_[p] == signs_[q] ? 1 : -1);
    }
    return true;
  }

  Index order_;
  HostMatrix<W> g_;
  std::vector<double> terms_;  ///< the lengths of the rows of G so far
  std::vector<double> signs_, lengths_;
};

/// Whether each ‖D⁻¹·(A·x − λ·x)‖ is a rounding error beside (1 + |λ|·‖D⁻²‖)·‖D·x‖.
template <class W>
bool has_small_graded_residuals(const HostMatrix<W>& a, const std::vector<double>& scales, const HostMatrix<W>& x,
                                In<double> values) {
  const HostMatrix<W> images = a * x;
  const long double least = std::ranges::min(scales);
  // One factor n bounds the rounding errors, and the other the norm of the scaled matrix.
  const double tolerance = 30 * volume(x.rows(), x.rows()) * epsilon<W>;
  for (Index k = 0; k < x.cols(); ++k) {
    long double error = 0;
    long double terms = 0;
    for (Index i = 0; i < x.rows(); ++i) {
      const long double unit = std::sqrt(scales[i]);
      error += abs1(images(i, k) - x(i, k) * values(k)) / unit;
      terms += abs1(x(i, k)) * unit;
    }
    if (!(error <= tolerance * (1 + std::abs(values(k)) / least) * terms)) return false;
  }
  return true;
}

}  // namespace

template <class W> void GradedJacobi<W>::cpu(InOut<W> a, Out<double> values) const {
  const HostMatrix<W> given = HostMatrix<W>::copy_of(View<W>(a));
  // The noise of an indefinite matrix may hold its small entries, so it is cleared only as the second resort.
  for (const bool clears_noise : {false, true}) {
    SignedFactor<W> factor(given, clears_noise);
    const bool has_converged = factor.orthogonalise();
    std::vector<Index> order(a.rows);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(
        order, [&](Index j, Index k) { return std::is_lt(std::strong_order(factor.value(j), factor.value(k))); });
    for (Index k = 0; k < a.rows; ++k) values(k) = factor.value(order[k]);
    for_each_entry(Cpu{}, a.shape(), [&](Index i, Index k) { a(i, k) = factor.vector_entry(i, order[k]); });
    if (has_converged && has_small_graded_residuals(given, scales, HostMatrix<W>::copy_of(View<W>(a)), values)) return;
  }
  std::fill_n(values.data, values.rows, NAN);
}

template struct GradedJacobi<double>;
template struct GradedJacobi<Complex<double>>;

}  // namespace starla::core
