#include "starla/block_cyclic.hpp"

#include "drivers/api/agreement.hpp"
#include "drivers/api/exchange.hpp"
#include "drivers/api/operands.hpp"
#include "drivers/io/block_cyclic.hpp"

namespace starla {
namespace {

using core::Index;
using namespace detail;

/// Throws, on every rank alike, unless all have the same sound layout, the same `extra`, and an array for their share.
void require_layout(const Internals::Owner& runtime, const BlockCyclic& l, const ConstArrayView& local, Index extra) {
  const std::array<Index, 10> numbers{l.rows,      l.cols,      l.row_block,
                                      l.col_block, l.grid_rows, l.grid_cols,
                                      l.first_row, l.first_col, l.ranks_by_rows ? 1 : 0,
                                      extra};
  require_same(runtime, std::as_bytes(std::span(numbers)), "the layout, or its precision or triangle,");
  const Index ranks = runtime->ranks().count();
  require(std::min(l.grid_rows, l.grid_cols) >= 1 && std::max(l.grid_rows, l.grid_cols) <= ranks &&
              l.grid_rows * l.grid_cols <= ranks,
          "a grid of {}x{} does not fit {} ranks", l.grid_rows, l.grid_cols, ranks);
  require(
      std::min(l.row_block, l.col_block) >= 1 && std::max(l.row_block, l.col_block) <= std::numeric_limits<int>::max(),
      "there are no blocks of {}x{}", l.row_block, l.col_block);
  require(std::min(l.first_row, l.first_col) >= 0 && l.first_row < l.grid_rows && l.first_col < l.grid_cols,
          "the first block's process ({}, {}) is not in the grid", l.first_row, l.first_col);
  core::job().on_every_rank([&] {
    const int rank = runtime->ranks().rank();
    const core::Shape share = io::local_shape(l, rank);
    if (rank >= l.grid_rows * l.grid_cols || share.size() == 0) return;
    if (local.device || local.data == nullptr || local.rows < share.rows || local.cols < share.cols) {
      throw std::invalid_argument(fmt::format("rank {} needs an array of {}x{} on the host, and has one of {}x{}{}",
                                              rank, share.rows, share.cols, local.rows, local.cols,
                                              local.device ? " on a GPU" : ""));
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
  return call(owner, [&] {
    const Precision precision = working_precision(options.precision.value_or(local.precision));
    require_layout(owner, layout, local, static_cast<Index>(precision));
    core::job().on_every_rank([&] { require_imaginary_parts_kept(local.precision, precision); });
    Matrix a = Internals::zeros(owner, {layout.rows, layout.cols}, {precision, options.tile});
    Internals::of(a).name = options.name.empty() ? "the block-cyclic matrix" : options.name;
    io::with_arithmetic_type(precision, [&]<class T>(T) { io::read_block_cyclic(tiles_of<T>(a), layout, local); });
    return a;
  });
}

void to_block_cyclic(const Matrix& a, const BlockCyclic& layout, const ArrayView& local, std::optional<Uplo> only) {
  const Internals::Owner& owner = Internals::of(a).runtime;
  call(Operands(a), [&] {
    require_layout(owner, layout, local, only ? static_cast<Index>(*only) : -1);
    require(layout.rows == a.rows() && layout.cols == a.cols(), "the matrix is {}x{}, and the layout {}x{}", a.rows(),
            a.cols(), layout.rows, layout.cols);
    require(a.precision() == working_precision(a.precision()), "ScaLAPACK has no 16-bit types");
    core::job().on_every_rank([&] { require_imaginary_parts_kept(a.precision(), local.precision); });
    io::with_arithmetic_type(a.precision(),
                             [&]<class T>(T) { io::write_block_cyclic(tiles_of<T>(a), layout, local, only); });
    core::job().wait();
  });
}

}  // namespace starla
