// A few long vectors side by side, cut into blocks of rows.
#pragma once

#include <vector>

#include "codelets/backend/host_matrix.hpp"
#include "codelets/elementwise/add.hpp"
#include "codelets/elementwise/formula.hpp"
#include "codelets/elementwise/norms.hpp"
#include "graphs/base/blocks.hpp"

namespace starla::core {

/// The blocks are temporaries, undefined until they are written. Copies of this object share them.
template <class T> class Vectors {
 public:
  Vectors() = default;
  Vectors(Shape shape, Index block_rows);
  /// Vectors that consist of one tile of the first rank.
  explicit Vectors(const Tile<T>& whole) : shape_(whole.shape()), block_rows_(shape_.rows), blocks_{whole} {}
  /// New vectors in the same blocks of rows.
  Vectors another() const { return {shape_, block_rows_}; }
  Vectors another(Index cols) const { return {{rows(), cols}, block_rows_}; }

  Shape shape() const { return shape_; }
  Index rows() const { return shape_.rows; }
  Index cols() const { return shape_.cols; }
  Index block_rows() const { return block_rows_; }
  Index blocks() const { return std::ssize(blocks_); }
  bool has_blocks_of(Index block_rows) const { return std::min(block_rows, rows()) == std::min(block_rows_, rows()); }
  Range rows_of(Index block) const { return {block * block_rows_, std::min(rows(), (block + 1) * block_rows_)}; }
  const Tile<T>& operator[](Index block) const { return blocks_[block]; }

  /// The same vectors with another nominal block height, for which has_blocks_of() must hold.
  Vectors with_block_rows(Index block_rows) const {
    Vectors same = *this;
    same.block_rows_ = block_rows;
    return same;
  }
  /// Some of the columns. Tasks on them still depend on whole blocks.
  Vectors columns(Index first, Index count) const;

 private:
  Shape shape_;
  Index block_rows_ = 1;
  std::vector<Tile<T>> blocks_;
};

/// The rank that owns a block of rows.
int owner_of_block(Index block);

template <class T> void clear(const Vectors<T>& x);
template <class T> void generate(const Formula& formula, const Vectors<T>& x, Index first_column = 0);
/// Fills x with standard normal entries: the columns from `first_column` on of an endless matrix that the seed fixes.
template <class T> void fill_random(const Vectors<T>& x, std::uint64_t seed, Index first_column = 0) {
  generate({.kind = Formula::Kind::normal, .seed = seed}, x, first_column);
}

/// Fills x with random signs in the same way.
template <class T> void fill_signs(const Vectors<T>& x, std::uint64_t seed, Index first_column);
/// Fills x with the columns of the identity from `first_column` on.
template <class T> void fill_units(const Vectors<T>& x, Index first_column);
/// Makes vectors of entries that every rank has on its host.
template <class T> Vectors<T> upload(const HostMatrix<T>& entries, Index block_rows);
/// Rounds such entries from FP64 into one tile of the first rank.
template <class T> Tile<T> rounded_tile(const HostMatrix<Wide<T>>& z) {
  Tile<T> tile(z.shape(), 0);
  tile.write([&](View<T> entries) { copy<Wide<T>, T>(Cpu{}, z.view(), entries); });
  return tile;
}
/// A matrix that shares the blocks of x. Its tile size is their height, unless a single block is wider.
template <class T> Matrix<T> as_matrix(const Vectors<T>& x);

/// These copy between any blocks and tiles.
template <class T> void copy(const Vectors<T>& from, const Vectors<T>& to);
template <class T> void copy(const Matrix<T>& from, const Vectors<T>& to, Index first_column = 0);
template <class T> void copy(const Vectors<T>& from, const Matrix<T>& to, Index first_column = 0);
/// y := β·y + α·x.
template <class T> void add(Blend blend, const Vectors<T>& x, const Vectors<T>& y);
/// Adds likewise, from `rows` of x to as many rows of y from `first_row` on.
template <class T> void add(Blend blend, const Vectors<T>& x, Range rows, const Vectors<T>& y, Index first_row);
/// Returns x itself if its blocks have this height, and otherwise a copy whose blocks do.
template <class T> Vectors<T> in_blocks_of(Index block_rows, const Vectors<T>& x);

/// y := β·y + α·x·z, for x and y in the same blocks.
template <class T> void multiply(Blend blend, const Vectors<T>& x, const HostMatrix<Wide<T>>& z, const Vectors<T>& y);
/// y := β·y + α·x·diag(factors), likewise. The two may be the same.
template <class T> void scale_columns(Blend blend, const Vectors<T>& x, const Numbers& factors, const Vectors<T>& y);
/// The first columns of x := x·z.
template <class T> void rotate(const Vectors<T>& x, const HostMatrix<Wide<T>>& z);

// The functions below wait for their result, which has the same bits on every rank.

/// xᴴ·y, for x and y in the same blocks.
template <class T> HostMatrix<Wide<T>> gram(const Vectors<T>& x, const Vectors<T>& y);
/// The diagonal of xᴴ·y.
template <class T> Numbers column_dots(const Vectors<T>& x, const Vectors<T>& y);
template <class T> Norms norms_of(const Vectors<T>& x);
template <class T> std::vector<double> column_norms(const Vectors<T>& x);
template <class T> HostMatrix<T> download(const Tile<T>& tile);
template <class T> HostMatrix<T> download(const Vectors<T>& x);
template <class T> HostMatrix<T> entries_of(const Matrix<T>& a) {
  const Vectors<T> rows(a.shape(), a.tile_size());
  copy(a, rows);
  return download(rows);
}

}  // namespace starla::core
