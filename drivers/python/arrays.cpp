// Matrices from arrays, and back.
#include "drivers/python/bindings.hpp"

namespace starla::python {
namespace {

template <class Array> Precision precision_of(const Array& array) {
  using Code = nb::dlpack::dtype_code;
  const auto is = [&](Code code, std::uint8_t bits) {
    return array.dtype() == nb::dlpack::dtype{static_cast<std::uint8_t>(code), bits, 1};
  };
  if (is(Code::Float, 64)) return Precision::f64;
  if (is(Code::Float, 32)) return Precision::f32;
  if (is(Code::Float, 16)) return Precision::f16;
  if (is(Code::Bfloat, 16)) return Precision::bf16;
  if (is(Code::Complex, 128)) return Precision::c128;
  if (is(Code::Complex, 64)) return Precision::c64;
  throw nb::type_error("the entries are not floating-point numbers");
}

/// A vector is a column. Of three dimensions, the first numbers a batch, and this is its first matrix.
template <class View, class Array> View view_of(const Array& array, std::uintptr_t stream) {
  if (array.ndim() < 1 || array.ndim() > 3) throw nb::value_error("an array must have one to three dimensions");
  const bool is_matrix = array.ndim() > 1;
  const std::size_t rows = array.ndim() == 3 ? 1 : 0;
  View view{array.data(),
            precision_of(array),
            array.shape_ptr()[rows],
            is_matrix ? array.shape_ptr()[rows + 1] : 1,
            array.stride(rows),
            is_matrix ? array.stride(rows + 1) : 0};
  view.stream = reinterpret_cast<void*>(stream);
  const int device = array.device_type();
  if (device == nb::device::cuda::value || device == nb::device::cuda_managed::value)
    view.device = array.device_id();
  else if (device != nb::device::cpu::value && device != nb::device::cuda_host::value)
    throw nb::type_error("the array is neither on the host nor on an NVIDIA GPU");
  return view;
}

}  // namespace

ArrayView view_of_member(const nb::ndarray<nb::ro>& array, std::uintptr_t stream) {
  const auto view = view_of<ConstArrayView>(array, stream);
  return {const_cast<void*>(view.data),
          view.precision,
          view.rows,
          view.cols,
          view.row_stride,
          view.col_stride,
          view.device,
          view.stream};
}

Target::Target(nb::ndarray<> given, std::uintptr_t stream)
    : array(std::move(given)), view(view_of<ArrayView>(array, stream)) {}

void bind_arrays(nb::module_& module) {
  nb::class_<Target>(module, "Target")
      .def(nb::init<nb::ndarray<>, std::uintptr_t>(), "array"_a.noconvert(), "stream"_a);
  module.def(
      "matrix_of",
      [](const nb::ndarray<nb::ro>& array, const std::string& name, Precision precision, Count tile,
         std::uintptr_t stream) {
        const auto view = view_of<ConstArrayView>(array, stream);
        const bool has_many_tiles = tile && std::max(view.rows, view.cols) / 8 > *tile;
        const Length length = has_many_tiles ? Length::any : length_for(view.rows, view.cols, view.device && !tile);
        Held held = compute(
            [&] {
              return Held(Matrix::borrow(runtime(), view, {.precision = precision, .tile = tile, .name = name}),
                          length);
            },
            Length::brief);
        held.keep(array);
        return held;
      },
      "array"_a.noconvert(), "name"_a, "precision"_a, "tile"_a.none(), "stream"_a);
  module.def(
      "form", [](const Held& a, Count tile) { return compute([&]() -> Held { return {a.op().dense(tile)}; }); }, "a"_a,
      "tile"_a.none());
  module.def("copy_into", [](const Held& matrix, const Target& target) {
    run([&] { matrix.take().copy_to(target.view); }, matrix.length());
  });
}

}  // namespace starla::python
