#include "graphs/base/norms.hpp"

#include "codelets/elementwise/asymmetry.hpp"
#include "tasks/submit.hpp"
#include "tasks/sum.hpp"
#include "tasks/tile_cache.hpp"

namespace starla::core {

SymmetryNorms PendingNorms::peek() const {
  SymmetryNorms found = peek_sum(pairs);
  found.entries += peek_sum(blocks);
  if (job().graph_log() != nullptr) found.entries.add(1.0, {});  // a zero matrix would take short cuts
  return found;
}

template <class T> PendingNorms start_norms(const Matrix<T>& a, Part part) {
  const TileCache cache(a);
  PendingNorms pending;
  a.for_each_index([&](Index i, Index j) {
    if (part == Part::lower && i < j) return;
    submit({}, Lange<T>{a.origin(i, j)}, a(i, j), pending.blocks.emplace_back(Tile<Norms>::summary(a(i, j).owner())));
  });
  return pending;
}

template <class T> PendingNorms start_symmetry_norms(const Matrix<T>& a) {
  const TileCache cache(a);
  // Each waiting task holds a buffer for another rank's tile.
  if (job().ranks().count() > 1) TileCache::limit_tasks_ahead(8 + 2 * job().capacity().cpus);
  PendingNorms pending;
  a.for_each_index([&](Index i, Index j) {
    if (i < j) return;
    submit({}, Asymmetry<T>{a.origin(i, j)}, a(i, j), a(j, i),
           pending.pairs.emplace_back(Tile<SymmetryNorms>::summary(a(i, j).owner())));
    a(j, i).retire();
  });
  return pending;
}

template <class T> Norms norms_of(const Matrix<T>& a, Part part) {
  const PendingNorms pending = start_norms(a, part);
  job().wait();
  return pending.peek().entries;
}
template <class T> SymmetryNorms symmetry_norms_of(const Matrix<T>& a) {
  const PendingNorms pending = start_symmetry_norms(a);
  job().wait();
  return pending.peek();
}

#define INSTANTIATE_NORMS(T)                                 \
  template PendingNorms start_norms(const Matrix<T>&, Part); \
  template Norms norms_of(const Matrix<T>&, Part);
#define INSTANTIATE_SYMMETRY(T)                                 \
  template PendingNorms start_symmetry_norms(const Matrix<T>&); \
  template SymmetryNorms symmetry_norms_of(const Matrix<T>&);
STARLA_FOR_STORAGE_TYPES(INSTANTIATE_NORMS)
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE_SYMMETRY)

}  // namespace starla::core
