#include "drivers/io/triplets.hpp"

namespace starla::io {

void Triplets::fill(const AnyMatrix& matrix) const {
  const auto fill_tiles = [&]<class T>(const core::Matrix<T>& a) {
    const Index size = a.tile_size();
    std::vector<std::vector<const Triplet*>> by_tile(a.tile_rows() * a.tile_cols());
    for (const Triplet& entry : entries) by_tile[entry.row / size + entry.col / size * a.tile_rows()].push_back(&entry);
    a.for_each_index([&](Index i, Index j) {
      a(i, j).write([&](core::View<T> tile) {
        for (const Triplet* entry : by_tile[i + j * a.tile_rows()]) {
          T& sum = tile(entry->row % size, entry->col % size);
          sum = core::convert<T>(core::convert<Number>(sum) + entry->value);
        }
      });
    });
  };
  std::visit(fill_tiles, matrix);
}

}  // namespace starla::io
