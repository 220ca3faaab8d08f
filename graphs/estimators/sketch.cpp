#include "graphs/estimators/sketch.hpp"

#include "codelets/backend/host_solvers.hpp"
#include "graphs/base/orthonormal.hpp"
#include "tasks/job.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {

template <class T> static Index probes_at_once(const Operator<T>& a) {
  // A set of vectors is given room for its Gram matrix.
  Index most = tuning().probes_at_once;
  while (has_full_gpus() && most > 64 && !fits({0, 2 * most * most * Index{sizeof(Wide<T>)}})) most /= 2;
  return strip_width(a, most, tuning().probe_bytes);
}

template <class T>
Prober<T>::Prober(OperatorPtr<T> a, const EstimateGoal& goal)
    : a_(std::move(a)),
      goal_(goal),
      batch_(probes_at_once(*a_)),
      most_rank_(std::min(order(), std::max<Index>(strip_width(*a_, 512, Index{512} << 20), 4))),
      block_rows_(block_rows_for(*a_, std::max(batch_, most_rank_))) {}

template <class T> void Prober<T>::draw(const Vectors<T>& z) {
  const std::uint64_t seed = goal_.seed ^ 0x5851f42d4c957f2dU;  // not the stream of a generated matrix
  (goal_.normal_probes ? fill_random<T> : fill_signs<T>)(z, seed, drawn_);
  drawn_ += z.cols();
}

template <class T> void Prober<T>::multiply(Op op, const Vectors<T>& x, const Vectors<T>& y) {
  a_->apply({op, scale_}, x, y);
  if (std::exchange(products_, products_ + x.cols()) > 0) return;
  const Norms entries = norms_of(y);
  require_finite_product(entries);
  scale_ = unit_scale<T>(entries.largest);
  add({.alpha = scale_}, y, y);
}

template <class T> Vectors<T> Sketch<T>::extend(Vectors<T>& x, Index cols) {
  const Vectors<T> old = std::exchange(x, x.another(cols));
  copy(old, x.columns(0, old.cols()));
  return x.columns(old.cols(), cols - old.cols());
}

template <class T> void Sketch<T>::sample(Index rank) {
  if (rank <= omega.cols()) return;
  const Vectors<T> probes = extend(omega, rank);
  prober_.draw(probes);
  prober_.multiply(Op::none, probes, extend(y, rank));
}

template <class T> void Sketch<T>::complete() {
  const Index known = q.cols();
  const Vectors<T> added = extend(q, y.cols());
  const Vectors<T> products = y.columns(known, added.cols());
  // Noise at the level of rounding gives Y full rank, whatever that of A.
  const double usual = static_cast<double>(norms_of(y).squares.root()) / std::sqrt(y.shape().size());
  fill_random(added, 1, known);
  add({usual > 0 ? 8 * epsilon<T> * usual : 1, 1}, added, products);
  copy(products, added);
  if (usual == 0) clear(products);
  orthonormalise_against(q.columns(0, known), added);
  prober_.multiply(op_, added, extend(z, y.cols()));
}

template <class T> auto Sketch<T>::leave_one_out(const Small& r) -> Small {
  Small s = inverse_of(r).adjoint();
  for (Index j = 0; j < s.cols(); ++j) {
    SquareSum squares;
    for (Index i = 0; i < s.rows(); ++i) squares.add(s(i, j));
    for (Index i = 0; i < s.rows(); ++i) s(i, j) = s(i, j) / static_cast<double>(squares.root());
  }
  return s;
}

#define INSTANTIATE(T)      \
  template class Prober<T>; \
  template class Sketch<T>;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
