#include "drivers/api/job.hpp"

#include <fmt/format.h>

#include <set>

#include "codelets/support/errors.hpp"

namespace starla::detail {

void require_finite(const core::Findings& findings, const std::string& name, Precision precision) {
  if (std::isfinite(findings.worst)) return;
  const std::string cause = std::isnan(findings.worst) ? "NaN" : fmt::format("infinite in {}", io::name_of(precision));
  throw std::invalid_argument(fmt::format("{}: the entry in row {}, column {} is {}", name, findings.where.row + 1,
                                          findings.where.col + 1, cause));
}

Report Operands::run(const char* method, const Options& options, double flops,
                     const std::function<void()>& graph) const {
  core::Runtime& runtime = core::runtime();
  const core::Capacity& capacity = runtime.capacity();
  std::vector<std::string> warnings = runtime.machine().warnings;
  if (options.resident && capacity.gpus == 0) warnings.emplace_back("no GPU is in use, so nothing was resident");
  const bool resident = options.resident && capacity.gpus > 0;

  const std::set<core::Handle*> inputs(inputs_.begin(), inputs_.end());
  std::set<core::Handle*> used = inputs;
  used.insert(outputs_.begin(), outputs_.end());
  core::Index bytes = 0;
  for (const core::Handle* handle : used) bytes += handle->layout().bytes();
  bytes /= runtime.ranks().count() * std::max<core::Index>(capacity.gpus, 1);
  if (resident && bytes > capacity.gpu_tile_memory()) {
    throw core::ResourceError(fmt::format("a resident run needs at least {} of GPU memory, and {} may be used",
                                          core::format_bytes(static_cast<double>(bytes + capacity.gpu_workspace)),
                                          core::format_bytes(static_cast<double>(capacity.gpu_memory))));
  }

  for (core::Handle* handle : all_) {
    if (capacity.gpus > 0 && !(resident && inputs.contains(handle))) handle->evict();
  }
  runtime.wait();
  for (core::Index k = 0; resident && k < std::ssize(inputs_); ++k) inputs_[k]->move_to_gpu(k);

  const core::Measurement taken = runtime.measure(flops, [&] {
    graph();
    for (const core::Handle* handle : outputs_) {
      if (!resident) handle->send_home();
    }
  });
  return {.method = method,
          .seconds = taken.seconds,
          .cpu_tasks = taken.cpu_tasks,
          .cuda_tasks = taken.cuda_tasks,
          .bytes_to_gpu = taken.bytes_to_gpu,
          .bytes_from_gpu = taken.bytes_from_gpu,
          .gpu_peak_bytes = taken.gpu_peak_bytes,
          .check = std::nullopt,
          .warnings = std::move(warnings)};
}

core::Math math_for(const Options& options, Precision precision, std::vector<std::string>& warnings) {
  if (options.math == Math::strict) return core::Math::strict;
  if (precision == Precision::f32 && core::runtime().capacity().gpus > 0) return core::Math::fast;
  warnings.emplace_back("fast math applies to FP32 on a GPU, so this run was strict");
  return core::Math::strict;
}

}  // namespace starla::detail
