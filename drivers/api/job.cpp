#include "drivers/api/job.hpp"

#include <fmt/format.h>

#include <set>

#include "graphs/entrywise.hpp"

namespace starla::detail {

void require_finite(const core::Findings& findings, const std::string& name, Precision precision) {
  if (std::isfinite(findings.worst)) return;
  const std::string cause = std::isnan(findings.worst) ? "NaN" : fmt::format("infinite in {}", io::name_of(precision));
  throw std::invalid_argument(fmt::format("{}: the entry in row {}, column {} is {}", name, findings.where.row + 1,
                                          findings.where.col + 1, cause));
}

void require_no_overflow(const core::Findings& findings, const char* what, Precision precision) {
  if (std::isfinite(findings.worst)) return;
  throw core::NumericalError(fmt::format("the {} overflows {} in row {}, column {}", what, io::name_of(precision),
                                         findings.where.row + 1, findings.where.col + 1));
}

void widen_16_bits(const Matrix& matrix) {
  auto& data = Internals::of(matrix);
  io::with_type(matrix.precision(), [&]<class T>(T) {
    if constexpr (core::is_16_bit<T>) {
      const core::Matrix<T>& stored = tiles_of<T>(matrix);
      const core::Matrix<float> wider(stored.shape(), data.given_tile
                                                          ? stored.tile_size()
                                                          : core::product_tiling(stored.shape(), sizeof(float), {}));
      core::copy(stored, wider);
      data.tiles = wider;
    }
  });
}

void retile(const Matrix& matrix, core::Index tile_size) {
  const auto recut = [&]<class T>(core::Matrix<T>& tiles) {
    if (tiles.tile_size() == tile_size) return;
    if (std::max(tiles.rows(), tiles.cols()) <= std::min(tile_size, tiles.tile_size())) {
      tiles = core::Matrix<T>(tiles.shape(), tile_size, tiles);
      return;
    }
    const core::Matrix<T> twin(tiles.shape(), tile_size);
    core::copy(tiles, twin);
    tiles = twin;
  };
  std::visit(recut, Internals::of(matrix).tiles);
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

  if (!is_lean_) runtime.use_full_workspaces();
  for (core::Handle* handle : all_) {
    if (capacity.gpus > 0 && !(resident && inputs.contains(handle))) handle->evict();
  }
  runtime.wait();
  for (const core::Handle* handle : inputs_) {
    if (resident) handle->move_to_gpu();
  }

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

void note_strict(const Options& options, const char* what, Report& report) {
  if (options.math == Math::fast)
    report.warnings.push_back(fmt::format("fast math does not apply to {}, so this run was strict", what));
}

core::Complex<double> scalar_for(const char* name, std::complex<double> value, Precision precision) {
  const core::Complex<double> number(value.real(), value.imag());
  if (!io::with_type(io::arithmetic_of(precision),
                     [&]<class T>(T) { return core::is_finite(core::convert<T>(number)); })) {
    throw std::invalid_argument(fmt::format("{} is not finite in {}", name, io::name_of(io::arithmetic_of(precision))));
  }
  if (number.im != 0 && !io::is_complex(precision))
    throw std::invalid_argument(fmt::format("{} is complex, and the data is real", name));
  return number;
}

double tolerance_for(std::optional<double> given, double standard) {
  if (!given) return standard;
  if (*given > 0 && *given < 1) return *given;
  throw Error(Error::Kind::input, fmt::format("the tolerance must lie between 0 and 1, and is {}", *given));
}

}  // namespace starla::detail
