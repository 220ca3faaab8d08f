#include "graphs/krylov/lobpcg.hpp"

#include "graphs/base/orthonormal.hpp"
#include "graphs/eigh/schur_form.hpp"

namespace starla::core {
namespace {

/// Z with Zᴴ·G·Z = I, without the directions in which G is under `floor`.
template <class W> HostMatrix<W> whitening(const HostMatrix<W>& g, double floor) {
  const Schur<W> axes = schur_form(g, true);
  const std::vector<Eigenvalue> values = axes.values();
  const Index weak = std::ranges::count_if(values, [&](Eigenvalue value) { return !(value.real() > floor); });
  HostMatrix<W> z = axes.z.block(0, weak, g.rows(), g.rows() - weak);
  for_each_entry(Cpu{}, z.shape(), [&](Index i, Index j) { z(i, j) = z(i, j) / std::sqrt(values[weak + j].real()); });
  return z;
}

}  // namespace

template <class T>
Lobpcg<T>::Lobpcg(const Operator<T>& a, double scale, const Vectors<T>& start, Score score,
                  Precondition<T> precondition)
    : a_(a),
      scale_(scale),
      score_(std::move(score)),
      precondition_(std::move(precondition)),
      block_(start.cols()),
      basis_(start.another(3 * block_)),
      images_(basis_.another()) {
  copy(start, vectors());
  refresh();
}

template <class T> void Lobpcg<T>::multiply(Index first, Index count) {
  a_.apply({.alpha = scale_}, basis_.columns(first, count), images_.columns(first, count));
  products_ += count;
}

template <class T> void Lobpcg<T>::refresh() {
  multiply(0, block_);
  rayleigh_ritz(block_);
}

template <class T> Vectors<T> Lobpcg<T>::residuals() const {
  Vectors<T> r = basis_.another(block_);
  copy(images_.columns(0, block_), r);
  scale_columns({-1, 1}, vectors(), Numbers(values_.begin(), values_.end()), r);
  return r;
}

template <class T> std::vector<double> Lobpcg<T>::residual_norms() const {
  const Vectors<T> r = residuals();
  std::vector<double> norms;
  for (const Number square : column_dots(r, r)) norms.push_back(std::sqrt(square.real()));
  return norms;
}

template <class T> void Lobpcg<T>::step() {
  const Index known = block_ + steps_;
  const Vectors<T> directions = basis_.columns(known, block_);
  if (precondition_)
    precondition_(residuals(), directions);
  else
    copy(residuals(), directions);
  project_out(basis_.columns(0, known), directions);
  const Index added = independent_part(directions).cols();
  multiply(known, added);
  rayleigh_ritz(known + added);
}

template <class T> void Lobpcg<T>::rayleigh_ritz(Index size) {
  using Small = HostMatrix<Wide<T>>;
  const Vectors<T> basis = basis_.columns(0, size);
  const Vectors<T> images = images_.columns(0, size);
  const Small g = gram(basis, basis);
  const Small h = gram(basis, images);
  if (!std::ranges::all_of(h.numbers(), [](Number entry) { return std::isfinite(std::abs(entry)); }))
    throw NumericalError("a product with the operator is not finite");
  const Small white = whitening(g, size == block_ ? 0 : 1e-4);
  if (white.cols() < block_) throw NumericalError("the vectors of LOBPCG have lost their rank");
  Schur<Wide<T>> ritz = schur_form(white.adjoint() * h * white, true);
  ritz.sort(score_, block_);
  values_.clear();
  for (const Eigenvalue value : ritz.values()) {
    norm_ = std::max(norm_, std::abs(value));
    if (std::ssize(values_) < block_) values_.push_back(value.real());
  }

  // The steps span what the old Ritz vectors have outside the new ones (Duersch et al., 2018).
  const Small axes = white * ritz.z;
  Small kept = axes.block(0, 0, size, block_);
  steps_ = 0;
  if (axes.cols() > block_) {
    const Small others = axes.block(0, block_, size, axes.cols() - block_);
    Small outside = others.adjoint() * g.block(0, 0, size, block_);
    for (Index j = 0; j < block_; ++j) {
      SquareSum squares;
      for (Index i = 0; i < outside.rows(); ++i) squares.add(outside(i, j));
      const double length = std::max(static_cast<double>(squares.root()), 1e-100);
      for (Index i = 0; i < outside.rows(); ++i) outside(i, j) = outside(i, j) / length;
    }
    const Small steps = others * outside * whitening(outside.adjoint() * outside, 1e-10);
    steps_ = steps.cols();
    kept = kept.block(0, 0, size, block_ + steps_);
    kept.paste(0, block_, steps.view());
  }
  rotate(basis, kept);
  rotate(images, kept);
}

#define INSTANTIATE(T) template class Lobpcg<T>;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
