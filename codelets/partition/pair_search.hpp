#pragma once

#include <span>

#include "codelets/partition/assignment.hpp"
#include "codelets/partition/gain_queue.hpp"

namespace starla::core {

/// How long a PairSearch goes on. Its work is counted in the edges that it looks at.
struct SearchEffort {
  int passes;
  double patience;                    ///< the work without progress that ends a pass, over the work of its start
  int widest_degree;                  ///< a vertex with more neighbours only moves if it is among the first candidates
  bool takes_inner_vertices = false;  ///< also candidates that have no edge to the other part
  bool may_raise_cut = true;          ///< for less overload
};

/// Improves the border between two parts by the local search of Fiduccia and Mattheyses (1982). It first lowers the
/// parts' overload and then the cut. With several weights, it has a queue for each (Karypis and Kumar, 1998).
///
/// A search changes only what belongs to its two parts, and of other vertices it only asks whether they are in those.
/// So searches on distinct parts can run side by side, and give the same result in any order.
class PairSearch {
 public:
  /// These are values of Assignment::buckets. A vertex that is locked before a search, and is no candidate, never
  /// moves.
  static constexpr std::int16_t unseen = 0, locked = 1;

  /// Starts from those of the candidates that are in the two parts, and returns by how much the cut has fallen.
  double improve(Assignment& state, int first, int second, std::span<const int> candidates, const SearchEffort& effort,
                 std::uint32_t seed);

 private:
  static constexpr int most_queues = 8;

  bool pass(std::uint32_t seed, double& fallen);
  Index start(std::uint32_t seed);
  double look_at(int v, int side);
  void enqueue(int v, int side);
  int choose(bool is_overloaded);
  Index move(int v);
  void shift(int v, int from);
  double overload() const;
  double fullness(int side, int constraint) const;
  int side_of(int v) const { return state_->labels[v] == parts_[0] ? 0 : 1; }

  Assignment* state_ = nullptr;
  SearchEffort effort_{};
  std::array<int, 2> parts_{}, sizes_{};
  std::vector<double> excess_;  ///< the loads of both sides less their limits
  int queues_each_ = 1;
  std::vector<GainQueue> queues_;
  GainScale scale_;
  double cut_ = 0;  ///< between the two parts, at the start of a pass
  std::vector<int> candidates_, seen_, moved_;
};

}  // namespace starla::core
