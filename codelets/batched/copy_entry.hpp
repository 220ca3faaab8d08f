// What the two bodies of copy() share.
#pragma once

#include "codelets/batched/any_stack.hpp"

namespace starla::core::batched {

/// Calls f(From{}, To{}). Integers are copied as the bits of a float.
template <class F> void with_copied_types(Type from, Type to, F f) {
  const auto in_precisions = [&]<class Narrow>(Narrow narrow) {
    const Wide<Narrow> wide{};
    if (bytes_of(from) == sizeof(Narrow))
      bytes_of(to) == sizeof(Narrow) ? f(narrow, narrow) : f(narrow, wide);
    else
      bytes_of(to) == sizeof(Narrow) ? f(wide, narrow) : f(wide, wide);
  };
  from == Type::c64 || from == Type::c128 ? in_precisions(Complex<float>{}) : in_precisions(float{});
}

template <class To, class From> STARLA_HD To copied_entry(From entry, Index member, const CopyOptions& options) {
  const To rounded = convert<To>(entry);
  if constexpr (sizeof(To) < sizeof(From)) {
    if (!is_finite(rounded) && is_finite(entry) && options.verdicts != nullptr &&
        options.verdicts[member].kind < Verdict::hard)
      options.verdicts[member].kind = Verdict::hard;
  }
  return rounded;
}

}  // namespace starla::core::batched
