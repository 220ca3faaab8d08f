// What the codelets of a batch work on: stacks of matrices, a verdict for each member, and scratch memory.
#pragma once

#include <cstddef>
#include <utility>

#include "codelets/base/errors.hpp"
#include "codelets/base/view.hpp"

namespace starla::core::batched {

/// Where the entries of `count` matrices of one shape lie. The steps count entries, and may be negative. An input's may
/// also be 0, as after broadcasting.
struct Layout {
  Index count = 0;
  Shape shape;
  Index row_step = 1, col_step = 0, member_step = 0;
  /// If it is not null, member k is matrix picks[k] of the array. That is how hard members are done again together.
  const int* picks = nullptr;

  /// By columns, with no gaps.
  static Layout packed(Index count, Shape shape) { return {count, shape, 1, shape.rows, shape.size()}; }

  STARLA_HD Index offset(Index k) const { return (picks != nullptr ? picks[k] : k) * member_step; }
  STARLA_HD Index entries() const { return count * shape.size(); }
};

/// The members of a batch that one task serves. The caller's own arrays come with any layout, so a body reads and
/// writes them in place through [], and gives only its own scratch stacks to a library.
template <class T> struct Stack : Layout {
  using Element = T;

  T* data = nullptr;

  STARLA_HD Strided<T> operator[](Index k) const { return {data + offset(k), row_step, col_step}; }
  /// For a stack whose row step is 1.
  STARLA_HD View<T> view(Index k = 0) const { return {data + offset(k), shape.rows, shape.cols, col_step}; }

  /// The same block of every member.
  STARLA_HD Stack block(Position at, Shape part) const {
    return {{count, part, row_step, col_step, member_step, picks}, data + at.row * row_step + at.col * col_step};
  }
  STARLA_HD Stack transposed() const {
    return {{count, {shape.cols, shape.rows}, col_step, row_step, member_step, picks}, data};
  }

  template <class U, class = std::enable_if_t<std::is_same_v<U, const T>>> STARLA_HD operator Stack<U>() const {
    return {*static_cast<const Layout*>(this), data};
  }
};

/// What a body has found out about one member. It writes one for every member, and never throws for a member's sake.
struct Verdict {
  enum Kind : int {
    stands,
    /// The result stands, with a warning.
    nearly_singular,
    /// The result stands, with a warning that names the pivot.
    singular,
    /// The body cannot vouch for the result, whose entries are undefined. The routine's next method takes the member,
    /// and after the last one the function for a single matrix does.
    hard,
    /// No method can give a result, as for an entry that is not finite. The function for a single matrix words the
    /// error.
    failed,
  };

  Kind kind = stands;
  int pivot = 0;    ///< LAPACK's `info`: the pivot at fault, counted from 1
  float rcond = 0;  ///< of a nearly singular member
};

/// Hands out the GPU memory that a body has asked for. What a copy hands out is free again when the copy ends.
class Scratch {
 public:
  Scratch(std::byte* memory, Index bytes) : free_(memory), bytes_(bytes) {}

  /// How much of it so many entries take.
  template <class T> static constexpr Index bytes_for(Index entries) {
    return round_up(entries * Index{sizeof(T)}, 256);
  }

  template <class T> T* take(Index entries) {
    const Index bytes = bytes_for<T>(entries);
    if (bytes > bytes_) throw ResourceError("a task of a batch needs more scratch memory than it has asked for");
    bytes_ -= bytes;
    return reinterpret_cast<T*>(std::exchange(free_, free_ + bytes));
  }
  template <class T> Stack<T> take(Index count, Shape shape) {
    return {Layout::packed(count, shape), take<T>(count * shape.size())};
  }
  Index free_bytes() const { return bytes_; }

 private:
  std::byte* free_;
  Index bytes_;
};

}  // namespace starla::core::batched
