#include "graphs/partition/halo.hpp"

#include <bit>

namespace starla::core {

Halo::Halo(RowRanges ranges, const WeightedGraph& rows, int* neighbours, Team& team) : ranges_(std::move(ranges)) {
  if (!ranges_.is_split()) return;
  // One bit for each vertex of the whole graph marks the ghosts, and counting the bits numbers them without a sort.
  Buffer<std::uint64_t> marks(ranges_.order() / 64 + 1, 0);
  Buffer<int> numbers(marks.size());  // of the first ghost of each word
  const VertexBlocks blocks = team.blocks(rows.order, rows.edges);
  const auto for_each_neighbour = [&](const auto& visit) {
    team.for_each(GraphStage::exchange, blocks, [&](int, int begin, int end) {
      for (int v = begin; v < end; ++v) std::for_each(neighbours + rows.begins[v], neighbours + rows.ends[v], visit);
    });
  };
  const auto bit_of = [](int u) { return std::uint64_t{1} << u % 64; };
  for_each_neighbour([&](int u) {
    if (!ranges_.holds(u) && (load_shared(marks[u / 64]) & bit_of(u)) == 0)
      std::atomic_ref(marks[u / 64]).fetch_or(bit_of(u), std::memory_order_relaxed);
  });
  std::vector<Index> counts(ranges_.ranks());
  team.once(GraphStage::exchange, [&] {
    int next = rows.order;
    for (std::size_t word = 0; word < marks.size(); ++word)
      numbers[word] = std::exchange(next, next + std::popcount(marks[word]));
    ghosts_.reserve(next - rows.order);
    for (int word = 0; word < std::ssize(marks); ++word) {
      for (std::uint64_t rest = marks[word]; rest != 0; rest &= rest - 1) {
        ghosts_.push_back(64 * word + std::countr_zero(rest));
        ++counts[ranges_.owner(ghosts_.back())];
      }
    }
  });
  for_each_neighbour([&](int& u) {
    u = ranges_.holds(u) ? u - ranges_.first() : numbers[u / 64] + std::popcount(marks[u / 64] & (bit_of(u) - 1));
  });

  const AllToAll requests(counts);
  shown_.resize(requests.received());
  requests.run(ghosts_.data(), shown_.data());
  team.once(GraphStage::exchange, [&] {
    for (int& v : shown_) v -= ranges_.first();
  });
  plan_ = requests.reversed();
}

}  // namespace starla::core
