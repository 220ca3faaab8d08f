#include "graphs/functions/split_matrix.hpp"

#include "codelets/spectral/matrix_function.hpp"
#include "codelets/spectral/rate_sums.hpp"
#include "graphs/base/diagonal.hpp"
#include "graphs/functions/square_matrices.hpp"
#include "graphs/operators/algebra.hpp"
#include "graphs/operators/dense.hpp"

namespace starla::core {
namespace {

double highest(const RowSums& rows) {
  return std::ranges::max(rows.sums, {}, [](Number sum) { return sum.real(); }).real();
}

template <class W> RowSums rate_sums(const Matrix<W>& a, Op op, double shift) {
  std::vector<std::pair<Index, Tile<CompensatedSum>>> parts;  // each with its first row
  a.for_each_index([&](Index i, Index j) {
    const auto part = Tile<CompensatedSum>::summary(a(i, j).owner(), a(i, j).shape().under(op).rows);
    submit({}, RateSums<W>{op, i == j}, a(i, j), part);
    parts.emplace_back((op == Op::none ? i : j) * a.tile_size(), part);
  });
  std::vector<CompensatedSum> sums(a.rows(), {shift});
  for (const auto& part : parts) {
    part.second.read([&](In<CompensatedSum> own) {
      for (Index k = 0; k < own.rows; ++k) sums[part.first + k] += own(k);
    });
  }
  job().wait();
  RowSums rows{op, Numbers(a.rows())};
  std::ranges::transform(sums, rows.sums.begin(), &CompensatedSum::value);
  return rows;
}

}  // namespace

template <class W> std::optional<RowSums> rate_sums(const Matrix<W>& a, double shift) {
  RowSums rows = rate_sums(a, Op::none, shift);
  if (!std::ranges::all_of(rows.sums, [](Number sum) { return std::isfinite(sum.real()); })) return std::nullopt;
  if (highest(rows) <= 0) return rows;
  RowSums columns = rate_sums(a, Op::adjoint, shift);
  return highest(columns) < highest(rows) ? columns : rows;
}

template <class W> void SplitMatrix<W>::Entry::reconcile() {
  if (std::abs(excess) < 0.5L)
    value = 1.0L + excess;
  else
    excess = value - 1.0L;
}

template <class W>
SplitMatrix<W>::SplitMatrix(const Matrix<W>& a, double shift, std::optional<RowSums> excess)
    : rest_(a), excess_(std::move(excess)) {
  for (const Number entry : diagonal_of(a))
    diagonal_.push_back({Extended(entry) + Extended(shift), Extended(entry) + Extended(shift - 1)});
  clear_diagonal(rest_);
}

template <class W> Numbers SplitMatrix<W>::diagonal() const {
  Numbers values;
  for (const Entry& entry : diagonal_) values.emplace_back(entry.value);
  return values;
}

template <class W> Numbers SplitMatrix<W>::rest_times(const Numbers& x) const {
  const OperatorPtr<W> rest = dense_operator(rest_, Kind::general);
  return times(excess_->op == Op::none ? *rest : *adjoint(rest), x);
}

template <class W> SplitMatrix<W> SplitMatrix<W>::operator*(const SplitMatrix& other) const {
  SplitMatrix product;
  product.rest_ = matrix_product(rest_, other.rest_);
  const Numbers cycles = diagonal_of(product.rest_);
  clear_diagonal(product.rest_);
  add_scaled(Side::left, diagonal(), other.rest_, 1, product.rest_);
  add_scaled(Side::right, other.diagonal(), rest_, 1, product.rest_);

  long double cycle_weight = 0;
  long double largest = 0;
  for (std::size_t k = 0; k < cycles.size(); ++k) {
    const Entry& x = diagonal_[k];
    const Entry& y = other.diagonal_[k];
    Entry entry{x.value * y.value + Extended(cycles[k]),
                x.excess + y.excess + x.excess * y.excess + Extended(cycles[k]),
                x.is_on_no_cycle && y.is_on_no_cycle && cycles[k] == 0.0};
    entry.reconcile();
    product.diagonal_.push_back(entry);
    cycle_weight += std::abs(cycles[k]);
    largest = std::max(largest, std::abs(entry.value));
  }
  // The recurrence for the row sums has no cancellation while no row gains much.
  if (excess_ && other.excess_ && highest(*excess_) < 1) {
    const Numbers& inner = other.excess_->sums;
    product.excess_ = {excess_->op, rest_times(inner)};
    for (std::size_t k = 0; k < inner.size(); ++k)
      product.excess_->sums[k] += excess_->sums[k] + Number(diagonal_[k].value) * inner[k];
    product.restore_row_sums();
  }
  const bool errors_add = !product.excess_ && cycle_weight > largest / 16 && largest > epsilon<W>;
  product.magnification_ = errors_add ? magnification_ + other.magnification_ : magnification_;
  return product;
}

// A factor for the whole row keeps every entry's sign and relative accuracy.
template <class W> void SplitMatrix<W>::restore_row_sums() {
  Numbers factors(diagonal_.size(), 1);
  const Numbers beside = rest_times(factors);
  for (std::size_t k = 0; k < factors.size(); ++k) {
    const Extended wanted(excess_->sums[k]);
    Entry& entry = diagonal_[k];
    // A row on no cycle does not magnify its errors, and its diagonal entry is more accurate than its sum.
    if (entry.is_on_no_cycle || !(std::abs(wanted) < 0.5L)) continue;
    const Extended found = entry.excess + Extended(beside[k]);
    const Extended change = (wanted - found) / (1.0L + found);
    factors[k] += Number(change);
    entry.excess += change * entry.value;
    entry.value += change * entry.value;
  }
  add_scaled(excess_->op == Op::none ? Side::left : Side::right, factors, rest_, 0, rest_);
}

template <class W> void SplitMatrix<W>::recompute_diagonal(const std::vector<Extended>& exponents) {
  for (std::size_t k = 0; k < diagonal_.size(); ++k) {
    Entry& entry = diagonal_[k];
    if (!entry.is_on_no_cycle) continue;
    const Entry exact{std::exp(exponents[k]), exp_minus_one(exponents[k])};
    // The terms of two cycles can cancel in one product, but then the entry shows them.
    const long double size = std::max(std::abs(exact.excess), std::min(std::abs(exponents[k]), 1.0L));
    entry.is_on_no_cycle = std::abs(entry.excess - exact.excess) <= 16 * epsilon<W> * size;
    if (entry.is_on_no_cycle) entry = exact;
  }
}

template <class W> Matrix<W> SplitMatrix<W>::joined() && {
  add_diagonal(diagonal(), rest_);
  return rest_;
}

#define INSTANTIATE(W)           \
  template class SplitMatrix<W>; \
  template std::optional<RowSums> rate_sums(const Matrix<W>&, double);
INSTANTIATE(double)
INSTANTIATE(Complex<double>)

}  // namespace starla::core
