#include "tasks/all_to_all.hpp"

#include <cstring>

#include "tasks/job.hpp"
#include "tasks/tile.hpp"

namespace starla::core {

AllToAll::AllToAll(const std::vector<Index>& counts)
    : rank_(job().ranks().rank()), ranks_(job().ranks().count()), counts_(job().ranks().gather(counts)) {}

AllToAll AllToAll::to_every_rank(Index count) {
  AllToAll plan(std::vector(job().ranks().count(), count));
  plan.is_broadcast_ = true;
  return plan;
}

AllToAll AllToAll::reversed() const {
  AllToAll plan = *this;
  for (int sender = 0; sender < ranks_; ++sender) {
    for (int receiver = 0; receiver < ranks_; ++receiver)
      plan.counts_[Index{receiver} * ranks_ + sender] = count(sender, receiver);
  }
  return plan;
}

Index AllToAll::received_by(int rank, int sender) const {
  Index sum = 0;
  for (int earlier = 0; earlier < sender; ++earlier) sum += count(earlier, rank);
  return sum;
}

void AllToAll::pass(const void* from, void* to, Index item_bytes) const {
  constexpr Index largest_parcel = Index{1} << 30;  // MPI counts bytes in an int
  job().wait();
  std::vector<std::unique_ptr<Handle>> parcels;
  auto* outgoing = static_cast<std::byte*>(const_cast<void*>(from));
  auto* incoming = static_cast<std::byte*>(to);
  for (int sender = 0; sender < ranks_; ++sender) {
    for (int receiver = 0; receiver < ranks_; ++receiver) {
      const Index bytes = count(sender, receiver) * item_bytes;
      std::byte* const own = sender == rank_ ? outgoing : (receiver == rank_ ? incoming : nullptr);
      if (sender == rank_ && receiver == rank_ && bytes > 0) std::memcpy(incoming, outgoing, bytes);
      // The ranks that take no part register the parcel too, since tiles get their tags in turn.
      for (Index done = 0; sender != receiver && done < bytes; done += largest_parcel) {
        const TileBuffer layout{.data = own != nullptr ? own + done : nullptr,
                                .shape = {std::min(bytes - done, largest_parcel), 1},
                                .element_bytes = 1};
        const Home home{own != nullptr ? Home::Kind::host : Home::Kind::none};
        parcels.push_back(std::make_unique<Handle>(layout, home, Placement{sender}, Value::stored));
        job().ranks().send(parcels.back()->data(), receiver);
      }
      if (sender == rank_ && !is_broadcast_) outgoing += bytes;
      if (receiver == rank_) incoming += bytes;
    }
  }
  job().catch_up();
}

}  // namespace starla::core
