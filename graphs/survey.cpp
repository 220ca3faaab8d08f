#include "graphs/survey.hpp"

#include "codelets/asymmetry.hpp"
#include "graphs/streaming.hpp"
#include "tasks/submit.hpp"
#include "tasks/sum.hpp"

namespace starla::core {

template <class T> Findings survey(const Matrix<T>& a) {
  stream_if_larger_than_gpu(a.bytes(), a.tile_bytes());
  std::vector<Tile<Findings>> parts;
  a.for_each_index([&](Index i, Index j) {
    submit({}, Survey<T>{a.origin(i, j)}, a(i, j), parts.emplace_back(Shape{1, 1}, a(i, j).owner()));
  });
  return read_sum(parts);
}

template <class T> Findings asymmetry(const Matrix<T>& a) {
  stream_if_larger_than_gpu(a.bytes(), a.tile_bytes());
  // Each waiting task holds a buffer for another rank's tile.
  if (runtime().ranks().count() > 1) runtime().narrow_task_window(8 + 2 * runtime().capacity().cpus);
  std::vector<Tile<Findings>> parts;
  a.for_each_index([&](Index i, Index j) {
    if (i < j) return;
    submit({}, Asymmetry<T>{a.origin(i, j)}, a(i, j), a(j, i), parts.emplace_back(Shape{1, 1}, a(i, j).owner()));
    a(j, i).retire();
  });
  return read_sum(parts);
}

#define INSTANTIATE_SURVEY(T) template Findings survey(const Matrix<T>&);
#define INSTANTIATE_ASYMMETRY(T) template Findings asymmetry(const Matrix<T>&);
STARLA_FOR_STORAGE_TYPES(INSTANTIATE_SURVEY)
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE_ASYMMETRY)

}  // namespace starla::core
