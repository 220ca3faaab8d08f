#include "graphs/batched/route.hpp"

#include <algorithm>

#include "codelets/batched/shares.hpp"
#include "tasks/cost_model.hpp"
#include "tasks/submit.hpp"
#include "tasks/sum.hpp"
#include "tasks/tile_cache.hpp"
#include "tasks/tuning.hpp"

namespace starla::core::batched {
namespace {

/// A GPU packs, moves, computes and unpacks so many shares at a time.
constexpr Index shares_in_flight = 4;

/// On whichever GPU takes the share.
Index scratch_of(const Share& share) {
  Index most = 1;
  for (const GpuProperties& gpu : job().machine().gpus) most = std::max(most, share.scratch_bytes(gpu));
  return most;
}

/// Small matrices take several times as long as their flops and bytes would in a large one.
Load load_of(const Share& share) {
  constexpr int slowdown = 4;
  Load load{share.cost(), slowdown * (share.tile_bytes(false) + share.tile_bytes(true))};
  load.cost.flops *= slowdown;
  return load;
}

/// The largest of count, count/2, count/4, ... members whose share passes a test, or 0 if not even one member does.
template <class F> Index largest_share(const Share& all, Index count, F passes) {
  while (count > 0 && !passes(all.range(0, count))) count = count == 1 ? 0 : ceil_div(count, 2);
  return count;
}

/// An interrupt takes effect between tasks.
bool is_brief(const Share& share, double seconds) {
  return share.count() == 1 || seconds <= 1e-3 * static_cast<double>(tuning().batch_task_milliseconds);
}

bool fits_in_tile(Index bytes, Index shares_of_room) {
  constexpr Index largest_tile = Index{1800} << 20;
  return bytes <= std::min(room_for_temporaries() / shares_of_room, largest_tile);
}

Index share_on_gpu(const Share& all) {
  return largest_share(all, all.count(), [](const Share& share) {
    const Index bytes = scratch_of(share) + share.count() * Index{sizeof(Verdict)};
    return fits_in_tile(bytes, 2) && is_brief(share, gpu_seconds(load_of(share)));
  });
}

/// Every core gets a few shares, unless they would be too brief to be worth a task.
Index share_on_core(const Share& all) {
  constexpr double least_seconds = 100e-6;
  const double seconds = cpu_seconds(load_of(all));
  const Index cores = std::max<Index>(job().capacity().cpus, 1);
  const auto tasks = static_cast<Index>(std::clamp(seconds / least_seconds, 1.0, 4.0 * static_cast<double>(cores)));
  return largest_share(all, ceil_div(all.count(), tasks), [](const Share& share) {
    // A body may keep a few copies of its share.
    return share.count() == 1 ||
           (share.tile_bytes(false) <= tuning().batch_core_bytes && is_brief(share, cpu_seconds(load_of(share))));
  });
}

/// How many tasks on tiles a rank has under way.
Index slots_of_rank() {
  return has_full_gpus() ? shares_in_flight * job().gpus() : 2 * std::max<Index>(job().capacity().cpus, 1);
}

Index share_in_tiles(const Share& all) {
  const Index even = ceil_div(all.count(), slots_of_rank() * job().ranks().count());
  return largest_share(all, even, [](const Share& share) {
    // Large members need company to fill a GPU.
    constexpr Index company = 16;
    const Index moved = share.tile_bytes(false) + share.tile_bytes(true);
    if (moved > tuning().batch_tile_bytes && share.count() > (has_full_gpus() ? company : 1)) return false;
    if (moved > job().capacity().host_memory / 4 / slots_of_rank()) return false;
    if (!has_full_gpus()) return is_brief(share, cpu_seconds(load_of(share)));
    return fits_in_tile(moved + scratch_of(share), 2 * shares_in_flight) &&
           is_brief(share, gpu_seconds(load_of(share)));
  });
}

/// How many members of a batch on the host travel as tiles, so that the GPUs and the cores end together.
Index members_in_tiles(const Share& all) {
  const Index cores = job().capacity().cpus;
  if (job().ranks().count() > 1 || (has_full_gpus() && cores == 0)) return all.count();
  if (!has_full_gpus()) return 0;
  const double on_cores = cpu_seconds(load_of(all)) / static_cast<double>(cores);
  if (on_cores < 1e-3 * static_cast<double>(tuning().batch_host_milliseconds)) return 0;
  const Index bytes = all.tile_bytes(false) + all.tile_bytes(true);
  const double moving = cpu_seconds({.touched_bytes = bytes}) / static_cast<double>(std::min(cores, shares_in_flight));
  const double on_gpus = std::max(moving, gpu_seconds(load_of(all))) / static_cast<double>(job().gpus());
  return std::llround(static_cast<double>(all.count()) * on_cores / (on_cores + on_gpus));
}

/// The tasks of one method.
class Pass {
 public:
  /// It has no tasks for members that do not fit the budgets, and they stay hard.
  Pass(const Share& all, std::optional<int> gpu) : all_(all) {
    if (gpu) {
      submit_on_gpu(*gpu);
      return;
    }
    submit_in_tiles(members_in_tiles(all));
    if (job().ranks().count() == 1) submit_on_cores();
  }

  /// It waits. The members count from the first of the pass.
  std::vector<Finding> findings() const {
    job().wait();
    std::vector<Finding> found;
    for (const Pending& pending : pending_) {
      if (pending.tally && peek_sum(std::vector{*pending.tally}) == 0) continue;
      pending.verdicts.read([&](In<Verdict> verdicts) {
        for (Index k = 0; k < verdicts.rows; ++k) {
          if (verdicts(k).kind != Verdict::stands) found.push_back({pending.first + k, verdicts(k)});
        }
      });
    }
    for (Index k = next_; k < all_.count(); ++k) found.push_back({k, {Verdict::hard}});
    return found;
  }

 private:
  struct Pending {
    Index first;
    Tile<Verdict> verdicts;
    std::optional<Tile<int>> tally = {};
  };

  struct Slot {
    Tile<std::byte> inputs, results, scratch;
  };

  /// Takes so many members at most, up to `end`, and makes the tile for their verdicts.
  Share next_share(Index size, Index end, Placement placement = {}) {
    const Index count = std::min(size, end - next_);
    pending_.push_back({next_, Tile<Verdict>({count, 1}, placement)});
    return all_.range(std::exchange(next_, next_ + count), count);
  }

  /// For shares of this size, and for the shorter last one, which may take another path through a body.
  Index scratch_bytes(Index size, Index members) const {
    if (!has_full_gpus()) return 1;
    const auto bytes = [&](Index count) { return scratch_of(all_.range(0, count)); };
    return members % size == 0 ? bytes(size) : std::max(bytes(size), bytes(members % size));
  }

  void submit_on_gpu(int gpu) {
    const Index size = share_on_gpu(all_);
    if (size == 0) return;
    const Slot& slot = slots_.emplace_back(Slot{.scratch = {{scratch_bytes(size, all_.count()), 1}, 0}});
    if (size < all_.count()) TileCache::limit_tasks_ahead(2);
    while (next_ < all_.count()) {
      const Share share = next_share(size, all_.count());
      submit({}, ShareOnGpu{share, gpu}, pending_.back().verdicts, pending_.back().tally.emplace(Tile<int>::summary(0)),
             slot.scratch);
    }
  }

  void submit_on_cores() {
    const Index size = next_ < all_.count() ? share_on_core(all_.range(next_, all_.count() - next_)) : 0;
    while (next_ < all_.count()) {
      const Share share = next_share(size, all_.count());
      submit({}, ShareOnHost{share}, pending_.back().verdicts);
    }
  }

  /// The shares take turns in a few slots, so a batch of any size streams through the same memory.
  void submit_in_tiles(Index members) {
    const Index size = members > 0 ? share_in_tiles(all_.range(0, members)) : 0;
    const int ranks = job().ranks().count();
    const Priority before_cores{1};
    for (Index number = 0; size > 0 && next_ < members; ++number) {
      const Index turn = number % (slots_of_rank() * ranks);
      const Placement placement{static_cast<int>(turn % ranks),
                                has_full_gpus() ? static_cast<int>(turn / ranks % job().gpus()) : -1};
      if (turn == number) add_slot(all_.range(0, size), scratch_bytes(size, members), placement);
      const auto& [inputs, results, scratch] = slots_[turn];
      const Share share = next_share(size, members, placement);
      submit(before_cores, PackShare{share}, inputs);
      submit(before_cores, ShareInTiles{share, has_full_gpus() ? Workers::gpus : Workers::any}, inputs, results,
             pending_.back().verdicts, scratch);
      pending_.back().verdicts.handle().send_home();
      for (int rank = 0; rank < ranks; ++rank)
        submit(before_cores, UnpackShare{share}, results, Tile<int>({1, 1}, rank));
    }
  }

  void add_slot(const Share& largest, Index scratch_bytes, Placement placement) {
    const auto tile_for = [&](bool results) {
      return TileCache::as_planned(true).temporary<std::byte>({std::max<Index>(largest.tile_bytes(results), 1), 1},
                                                              placement);
    };
    slots_.push_back({tile_for(false), tile_for(true), {{scratch_bytes, 1}, placement}});
  }

  Share all_;
  Index next_ = 0;
  std::vector<Pending> pending_;
  std::vector<Slot> slots_;
};

}  // namespace

bool suits(const Plan& plan, const Arrays& arrays) {
  if (arrays.gpu) return true;
  // A core works on a member by itself, while the function for a single matrix takes all workers.
  const bool is_large = plan.methods.front()->cost().flops > static_cast<double>(tuning().batch_core_flops);
  return !is_large ||
         2 * arrays.stacks.front().count >= (has_full_gpus() ? 2 * shares_in_flight : 1) * parallel_tasks();
}

Outcome run(const Plan& plan, const Arrays& arrays) {
  Outcome outcome;
  Share share{nullptr, arrays.stacks};
  std::vector<int> picks;
  std::vector<Finding> hard;
  for (const MethodPtr& method : plan.methods) {
    share.method = method;
    outcome.methods.push_back(method->name());
    const std::vector<Finding> before = std::exchange(hard, {});
    for (Finding finding : Pass(share, arrays.gpu).findings()) {
      if (!before.empty()) finding.member = before[finding.member].member;
      (finding.verdict.kind == Verdict::hard ? hard : outcome.findings).push_back(finding);
    }
    if (hard.empty()) break;
    picks.clear();
    for (const Finding& finding : hard) picks.push_back(static_cast<int>(finding.member));
    for (AnyStack& operand : share.operands) {
      operand.picks = picks.data();
      operand.count = std::ssize(picks);
    }
  }
  outcome.findings.insert(outcome.findings.end(), hard.begin(), hard.end());
  if (plan.test) {
    const std::vector<Finding> excluded = Pass({plan.test, {arrays.stacks.front()}}, arrays.gpu).findings();
    outcome.findings.insert(outcome.findings.begin(), excluded.begin(), excluded.end());
  }
  // Of two findings on a member, that of the test comes first and stays.
  std::ranges::stable_sort(outcome.findings, {}, &Finding::member);
  const auto is_repeat = [](const Finding& first, const Finding& second) { return first.member == second.member; };
  outcome.findings.erase(std::unique(outcome.findings.begin(), outcome.findings.end(), is_repeat),
                         outcome.findings.end());
  return outcome;
}

}  // namespace starla::core::batched
