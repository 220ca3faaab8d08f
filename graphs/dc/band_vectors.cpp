#include "graphs/dc/band_vectors.hpp"

#include "codelets/elementwise/scale.hpp"
#include "graphs/base/entrywise.hpp"
#include "graphs/base/parcel.hpp"
#include "graphs/base/vectors.hpp"
#include "tasks/submit.hpp"

namespace starla::core {

template <class T>
BandVectors<T>::BandVectors(const HostMatrix<double>& entries, Tile<T> phases, const VectorPlan& plan, bool streams)
    : plan_(plan),
      order_(entries.rows()),
      cache_(TileCache::as_planned(streams)),
      phases_(std::move(phases)),
      svd_(std::in_place, entries, plan.leaf_size) {}

template <class T>
BandVectors<T>::BandVectors(Tile<Real<T>> vectors, Tile<T> phases, const VectorPlan& plan, bool streams)
    : plan_(plan),
      order_(vectors.shape().rows),
      cache_(TileCache::as_planned(streams)),
      phases_(std::move(phases)),
      formed_(std::move(vectors)) {}

template <class T>
void BandVectors<T>::write(Side side, Index first, ChaseReflectors<T> q, Op op, const Matrix<T>& x,
                           const BlockReflectors<T>* outer) const {
  const StageScope stage(AlgorithmStage::back_transformation);
  x.discard();
  x.for_each_index([&](Index i, Index j) {
    const Region region = region_of(x, {i, j}).under(op);
    if (region.rows.end <= order_ && region.cols.end <= order_) return;
    submit({}, Clear<T>{}, x(i, j));
    if (const Range ones = region.rows & region.cols & Range{order_, region.rows.end}; ones.size() > 0)
      submit({}, Shift<T>{1}, block_at(x, {ones, ones}));
    cache_.release(x(i, j), NextUse::next_stage);
  });
  const std::vector<Range> runs =
      cuts(std::min(x.shape().under(op).cols, order_), plan_.panel_width, plan_.panel_width);
  for (Index begin = 0; begin < std::ssize(runs); begin += plan_.panels_at_once) {
    const Index end = std::min(begin + plan_.panels_at_once, std::ssize(runs));
    if (begin > 0 || cache_.streams()) job().catch_up();  // the panels before free their memory
    std::vector<Tile<T>> panels;
    Tile<Real<T>> scratch;
    for (Index k = begin; k < end; ++k) {
      if (k == begin || plan_.shared_scratch == 0)
        scratch = {{plan_.height, plan_.shared_scratch > 0 ? plan_.shared_scratch : runs[k].size()},
                   place({0, k}, {1, std::ssize(runs)})};
      panels.push_back(panel(side, {first + runs[k].begin, first + runs[k].end}, scratch));
    }
    scratch = {};
    q.apply(panels, end == std::ssize(runs));
    if (outer != nullptr) outer->unmqr(panels);
    for (Index k = begin; k < end; ++k) {
      const Region whole{{0, order_}, runs[k]};
      const Tile<T> done = std::move(panels[k - begin]);
      for (const Piece<T>& piece : pieces(x, whole.under(op))) {
        copy_by_parcel({}, op, cut(done, whole, piece.region.under(op)), piece.block, job().gpus() > 1);
        cache_.release(piece.block, NextUse::next_stage);
      }
    }
  }
}

template <class T> Tile<T> BandVectors<T>::panel(Side side, Range cols, const Tile<Real<T>>& scratch) const {
  const StageScope stage(AlgorithmStage::divide_and_conquer);
  Tile<Real<T>> vectors({plan_.height, cols.size()}, Placement{scratch.owner(), scratch.handle().gpu()});
  submit({}, Clear<Real<T>>{}, vectors);
  if (svd_) {
    for (const Range run : cuts(cols.size(), scratch.shape().cols, scratch.shape().cols))
      svd_->write_vectors(side, cols.begin + run.begin, vectors.block({0, run.begin}, {plan_.height, run.size()}),
                          scratch);
  } else {
    submit({}, Copy<Real<T>>{}, formed_.block({0, cols.begin}, {order_, cols.size()}), vectors.row_range(0, order_));
  }
  if constexpr (is_complex<T>) {
    Tile<T> turned(vectors.shape(), Placement{scratch.owner(), scratch.handle().gpu()});
    const Tile<T> top = turned.row_range(0, order_);
    submit({}, Copy<Real<T>, T>{}, vectors, turned);
    submit({}, Scale<T>{Side::left}, phases_.block({0, side == Side::left ? 0 : 1}, {order_, 1}), top, top);
    return turned;
  } else {
    return vectors;
  }
}

#define INSTANTIATE(T) template class BandVectors<T>;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
