#include "codelets/partition/pair_search.hpp"

#include "codelets/base/interrupt.hpp"
#include "codelets/partition/adjacency.hpp"

namespace starla::core {

double PairSearch::improve(Assignment& state, int first, int second, std::span<const int> candidates,
                           const SearchEffort& effort, std::uint32_t seed) {
  const Index constraints = state.graph.constraints;
  state_ = &state;
  effort_ = effort;
  parts_ = {first, second};
  sizes_ = {state.sizes[first], state.sizes[second]};
  queues_each_ = std::min(state.graph.constraints, most_queues);
  queues_.resize(2 * queues_each_);
  excess_.resize(2 * constraints);
  const auto entry = [&](Index k) { return parts_[k / constraints] * constraints + k % constraints; };
  for (Index k = 0; k < 2 * constraints; ++k) excess_[k] = state.loads[entry(k)] - state.bounds.limits[entry(k)];
  candidates_.assign(candidates.begin(), candidates.end());

  double fallen = 0;
  for (int count = 0; count < effort.passes && pass(scramble(seed, count), fallen);) ++count;

  for (Index k = 0; k < 2 * constraints; ++k) state.loads[entry(k)] = excess_[k] + state.bounds.limits[entry(k)];
  for (const int side : {0, 1}) state.sizes[parts_[side]] = sizes_[side];
  return fallen;
}

/// Moves each vertex at most once, goes back to the best state that it met, and tells whether that is a better one.
bool PairSearch::pass(std::uint32_t seed, double& fallen) {
  constexpr Index least_patience = 100;
  const Index patience = least_patience + static_cast<Index>(effort_.patience * static_cast<double>(start(seed)));
  double now = overload();
  double least = now;
  double gained = 0;
  double most = 0;
  // Gains are updated in floating point, and a gain within their rounding errors is none.
  const double noise = 0x1p-44 * cut_;
  bool has_improved = false;
  std::size_t kept = 0;
  moved_.clear();
  for (Index work = 0; work < patience;) {
    const int v = choose(now > 0);
    if (v < 0) break;
    if (moved_.size() % 4096 == 0) throw_if_interrupted();
    gained += state_->gains[v];
    work += move(v);
    now = overload();
    const bool is_better =
        (now < least && (effort_.may_raise_cut || gained >= 0)) || (now == least && gained > most + noise);
    // A state that is as good is kept too, so that the next pass starts from somewhere else.
    if (is_better || (now == least && gained >= most)) {
      least = now;
      most = gained;
      kept = moved_.size();
    }
    if (is_better) {
      has_improved = true;
      work = 0;
    }
    // Such a loss is hardly made good, and a far larger one would drown the small weights in the sums.
    if (least == 0 && most - gained > cut_) break;
  }
  for (; moved_.size() > kept; moved_.pop_back()) shift(moved_.back(), side_of(moved_.back()));
  for (const int v : moved_) {
    store_shared(state_->is_near_cut[v], std::uint8_t{1});
    state_->graph.for_each_edge(v, [&](int u, double) { store_shared(state_->is_near_cut[u], std::uint8_t{1}); });
  }
  for (const int v : seen_) state_->buckets[v] = unseen;
  candidates_.swap(seen_);
  fallen += most;
  return has_improved;
}

/// Queues the candidates in a random order, and returns the work that they took.
Index PairSearch::start(std::uint32_t seed) {
  for (GainQueue& queue : queues_) queue.clear();
  seen_.clear();
  cut_ = 0;
  Index work = 0;
  double largest = 0;
  for (const int v : candidates_) {
    const int label = load_shared(state_->labels[v]);
    if ((label != parts_[0] && label != parts_[1]) || load_shared(state_->is_near_cut[v]) == 0) continue;
    const double across = look_at(v, side_of(v));
    if (across == 0 && !effort_.takes_inner_vertices) continue;
    cut_ += across;
    largest = std::max(largest, -state_->gains[v]);
    work += state_->graph.degree(v) + 1;
    seen_.push_back(v);
  }
  cut_ /= 2;
  scale_ = GainScale(cut_ > 0 ? cut_ : largest);
  for (std::size_t k = seen_.size(); k > 0; --k) {
    seed = seed * 1664525U + 1013904223U;
    std::swap(seen_[k - 1], seen_[seed * k >> 32]);
    enqueue(seen_[k - 1], side_of(seen_[k - 1]));
  }
  return work;
}

/// Sets the gain of a vertex, and returns the weight of its edges to the other side.
double PairSearch::look_at(int v, int side) {
  int* const labels = state_->labels.data();
  const int own = parts_[side];
  const int other = parts_[1 - side];
  // The sums are chosen by an index, since a branch could not be predicted.
  static constexpr double factors[] = {0, 1};
  double inside = 0;
  double across = 0;
  state_->graph.for_each_edge(v, [&](int u, double weight) {
    const int label = load_shared(labels[u]);
    inside += factors[static_cast<int>(label == own)] * weight;
    across += factors[static_cast<int>(label == other)] * weight;
  });
  state_->gains[v] = across - inside;
  return across;
}

/// A vertex waits in the queue of the weight of which it has the largest share.
inline void PairSearch::enqueue(int v, int side) {
  const int bucket = scale_.bucket(state_->gains[v]);
  state_->buckets[v] = static_cast<std::int16_t>(bucket);
  int heaviest = 0;
  if (queues_each_ > 1) {
    const double* const weights = state_->graph.weights_of(v);
    const std::vector<double>& scales = state_->bounds.scales;
    for (int j = 1; j < state_->graph.constraints; ++j) {
      if (weights[j] * scales[j] > weights[heaviest] * scales[heaviest]) heaviest = j;
    }
  }
  queues_[side * queues_each_ + heaviest % most_queues].push(v, bucket);
}

/// The vertex with the best gain, or with an overload the best one of the fullest queue. It is −1 if none can move.
int PairSearch::choose(bool is_overloaded) {
  const std::int16_t* const buckets = state_->buckets.data();
  int best = -1;
  std::pair<double, double> highest;
  for (const int side : {0, 1}) {
    double fullest = -1;
    for (int j = 0; j < state_->graph.constraints; ++j) fullest = std::max(fullest, fullness(side, j));
    if (sizes_[side] <= 1 || (is_overloaded && fullest <= 0)) continue;
    for (int j = 0; j < queues_each_; ++j) {
      const int v = queues_[side * queues_each_ + j].top(buckets);
      if (v < 0) continue;
      std::pair<double, double> score(buckets[v], fullness(side, j));
      if (is_overloaded) std::swap(score.first, score.second);
      if (best >= 0 && score <= highest) continue;
      best = v;
      highest = score;
    }
  }
  return best;
}

/// Moves and locks a vertex, updates its neighbours' gains, and returns the work.
Index PairSearch::move(int v) {
  const WeightedGraph& graph = state_->graph;
  int* const labels = state_->labels.data();
  std::int16_t* const buckets = state_->buckets.data();
  const int from = side_of(v);
  shift(v, from);
  buckets[v] = locked;
  moved_.push_back(v);
  Index work = graph.degree(v) + 1;
  graph.for_each_edge(v, [&](int u, double weight) {
    const int label = load_shared(labels[u]);
    if ((label != parts_[0] && label != parts_[1]) || buckets[u] == locked) return;
    const int side = label == parts_[0] ? 0 : 1;
    if (buckets[u] != unseen) {
      state_->gains[u] += side == from ? 2 * weight : -2 * weight;
    } else {
      if (graph.degree(u) > effort_.widest_degree) return;
      look_at(u, side);
      work += graph.degree(u);
      seen_.push_back(u);
    }
    enqueue(u, side);
  });
  return work;
}

void PairSearch::shift(int v, int from) {
  const int constraints = state_->graph.constraints;
  const double* const weights = state_->graph.weights_of(v);
  store_shared(state_->labels[v], parts_[1 - from]);
  --sizes_[from];
  ++sizes_[1 - from];
  for (int j = 0; j < constraints; ++j) {
    excess_[from * constraints + j] -= weights[j];
    excess_[(1 - from) * constraints + j] += weights[j];
  }
}

double PairSearch::fullness(int side, int constraint) const {
  return excess_[side * state_->graph.constraints + constraint] * state_->bounds.scales[constraint];
}

/// Since it sums squares, an overloaded part also shares its excess with a full one, which can pass it on.
double PairSearch::overload() const {
  double sum = 0;
  for (int j = 0; j < state_->graph.constraints; ++j) {
    const double first = std::max(fullness(0, j), 0.0);
    const double second = std::max(fullness(1, j), 0.0);
    sum += first * first + second * second;
  }
  return sum;
}

}  // namespace starla::core
