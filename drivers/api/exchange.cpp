#include "drivers/api/exchange.hpp"

#include <fmt/format.h>

namespace starla::detail {

void require_finite(const core::Norms& norms, const std::string& name, Precision precision) {
  if (std::isfinite(norms.largest)) return;
  const std::string cause = std::isnan(norms.largest) ? "NaN" : fmt::format("infinite in {}", enum_name(precision));
  throw std::invalid_argument(
      fmt::format("{}: the entry in row {}, column {} is {}", name, norms.where.row + 1, norms.where.col + 1, cause));
}

void require_no_overflow(const core::Norms& norms, const char* what, Precision precision) {
  if (std::isfinite(norms.largest)) return;
  throw core::NumericalError(fmt::format("the {} overflows {} in row {}, column {}", what, enum_name(precision),
                                         norms.where.row + 1, norms.where.col + 1));
}

std::string not_hermitian(const std::string& name, Precision precision, const core::Norms& gaps) {
  const bool is_complex = has_imaginary_parts(precision);
  return fmt::format(
      "{0} is not {1}: the entry in row {2}, column {3} is {4:.3g} away from {5}that in row {3}, column {2}; "
      "the option triangle reads only one of the two",
      name, is_complex ? "Hermitian" : "symmetric", gaps.where.row + 1, gaps.where.col + 1, 2 * gaps.largest,
      is_complex ? "the conjugate of " : "");
}

core::Index tile_size_for(const Matrix& matrix, core::Tiling tiling) {
  const auto& data = Internals::of(matrix);
  if (!data.unread) return std::visit([](const auto& tiles) { return tiles.tile_size(); }, data.tiles);
  const core::Index bytes = io::bytes_of(matrix.precision());
  core::require_possible(data.unread->shape, bytes);
  return tiling(data.unread->shape, bytes, data.given_tile);
}

void read_whole(const Matrix& matrix, core::Index tile_size) {
  const auto& data = Internals::of(matrix);
  if (!data.unread) return;
  const auto empty = [&]<class T>(T) -> io::AnyMatrix { return core::Matrix<T>(data.unread->shape, tile_size); };
  const io::AnyMatrix tiles = io::with_type(matrix.precision(), empty);
  data.unread->fill(tiles);
  core::runtime().wait();
  keep(matrix, {tiles});
}

Matrix working_copy(const Matrix& matrix) {
  const auto& data = Internals::of(matrix);
  return data.unread ? Internals::unread(data.runtime, data.unread, {matrix.precision(), data.given_tile})
                     : matrix.clone();
}

Input take_in(const Matrix& matrix, core::Index tile_size, core::Intake intake) {
  const auto& data = Internals::of(matrix);
  if (!data.blocks()) read_whole(matrix, tile_size);
  const auto start = [&]<class T>(const core::Matrix<T>& own) -> Input {
    if (data.unread) {
      const core::Matrix<T> tiles(data.unread->shape, tile_size);
      if (tiles.bytes() == 0) return {tiles};
      return {tiles, core::import_tiles(io::reader_of<T>(data.blocks()), tiles, intake), true};
    }
    if constexpr (!core::is_16_bit<T>) {
      if (intake != core::Intake::entries) return {own, core::start_symmetry_norms(own)};
    }
    return {own, core::start_norms(own)};
  };
  return std::visit(start, data.tiles);
}

void keep(const Matrix& matrix, const Input& input) {
  auto& data = Internals::of(matrix);
  data.tiles = input.tiles;
  data.is_on_gpu = data.is_on_gpu || (data.unread && core::Residence::holds());
  data.unread.reset();
}

static core::SymmetryNorms read_with_norms(const Matrix& matrix, core::Tiling tiling, core::Intake intake) {
  const Input input = take_in(matrix, tile_size_for(matrix, tiling), intake);
  core::runtime().wait();
  keep(matrix, input);
  return input.norms.peek();
}

core::SymmetryNorms validate(const Matrix& matrix, core::Tiling tiling, core::Intake intake) {
  const core::SymmetryNorms found = read_with_norms(matrix, tiling, intake);
  require_finite(found.entries, Internals::of(matrix).name, matrix.precision());
  return found;
}

const io::AnyMatrix& tiles_of(const Matrix& matrix) {
  if (Internals::of(matrix).unread) read_whole(matrix, tile_size_for(matrix, core::product_tiling));
  return Internals::of(matrix).tiles;
}

Destination::Destination(const ArrayView& array, core::Shape shape, Precision precision,
                         std::initializer_list<const Matrix*> inputs)
    : array_(array) {
  io::require_writable(array, shape, precision);
  const auto is_overwritten = [&](const Matrix* input) {
    const ConstArrayView* const source = Internals::of(*input).array();
    return source != nullptr && io::overlap(*source, array);
  };
  is_early_ = core::runtime().ranks().count() == 1 && std::ranges::none_of(inputs, is_overwritten);
}

}  // namespace starla::detail
