#include "graphs/krylov/arnoldi.hpp"

#include <fmt/format.h>

#include "codelets/base/errors.hpp"
#include "codelets/elementwise/clear.hpp"
#include "codelets/krylov/append.hpp"
#include "codelets/krylov/orthonormalise.hpp"
#include "codelets/krylov/project.hpp"
#include "graphs/base/sums.hpp"
#include "tasks/tile_cache.hpp"

namespace starla::core {
namespace {

template <class W> double frobenius(const HostMatrix<W>& a) {
  SquareSum squares;
  for_each_entry(Cpu{}, a.shape(), [&](Index i, Index j) { squares.add(a(i, j)); });
  return static_cast<double>(squares.root());
}

}  // namespace

template <class T> Arnoldi<T>::Arnoldi(Index order, Index block_rows, Index steps, std::uint64_t seed) : seed_(seed) {
  allocate(order, block_rows, steps);
}

template <class T> void Arnoldi<T>::allocate(Index order, Index block_rows, Index steps) {
  require_room_for_temporaries(volume(order, steps + 3, sizeof(T)), fmt::format("a basis of {} vectors", steps + 1));
  basis_ = Vectors<T>({order, steps + 1}, block_rows);
  latest_ = basis_.another(1);
  next_ = basis_.another(1);
  h_ = Tile<Wide<T>>({steps + 1, std::max<Index>(steps, 1)}, 0);
  for (Sums* sums : {&first_, &second_, &unused_}) {
    sums->clear();
    for (Index k = 0; k < basis_.blocks(); ++k) {
      sums->emplace_back(Shape{1, steps + 1}.under(sums == &unused_ ? Op::adjoint : Op::none), basis_[k].owner());
    }
  }
  if (basis_.blocks() == 1) return;
  // The first pass of all names these, although it reads nothing of them.
  submit({}, Clear<Wide<T>>{}, second_.front());
  clear(basis_.columns(0, 1));
}

/// Turns `next_` into a column of Q, and into `latest_`.
template <class T> void Arnoldi<T>::orthonormalise(Index column, const Tile<Wide<T>>& coefficients) {
  const Vectors<T> q = basis_.columns(0, column + 1);
  const TileCache cache(basis_.shape().size() * Index{sizeof(T)}, basis_[0].shape().size() * Index{sizeof(T)});
  if (q.blocks() == 1) {
    submit({}, Orthonormalise<T>{}, q[0], next_[0], coefficients.row_range(0, column + 1));
  } else {
    const auto used = [&](const Tile<Wide<T>>& sums) { return sums.block({}, {1, column + 1}); };
    const auto pass = [&](bool subtracts, const Sums& earlier, Sums sums) {
      for (Index k = 0; k < q.blocks(); ++k)
        submit({}, Project<T>{subtracts}, q[k], next_[k], used(earlier[0]), sums[k] = used(sums[k]));
      add_up(sums);
    };
    pass(false, second_, first_);
    pass(true, first_, second_);
    for (Index k = 0; k < q.blocks(); ++k) {
      submit({}, Append<T>{}, q[k], next_[k], used(first_[0]), used(second_[0]),
             (k == 0 ? coefficients : unused_[k]).row_range(0, column + 1));
    }
  }
  std::swap(latest_, next_);
}

template <class T> void Arnoldi<T>::start(Index column) {
  fill_random(next_, seed_ ^ 0x9e3779b97f4a7c15U, draws_++);  // not the stream of a generated matrix
  orthonormalise(column, unused_.front());
}

template <class T> void Arnoldi<T>::start(Index column, const Vectors<T>& direction) {
  copy(direction, next_);
  orthonormalise(column, unused_.front());
}

template <class T> void Arnoldi<T>::extend(const Apply<T>& apply, Index first, Index end, HostMatrix<Wide<T>>& h) {
  // Steps after a breakdown work on zeros and are taken again, so batches start small after one.
  for (Index batch = steps(); first < end; batch = std::min(2 * batch, steps())) {
    const Index last = std::min(end, first + batch);
    for (Index j = first; j < last; ++j) {
      apply(latest_, next_);
      orthonormalise(j + 1, h_.block({0, j}, {steps() + 1, 1}));
    }
    const HostMatrix<Wide<T>> columns = download(h_.block({0, first}, {last + 1, last - first}));
    for (Index k = 0; k < columns.cols(); ++k) {
      const Index j = first++;
      for (Index i = 0; i < h.rows(); ++i) h(i, j) = i <= j + 1 ? columns(i, k) : 0;
      if (!is_finite(h(j + 1, j)))
        throw NumericalError(fmt::format("the operator's product in step {} is not finite", j + 1));
      if (j + 1 == basis_.rows()) {
        h(j + 1, j) = 0;
        clear(basis_.columns(j + 1, 1));
      } else if (h(j + 1, j) == 0) {
        breakdowns_.push_back(j);
        start(j + 1);
        batch = 1;
        break;
      }
    }
  }
}

template <class T> void Arnoldi<T>::restart(const HostMatrix<Wide<T>>& z) {
  rotate(basis_.columns(0, z.rows()), z);
  copy(latest_, basis_.columns(z.cols(), 1));
}

template <class T> void Arnoldi<T>::enlarge(Index steps, Index block_rows, Index last) {
  const Vectors<T> kept = basis_.columns(0, last + 1);
  allocate(kept.rows(), block_rows, steps);
  copy(kept, basis_.columns(0, last + 1));
  copy(kept.columns(last, 1), latest_);
}

template <class T>
ArnoldiErrors arnoldi_errors(const Apply<T>& apply, const Vectors<T>& q, const HostMatrix<Wide<T>>& h) {
  constexpr Index strip = 8;
  const Vectors<T> independent = q.columns(0, std::min(q.cols(), q.rows()));
  HostMatrix<Wide<T>> overlaps = gram(independent, independent);
  for (Index k = 0; k < overlaps.rows(); ++k) overlaps(k, k) -= 1;
  SquareSum residual;
  for (const Range columns : cuts(h.cols(), strip, strip)) {
    const Vectors<T> x = q.another(columns.size());
    const Vectors<T> y = x.another();
    copy(q.columns(columns.begin, columns.size()), x);
    apply(x, y);
    multiply({-1, 1}, q, h.block(0, columns.begin, h.rows(), columns.size()), y);
    residual += norms_of(y).squares;
  }
  const auto gap = static_cast<double>(residual.root());
  return {frobenius(overlaps), gap == 0 ? 0 : gap / frobenius(h)};
}

#define INSTANTIATE(T)       \
  template class Arnoldi<T>; \
  template ArnoldiErrors arnoldi_errors(const Apply<T>&, const Vectors<T>&, const HostMatrix<Wide<T>>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
