#include "graphs/operators/sparse_blocks.hpp"

#include <fmt/format.h>

#include <map>

#include "codelets/operators/sparse_product.hpp"
#include "tasks/room.hpp"
#include "tasks/submit.hpp"
#include "tasks/tile_cache.hpp"

namespace starla::core {
namespace {

/// Of the fullest block row, with two vectors.
template <class T> Index task_bytes(const Csr<T>& a, Index block_rows) {
  Index entries = 0;
  for (const Range rows : cuts(a.shape.rows, block_rows, block_rows))
    entries = std::max(entries, a.starts[rows.end] - a.starts[rows.begin]);
  return (entries + 2 * std::min(block_rows, std::max(a.shape.rows, a.shape.cols))) * Index{sizeof(T) + sizeof(int)};
}

}  // namespace

template <class T> Index sparse_block_rows(const Csr<T>& a) {
  Index rows = default_block_rows(std::max(a.shape.rows, a.shape.cols));
  while (rows > 64 && !is_comfortable_task(task_bytes(a, rows))) rows = ceil_div(rows, 2);
  return rows;
}

template <class T> SparseBlocks<T>::SparseBlocks(const Csr<T>& a, Index block_rows) : block_rows_(block_rows) {
  largest_bytes_ = task_bytes(a, block_rows);
  if (largest_bytes_ >= Index{1} << 32)
    throw std::invalid_argument(fmt::format("blocks of {} rows take 4 GiB or more; choose smaller tiles", block_rows));
  require_room({largest_bytes_});
  for (Index row = 0; row * block_rows < a.shape.rows && a.shape.cols > 0; ++row) count(a, row);

  std::vector<TileRequest> requests;
  for (const Block& block : blocks_) {
    const Placement owner = place({block.index.row, 0}, {ceil_div(a.shape.rows, block_rows), 1});
    const Index integers = (block.leads ? 1 : 2) * Index{block.stored_rows} + 1 + block.entries;
    requests.push_back({block.index, {integers, 1}, sizeof(int), owner});
    requests.push_back({block.index, {std::max(block.entries, 1), 1}, sizeof(T), owner});
    bytes_ += integers * Index{sizeof(int)} + block.entries * Index{sizeof(T)};
  }
  job().guard(
      [&] { job().host_memory().require(static_cast<double>(bytes_) / job().ranks().count(), "the sparse matrix"); });
  const std::vector<std::shared_ptr<Handle>> handles = allocate_tiles(requests);
  for (std::size_t k = 0; k < blocks_.size(); ++k) {
    blocks_[k].pattern = Tile<int>(handles[2 * k]);
    blocks_[k].values = Tile<T>(handles[2 * k + 1]);
    fill(a, blocks_[k]);
  }
}

template <class T> void SparseBlocks<T>::count(const Csr<T>& a, Index block_row) {
  const Range rows{block_row * block_rows_, std::min(a.shape.rows, (block_row + 1) * block_rows_)};
  const Index leader = std::min(block_row, (a.shape.cols - 1) / block_rows_);
  std::map<Index, Block> found;
  for (Index row = rows.begin; row < rows.end; ++row) {
    const auto end = a.columns.begin() + a.starts[row + 1];
    for (auto first = a.columns.begin() + a.starts[row]; first != end;) {
      const Index col = *first / block_rows_;
      const auto last = std::lower_bound(first, end, (col + 1) * block_rows_);
      Block& block = found[col];
      ++block.stored_rows;
      block.entries += static_cast<int>(last - std::exchange(first, last));
    }
  }
  blocks_.push_back({{block_row, leader}, true, static_cast<int>(rows.size()), found[leader].entries});
  for (const auto& [col, block] : found) {
    if (col != leader) blocks_.push_back({{block_row, col}, false, block.stored_rows, block.entries});
  }
}

template <class T> void SparseBlocks<T>::fill(const Csr<T>& a, const Block& block) const {
  const Index top = block.index.row * block_rows_;
  const Index left = block.index.col * block_rows_;
  const auto fill_views = [&](View<int> pattern, View<T> values) {
    int* const columns = pattern.data + block.stored_rows + 1;
    int stored = 0;
    int entries = 0;
    for (Index row = top; stored < block.stored_rows; ++row) {
      const auto end = a.columns.begin() + a.starts[row + 1];
      for (auto col = std::lower_bound(a.columns.begin() + a.starts[row], end, left);
           col != end && *col < left + block_rows_; ++col) {
        columns[entries] = static_cast<int>(*col - left);
        values(entries++) = a.values[col - a.columns.begin()];
      }
      if (!block.leads && entries == pattern(stored)) continue;
      if (!block.leads) columns[block.entries + stored] = static_cast<int>(row - top);
      pattern(++stored) = entries;
    }
  };
  block.pattern.write(
      [&](View<int> pattern) { block.values.write([&](View<T> values) { fill_views(pattern, values); }); });
}

template <class T>
void SparseBlocks<T>::multiply(Blend blend, double shift, const Vectors<T>& x, const Vectors<T>& y) const {
  const TileCache cache(bytes_, largest_bytes_);
  for (const Block& block : blocks_) {
    submit({},
           SparseProduct<T>{
               block.stored_rows, block.entries, {blend.alpha, block.leads ? blend.beta : 1}, block.leads ? shift : 0},
           block.pattern, block.values, x[block.index.col], y[block.index.row]);
  }
}

template <class T> void SparseBlocks<T>::list_tiles(std::vector<Handle*>& tiles) const {
  for (const Block& block : blocks_) tiles.insert(tiles.end(), {&block.pattern.handle(), &block.values.handle()});
}

#define INSTANTIATE(T)            \
  template class SparseBlocks<T>; \
  template Index sparse_block_rows(const Csr<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
