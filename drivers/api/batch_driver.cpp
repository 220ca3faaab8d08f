#include "drivers/api/batch_driver.hpp"

#include "graphs/batched/factors.hpp"

namespace starla::detail {
namespace {

using core::batched::Finding;
using core::batched::Verdict;

void add_method(const std::string& method, Report& report) {
  if (("+" + report.method + "+").find("+" + method + "+") == std::string::npos)
    report.method += (report.method.empty() ? "" : "+") + method;
}

/// Runs the route where it serves, and gives the members that need more.
std::vector<Finding> run_together(Driver& driver, core::batched::Plan plan, const io::BatchOperands& operands) {
  const ConstBatch& a = operands.front().batch;
  if (a.count == 1) plan.methods.assign(plan.lone && a.first.device && driver.options().math != Math::mixed, plan.lone);
  const bool is_wanted = io::shape_of(a).size() > 0 && !driver.options().check && !plan.methods.empty();
  const auto arrays = is_wanted ? io::arrays_for(*plan.methods.front(), operands) : std::nullopt;
  core::batched::Outcome outcome;
  if (arrays && core::batched::suits(plan, *arrays))
    driver.run(0, [&] { outcome = core::batched::run(plan, *arrays); });
  else
    for (core::Index k = 0; k < a.count; ++k) outcome.findings.push_back({k, {Verdict::hard}});
  const bool has_result = a.count > 1 || outcome.findings.empty() || outcome.findings[0].verdict.kind < Verdict::hard;
  for (const char* method : outcome.methods) {
    if (has_result) add_method(method, driver.report());
  }
  return outcome.findings;
}

}  // namespace

Report BatchRoutine::run(const Runtime& runtime, const Options& options, const BatchOptions& batch) const {
  constexpr core::Index most_warnings = 10;
  const ConstBatch& a = operands.front().batch;
  Operands all(runtime);
  all.precision = working_precision(a.first.precision);
  for (const io::BatchOperand& operand : operands) all.add(io::member_of(operand.batch, 0));
  all.needs.bytes = std::min(all.needs.bytes * static_cast<double>(a.count), std::max(all.needs.bytes, 0x1p29));
  return call(all, [&] {
    io::require_usable(operands);
    Driver driver(all, options);
    const auto has_entries = [](auto& own) { return own.is_result && own.batch.count * own.shape.size() > 0; };
    if (std::ranges::none_of(operands, has_entries)) return driver.finish();
    const core::batched::Plan together = plan(*all.precision);
    Report& report = driver.report();
    BatchLog log;
    core::Index warnings = 0;
    for (const auto& [member, verdict] : run_together(driver, together, operands)) {
      const std::string place = a.count == 1 ? "" : fmt::format("matrix {} of the batch: ", member + 1);
      const auto warn = [&](const std::string& warning) {
        if (++warnings <= most_warnings) driver.warn(place + warning);
      };
      try {
        if (verdict.kind < Verdict::hard) {
          warn(together.warning.empty() ? core::batched::warning_for(verdict) : together.warning);
        } else if (verdict.kind == Verdict::failed && batch.tolerates_failures) {
          log.failures.push_back({member, verdict.pivot});
        } else {
          ++log.alone;
          const Report own = alone({runtime, operands, member});
          report.add_costs(own);
          add_method(own.method, report);
          if (own.check && !(report.check && report.check->ratio >= own.check->ratio)) report.check = own.check;
          std::ranges::for_each(own.warnings, warn);
        }
      } catch (const Error& error) {
        const bool is_members_fault = error.kind() == Error::Kind::numerical || error.kind() == Error::Kind::input;
        if (!batch.tolerates_failures || !is_members_fault) throw Error(error.kind(), place + error.what());
        log.failures.push_back({member, verdict.pivot});
      }
    }
    if (warnings > most_warnings) driver.warn(fmt::format("the batch has {} more warnings", warnings - most_warnings));
    if (batch.log != nullptr) *batch.log = std::move(log);
    return driver.finish();
  });
}

}  // namespace starla::detail
