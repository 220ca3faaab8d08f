// Passes arrays of the host between all ranks. The pieces travel as tiles that lie in the arrays themselves.
#pragma once

#include <vector>

#include "codelets/base/scalar.hpp"

namespace starla::core {

/// How many items each rank sends to each. All ranks make the same calls in the same order.
class AllToAll {
 public:
  AllToAll() = default;
  /// This rank's array has so many items for each rank, one rank after the other.
  explicit AllToAll(const std::vector<Index>& counts);
  /// Every rank gets all the items of this rank's array.
  static AllToAll to_every_rank(Index count);

  /// The plan that returns an answer for each item.
  AllToAll reversed() const;
  /// The items that a rank receives from the ranks before `sender`, or from all of them.
  Index received_by(int rank, int sender) const;
  Index received_by(int rank) const { return received_by(rank, ranks_); }
  Index received() const { return received_by(rank_); }

  /// The items arrive in the order of their senders, and each has `width` entries. It waits, and if any rank has failed
  /// it throws on all of them before anything is sent.
  template <class T> void run(const T* from, T* to, Index width = 1) const { pass(from, to, width * sizeof(T)); }

 private:
  Index count(int sender, int receiver) const { return counts_[Index{sender} * ranks_ + receiver]; }
  void pass(const void* from, void* to, Index item_bytes) const;

  int rank_ = 0, ranks_ = 0;
  bool is_broadcast_ = false;
  std::vector<Index> counts_;
};

}  // namespace starla::core
