#include "drivers/api/batch_job.hpp"

#include <fmt/format.h>

#include "codelets/spectral/stacked_svd.hpp"
#include "graphs/base/blocks.hpp"

namespace starla::detail {
namespace {

using core::Index;

void accumulate(Report& all, const Report& part) {
  add_costs(part, all);
  if (part.check && !(all.check && all.check->ratio >= part.check->ratio)) all.check = part.check;
  if (("+" + all.method + "+").find("+" + part.method + "+") == std::string::npos)
    all.method += (all.method.empty() ? "" : "+") + part.method;
}

/// Adds to `doubtful` those of the members that must be done alone.
Report run_group(const Runtime& runtime, const ConstBatch& a, core::Range members, const BatchRoutine& routine,
                 const Options& options, std::vector<Index>& doubtful) {
  std::vector<BatchMember> all;
  std::vector<Input> inputs;
  std::vector<Verdict> verdicts;
  for (Index k = members.begin; k < members.end; ++k)
    inputs.push_back(all.emplace_back(runtime, k).read(a, "A", std::max(a.first.rows, a.first.cols)));
  // The libraries may not return from entries that are not finite.
  core::job().wait();
  Driver driver(Operands(runtime), options);
  driver.method(routine.method).run(0, [&] {
    for (std::size_t k = 0; k < all.size(); ++k) {
      const long double norm = inputs[k].norms.peek().entries.squares.root();
      verdicts.push_back(all[k].is_finite() ? routine.start(all[k], inputs[k].tiles, norm) : nullptr);
    }
  });
  for (std::size_t k = 0; k < all.size(); ++k) {
    if (!verdicts[k] || !verdicts[k]() || !all[k].is_finite()) doubtful.push_back(all[k].number());
  }
  return driver.finish();
}

/// Some members as a batch of one array, if they lie one under the other or side by side.
template <class Void> std::optional<BasicBatch<Void>> stack_of(const BasicBatch<Void>& batch, core::Range members) {
  BasicArrayView<Void> view = member(batch, members.begin);
  if (batch.stride == view.rows * view.row_stride)
    view.rows *= members.size();
  else if (batch.stride == view.cols * view.col_stride)
    view.cols *= members.size();
  else
    return std::nullopt;
  return BasicBatch<Void>{view, 1};
}

bool suits_stacks(const ConstBatch& a, const StackRoutine& routine) {
  const auto [shorter, longer] = std::minmax(a.first.rows, a.first.cols);
  // One multiprocessor takes as long for this volume as a whole GPU does for two matrices, one after the other.
  const double even = core::volume(128, 128, 128);
  const auto is_stack = [&](const auto& batch) { return stack_of(batch, {0, a.count}).has_value(); };
  return longer <= core::StackedSvd<double>::largest_order &&
         a.first.precision == working_precision(a.first.precision) &&
         2 * core::volume(longer, shorter, shorter) <= even * static_cast<double>(a.count) && is_stack(a) &&
         std::ranges::all_of(routine.results, is_stack);
}

/// As run_group.
Report run_stacks(const Runtime& runtime, const ConstBatch& a, core::Range members, const char* cpu_method,
                  const StackRoutine& routine, const Options& options, std::vector<Index>& doubtful) {
  struct Share {
    core::Range members;
    BatchMember own;
    Input input = {};
    std::optional<core::Tile<int>> info = {};
  };
  const core::WorkerScope workers(core::has_full_gpus() ? core::Workers::gpus : core::Workers::any);
  const Index size = core::ceil_div(members.size(), core::has_full_gpus() ? core::all_gpus() : core::parallel_tasks(2));
  const Index tile_size = size * std::max(a.first.rows, a.first.cols);
  std::vector<Share> shares;
  for (Index k = members.begin; k < members.end; k += size) {
    Share& share = shares.emplace_back(Share{{k, std::min(k + size, members.end)}, {runtime, 0}});
    share.input = share.own.read(stack_of(a, share.members).value(), "A", tile_size);
  }
  core::job().wait();
  Driver driver(Operands(runtime), options);
  driver.method(core::has_full_gpus() ? routine.gpu_method : cpu_method).run(0, [&] {
    for (Share& share : shares) {
      std::vector<Batch> results;
      results.reserve(routine.results.size());
      for (const Batch& result : routine.results) results.push_back(stack_of(result, share.members).value());
      if (share.own.is_finite()) share.info = routine.start(share.own, share.input.tiles, results);
    }
  });
  for (const Share& share : shares) {
    std::vector<int> info(share.members.size(), 1);
    if (share.info && share.own.is_finite())
      share.info->read([&](core::In<int> found) { std::copy_n(found.data, found.rows, info.begin()); });
    for (Index k = 0; k < share.members.size(); ++k) {
      if (info[k] != 0) doubtful.push_back(share.members.begin + k);
    }
  }
  return driver.finish();
}

/// How many matrices a graph takes. It is 0 where each must go alone.
Index group_size(const ConstArrayView& a, const Options& options) {
  constexpr Index largest = 1024;
  constexpr Index most_members = 1024;
  constexpr Index copies = 8;  // of a matrix, with its factors and scratch
  core::Job& job = core::job();
  const Index side = std::max(a.rows, a.cols);
  if (options.check || side > largest || std::min(a.rows, a.cols) <= 0 || job.ranks().count() > 1) return 0;
  const core::Capacity& capacity = job.capacity();
  const Index room =
      capacity.gpus > 0 ? std::min(capacity.host_memory, capacity.gpu_tile_memory()) : capacity.host_memory;
  const Index scratch = capacity.gpus > 0 ? Index{1} << 30 : 0;  // of the tasks in flight
  return std::clamp<Index>((room / 2 - scratch) / (copies * side * side * io::bytes_of(a.precision)), 0, most_members);
}

}  // namespace

Report run_batch(const Runtime& runtime, const ConstBatch& a, std::initializer_list<Index> counts,
                 const BatchRoutine& routine, const Options& options) {
  for (const Index count : counts) {
    if (count != a.count || count < 0)
      throw Error(Error::Kind::input, fmt::format("the batches hold {} and {} matrices", a.count, count));
  }
  Report report;
  std::vector<Index> doubtful;
  Operands operands(runtime);
  operands.location = OperandLocation::of(a.first);
  call(operands, [&] {
    const Index size = a.count > 1 ? group_size(a.first, options) : 0;
    for (Index k = 0; k < a.count && size == 0; ++k) doubtful.push_back(k);
    for (Index k = 0; k < a.count && size > 0; k += size) {
      const core::Range members{k, std::min(k + size, a.count)};
      accumulate(report, routine.stacked && suits_stacks(a, *routine.stacked)
                             ? run_stacks(runtime, a, members, routine.method, *routine.stacked, options, doubtful)
                             : run_group(runtime, a, members, routine, options, doubtful));
    }
  });
  for (const Index k : doubtful) {
    const std::string place = a.count == 1 ? "" : fmt::format("matrix {} of the batch: ", k + 1);
    try {
      const Report own = routine.alone({runtime, k});
      accumulate(report, own);
      for (const std::string& warning : own.warnings) report.warnings.push_back(place + warning);
    } catch (const Error& error) {
      throw Error(error.kind(), place + error.what());
    }
  }
  return report;
}

}  // namespace starla::detail
