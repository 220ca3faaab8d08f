// The private module starla._core. The Python files beside it check arguments and choose precisions; enumerations
// cross as their numbers.
#pragma once

#include <nanobind/ndarray.h>
#include <nanobind/stl/complex.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "drivers/python/session.hpp"

namespace starla::python {

void bind_arrays(nb::module_& module);
void bind_operators(nb::module_& module);
void bind_algorithms(nb::module_& module);

/// The caller's array for a result. `stream` is the cudaStream_t that last used it, as a number.
struct Target {
  Target(nb::ndarray<> given, std::uintptr_t stream);

  nb::ndarray<> array;
  ArrayView view;
};

template <class T> using Vector = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// A NumPy array that owns the values.
template <class T> nb::object as_array(std::vector<T> values) {
  values.reserve(1);
  auto* kept = new std::vector<T>(std::move(values));
  const nb::capsule owner(kept, [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
  return nb::ndarray<nb::numpy, T>(kept->data(), {kept->size()}, owner).cast();
}

}  // namespace starla::python
