#include "drivers/api/exchange.hpp"

#include "graphs/base/entrywise.hpp"

namespace starla::detail {

core::SymmetryNorms Input::validate() const {
  core::SymmetryNorms found = norms.peek();
  if (is_transposed) found.entries.where = found.entries.where.transposed();
  require_finite(found.entries, name, io::precision_of(tiles));
  return found;
}

core::Index tile_size_for(const Matrix& matrix, core::Tiling tiling) {
  const auto& data = Internals::of(matrix);
  if (!data.unread) return std::visit([](const auto& tiles) { return tiles.tile_size(); }, data.tiles);
  const core::Index bytes = io::bytes_of(matrix.precision());
  core::require_possible(data.unread->shape, bytes);
  return tiling(data.unread->shape, bytes, data.given_tile);
}

// Where A is a single tile, many right-hand sides go in long tiles.
core::Index right_side_tile(const Matrix& b, core::Index tile_size) {
  return b.rows() <= tile_size ? std::max(tile_size, tile_size_for(b, core::product_tiling)) : tile_size;
}

Input take_in(const Matrix& matrix, core::Index tile_size, core::Intake intake) {
  const auto& data = Internals::of(matrix);
  if (!data.blocks()) read_whole(matrix, tile_size);
  const auto start = [&]<class T>(const core::Matrix<T>& own) -> Input {
    if (data.unread) {
      const core::Matrix<T> tiles(data.unread->shape, tile_size);
      if (tiles.bytes() == 0) return {tiles};
      return {tiles, core::import_tiles(io::reader_of<T>(data.blocks()), tiles, intake), data.name, true};
    }
    if constexpr (!core::is_16_bit<T>) {
      if (intake != core::Intake::entries) return {own, core::start_symmetry_norms(own), data.name};
    }
    return {own, core::start_norms(own), data.name};
  };
  return std::visit(start, data.tiles);
}

void keep(const Matrix& matrix, const Input& input) {
  auto& data = Internals::of(matrix);
  data.tiles = input.tiles;
  if (data.unread) data.location = data.location | OperandLocation::of_new_tiles();
  data.unread.reset();
}

void read_whole(const Matrix& matrix, core::Index tile_size) {
  const auto& data = Internals::of(matrix);
  if (!data.unread) return;
  const auto empty = [&]<class T>(T) -> io::AnyMatrix { return core::Matrix<T>(data.unread->shape, tile_size); };
  const io::AnyMatrix tiles = io::with_type(matrix.precision(), empty);
  data.unread->fill(tiles);
  core::job().wait();
  keep(matrix, {tiles});
}

core::SymmetryNorms validate(const Matrix& matrix, core::Index tile_size, core::Intake intake) {
  const Input input = take_in(matrix, tile_size, intake);
  core::job().wait();
  keep(matrix, input);
  return input.validate();
}

core::SymmetryNorms validate(const Matrix& matrix, core::Tiling tiling, core::Intake intake) {
  return validate(matrix, tile_size_for(matrix, tiling), intake);
}

Matrix working_copy(const Matrix& matrix) {
  const auto& data = Internals::of(matrix);
  return data.unread ? Internals::unread(data.runtime, data.unread, {matrix.precision(), data.given_tile})
                     : matrix.clone();
}

void widen_16_bits(const Matrix& matrix) {
  auto& data = Internals::of(matrix);
  io::with_type(matrix.precision(), [&]<class T>(T) {
    if constexpr (core::is_16_bit<T>) {
      const core::Matrix<T>& stored = tiles_of<T>(matrix);
      const core::Index tile_size =
          data.given_tile ? stored.tile_size() : core::product_tiling(stored.shape(), sizeof(float), {});
      const core::Matrix<float> wider(stored.shape(), tile_size);
      core::copy(stored, wider);
      data.tiles = wider;
    }
  });
}

void widen(const Matrix& matrix) {
  if (matrix.precision() == working_precision(matrix.precision())) return;
  validate(matrix);
  widen_16_bits(matrix);
}

void retile(const Matrix& matrix, core::Index tile_size) {
  const auto recut = [&]<class T>(core::Matrix<T>& tiles) {
    if (tiles.tile_size() == tile_size) return;
    if (std::max(tiles.rows(), tiles.cols()) <= std::min(tile_size, tiles.tile_size())) {
      tiles = core::Matrix<T>(tiles.shape(), tile_size, tiles);
      return;
    }
    const core::Matrix<T> copy(tiles.shape(), tile_size);
    core::copy(tiles, copy);
    tiles = copy;
  };
  if (!Internals::of(matrix).unread) std::visit(recut, Internals::of(matrix).tiles);
}

const io::AnyMatrix& tiles_of(const Matrix& matrix) {
  if (Internals::of(matrix).unread) read_whole(matrix, tile_size_for(matrix, core::product_tiling));
  return Internals::of(matrix).tiles;
}

Destination::Destination(const ArrayView* array, core::Shape shape, std::initializer_list<const Matrix*> inputs) {
  if (array == nullptr) return;
  array_ = *array;
  io::require_writable(*array, shape, working_precision((*inputs.begin())->precision()));
  const auto is_overwritten = [&](const Matrix* input) {
    const ConstArrayView* const source = Internals::of(*input).array();
    return source != nullptr && io::overlap(*source, *array);
  };
  is_early_ = core::job().ranks().count() == 1 && std::ranges::none_of(inputs, is_overwritten);
}

}  // namespace starla::detail
