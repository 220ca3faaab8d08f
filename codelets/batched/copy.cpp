#include <algorithm>
#include <cstring>

#include "codelets/batched/copy_entry.hpp"

namespace starla::core::batched {
namespace {

// The caller's entries may be less aligned than ours, hence memcpy.
template <class From, class To>
void copy_member(Stack<const From> from, Stack<To> to, Index k, const CopyOptions& options) {
  const Strided<const From> source = from[k];
  const Strided<To> target = to[k];
  const auto [rows, cols] = to.shape;
  constexpr Index strip = 16;  // keeps a transposition in the cache
  for (Index top = 0; top < rows; top += strip) {
    for (Index j = 0; j < cols; ++j) {
      for (Index i = top; i < std::min(top + strip, rows); ++i) {
        From entry{};
        if (!options.is_lower || i >= j) std::memcpy(&entry, &source(i, j), sizeof(From));
        const To copied = copied_entry<To>(entry, k, options);
        std::memcpy(&target(i, j), &copied, sizeof(To));
      }
    }
  }
}

/// Whether the members of both fill their memory in the same order.
bool are_packed_alike(const Layout& a, const Layout& b) {
  const auto is_packed = [&](const Layout& own, Index row_step, Index col_step) {
    return (a.shape.rows == 1 || own.row_step == row_step) && (a.shape.cols == 1 || own.col_step == col_step);
  };
  return (is_packed(a, 1, a.shape.rows) && is_packed(b, 1, a.shape.rows)) ||
         (is_packed(a, a.shape.cols, 1) && is_packed(b, a.shape.cols, 1));
}

}  // namespace

void copy(Cpu, const AnyStack& from, const AnyStack& to, const CopyOptions& options) {
  if (to.entries() == 0) return;
  const bool is_plain = from.type == to.type && !options.is_lower && are_packed_alike(from, to);
  with_copied_types(from.type, to.type, [&]<class From, class To>(From, To) {
    for (Index k = 0; k < to.count; ++k) {
      if (is_plain)
        std::memcpy(static_cast<void*>(to.as<To>()[k].data), from.as<From>()[k].data, to.shape.size() * sizeof(To));
      else
        copy_member(from.as<const From>(), to.as<To>(), k, options);
    }
  });
}

}  // namespace starla::core::batched
