// What the CPU bodies share. They give one member at a time to LAPACK.
#pragma once

#include "codelets/backend/host_matrix.hpp"
#include "codelets/batched/stack.hpp"

namespace starla::core::batched {

/// to(i, j) := from(i, j), and whether all of those are finite.
template <class From, class To> bool copy_finite(Shape shape, const From& from, const To& to) {
  bool are_finite = true;
  for_each_entry(Cpu{}, shape, [&](Index i, Index j) { are_finite &= is_finite(to(i, j) = from(i, j)); });
  return are_finite;
}

template <class T> bool write_finite(In<T> from, Stack<T> to, Index k) { return copy_finite(to.shape, from, to[k]); }

/// is_right(k) runs for each member whose entries(k) are finite, with those in `work`.
template <class T, class Entries, class F>
void judge_members(Verdict* verdicts, Index count, View<T> work, Entries entries, F is_right) {
  for (Index k = 0; k < count; ++k) {
    if (copy_finite(work.shape(), entries(k), work))
      verdicts[k] = {is_right(k) ? Verdict::stands : Verdict::hard};
    else
      verdicts[k] = {Verdict::failed};
  }
}

}  // namespace starla::core::batched
