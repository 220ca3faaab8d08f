// A tiled matrix whose element type is chosen at run time.
#pragma once

#include <array>
#include <string_view>
#include <variant>

#include "starla/matrix.hpp"
#include "tasks/matrix.hpp"

namespace starla::io {

using core::Index;
using core::Shape;
using Number = core::Complex<double>;

// Both lists follow the order of Precision.
using AnyMatrix =
    std::variant<core::Matrix<double>, core::Matrix<float>, core::Matrix<core::Half>, core::Matrix<core::BFloat16>,
                 core::Matrix<core::Complex<double>>, core::Matrix<core::Complex<float>>>;
constexpr std::array<std::string_view, 6> precision_names = {"f64", "f32", "f16", "bf16", "c128", "c64"};

inline std::string_view name_of(Precision precision) { return precision_names.at(static_cast<std::size_t>(precision)); }
inline Precision precision_of(const AnyMatrix& matrix) { return static_cast<Precision>(matrix.index()); }
inline bool is_complex(Precision precision) { return precision == Precision::c128 || precision == Precision::c64; }
inline Precision arithmetic_of(Precision precision) {
  return precision == Precision::f16 || precision == Precision::bf16 ? Precision::f32 : precision;
}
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
  auto precision = Precision::f64;
  while (!with_type(precision, []<class U>(U) { return std::is_same_v<T, U>; })) {
    precision = static_cast<Precision>(static_cast<int>(precision) + 1);
  }
  return precision;
}();

}  // namespace starla::io
