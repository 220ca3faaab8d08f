#include "drivers/api/driver.hpp"

#include <set>

namespace starla::detail {

Driver& Driver::input(const TimedRun::Handles& tiles) {
  std::set<core::Handle*> seen;  // the parts of an operator may share tiles
  for (core::Handle* tile : tiles) {
    if (!seen.insert(tile).second) continue;
    next_.stored.push_back(tile);
    next_.inputs.push_back(tile);
  }
  return *this;
}

Driver& Driver::tiled_by(core::Index tile_size) {
  next_.tile = tile_size;
  return *this;
}

Driver& Driver::validate(std::function<void()> validate, bool are_arriving) {
  next_.validate = std::move(validate);
  next_.inputs_are_arriving = are_arriving;
  return *this;
}

Driver& Driver::without_workspaces() {
  next_.needs_workspaces = false;
  return *this;
}

Driver& Driver::epilogue(std::function<void()> submit) {
  next_.epilogue = std::move(submit);
  return *this;
}

void Driver::add_results_to_epilogue() {
  results_ = std::exchange(next_results_, {});
  const auto is_early = [](const Result& result) { return result.how.to.is_early(); };
  const auto has_tasks = [=](const Result& result) { return is_early(result) || result.how.name != nullptr; };
  if (std::ranges::none_of(results_, has_tasks)) return;
  next_.epilogue_exports = std::ranges::all_of(results_, is_early);
  next_.epilogue = [this, has_tasks, first = std::move(next_.epilogue)] {
    if (first) first();
    for (Result& result : results_) {
      if (has_tasks(result)) result.norms = result.start();
    }
  };
}

void Driver::run(double multiply_adds, const std::function<void()>& graph) {
  if (!next_results_.empty()) add_results_to_epilogue();
  const auto flops = [&]<class T>(T) { return core::arithmetic_cost<T>(multiply_adds).flops; };
  const Report taken = next_.run(options_, io::with_arithmetic_type(precision_, flops), graph);
  next_ = {};
  report_.add_costs(taken);
  if (std::exchange(has_run_, true)) return;
  report_.tile = taken.tile;
  report_.grid = taken.grid;
  report_.warnings.insert(report_.warnings.begin(), taken.warnings.begin(), taken.warnings.end());
  if (list_operator_warnings_) list_operator_warnings_(report_.warnings);
}

long double Driver::norm_of(Result& result) const {
  if (result.norm) return *result.norm;
  core::Norms entries = result.norms.peek().entries;
  if (result.how.is_transposed) entries.where = entries.where.transposed();
  require_no_overflow(entries, result.how.name, precision_);
  return result.norm.emplace(entries.squares.root());
}

Matrix Driver::zeros(core::Shape shape, std::optional<core::Index> tile) const {
  return Internals::zeros(runtime_, shape, {precision_, tile});
}

Driver& Driver::method(std::string name) {
  report_.method = std::move(name);
  return *this;
}

void Driver::vendor_method(const char* name) {
  if (report_.cuda_tasks > 0 && report_.cpu_tasks == 0) method(name);
}

void Driver::warn(const std::vector<std::string>& warnings) {
  report_.warnings.insert(report_.warnings.end(), warnings.begin(), warnings.end());
}

Report Driver::finish(const std::function<double()>& check) {
  for (Result& result : results_) {
    if (result.how.name != nullptr) norm_of(result);
  }
  if ((options_.math == Math::fast || options_.math == Math::emulated) && report_.math == Math::strict) {
    warn(fmt::format("{} math applies to large {} products on NVIDIA's tensor cores, so this run was strict",
                     enum_name(options_.math), options_.math == Math::fast ? "FP32" : "FP64"));
  }
  if (options_.check && check) report_.check = Check{check()};
  for (const Result& result : results_) {
    if (result.how.to.is_late()) result.how.to.write(result.tiles);
  }
  return std::move(report_);
}

}  // namespace starla::detail
