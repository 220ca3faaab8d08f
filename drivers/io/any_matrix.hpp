// A tiled matrix whose element type is chosen at run time.
#pragma once

#include <variant>

#include "starla/names.hpp"
#include "tasks/matrix.hpp"

namespace starla::io {

using core::Index;
using core::Shape;
using Number = core::Complex<double>;

using AnyMatrix =
    std::variant<core::Matrix<double>, core::Matrix<float>, core::Matrix<core::Half>, core::Matrix<core::BFloat16>,
                 core::Matrix<core::Complex<double>>, core::Matrix<core::Complex<float>>>;

inline Shape shape_of(const AnyMatrix& matrix) {
  return std::visit([](const auto& tiles) { return tiles.shape(); }, matrix);
}

/// f(T{}) for the element type of a precision.
template <class F> constexpr auto with_type(Precision precision, F f) {
  switch (precision) {
    case Precision::f32: return f(float{});
    case Precision::f16: return f(core::Half{});
    case Precision::bf16: return f(core::BFloat16{});
    case Precision::c128: return f(core::Complex<double>{});
    case Precision::c64: return f(core::Complex<float>{});
    default: return f(double{});
  }
}

inline Index bytes_of(Precision precision) {
  return with_type(precision, [](auto entry) { return Index{sizeof entry}; });
}

/// f(T{}) for the type in which its sums are formed.
template <class F> constexpr auto with_arithmetic_type(Precision precision, F f) {
  return with_type(precision, [&]<class T>(T) { return f(core::Arithmetic<T>{}); });
}

template <class T>
constexpr Precision precision_for = [] {
  const auto has_type = [](const Named<Precision>& entry) {
    return with_type(entry.value, []<class U>(U) { return std::is_same_v<T, U>; });
  };
  return std::ranges::find_if(EnumNames<Precision>::all, has_type)->value;
}();

inline Precision precision_of(const AnyMatrix& matrix) {
  return std::visit([]<class T>(const core::Matrix<T>&) { return precision_for<T>; }, matrix);
}

}  // namespace starla::io
