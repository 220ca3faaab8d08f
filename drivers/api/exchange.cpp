#include "drivers/api/exchange.hpp"

#include <fmt/format.h>

namespace starla::detail {

void require_finite(const core::Findings& findings, const std::string& name, Precision precision) {
  if (std::isfinite(findings.worst)) return;
  const std::string cause = std::isnan(findings.worst) ? "NaN" : fmt::format("infinite in {}", io::name_of(precision));
  throw std::invalid_argument(fmt::format("{}: the entry in row {}, column {} is {}", name, findings.where.row + 1,
                                          findings.where.col + 1, cause));
}

void require_no_overflow(const core::Findings& findings, const char* what, Precision precision) {
  if (std::isfinite(findings.worst)) return;
  throw core::NumericalError(fmt::format("the {} overflows {} in row {}, column {}", what, io::name_of(precision),
                                         findings.where.row + 1, findings.where.col + 1));
}

core::Index tile_size_for(const Matrix& matrix, core::Tiling tiling) {
  const auto& data = Internals::of(matrix);
  if (!data.unread) return std::visit([](const auto& tiles) { return tiles.tile_size(); }, data.tiles);
  const core::Index bytes = io::bytes_of(matrix.precision());
  core::require_possible(data.unread->shape, bytes);
  return tiling(data.unread->shape, bytes, data.given_tile);
}

Input take_in(const Matrix& matrix, core::Index tile_size, core::Intake intake) {
  const auto& data = Internals::of(matrix);
  const auto start = [&]<class T>(const core::Matrix<T>& own) -> Input {
    if (data.unread) {
      const core::Matrix<T> tiles(data.unread->shape, tile_size);
      if (tiles.bytes() == 0) return {tiles};
      return {tiles, core::import_tiles(io::reader_of<T>(data.unread), tiles, intake), true};
    }
    if constexpr (!core::is_16_bit<T>) {
      if (intake != core::Intake::entries) return {own, core::start_inspection(own)};
    }
    return {own, core::start_survey(own)};
  };
  return std::visit(start, data.tiles);
}

void keep(const Matrix& matrix, const Input& input) {
  auto& data = Internals::of(matrix);
  data.tiles = input.tiles;
  data.is_on_gpu = data.is_on_gpu || (data.unread && core::Residence::holds());
  data.unread.reset();
}

static core::Inspection read_and_survey(const Matrix& matrix, core::Tiling tiling, core::Intake intake) {
  const Input input = take_in(matrix, tile_size_for(matrix, tiling), intake);
  core::runtime().wait();
  keep(matrix, input);
  return input.survey.peek();
}

core::Inspection validate(const Matrix& matrix, core::Tiling tiling, core::Intake intake) {
  const core::Inspection found = read_and_survey(matrix, tiling, intake);
  require_finite(found.entries, Internals::of(matrix).name, matrix.precision());
  return found;
}

const io::AnyMatrix& tiles_of(const Matrix& matrix) {
  if (Internals::of(matrix).unread) read_and_survey(matrix, core::product_tiling, core::Intake::entries);
  return Internals::of(matrix).tiles;
}

Destination::Destination(const ArrayView& array, core::Shape shape, Precision precision,
                         std::initializer_list<const Matrix*> inputs)
    : array_(array) {
  io::require_writable(array, shape, precision);
  const auto is_overwritten = [&](const Matrix* input) {
    const io::BlockSourcePtr& source = Internals::of(*input).unread;
    return source && source->array() != nullptr && io::overlap(*source->array(), array);
  };
  is_early_ = core::runtime().ranks().count() == 1 && std::ranges::none_of(inputs, is_overwritten);
}

}  // namespace starla::detail
