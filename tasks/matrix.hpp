// A dense matrix as a grid of square tiles, dealt out over the ranks.
#pragma once

#include <algorithm>
#include <vector>

#include "tasks/tile.hpp"

namespace starla::core {

/// These throw on every rank alike.
void require_possible(Shape shape, Index element_bytes);
void require_sensible_tiles(Shape shape, Index tile_size, Index element_bytes);

struct TileRequest {
  Position index;
  Shape shape;
  Index element_bytes;
  Placement placement;
};

/// Tiles of zeros, pinned where there is a GPU and on scratch beyond the host's budget.
/// These throw, on every rank, when they do not fit.
std::vector<std::shared_ptr<Handle>> allocate_tiles(const std::vector<TileRequest>& requests);
/// Those of a matrix, by columns. Under a GpuOnlyScope they get host memory only if they have to leave the GPU.
std::vector<std::shared_ptr<Handle>> allocate_tiles(Shape shape, Index tile_size, Index element_bytes);

/// A tile that is the caller's own block on the job's only GPU. It may be used only under a GpuOnlyScope.
template <class T> Tile<T> borrowed_tile(View<T> block) {
  const TileBuffer buffer{.data = block.data, .shape = block.shape(), .element_bytes = sizeof(T), .stride = block.ld};
  return Tile<T>(std::make_shared<Handle>(buffer, Home{Home::Kind::first_gpu}, Placement{0, 0}, Value::stored));
}

/// A matrix with no more rows or columns than this is skinny.
constexpr Index skinny_width = 128;

/// Copies share the tiles.
template <class T> class Matrix {
 public:
  using Element = T;

  Matrix() = default;
  /// All zeros.
  Matrix(Shape shape, Index tile_size) : shape_(shape), tile_size_(tile_size) {
    for (auto& handle : allocate_tiles(shape, tile_size, sizeof(T))) tiles_.emplace_back(std::move(handle));
  }
  /// Of one tile.
  explicit Matrix(const Tile<T>& tile)
      : shape_(tile.shape()), tile_size_(std::max({shape_.rows, shape_.cols, Index{1}})), tiles_{tile} {}
  /// Of existing tiles: `tile_at(i, j)`.
  template <class F> Matrix(Shape shape, Index tile_size, F tile_at) : shape_(shape), tile_size_(tile_size) {
    for_each_index([&](Index i, Index j) { tiles_.push_back(tile_at(i, j)); });
  }

  Shape shape() const { return shape_; }
  Index rows() const { return shape_.rows; }
  Index cols() const { return shape_.cols; }
  Index bytes() const { return shape_.size() * Index{sizeof(T)}; }

  Index tile_size() const { return tile_size_; }
  Index tile_rows() const { return ceil_div(rows(), tile_size_); }
  Index tile_cols() const { return ceil_div(cols(), tile_size_); }
  /// Of the largest tile.
  Index tile_bytes() const { return std::min(rows(), tile_size_) * std::min(cols(), tile_size_) * Index{sizeof(T)}; }
  const Tile<T>& operator()(Index i, Index j) const { return tiles_[i + j * tile_rows()]; }
  Position origin(Index i, Index j) const { return {i * tile_size_, j * tile_size_}; }

  /// Of temporaries, which are undefined until they are written, and take memory only where they are used.
  static Matrix temporary(Shape shape, Index tile_size) {
    const Shape tiles{ceil_div(shape.rows, tile_size), ceil_div(shape.cols, tile_size)};
    return {shape, tile_size, [&](Index i, Index j) {
              return Tile<T>(extent(shape, tile_size, i, j), place({i, j}, tiles));
            }};
  }
  /// The tiles of a matrix in the caller's memory on the job's only GPU.
  static Matrix borrowed(View<T> whole, Index tile_size) {
    return {whole.shape(), tile_size, [&](Index i, Index j) {
              return borrowed_tile(whole.block({i * tile_size, j * tile_size}, extent(whole.shape(), tile_size, i, j)));
            }};
  }
  /// Its first rows and columns, in the same tiles.
  Matrix corner(Shape shape) const {
    return {shape, tile_size_,
            [&](Index i, Index j) { return (*this)(i, j).block({}, extent(shape, tile_size_, i, j)); }};
  }

  /// The value is not needed again. A corner keeps the tiles that it shares with the rest of its matrix.
  void discard() const {
    for_each_index([&](Index i, Index j) {
      const Tile<T>& tile = (*this)(i, j);
      if (tile.shape() == tile.handle().layout().shape) tile.discard();
    });
  }

  /// f(i, j) for every tile, by columns.
  template <class F> void for_each_index(F f) const {
    for (Index j = 0; j < tile_cols() && rows() > 0; ++j) {
      for (Index i = 0; i < tile_rows(); ++i) f(i, j);
    }
  }

  template <class U> Matrix<U> as() const {
    return Matrix<U>(shape_, tile_size_, [&](Index i, Index j) { return (*this)(i, j).template as<U>(); });
  }

 private:
  static Shape extent(Shape whole, Index tile_size, Index i, Index j) {
    return {std::min(tile_size, whole.rows - i * tile_size), std::min(tile_size, whole.cols - j * tile_size)};
  }

  Shape shape_;
  Index tile_size_ = 1;
  std::vector<Tile<T>> tiles_;
};

}  // namespace starla::core
