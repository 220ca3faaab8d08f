#pragma once

#include "codelets/partition/adjacency.hpp"
#include "codelets/partition/parallel.hpp"

namespace starla::core {

/// What a refinement has reached, and does next.
struct RefinementState {
  double best_cut, best_heaviest;
  double marked_cut;  ///< the best when progress was last worth counting
  int iteration, stalled;
  int rebalances;  ///< in a row, with the coming one
  bool saves, is_done;
};

/// The steps of one iteration of refinement in the manner of Jet (Gilbert et al., 2023), each for one vertex or part.
///
/// A balanced state lets all promising vertices move at once. One that is not sheds the cheapest vertices of its heavy
/// parts. The best balanced state is kept.
struct RefinementSteps {
  struct Rules {
    double limit;  ///< of a part's weight
    double mean_part, mean_vertex, mean_edge;
    double daring;    ///< the share of its own part's pull that a vertex may propose to lose
    double progress;  ///< the share of the cut that must go for an iteration to count
    int patience;     ///< iterations without progress
    std::uint32_t seed;
  };
  enum Mark { part, wanted, proposed, next, moved_at, is_stale, marks_per_vertex };
  enum Gain { gain, pull, rank, gains_per_vertex };
  static constexpr int bins = 64;
  enum Account { weight, members, cut, room_so_far, threshold, shed, accounts_per_part = shed + bins };

  Rules rules;
  Adjacency graph;
  In<double> vertices;
  View<int> best, marks;
  View<double> gains, ledger;
  RefinementState* state;

  STARLA_HD void start(int v) const {
    const int own = marks(v, part) = marks(v, next) = best(v);
    double outside = 0;
    graph.for_each_edge(v, [&](int u, double edge) { outside += best(u) == own ? 0 : edge; });
    if (outside > 0) add_atomically(ledger(own, cut), outside / 2);
    add_atomically(ledger(own, weight), vertices(v, Vertex::weight));
    add_atomically(ledger(own, members), 1.0);
    marks(v, moved_at) = -2;
    marks(v, is_stale) = 1;
  }

  STARLA_HD void save(int v) const {
    if (state->saves) best(v) = marks(v, part);
  }

  STARLA_HD void propose(int v) const {
    save(v);
    if (state->is_done) return;
    // A hub's neighbours change all the time, and one thread would hold up the rest.
    if (marks(v, is_stale) != 0 && (state->iteration % 8 == 0 || graph.degree(v) <= 256)) {
      const Option option = best_option(v, INFINITY);
      marks(v, is_stale) = 0;
      marks(v, wanted) = option.part;
      gains(v, gain) = option.gain;
      gains(v, pull) = option.own;
    }
    marks(v, proposed) = -1;
    if (state->rebalances > 0) return propose_to_shed(v);
    if (marks(v, wanted) >= 0 && marks(v, moved_at) + 1 != state->iteration && marks(v, is_stale) == 0 &&
        (gains(v, gain) >= 0 || -gains(v, gain) < rules.daring * gains(v, pull)))
      marks(v, proposed) = marks(v, wanted);
  }

  /// The bin, and the share of it, up to which a part must shed.
  STARLA_HD void find_threshold(int p) const {
    if (state->is_done || state->rebalances == 0 || ledger(p, weight) <= rules.limit) return;
    double surplus =
        ledger(p, weight) - rules.limit + std::fmin((rules.limit - rules.mean_part) / 8, rules.mean_vertex * 8);
    ledger(p, threshold) = 0;
    for (int bin = 0; bin < bins; ++bin) {
      const double offered = ledger(p, shed + bin);
      if (surplus > 0)
        ledger(p, threshold) = bin + (offered > surplus ? std::fmax(surplus, rules.mean_vertex / 2) / offered : 1);
      surplus -= offered;
      ledger(p, shed + bin) = 0;
    }
  }

  /// A proposal stands if it does not lose once the better ones around it have been carried out.
  STARLA_HD void decide(int v) const {
    const int target = marks(v, proposed);
    if (target < 0 || state->is_done) return;
    const int own = marks(v, part);
    if (state->rebalances > 0) {
      if (gains(v, rank) < ledger(own, threshold)) marks(v, next) = target;
      return;
    }
    const double promised = gains(v, gain);
    double total = 0;
    graph.for_each_edge(v, [&](int u, double edge) {
      const bool goes_first =
          marks(u, proposed) >= 0 && (gains(u, gain) > promised || (gains(u, gain) == promised && u < v));
      const int there = marks(u, goes_first ? proposed : part);
      total += there == target ? edge : (there == own ? -edge : 0);
    });
    if (total >= 0) marks(v, next) = target;
  }

  STARLA_HD void account(int v) const {
    const int from = marks(v, part);
    const int to = marks(v, next);
    if (from == to) return;
    double change = 0;
    graph.for_each_edge(v, [&](int u, double edge) {
      const int difference = (marks(u, next) != to ? 1 : 0) - (marks(u, part) != from ? 1 : 0);
      change += edge * difference * (marks(u, next) != marks(u, part) ? 0.5 : 1);
      marks(u, is_stale) = 1;
    });
    marks(v, is_stale) = 1;
    if (state->rebalances == 0) marks(v, moved_at) = state->iteration;
    if (change != 0) add_atomically(ledger(from, cut), change);
    add_atomically(ledger(from, weight), -vertices(v, Vertex::weight));
    add_atomically(ledger(to, weight), vertices(v, Vertex::weight));
    add_atomically(ledger(from, members), -1.0);
    add_atomically(ledger(to, members), 1.0);
  }

  STARLA_HD void judge() const {
    RefinementState s = *state;
    double total_cut = 0;
    double heaviest = rules.limit;
    double room = 0;
    bool has_empty = false;
    for (Index p = 0; p < ledger.rows && !s.is_done; ++p) {
      total_cut += ledger(p, cut);
      heaviest = std::fmax(heaviest, ledger(p, weight));
      has_empty = has_empty || ledger(p, members) == 0;
      ledger(p, room_so_far) = room += std::fmax(rules.limit - ledger(p, weight), 0.0);
    }
    s.saves = !s.is_done && !has_empty &&
              (heaviest < s.best_heaviest || (heaviest == s.best_heaviest && total_cut < s.best_cut));
    if (s.saves) {
      if (heaviest < s.best_heaviest || total_cut < s.marked_cut * (1 - rules.progress)) {
        s.stalled = 0;
        s.marked_cut = total_cut;
      }
      s.best_cut = total_cut;
      s.best_heaviest = heaviest;
    }
    s.rebalances = heaviest > rules.limit && s.rebalances < 6 ? s.rebalances + 1 : 0;
    s.is_done = s.is_done || ++s.stalled > rules.patience || ++s.iteration > 2000;
    *state = s;
  }

 private:
  struct Option {
    int part;
    double gain, own;
  };

  /// The neighbouring part that pulls hardest, among the first few that are lighter than `open`.
  STARLA_HD Option best_option(int v, double open) const {
    constexpr int most = 16;
    int parts[most] = {};
    double pulls[most];
    int count = 0;
    const int own = marks(v, part);
    Option option{-1, 0, 0};
    graph.for_each_edge(v, [&](int u, double edge) {
      const int p = marks(u, part);
      if (p == own) option.own += edge;
      if (p == own || ledger(p, weight) > open) return;
      int k = 0;
      while (k < count && parts[k] != p) ++k;
      if (k == most) return;
      if (k == count) {
        parts[count] = p;
        pulls[count++] = 0;
      }
      pulls[k] += edge;
      if (pulls[k] <= option.gain) return;
      option.part = p;
      option.gain = pulls[k];
    });
    option.gain -= option.own;
    return option;
  }

  STARLA_HD double uniform(int v, std::uint32_t purpose) const {
    return 0x1p-32 * scramble(rules.seed + 2 * state->iteration + purpose, v);
  }

  /// A vertex without an open neighbour is offered to any part, the likelier the more room it has.
  STARLA_HD void propose_to_shed(int v) const {
    const int own = marks(v, part);
    const double size = vertices(v, Vertex::weight);
    if (ledger(own, weight) <= rules.limit || size == 0 || marks(v, is_stale) != 0) return;
    const double slack = rules.limit - rules.mean_part;
    const double open = rules.limit - std::fmax(size, slack * (state->rebalances < 3 ? 0.25 : 0.75));
    Option option{marks(v, wanted), gains(v, gain), gains(v, pull)};
    if (option.part >= 0 && ledger(option.part, weight) > open) option = best_option(v, open);
    if (option.part < 0) {
      const double pick = uniform(v, 0) * ledger(ledger.rows - 1, room_so_far);
      option.part = 0;
      for (auto high = static_cast<int>(ledger.rows - 1); option.part < high;) {
        const int middle = (option.part + high) / 2;
        if (ledger(middle, room_so_far) <= pick)
          option.part = middle + 1;
        else
          high = middle;
      }
    }
    const auto loss = static_cast<float>(-option.gain / rules.mean_edge * rules.mean_vertex / size);
    // Four bins for each doubling of the loss, from the bits of its exponent and significand.
    const int step = static_cast<int>(bits_as<std::uint32_t>(loss) >> 21) - 4 * (127 - 6);
    const int bin = loss <= 0 ? (loss < 0 ? 0 : 1) : (step < 2 ? 2 : (step < bins ? step : bins - 1));
    marks(v, proposed) = option.part;
    gains(v, rank) = bin + uniform(v, 1);
    add_atomically(ledger(own, shed + bin), size);
  }
};

}  // namespace starla::core
