// The private module starla._core. The Python files beside it check arguments and allocate the results. Its stub is
// written by cmake/stubs.sh.
#pragma once

#include <nanobind/ndarray.h>
#include <nanobind/stl/complex.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "drivers/python/session.hpp"

namespace starla::python {

using namespace nb::literals;

void bind_enums(nb::module_& module);
void bind_results(nb::module_& module);
void bind_arrays(nb::module_& module);
void bind_operators(nb::module_& module);
void bind_dense(nb::module_& module);
void bind_batches(nb::module_& module);
void bind_algorithms(nb::module_& module);

using Count = std::optional<std::int64_t>;
using Tolerance = std::optional<double>;

/// The caller's array for a result. `stream` is the cudaStream_t that last used it, as a number.
struct Target {
  Target(nb::ndarray<> given, std::uintptr_t stream);

  nb::ndarray<> array;
  ArrayView view;
};

/// The first matrix of a batch. The caller vouches that an array for results may be written.
ArrayView view_of_member(const nb::ndarray<nb::ro>& array, std::uintptr_t stream);

template <class T> using Vector = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// A NumPy array that owns the values.
template <class T> nb::ndarray<nb::numpy, T> as_array(std::vector<T> values) {
  values.reserve(1);
  auto* kept = new std::vector<T>(std::move(values));
  const nb::capsule owner(kept, [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
  return {kept->data(), {kept->size()}, owner};
}

/// Reads a vector of a result as a NumPy array.
template <class Result, class T> auto array_of(std::vector<T> Result::*field) {
  return [field](const Result& result) { return as_array(result.*field); };
}
constexpr auto owned = nb::rv_policy::automatic;

inline Length shortest(const Held& a, const Held& b) { return std::min(a.length(), b.length()); }
/// Of a method whose chain of small tasks is long on a GPU too.
inline Length chain_length(const Held& a) {
  return std::min(a.length(), length_for(a.shape().first, a.shape().second));
}

/// Takes a matrix out of a result, which may then be destroyed on any thread.
inline Held hold(Matrix& matrix) { return {std::move(matrix)}; }
inline std::optional<Held> hold(std::optional<Matrix>& matrix) {
  return matrix ? std::optional(hold(*matrix)) : std::nullopt;
}
inline std::pair<Report, Held> hold(MatrixResult result) { return {std::move(result.report), hold(result.matrix)}; }

}  // namespace starla::python
