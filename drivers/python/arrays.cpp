// Matrices from arrays, and back.
#include "drivers/api/svd_internals.hpp"
#include "drivers/io/memory_array.hpp"
#include "drivers/python/bindings.hpp"
#include "graphs/operators/dense.hpp"

namespace starla::python {
namespace {

using detail::Internals;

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

/// A vector is a column.
template <class Array> io::MemoryArray memory_of(const Array& array) {
  if (array.ndim() != 1 && array.ndim() != 2) throw nb::value_error("an array must have one or two dimensions");
  const bool is_matrix = array.ndim() == 2;
  io::MemoryArray memory(array.data(), precision_of(array),
                         {array.shape_ptr()[0], is_matrix ? array.shape_ptr()[1] : 1});
  memory.row_step = array.stride(0);
  memory.col_step = is_matrix ? array.stride(1) : 0;
  const int device = array.device_type();
  if (device == nb::device::cuda::value || device == nb::device::cuda_managed::value)
    memory.device = array.device_id();
  else if (device != nb::device::cpu::value && device != nb::device::cuda_host::value)
    throw nb::type_error("the array is neither on the host nor on an NVIDIA GPU");
  return memory;
}

/// In the order of Python's `Use`.
core::Tiling tiling_for(int use) {
  return std::array<core::Tiling, 4>{core::product_tiling, core::operator_tiling, detail::svd_tiling_for({}),
                                     detail::svd_tiling_for({.vectors = true})}
      .at(use);
}

}  // namespace

void bind_arrays(nb::module_& module) {
  using namespace nb::literals;
  using Tile = std::optional<std::int64_t>;
  module.def(
      "matrix_of",
      [](const nb::ndarray<nb::ro>& array, const std::string& name, int precision, Tile tile, int use) {
        const io::MemoryArray memory = memory_of(array);
        return compute(
            [&]() -> Held {
              const auto source = io::open_memory(memory);
              source->name = name;
              return {Internals::load(Internals::of(runtime()), *source, {static_cast<Precision>(precision), tile},
                                      tiling_for(use))};
            },
            length_for(memory.shape.rows, memory.shape.cols));
      },
      "array"_a.noconvert(), "name"_a, "precision"_a, "tile"_a.none(), "use"_a);
  module.def(
      "form",
      [](const Held& a, Tile tile, int use) {
        return compute([&]() -> Held { return {Internals::dense(a.op(), tile, tiling_for(use))}; });
      },
      "a"_a, "tile"_a.none(), "use"_a);
  module.def(
      "copy_into",
      [](const Held& matrix, const nb::ndarray<>& array) {
        const io::MemoryArray memory = memory_of(array);
        if (std::pair(memory.shape.rows, memory.shape.cols) != matrix.shape())
          throw nb::value_error("the array has another shape than the result");
        run(
            [&] {
              const auto& data = Internals::of(matrix.matrix());
              detail::call(data.runtime, [&] { io::copy_to_memory(data.tiles, memory); });
            },
            matrix.length());
      },
      "matrix"_a, "array"_a.noconvert());
}

}  // namespace starla::python
