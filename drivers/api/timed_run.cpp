#include "drivers/api/timed_run.hpp"

#include <fmt/format.h>

#include <set>

#include "drivers/api/internals.hpp"
#include "tasks/tuning.hpp"

namespace starla::detail {
namespace {

core::Math for_products(Math math) {
  if (math == Math::automatic || math == Math::mixed) return core::Math::automatic;
  return math == Math::fast ? core::Math::fast : (math == Math::emulated ? core::Math::emulated : core::Math::strict);
}

Math for_report(core::Math taken) {
  return taken == core::Math::fast ? Math::fast : (taken == core::Math::emulated ? Math::emulated : Math::strict);
}

}  // namespace

core::Index TimedRun::bytes_per_gpu() const {
  std::set<core::Handle*> used(inputs.begin(), inputs.end());
  for (const auto& output : outputs) {
    if (const auto handle = output.lock()) used.insert(handle.get());
  }
  core::Index bytes = 0;
  for (const core::Handle* handle : used) bytes += handle->layout().bytes();
  return bytes / (core::job().ranks().count() * std::max<core::Index>(core::job().capacity().gpus, 1));
}

// A graph that streams, or that takes long to submit, would delay the error for a bad input too much.
bool TimedRun::can_start_early(const Options& options) const {
  const auto& job = core::job();
  const bool has_room = job.capacity().gpus == 0 || core::GpuOnlyScope::holds() ||
                        2 * bytes_per_gpu() <= job.capacity().gpu_tile_memory();
  return inputs_are_arriving && !options.isolated && !options.resident && has_room &&
         std::ssize(stored) <= core::tuning().early_start_tiles;
}

void TimedRun::place_inputs(bool resident) const {
  const bool is_there = core::GpuOnlyScope::holds();
  const std::set<core::Handle*> read(inputs.begin(), inputs.end());
  for (core::Handle* handle : stored) {
    if (core::job().capacity().gpus > 0 && !is_there && !(resident && read.contains(handle))) handle->evict();
  }
  core::job().wait();
  for (const core::Handle* handle : inputs) {
    if (resident && (!is_there || handle->has_home())) handle->move_to_gpu();
  }
}

void TimedRun::validate_or_cancel() const try { validate(); } catch (...) {
  // If a task has failed, the norms were incomplete, and wait() throws the true cause.
  if (core::job().has_failed()) core::job().wait();
  core::job().abandon();
  throw;
}

Report TimedRun::run(const Options& options, double flops, const std::function<void()>& graph) const {
  auto& job = core::job();
  const core::Capacity& capacity = job.capacity();
  std::vector<std::string> warnings = job.warnings();
  if (options.resident && capacity.gpus == 0) warnings.emplace_back("no GPU is in use, so nothing was resident");
  const bool resident = (options.resident && capacity.gpus > 0) || core::GpuOnlyScope::holds();

  // A trace must show the graph alone, and ranks must agree that the inputs are valid before they go on.
  const bool may_overlap = job.ranks().count() == 1 && !job.is_recording();
  const bool starts_early = may_overlap && can_start_early(options);
  const bool ends_early = starts_early || (may_overlap && epilogue_exports);
  const bool validates_meanwhile = starts_early && flops > static_cast<double>(core::tuning().cancellable_flops);

  if (!starts_early && validate) {
    job.wait();
    validate();
  }
  if (options.resident && resident && bytes_per_gpu() > capacity.gpu_tile_memory()) {
    throw core::ResourceError(
        fmt::format("a resident run needs at least {} of GPU memory, and {} may be used",
                    core::format_bytes(static_cast<double>(bytes_per_gpu() + capacity.gpu_workspace)),
                    core::format_bytes(static_cast<double>(capacity.gpu_memory))));
  }
  job.note_tile_size(tile);
  if (needs_workspaces) job.use_full_workspaces();
  if (!starts_early) place_inputs(resident);

  const auto timed = [&] {
    const core::ArithmeticScope arithmetic(for_products(options.math));
    graph();
    if (resident || epilogue_exports) return;
    for (const auto& output : outputs) {
      if (const auto handle = output.lock()) handle->send_home();
    }
  };
  const std::function<void()> overlapped = [&] {
    if (epilogue) epilogue();
    if (validates_meanwhile) validate_or_cancel();
  };
  const core::MeasurementByRank taken = job.measure(flops, timed, {starts_early, ends_early ? overlapped : nullptr});
  if (job.counters().has_missed_fp64)
    warnings.push_back(job.machine().gpus.front().name + " has no FP64, so this ran on the CPUs");
  if (!ends_early && epilogue) {
    epilogue();
    job.wait();
  }
  if (starts_early && !validates_meanwhile) validate();
  return {.seconds = taken.seconds,
          .cpu_tasks = taken.cpu_tasks,
          .cuda_tasks = taken.cuda_tasks,
          .bytes_to_gpu = taken.bytes_to_gpu,
          .bytes_from_gpu = taken.bytes_from_gpu,
          .gpu_peak_bytes = taken.gpu_peak_bytes,
          .warnings = std::move(warnings),
          .tile = tile,
          .grid = {core::grid_of_ranks(tile_grid).rows, core::grid_of_ranks(tile_grid).cols},
          .opencl_tasks = taken.opencl_tasks,
          .bytes_sent = taken.bytes_sent,
          .bytes_received = taken.bytes_received,
          .host_peak_bytes = taken.host_peak_bytes,
          .gpus = core::all_gpus(),
          .math = for_report(taken.math)};
}

}  // namespace starla::detail
