#include "drivers/api/batch_job.hpp"

#include <fmt/format.h>

namespace starla::detail {
namespace {

using core::Index;

void accumulate(Report& all, const Report& part) {
  all.seconds += part.seconds;
  all.cpu_tasks += part.cpu_tasks;
  all.cuda_tasks += part.cuda_tasks;
  all.opencl_tasks += part.opencl_tasks;
  all.bytes_to_gpu += part.bytes_to_gpu;
  all.bytes_from_gpu += part.bytes_from_gpu;
  all.gpu_peak_bytes = std::max(all.gpu_peak_bytes, part.gpu_peak_bytes);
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
  core::runtime().wait();
  Report report = Operands().run(routine.method, options, 0, [&] {
    for (std::size_t k = 0; k < all.size(); ++k) {
      const long double norm = inputs[k].norms.peek().entries.squares.root();
      verdicts.push_back(all[k].is_finite() ? routine.start(all[k], inputs[k].tiles, norm) : nullptr);
    }
  });
  for (std::size_t k = 0; k < all.size(); ++k) {
    if (!verdicts[k] || !verdicts[k]() || !all[k].is_finite()) doubtful.push_back(all[k].number());
  }
  return report;
}

/// How many matrices a graph takes. It is 0 where each must go alone.
Index group_size(const ConstArrayView& a, const Options& options) {
  constexpr Index largest = 1024;
  constexpr Index most_members = 1024;
  constexpr Index copies = 8;  // of a matrix, with its factors and scratch
  core::Runtime& runtime = core::runtime();
  const Index side = std::max(a.rows, a.cols);
  if (options.check || side > largest || std::min(a.rows, a.cols) <= 0 || runtime.ranks().count() > 1) return 0;
  const core::Capacity& capacity = runtime.capacity();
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
  Presence presence;
  presence.is_on_gpu = a.first.device.has_value();
  call(Internals::of(runtime), presence, [&] {
    const Index size = a.count > 1 ? group_size(a.first, options) : 0;
    for (Index k = 0; k < a.count && size == 0; ++k) doubtful.push_back(k);
    for (Index k = 0; k < a.count && size > 0; k += size)
      accumulate(report, run_group(runtime, a, {k, std::min(k + size, a.count)}, routine, options, doubtful));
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
