// Helps to call libraries that have one routine for each type.
#pragma once

#include <tuple>

#include "codelets/base/scalar.hpp"

namespace starla::core {

/// The one of four routines, in the order s, d, c, z, that takes T.
template <class T, class... Routines> constexpr auto for_type(Routines... routines) {
  return std::get<(is_complex<T> ? 2 : 0) + (sizeof(Real<T>) == 8 ? 1 : 0)>(std::tuple(routines...));
}

/// Tiles are far smaller than the libraries' 32-bit limit.
constexpr int narrow(Index size) { return static_cast<int>(size); }

}  // namespace starla::core
