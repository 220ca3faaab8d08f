#include "graphs/eigh/graded.hpp"

#include <array>
#include <numeric>

#include "graphs/base/diagonal.hpp"
#include "graphs/base/entrywise.hpp"
#include "graphs/blas/gemm.hpp"
#include "graphs/blas/triangular.hpp"
#include "graphs/eigh/columns.hpp"
#include "graphs/eigh/eigh.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

template <class T> Matrix<T> new_product(Op op, const Matrix<T>& a, const Matrix<T>& b) {
  Matrix<T> c = Matrix<T>::temporary({a.shape().under(op).rows, b.cols()}, a.tile_size());
  gemm({.op_a = op, .beta = 0}, a, b, c);
  return c;
}

/// The columns of a graded problem whose values lie far under those of the other columns.
template <class T> class Level {
 public:
  Level(const Matrix<T>& a, const Matrix<T>& l, const Matrix<T>& x, std::vector<long double>& values, Range columns)
      : a_(a),
        l_(l),
        x_(x),
        values_(values),
        columns_(columns),
        y_(Matrix<T>::temporary({x.rows(), columns.size()}, x.tile_size())) {
    copy_columns(x, columns, y_);
  }

  void solve() {
    Matrix<T> projected;
    // A step gains a factor of ε, so a gap beyond 1/ε takes several. Under a full B the overlaps stay at ε, and must
    // not hide that the couplings still fall. Each must beat its own record, or the two could take turns for ever.
    for (std::array<long double, 2> least{INFINITY, INFINITY};;) {
      const Matrix<T> image = new_product(Op::none, a_, y_);
      projected = new_product(Op::adjoint, y_, image);
      const std::array errors{decouple(new_product(Op::adjoint, x_, image)), orthogonalise_others()};
      const long double goal = epsilon<T> * norms_of(projected).squares.root();
      const auto still_falls = [&](int k) { return errors[k] > goal && errors[k] < least[k] / 4; };
      if (!still_falls(0) && !still_falls(1)) break;
      for (const int k : {0, 1}) least[k] = std::min(least[k], errors[k]);
    }
    const LargestEigenpairs<T> pairs(projected, columns_.size());
    copy_columns(new_product(Op::none, y_, pairs.vectors), {0, columns_.size()}, x_, columns_.begin);
    // Only rounding errors can take a value past a neighbour of the level.
    const long double low = columns_.begin > 0 ? values_[columns_.begin - 1] : -INFINITY;
    const long double high = columns_.end < x_.cols() ? values_[columns_.end] : INFINITY;
    for (Index k = 0; k < columns_.size(); ++k) values_[columns_.begin + k] = std::clamp(pairs.values[k], low, high);
  }

 private:
  /// Rotates Y against the other columns, to first order, so that the couplings Xᴴ·A·Y vanish. It returns a bound on
  /// the error that those have made in Yᴴ·A·Y.
  long double decouple(const Matrix<T>& couplings) {
    // A larger angle would cost orthogonality. Only a value that is itself rounding noise asks for one.
    const double largest_angle = std::sqrt(epsilon<T>) / 4;
    const Lengths lengths = ColumnNorms(couplings, Op::adjoint).get();
    Scales weights(x_.cols());
    long double error = 0;
    for (Index k = 0; k < x_.cols(); ++k) {
      if ((k >= columns_.begin && k < columns_.end) || values_[k] == 0) continue;
      const long double size = std::abs(values_[k]);
      error += lengths[k] * lengths[k] / size;
      const long double divisor =
          std::max<long double>({size, lengths[k] / largest_angle, std::numeric_limits<Real<T>>::min()});
      weights[k] = static_cast<double>(std::copysign(1 / divisor, values_[k]));
    }
    scale(Side::left, weights, couplings, couplings);
    const Matrix<T> share = new_product(Op::none, x_, couplings);
    gemm({.op_b = Op::adjoint}, y_, couplings, x_);
    add({-1, 1}, share, y_);
    return error;
  }

  /// The other columns have errors of ε in the rows in which they should be tiny. Those lie along Y, and this removes
  /// them. It returns the error that they have made in those rows of X·Λ·Xᴴ.
  long double orthogonalise_others() {
    const Matrix<T> weighted = l_.rows() > 0 ? Matrix<T>::temporary(y_.shape(), y_.tile_size()) : y_;
    if (l_.rows() > 0) {
      copy(y_, weighted);
      trmm(Side::left, {.op = Op::adjoint}, l_, weighted);
      trmm(Side::left, {}, l_, weighted);
    }
    const Matrix<T> overlaps = new_product(Op::adjoint, x_, weighted);
    Scales others(x_.cols(), 1);
    std::fill(others.begin() + columns_.begin, others.begin() + columns_.end, 0);
    scale(Side::left, others, overlaps, overlaps);
    gemm({.op_b = Op::adjoint, .alpha = -1}, y_, overlaps, x_);
    const Lengths lengths = ColumnNorms(overlaps, Op::adjoint).get();
    long double error = 0;
    for (Index k = 0; k < x_.cols(); ++k) error += lengths[k] * lengths[k] * std::abs(values_[k]);
    return error;
  }

  const Matrix<T>& a_;
  const Matrix<T>& l_;
  const Matrix<T>& x_;
  std::vector<long double>& values_;
  Range columns_;
  Matrix<T> y_;
};

}  // namespace

template <class T> Lengths row_scales(const Matrix<T>& a) {
  const Lengths lengths = ColumnNorms(a).get();
  const long double norm = std::sqrt(std::inner_product(lengths.begin(), lengths.end(), lengths.begin(), 0.0L));
  Lengths scales = row_scales(magnitudes(diagonal_of(a)), lengths, norm);
  long double least = INFINITY;
  for (const long double size : scales) least = size > 0 ? std::min(least, size) : least;
  if (std::isinf(least)) return Lengths(a.rows(), 1);
  for (long double& size : scales) size = std::max(size, least);
  return scales;
}

template <class T> double graded_range(Index order) {
  // The bound on the errors of a small matrix is lower. The floor keeps random matrices from passing it by chance.
  const double by_order = std::max(volume(8 * order, 8 * order), 2048.0);
  return std::min({by_order, static_cast<double>(tuning().graded_range), 0.01 / epsilon<T>});
}

template <class T> bool is_graded(const Matrix<T>& a, const SymmetryNorms& found) {
  const long double small = found.entries.largest / graded_range<T>(a.rows());
  return found.least_diagonal < small && std::ranges::min(row_scales(a)) < small;
}

template <class T>
void refine_by_levels(const Matrix<T>& a, const Matrix<T>& x, std::vector<long double>& values, const Matrix<T>& l) {
  require_room_for_temporaries(volume(a.rows(), 6 * a.cols(), sizeof(T)), "the refinement of small eigenvalues");
  // The angles between two levels are about ε times this, and their squares must vanish.
  const double range = std::min(harmless_range(a.rows()), std::pow(epsilon<T>, -0.25));
  for (Range level{0, a.rows()}; level.size() > 0;) {
    const auto first = values.begin() + level.begin;
    const auto last = values.begin() + level.end;
    const long double small = std::max(-*first, *(last - 1)) / range;
    level = {std::upper_bound(first, last, -small) - values.begin(),
             std::lower_bound(first, last, small) - values.begin()};
    if (level.size() > 0) Level<T>(a, l, x, values, level).solve();
  }
}

#define INSTANTIATE(T)                                             \
  template Lengths row_scales(const Matrix<T>&);                   \
  template double graded_range<T>(Index);                          \
  template bool is_graded(const Matrix<T>&, const SymmetryNorms&); \
  template void refine_by_levels(const Matrix<T>&, const Matrix<T>&, std::vector<long double>&, const Matrix<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
