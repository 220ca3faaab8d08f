// A process's entries of a tile are one block of its local array. They travel as a parcel of their own.
#include "starla/block_cyclic.hpp"

#include <fmt/format.h>

#include "codelets/elementwise/block_cyclic.hpp"
#include "codelets/elementwise/copy.hpp"
#include "drivers/api/agreement.hpp"
#include "drivers/api/job.hpp"
#include "graphs/base/blocks.hpp"
#include "tasks/submit.hpp"

namespace starla {
namespace {

using core::Index;
using detail::Internals;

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

/// Throws, on every rank alike, unless all have the same sound layout and an array for their share.
void require_layout(const Internals::Owner& runtime, const BlockCyclic& l, const ConstArrayView& local, Index detail) {
  const std::array<Index, 10> numbers{l.rows,      l.cols,      l.row_block,
                                      l.col_block, l.grid_rows, l.grid_cols,
                                      l.first_row, l.first_col, l.ranks_by_rows ? 1 : 0,
                                      detail};
  detail::require_same_bytes(runtime, std::as_bytes(std::span(numbers)), "the layout, or its precision or triangle,");
  const Index ranks = runtime->ranks().count();
  if (std::min(l.grid_rows, l.grid_cols) < 1 || std::max(l.grid_rows, l.grid_cols) > ranks ||
      l.grid_rows * l.grid_cols > ranks)
    throw std::invalid_argument(fmt::format("a grid of {}x{} does not fit {} ranks", l.grid_rows, l.grid_cols, ranks));
  if (std::min(l.row_block, l.col_block) < 1 || std::max(l.row_block, l.col_block) > std::numeric_limits<int>::max())
    throw std::invalid_argument(fmt::format("there are no blocks of {}x{}", l.row_block, l.col_block));
  if (std::min(l.first_row, l.first_col) < 0 || l.first_row >= l.grid_rows || l.first_col >= l.grid_cols)
    throw std::invalid_argument(
        fmt::format("the first block's process ({}, {}) is not in the grid", l.first_row, l.first_col));
  runtime->on_every_rank([&] {
    const int rank = runtime->ranks().rank();
    const core::Shape share = ProcessShare(l, rank).local({{0, l.rows}, {0, l.cols}}).shape();
    if (rank >= l.grid_rows * l.grid_cols || share.size() == 0) return;
    if (local.device || local.data == nullptr || local.rows < share.rows || local.cols < share.cols) {
      throw std::invalid_argument(fmt::format("rank {} needs an array of {}x{} on the host, and has one of {}x{}{}",
                                              rank, share.rows, share.cols, local.rows, local.cols,
                                              local.device ? " on a GPU" : ""));
    }
  });
}

/// f(the tile, its origin, a rank, its share, the block of its array) for all parcels. Each column of tiles ends before
/// the next begins, so that few parcels exist at a time.
template <class T, class F, class G>
void for_each_parcel(const core::Matrix<T>& a, const BlockCyclic& layout, F f, G end_column) {
  a.for_each_index([&](Index i, Index j) {
    for (int rank = 0; rank < layout.grid_rows * layout.grid_cols; ++rank) {
      const ProcessShare share(layout, rank);
      if (const core::Region block = share.local(core::region_of(a, {i, j})); !block.empty())
        f(a(i, j), a.origin(i, j), rank, share, block);
    }
    if (i + 1 < a.tile_rows()) return;
    core::runtime().wait();
    end_column();
  });
}

template <class Void> BasicArrayView<Void> block_of(BasicArrayView<Void> array, core::Region block) {
  using Byte = std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>;
  array.data =
      static_cast<Byte*>(array.data) +
      (block.rows.begin * array.row_stride + block.cols.begin * array.col_stride) * io::bytes_of(array.precision);
  std::tie(array.rows, array.cols) = std::pair(block.rows.size(), block.cols.size());
  return array;
}

template <class T> void take_from(const core::Matrix<T>& a, const BlockCyclic& layout, const ConstArrayView& local) {
  const auto take = [&](const core::Tile<T>& tile, core::Position origin, int rank, const ProcessShare& share,
                        core::Region block) {
    const core::Tile<T> parcel(block.shape(), rank);
    parcel.write([&](core::View<T> own) {
      io::convert(block_of(local, block), {own.data, io::precision_for<T>, own.rows, own.cols, 1, own.ld});
    });
    core::submit({}, core::CyclicCopy<T, true>{share.rows, share.cols, origin}, parcel, tile);
  };
  for_each_parcel(a, layout, take, [] {});
}

template <class T>
void give_to(const core::Matrix<T>& a, const BlockCyclic& layout, const ArrayView& local, std::optional<Uplo> only) {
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
      io::convert(io::by_columns(&parcel(rows.begin - block.rows.begin, j - block.cols.begin), io::precision_for<T>,
                                 {rows.size(), 1}),
                  block_of(local, {rows, {j, j + 1}}));
    }
  };
  for_each_parcel(a, layout, send, [&] {
    for (const auto& arrival : std::exchange(arrivals, {})) {
      const core::Tile<T>& parcel = std::get<0>(arrival);
      parcel.handle().peek([&](void* data) { store(parcel.view(data), std::get<1>(arrival), std::get<2>(arrival)); });
    }
  });
}

void require_imaginary_parts_kept(Precision from, Precision to) {
  if (has_imaginary_parts(from) && !has_imaginary_parts(to))
    throw std::invalid_argument(fmt::format("entries in {} do not fit {}", enum_name(from), enum_name(to)));
}

}  // namespace

Matrix from_block_cyclic(const Runtime& runtime, const BlockCyclic& layout, const ConstArrayView& local,
                         const MatrixOptions& options) {
  const Internals::Owner& owner = Internals::of(runtime);
  return detail::call(owner, [&] {
    const Precision precision = working_precision(options.precision.value_or(local.precision));
    require_layout(owner, layout, local, static_cast<Index>(precision));
    owner->on_every_rank([&] { require_imaginary_parts_kept(local.precision, precision); });
    Matrix a = Internals::zeros(owner, {layout.rows, layout.cols}, {precision, options.tile});
    io::with_arithmetic_type(precision, [&]<class T>(T) { take_from(detail::tiles_of<T>(a), layout, local); });
    return a;
  });
}

void to_block_cyclic(const Matrix& a, const BlockCyclic& layout, const ArrayView& local, std::optional<Uplo> only) {
  const Internals::Owner& owner = Internals::of(a).runtime;
  detail::call(owner, [&] {
    require_layout(owner, layout, local, only ? static_cast<Index>(*only) : -1);
    if (layout.rows != a.rows() || layout.cols != a.cols())
      throw std::invalid_argument(
          fmt::format("the matrix is {}x{}, and the layout {}x{}", a.rows(), a.cols(), layout.rows, layout.cols));
    if (a.precision() != working_precision(a.precision())) throw std::invalid_argument("ScaLAPACK has no 16-bit types");
    owner->on_every_rank([&] { require_imaginary_parts_kept(a.precision(), local.precision); });
    io::with_arithmetic_type(a.precision(), [&]<class T>(T) { give_to(detail::tiles_of<T>(a), layout, local, only); });
    owner->wait();
  });
}

}  // namespace starla
