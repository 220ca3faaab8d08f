#include "graphs/factors/accuracy.hpp"

#include "graphs/base/entrywise.hpp"
#include "tasks/tile_cache.hpp"

namespace starla::core {

Accuracy& Accuracy::operator|=(const Accuracy& other) {
  const auto worse = [](double own, double more) { return std::isnan(more) ? INFINITY : std::max(own, more); };
  return *this = {worse(residual, other.residual), worse(componentwise, other.componentwise),
                  worse(backward_error, other.backward_error), worse(remainder, other.remainder)};
}

Accuracy PendingAccuracy::get() const {
  std::vector<ResidualSums> sums(columns);
  for (const auto& part : parts) {
    part.second.read([&](In<ResidualSums> own) {
      for (Index k = 0; k < own.rows; ++k) sums[part.first + k] += own(k);
    });
  }
  job().wait();
  Accuracy worst;
  for (const ResidualSums& sum : sums) {
    const auto relative = [&](const SquareSum& part) {
      return part.root() == 0 ? 0 : static_cast<double>(part.root() / sum.right_side.root());
    };
    worst |= {relative(sum.residual), sum.componentwise, sum.by_rows, relative(sum.remainder)};
  }
  return worst;
}

template <class T> Magnitudes magnitudes_of(const Matrix<T>& a) {
  return [a](const Vectors<double>& weights, Index block_rows) {
    const Vectors<double> own = in_blocks_of(a.tile_size(), weights);
    const Vectors<double> terms({a.rows(), weights.cols()}, a.tile_size());
    const TileCache cache(a);
    a.for_each_index([&](Index i, Index j) {
      submit({}, MagnitudeProduct<T>{j == 0}, a(i, j), own[j], terms[i]);
      a(i, j).retire();
    });
    return in_blocks_of(block_rows, terms);
  };
}

template <class T>
EquationTerms<T>::EquationTerms(const Magnitudes& magnitudes, const Matrix<T>& column_scales, const Matrix<T>& x,
                                Index groups) {
  const bool has_scales = column_scales.rows() > 0;
  Matrix<T> c = has_scales ? column_scales : x;
  if (std::min(c.tile_size(), x.rows()) != std::min(x.tile_size(), x.rows())) {
    c = Matrix<T>::temporary(column_scales.shape(), x.tile_size());
    copy(column_scales, c);
  }
  const Vectors<double> weights({x.rows(), 2 * std::min({groups, x.cols(), x.tile_size()})}, x.tile_size());
  const TileCache cache(x);
  for (Index j = 0; j < x.tile_cols(); ++j) {
    const Tile<SolutionNorms>& norms = norms_.emplace_back(Shape{x(0, j).shape().cols, 1}, x(0, j).owner());
    for (Index i = 0; i < x.tile_rows(); ++i)
      submit({}, SolutionMaxima<T>{has_scales, i == 0}, x(i, j), c(i, 0), norms);
    for (Index i = 0; i < x.tile_rows(); ++i)
      submit({}, SolutionWeights<T>{x.origin(i, j).col, has_scales}, x(i, j), c(i, 0), norms, weights[i]);
  }
  terms_ = magnitudes(weights, x.tile_size());
}

template <class T> PendingAccuracy EquationTerms<T>::judge(const Matrix<T>& b, const Matrix<T>& r) const {
  PendingAccuracy pending{r.cols()};
  const TileCache cache(2 * r.bytes(), r.tile_bytes());
  r.for_each_index([&](Index i, Index j) {
    const Index first = r.origin(i, j).col;
    pending.parts.emplace_back(first, Tile<ResidualSums>::summary(r(i, j).owner(), r(i, j).shape().cols));
    submit({}, BackwardError<T>{first}, r(i, j), b(i, j), terms_[i], norms_[j], pending.parts.back().second);
  });
  return pending;
}

template <class T> void EquationTerms<T>::add_to(const Matrix<T>& b) const {
  b.for_each_index(
      [&](Index i, Index j) { submit({}, EquationSizes<T>{b.origin(i, j).col}, b(i, j), terms_[i], norms_[j]); });
}

#define INSTANTIATE(T)                                 \
  template Magnitudes magnitudes_of(const Matrix<T>&); \
  template class EquationTerms<T>;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
