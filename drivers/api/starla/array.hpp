// Dense arrays in your own memory, on the host or on a GPU.
#pragma once

#include <complex>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>

#include "starla/error.hpp"

namespace starla {

/// The 16-bit types are for storage: sums and results are FP32.
enum class Precision { f64, f32, f16, bf16, c128, c64 };

constexpr bool has_imaginary_parts(Precision precision) {
  return precision == Precision::c128 || precision == Precision::c64;
}

/// That of the sums and results of a matrix in this precision.
constexpr Precision working_precision(Precision precision) {
  return precision == Precision::f16 || precision == Precision::bf16 ? Precision::f32 : precision;
}

/// The narrowest that holds both. The operands of a function are brought to it.
constexpr Precision promoted_precision(Precision a, Precision b) {
  if (a == b) return a;
  const bool is_wide = a == Precision::f64 || a == Precision::c128 || b == Precision::f64 || b == Precision::c128;
  if (has_imaginary_parts(a) || has_imaginary_parts(b)) return is_wide ? Precision::c128 : Precision::c64;
  return is_wide ? Precision::f64 : Precision::f32;
}

template <class T> constexpr Precision precision_of() {
  if constexpr (std::is_same_v<T, double>)
    return Precision::f64;
  else if constexpr (std::is_same_v<T, float>)
    return Precision::f32;
  else if constexpr (std::is_same_v<T, std::complex<double>>)
    return Precision::c128;
  else {
    static_assert(std::is_same_v<T, std::complex<float>>, "entries are float, double or std::complex");
    return Precision::c64;
  }
}

/// Entry (i, j) lies i·row_stride + j·col_stride entries after `data`. A view owns nothing.
///
/// An array on the host may have any precision, and is converted. One on a GPU has that of its matrix, and needs a
/// single rank. Starla uses it after the work that is queued on `stream`, and has finished with it when a call returns.
template <class Void> struct BasicArrayView {
  Void* data = nullptr;
  Precision precision = Precision::f64;
  std::int64_t rows = 0, cols = 0;
  std::int64_t row_stride = 1, col_stride = 0;  ///< of any sign
  std::optional<int> device = {};               ///< CUDA's number for its GPU
  void* stream = nullptr;                       ///< a cudaStream_t

  /// By columns with a leading dimension, as in LAPACK. T is float, double or a std::complex of them.
  template <class T> static BasicArrayView on_host(T* data, std::int64_t rows, std::int64_t cols, std::int64_t ld) {
    if (ld < rows) {
      throw Error(Error::Kind::input, "the leading dimension is " + std::to_string(ld) + ", which is less than the " +
                                          std::to_string(rows) + " rows");
    }
    return {data, precision_of<std::remove_const_t<T>>(), rows, cols, 1, ld};
  }
  template <class T>
  static BasicArrayView on_device(T* data, std::int64_t rows, std::int64_t cols, std::int64_t ld, int device = 0,
                                  void* stream = nullptr) {
    BasicArrayView view = on_host(data, rows, cols, ld);
    view.device = device;
    view.stream = stream;
    return view;
  }

  /// An array by rows is the transpose of one by columns.
  BasicArrayView transposed() const { return {data, precision, cols, rows, col_stride, row_stride, device, stream}; }
  operator BasicArrayView<const void>() const requires(!std::is_const_v<Void>) {
    return {data, precision, rows, cols, row_stride, col_stride, device, stream};
  }
};

using ArrayView = BasicArrayView<void>;
using ConstArrayView = BasicArrayView<const void>;

}  // namespace starla
