// How operands reach a graph, and how its results leave. Not installed.
#pragma once

#include "drivers/api/validation.hpp"
#include "drivers/io/memory_array.hpp"
#include "graphs/base/exchange.hpp"

namespace starla::detail {

/// The tiles of an operand and its norms. The tasks that compute them may not have run yet.
struct Input {
  io::AnyMatrix tiles;
  core::PendingNorms norms;
  std::string name;
  bool is_arriving = false;    ///< tasks are copying it from a borrowed array or a file
  bool is_transposed = false;  ///< the tiles hold the transpose of the operand

  template <class T> const core::Matrix<T>& as() const { return std::get<core::Matrix<T>>(tiles); }
  /// Waits for the norms alone, and throws unless all entries are finite.
  core::SymmetryNorms validate() const;
  /// Does the same, and gives the Frobenius norm.
  long double finite_norm() const { return validate().entries.squares.root(); }
};

/// The size of the matrix's tiles, or for an unread matrix the size that `tiling` chooses.
core::Index tile_size_for(const Matrix& matrix, core::Tiling tiling);
/// The tile size for the B of a solve, whose A has tiles of `tile_size`.
core::Index right_side_tile(const Matrix& b, core::Index tile_size);

/// Submits the tasks that take the norms of a matrix. If tasks can read the matrix from its source, they copy it into
/// new tiles of this size in the same pass. The matrix itself stays unread, so a failure cannot leave it half filled.
Input take_in(const Matrix& matrix, core::Index tile_size, core::Intake intake = core::Intake::entries);
/// Does take_in() for a matrix that is only read. An array on the GPU then needs no copy, even if it is stored by rows.
template <class T> Input take_in_place(const Matrix& matrix, core::Tiling tiling, bool may_transpose) {
  const core::Index tile_size = tile_size_for(matrix, tiling);
  const ConstArrayView* const array = Internals::of(matrix).array();
  if (array == nullptr) return take_in(matrix, tile_size);
  auto view = io::columns_in_place<T>(*array);
  const bool is_transposed = !view;
  if (!view && may_transpose) view = io::columns_in_place<T>(array->transposed());
  if (!view) return take_in(matrix, tile_size);
  const auto tiles = core::Matrix<T>::borrowed(*view, tile_size);
  return {tiles, core::start_norms(tiles), name_of(matrix), true, is_transposed};
}

/// Makes the tiles of the input the matrix's own.
void keep(const Matrix& matrix, const Input& input);
/// Reads an unread matrix into tiles of this size. It waits.
void read_whole(const Matrix& matrix, core::Index tile_size);
/// Reads the matrix if it is unread, throws unless it is finite, and gives its norms. It waits.
core::SymmetryNorms validate(const Matrix& matrix, core::Index tile_size, core::Intake intake = core::Intake::entries);
core::SymmetryNorms validate(const Matrix& matrix, core::Tiling tiling = core::product_tiling,
                             core::Intake intake = core::Intake::entries);

/// Gives a copy that may be overwritten. The copy of an unread matrix shares its source.
Matrix working_copy(const Matrix& matrix);
/// Replaces tiles in 16 bits by their copy in FP32. widen() validates them first.
void widen_16_bits(const Matrix& matrix);
void widen(const Matrix& matrix);
/// Replaces the tiles by a copy in tiles of this size, unless they have it.
void retile(const Matrix& matrix, core::Index tile_size);

/// Reads the matrix if it is unread.
const io::AnyMatrix& tiles_of(const Matrix& matrix);
template <class T> const core::Matrix<T>& tiles_of(const Matrix& matrix) {
  return std::get<core::Matrix<T>>(tiles_of(matrix));
}

/// The tiles of a matrix that has proved finite.
template <class T> struct FiniteMatrix : core::Matrix<T> {
  long double norm;  ///< the Frobenius norm
};

/// Reads and validates a matrix, widens it to T, and cuts it as `tiling` would unless the user has chosen. It waits.
template <class T> FiniteMatrix<T> read_finite(const Matrix& matrix, core::Tiling tiling) {
  const long double norm = validate(matrix, tiling).entries.squares.root();
  widen_16_bits(matrix);
  retile(matrix, tiling(shape_of(matrix), sizeof(T), Internals::of(matrix).given_tile));
  return {tiles_of<T>(matrix), norm};
}

/// The caller's array for a result, or none.
class Destination {
 public:
  Destination() = default;
  /// Throws unless the array, if there is one, can take a result of this shape, in the working precision of the first
  /// input.
  Destination(const ArrayView* array, core::Shape shape, std::initializer_list<const Matrix*> inputs);

  /// An early destination is written while the graph runs, before the result is known to be good.
  bool is_early() const { return is_early_; }
  /// A late one is written afterwards, because it overlaps an input or because there are several ranks.
  bool is_late() const { return array_ && !is_early_; }
  /// Submits the tasks that write an early destination. They also take the norms of the result.
  template <class T> core::PendingNorms start(const core::Matrix<T>& result, core::Part part = core::Part::all) const {
    return core::export_tiles(result, part, io::writer_of<T>(*array_));
  }
  /// Writes a finished result, and waits.
  void write(const io::AnyMatrix& result) const {
    if (array_) io::copy_to_memory(result, *array_);
  }

 private:
  std::optional<ArrayView> array_;
  bool is_early_ = false;
};

}  // namespace starla::detail
