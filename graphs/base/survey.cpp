#include "graphs/base/survey.hpp"

#include "codelets/elementwise/asymmetry.hpp"
#include "graphs/base/streaming.hpp"
#include "tasks/submit.hpp"
#include "tasks/sum.hpp"

namespace starla::core {

Inspection PendingSurvey::peek() const {
  Inspection found = peek_sum(pairs);
  found.entries += peek_sum(blocks);
  return found;
}

template <class T> PendingSurvey start_survey(const Matrix<T>& a) {
  stream_if_larger_than_gpu(a.bytes(), a.tile_bytes());
  PendingSurvey pending;
  a.for_each_index([&](Index i, Index j) {
    submit({}, Survey<T>{a.origin(i, j)}, a(i, j),
           pending.blocks.emplace_back(Tile<Findings>::summary(a(i, j).owner())));
  });
  return pending;
}

template <class T> PendingSurvey start_inspection(const Matrix<T>& a) {
  stream_if_larger_than_gpu(a.bytes(), a.tile_bytes());
  // Each waiting task holds a buffer for another rank's tile.
  if (runtime().ranks().count() > 1) runtime().narrow_task_window(8 + 2 * runtime().capacity().cpus);
  PendingSurvey pending;
  a.for_each_index([&](Index i, Index j) {
    if (i < j) return;
    submit({}, Asymmetry<T>{a.origin(i, j)}, a(i, j), a(j, i),
           pending.pairs.emplace_back(Tile<Inspection>::summary(a(i, j).owner())));
    a(j, i).retire();
  });
  return pending;
}

template <class T> Findings survey(const Matrix<T>& a) { return read_sum(start_survey(a).blocks); }
template <class T> Inspection inspect(const Matrix<T>& a) { return read_sum(start_inspection(a).pairs); }

#define INSTANTIATE_SURVEY(T)                            \
  template PendingSurvey start_survey(const Matrix<T>&); \
  template Findings survey(const Matrix<T>&);
#define INSTANTIATE_INSPECTION(T)                            \
  template PendingSurvey start_inspection(const Matrix<T>&); \
  template Inspection inspect(const Matrix<T>&);
STARLA_FOR_STORAGE_TYPES(INSTANTIATE_SURVEY)
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE_INSPECTION)

}  // namespace starla::core
