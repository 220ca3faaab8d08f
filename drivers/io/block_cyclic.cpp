// A process's entries of a tile are one block of its local array. They travel as a parcel of their own.
#include "drivers/io/block_cyclic.hpp"

#include "codelets/elementwise/block_cyclic.hpp"
#include "codelets/elementwise/copy.hpp"
#include "drivers/io/memory_array.hpp"
#include "graphs/base/blocks.hpp"
#include "tasks/job.hpp"
#include "tasks/submit.hpp"

namespace starla::io {
namespace {

struct ProcessShare {
  ProcessShare(const BlockCyclic& layout, Index rank) {
    const Index row = layout.ranks_by_rows ? rank / layout.grid_cols : rank % layout.grid_rows;
    const Index col = layout.ranks_by_rows ? rank % layout.grid_cols : rank / layout.grid_rows;
    rows = {layout.row_block, layout.grid_rows, (row + layout.grid_rows - layout.first_row) % layout.grid_rows};
    cols = {layout.col_block, layout.grid_cols, (col + layout.grid_cols - layout.first_col) % layout.grid_cols};
  }
  core::Region local(core::Region global) const {
    return {{rows.before(global.rows.begin), rows.before(global.rows.end)},
            {cols.before(global.cols.begin), cols.before(global.cols.end)}};
  }

  core::CyclicShare rows{}, cols{};
};

/// Calls f(the tile, its origin, a rank, that rank's share, the block of its array) for all parcels. Each column of
/// tiles ends before the next begins, so that few parcels exist at a time.
template <class T, class F, class G>
void for_each_parcel(const core::Matrix<T>& a, const BlockCyclic& layout, F f, G end_column) {
  a.for_each_index([&](Index i, Index j) {
    for (int rank = 0; rank < layout.grid_rows * layout.grid_cols; ++rank) {
      const ProcessShare share(layout, rank);
      if (const core::Region block = share.local(core::region_of(a, {i, j})); !block.empty())
        f(a(i, j), a.origin(i, j), rank, share, block);
    }
    if (i + 1 < a.tile_rows()) return;
    core::job().wait();
    end_column();
  });
}

}  // namespace

Shape local_shape(const BlockCyclic& layout, Index rank) {
  return ProcessShare(layout, rank).local({{0, layout.rows}, {0, layout.cols}}).shape();
}

template <class T>
void read_block_cyclic(const core::Matrix<T>& a, const BlockCyclic& layout, const ConstArrayView& local) {
  const auto take = [&](const core::Tile<T>& tile, core::Position origin, int rank, const ProcessShare& share,
                        core::Region block) {
    const core::Tile<T> parcel(block.shape(), rank);
    parcel.write([&](core::View<T> own) {
      convert(block_of(local, {block.rows.begin, block.cols.begin}, block.shape()),
              {own.data, precision_for<T>, own.rows, own.cols, 1, own.ld});
    });
    core::submit({}, core::CyclicCopy<T, true>{share.rows, share.cols, origin}, parcel, tile);
  };
  for_each_parcel(a, layout, take, [] {});
}

template <class T>
void write_block_cyclic(const core::Matrix<T>& a, const BlockCyclic& layout, const ArrayView& local,
                        std::optional<Uplo> only) {
  std::vector<std::tuple<core::Tile<T>, ProcessShare, core::Region>> arrivals;
  const auto send = [&](const core::Tile<T>& tile, core::Position origin, int rank, const ProcessShare& share,
                        core::Region block) {
    if (only && (only == Uplo::lower ? origin.row < origin.col : origin.row > origin.col)) return;
    core::Tile<T> parcel(block.shape(), tile.owner());
    core::submit({}, core::CyclicCopy<T, false>{share.rows, share.cols, origin}, tile, parcel);
    if (rank != tile.owner()) {
      const core::Tile<T> sent = std::exchange(parcel, {block.shape(), rank});
      core::submit({}, core::Copy<T>{}, sent, parcel);
    }
    arrivals.emplace_back(parcel, share, block);
  };
  const auto store = [&](core::In<T> parcel, const ProcessShare& share, core::Region block) {
    for (Index j = block.cols.begin; j < block.cols.end; ++j) {
      const Index diagonal = share.cols.global(j);
      core::Range rows = block.rows;
      if (only)
        rows = rows & (only == Uplo::lower ? core::Range{share.rows.before(diagonal), rows.end}
                                           : core::Range{0, share.rows.before(diagonal + 1)});
      if (rows.size() == 0) continue;
      convert(
          by_columns(&parcel(rows.begin - block.rows.begin, j - block.cols.begin), precision_for<T>, {rows.size(), 1}),
          block_of(local, {rows.begin, j}, {rows.size(), 1}));
    }
  };
  for_each_parcel(a, layout, send, [&] {
    for (const auto& arrival : std::exchange(arrivals, {})) {
      const core::Tile<T>& parcel = std::get<0>(arrival);
      parcel.handle().peek([&](void* data) { store(parcel.view(data), std::get<1>(arrival), std::get<2>(arrival)); });
    }
  });
}

#define INSTANTIATE(T)                                                                                \
  template void read_block_cyclic(const core::Matrix<T>&, const BlockCyclic&, const ConstArrayView&); \
  template void write_block_cyclic(const core::Matrix<T>&, const BlockCyclic&, const ArrayView&, std::optional<Uplo>);
INSTANTIATE(float)
INSTANTIATE(double)
INSTANTIATE(core::Complex<float>)
INSTANTIATE(core::Complex<double>)

}  // namespace starla::io
