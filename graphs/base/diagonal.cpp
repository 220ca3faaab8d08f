#include "graphs/base/diagonal.hpp"

#include "codelets/elementwise/take_diagonal.hpp"
#include "graphs/base/blocks.hpp"
#include "tasks/job.hpp"
#include "tasks/submit.hpp"

namespace starla::core {

template <class T> PendingDiagonal<T>::PendingDiagonal(const Matrix<T>& a, Index offset) {
  const Index size = a.tile_size();
  for (Index i = std::max<Index>(-offset, 0), count = 0; i < a.rows() && i + offset < a.cols(); i += count) {
    const Index j = i + offset;
    count = std::min({a.rows() - i, a.cols() - j, size - i % size, size - j % size});
    const Tile<T> block = block_at(a, region_at({i, j}, {count, count}));
    submit({}, TakeDiagonal<T>{}, block, runs_.emplace_back(Shape{count, 1}, block.owner()));
  }
}

template <class T> Numbers PendingDiagonal<T>::get() const {
  Numbers entries;
  for (const Tile<T>& run : runs_)
    run.read([&](In<T> part) {
      std::transform(part.data, part.data + part.rows, std::back_inserter(entries), as_number<T>);
    });
  job().wait();
  return entries;
}

#define INSTANTIATE(T) template class PendingDiagonal<T>;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
