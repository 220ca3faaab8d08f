// Stacks whose type of entries is known only at run time, so that one route serves all types.
#pragma once

#include "codelets/base/device.hpp"
#include "codelets/batched/stack.hpp"

namespace starla::core::batched {

enum class Type { f32, f64, c64, c128, i32 };

template <class T>
constexpr Type type_of = std::is_same_v<T, int> ? Type::i32
                         : is_complex<T>        ? (sizeof(T) == 8 ? Type::c64 : Type::c128)
                                                : (sizeof(T) == 4 ? Type::f32 : Type::f64);

constexpr Index bytes_of(Type type) {
  return type == Type::c128 ? 16 : (type == Type::f64 || type == Type::c64 ? 8 : 4);
}

struct AnyStack : Layout {
  std::byte* data = nullptr;
  Type type = Type::f64;

  AnyStack() = default;
  AnyStack(const Layout& layout, void* entries, Type of)
      : Layout(layout), data(static_cast<std::byte*>(entries)), type(of) {}
  template <class T>
  AnyStack(Stack<T> stack)
      : AnyStack(stack, const_cast<std::remove_const_t<T>*>(stack.data), type_of<std::remove_const_t<T>>) {}

  template <class T> Stack<T> as() const { return {*this, reinterpret_cast<T*>(data)}; }
  Index bytes() const { return entries() * bytes_of(type); }

  /// So many of the members.
  AnyStack range(Index first, Index members) const {
    AnyStack part = *this;
    part.count = members;
    if (picks != nullptr)
      part.picks += first;
    else
      part.data += first * member_step * bytes_of(type);
    return part;
  }
};

struct CopyOptions {
  bool is_lower = false;        ///< zeros take the place of the entries above the diagonal, which are not read
  Verdict* verdicts = nullptr;  ///< a member that stands, and has an entry that overflows the new type, becomes hard
};

/// to := from, in any two layouts. The types are the same, or differ only in their precision.
void copy(Cpu, const AnyStack& from, const AnyStack& to, const CopyOptions& options = {});
void copy(Gpu&, const AnyStack& from, const AnyStack& to, const CopyOptions& options = {});

}  // namespace starla::core::batched
