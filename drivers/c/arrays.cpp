#include <fmt/format.h>

#include <algorithm>

#include "drivers/c/session.hpp"
#include "starla/block_cyclic.hpp"
#include "starla/names.hpp"

namespace starla::c_api {
namespace {

/// The memory that this rank has of the array.
ArrayView view_of(const char* name, const starla_array* array) {
  demand(is_given(array), fmt::format("{} is missing", name));
  const starla_array& a = *array;
  demand(a.place >= STARLA_HOST && a.place <= STARLA_BLOCK_CYCLIC,
         fmt::format("{} has the unknown place {}", name, a.place));
  demand(a.precision >= STARLA_F32 && a.precision <= STARLA_C128,
         fmt::format("{} has the unknown precision {}", name, a.precision));
  demand(a.rows >= 0 && a.cols >= 0, fmt::format("{} cannot be {}x{}", name, a.rows, a.cols));
  demand(a.row_stride != 1 || a.cols <= 1 || a.rows <= 1 || a.col_stride >= a.rows || a.col_stride <= -a.rows,
         fmt::format("the leading dimension of {} is {}, which is less than its {} rows", name, a.col_stride, a.rows));
  demand(a.data != nullptr || a.rows == 0 || a.cols == 0 || a.place == STARLA_BLOCK_CYCLIC,
         fmt::format("the data of {} is NULL", name));
  constexpr Precision precisions[] = {Precision::f32, Precision::f64, Precision::c64, Precision::c128};
  const std::optional<int> device = a.place == STARLA_DEVICE ? std::optional(a.device) : std::nullopt;
  return {a.data, precisions[a.precision - STARLA_F32], a.rows, a.cols, a.row_stride, a.col_stride, device, a.stream};
}

std::optional<BlockCyclic> layout_of(const char* name, const starla_array& a) {
  if (a.place != STARLA_BLOCK_CYCLIC) return std::nullopt;
  demand(a.descriptor[0] == 1,
         fmt::format("the descriptor of {} has the type {}, and a dense matrix has 1", name, a.descriptor[0]));
  const int order = std::toupper(static_cast<unsigned char>(a.grid_order));
  demand(order == 'R' || order == 'C', fmt::format("the order of the grid of {} is neither 'R' nor 'C'", name));
  return BlockCyclic::of(a.descriptor, a.grid_rows, a.grid_cols, order == 'R');
}

/// Puts the name of an array in front of a message about its layout.
template <class F> auto about(const char* name, F work) try { return work(); } catch (const Error& error) {
  throw Error(error.kind(), fmt::format("{}: {}", name, error.what()));
}

}  // namespace

bool is_given(const starla_array* array) { return array != nullptr && array->place != STARLA_NO_ARRAY; }

Matrix Session::input(const char* name, const starla_array* array) const {
  const ArrayView view = view_of(name, array);
  const std::optional<BlockCyclic> layout = layout_of(name, *array);
  const MatrixOptions how{.tile = tile, .name = name};
  return layout ? about(name, [&] { return from_block_cyclic(runtime, *layout, view, how); })
                : Matrix::borrow(runtime, view, how);
}

Output::Output(const char* name, const starla_array* array, const Matrix& first, std::int64_t rows, std::int64_t cols,
               bool is_optional)
    : name_(name), array_(is_given(array) ? array : nullptr) {
  if (is_optional && !is_wanted()) return;
  const ArrayView view = view_of(name, array);
  const std::optional<BlockCyclic> layout = layout_of(name, *array);
  const auto [given_rows, given_cols] =
      layout ? std::pair(layout->rows, layout->cols) : std::pair(view.rows, view.cols);
  demand(given_rows == rows && given_cols == cols,
         fmt::format("{} is {}x{}, and the result is {}x{}", name, given_rows, given_cols, rows, cols));
  demand(view.precision == first.precision(),
         fmt::format("{} is {}, and the result is {}", name, enum_name(view.precision), enum_name(first.precision())));
}

void Output::write(const Matrix& result) const {
  if (!is_wanted()) return;
  const ArrayView view = view_of(name_, array_);
  const std::optional<BlockCyclic> layout = layout_of(name_, *array_);
  about(name_, [&] { layout ? to_block_cyclic(result, *layout, view) : result.copy_to(view); });
}

}  // namespace starla::c_api

starla_array starla_host_array(int precision, void* data, int64_t rows, int64_t cols, int64_t ld) {
  return {STARLA_HOST, precision, data, rows, cols, 1, ld};
}

starla_array starla_device_array(int precision, void* data, int64_t rows, int64_t cols, int64_t ld, int device,
                                 void* stream) {
  return {STARLA_DEVICE, precision, data, rows, cols, 1, ld, device, stream};
}

starla_array starla_block_cyclic_array(int precision, void* local, const int* descriptor, int grid_rows, int grid_cols,
                                       char grid_order) {
  starla_array a{.place = STARLA_BLOCK_CYCLIC,
                 .precision = precision,
                 .data = local,
                 .row_stride = 1,
                 .grid_rows = grid_rows,
                 .grid_cols = grid_cols,
                 .grid_order = grid_order};
  if (descriptor != nullptr) std::copy_n(descriptor, std::size(a.descriptor), a.descriptor);
  // A descriptor does not tell how many columns the local array has, so the caller vouches for enough.
  a.rows = a.col_stride = a.descriptor[8];
  a.cols = a.descriptor[3];
  return a;
}
