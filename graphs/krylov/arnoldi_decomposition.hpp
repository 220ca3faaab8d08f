#pragma once

#include "graphs/base/norms.hpp"
#include "graphs/base/probes.hpp"
#include "graphs/eigh/schur_form.hpp"
#include "graphs/krylov/arnoldi.hpp"

namespace starla::core {

/// A·Q(:, 1…m) = Q·H for an operator of any scale. The steps run on A times a power of two that brings its norm near 1.
template <class T> class ArnoldiDecomposition {
 public:
  /// `start` is one column, or null for a random one. It waits.
  ArnoldiDecomposition(const Operator<T>& a, const Matrix<T>* start, Index steps, std::uint64_t seed)
      : a_(a), process_(a.rows(), block_rows_for(a, steps + 1), steps, seed), h_({steps + 1, steps}) {
    if (start != nullptr) direction_ = with_unit_scale(*start, block_rows_for(a, steps + 1));
    scale_ = unit_scale<T>(typical_gain(a, seed));
  }

  /// Takes all steps, and waits for them.
  void run() {
    direction_ ? process_.start(0, *direction_) : process_.start(0);
    process_.extend(scaled_product(), 0, h_.cols(), h_);
  }

  const Vectors<T>& basis() const { return process_.basis(); }

  HostMatrix<Wide<T>> hessenberg() const {
    HostMatrix<Wide<T>> h(h_.shape());
    for_each_entry(Cpu{}, h.shape(), [&](Index i, Index j) { h(i, j) = h_(i, j) / scale_; });
    return h;
  }

  /// By descending magnitude.
  std::vector<Eigenvalue> ritz_values() const {
    std::vector<Eigenvalue> values = schur_form(h_.block(0, 0, h_.cols(), h_.cols()), a_.is_hermitian()).values();
    std::ranges::stable_sort(values, [](Eigenvalue x, Eigenvalue y) { return std::abs(x) > std::abs(y); });
    for (Eigenvalue& value : values) value /= scale_;
    return values;
  }

  /// The steps that ended in an invariant subspace, counted from 1.
  std::vector<Index> breakdowns() const {
    std::vector<Index> steps = process_.breakdowns();
    for (Index& step : steps) ++step;
    return steps;
  }

  ArnoldiErrors errors() const { return arnoldi_errors(scaled_product(), basis(), h_); }
  double check_ratio(const ArnoldiErrors& errors) const {
    return std::max(errors.orthogonality, errors.relation) / (growth<T>(a_.rows()) * epsilon<T>);
  }

 private:
  static Vectors<T> with_unit_scale(const Matrix<T>& start, Index block_rows) {
    const long double norm = norms_of(start).squares.root();
    if (norm == 0) throw std::invalid_argument("the start is zero");
    Vectors<T> direction(start.shape(), block_rows);
    copy(start, direction);
    add({.alpha = unit_scale<T>(norm)}, direction, direction);
    return direction;
  }

  Apply<T> scaled_product() const {
    return [this](const Vectors<T>& x, const Vectors<T>& y) { a_.apply({.alpha = scale_}, x, y); };
  }

  const Operator<T>& a_;
  Arnoldi<T> process_;
  HostMatrix<Wide<T>> h_;  ///< of the scaled operator
  std::optional<Vectors<T>> direction_;
  double scale_ = 1;
};

}  // namespace starla::core
