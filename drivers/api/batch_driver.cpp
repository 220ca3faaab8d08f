#include "drivers/api/batch_driver.hpp"

#include <bit>

#include "graphs/batched/factors.hpp"
#include "graphs/batched/route.hpp"

namespace starla::detail {
namespace {

namespace batched = core::batched;
using BatchOperands = std::vector<BatchOperand>;
using core::Index;

ArrayView member_of(const ConstBatch& batch, Index k) {
  const ConstArrayView& a = batch.first;
  auto* const data = static_cast<std::byte*>(const_cast<void*>(a.data)) + k * batch.stride * io::bytes_of(a.precision);
  return {data, a.precision, a.rows, a.cols, a.row_stride, a.col_stride, a.device, a.stream};
}

void validate_operands(const BatchOperands& operands) {
  const Index count = operands.front().batch.count;
  require(count >= 0 && count <= std::numeric_limits<int>::max(), "a batch cannot hold {} matrices", count);
  for (const auto& [name, batch, shape, is_result] : operands) {
    if (!is_given(batch) && (is_result || shape.size() == 0)) continue;
    require(batch.count == count, "the batches hold {} and {} matrices", count, batch.count);
    require(shape_of(batch) == shape, "the arrays for {} are {}x{}, and must be {}x{}", name, batch.first.rows,
            batch.first.cols, shape.rows, shape.cols);
    if (count == 0) continue;
    const Precision precision = batch.first.precision;
    is_result ? io::require_writable(member_of(batch, 0), shape, precision)
              : io::require_readable(batch.first, precision);
    require(!is_result || batch.stride != 0 || count == 1 || shape.size() == 0, "the arrays for {} lie in one place",
            name);
  }
}

/// The bytes from the lowest entry to the highest, as one column.
ConstArrayView extent_of(const ConstBatch& a) {
  const std::array reaches{(a.first.rows - 1) * a.first.row_stride, (a.first.cols - 1) * a.first.col_stride,
                           (a.count - 1) * a.stride};
  ConstBatch lowest{{a.first.data, a.first.precision, 1, 1}, 2, 0};
  for (const Index reach : reaches) lowest.stride += std::min<Index>(reach, 0), lowest.first.rows += std::abs(reach);
  return member_of(lowest, 1);
}

/// The operands as the route takes them, unless the method cannot use them in place.
std::optional<batched::Arrays> arrays_for(const batched::Method& method, const BatchOperands& operands) {
  const ConstBatch& a = operands.front().batch;
  batched::Arrays arrays;
  for (const BatchOperand& operand : operands) {
    const ConstArrayView& first = operand.batch.first;
    const batched::Type declared = method.parameters()[arrays.stacks.size()].type;
    arrays.stacks.emplace_back(
        batched::Layout{a.count, shape_of(operand.batch), first.row_stride, first.col_stride, operand.batch.stride},
        const_cast<void*>(first.data), declared);
    if (first.rows * first.cols == 0) continue;
    const auto overlaps = [&](const BatchOperand& input) {
      return !input.is_result && is_given(input.batch) && io::overlap(extent_of(input.batch), extent_of(operand.batch));
    };
    if (first.device != a.first.device || (operand.is_result && std::ranges::any_of(operands, overlaps)))
      return std::nullopt;
    if (declared == batched::Type::i32) continue;
    const bool is_complex = declared == batched::Type::c64 || declared == batched::Type::c128;
    if (first.precision != working_precision(operand.is_result ? first.precision : a.first.precision) ||
        has_imaginary_parts(first.precision) != is_complex)
      return std::nullopt;
    arrays.stacks.back().type =
        io::with_arithmetic_type(first.precision, []<class T>(T) { return batched::type_of<T>; });
  }
  if (!a.first.device) return arrays;
  arrays.gpu = core::runtime().gpu_with(*a.first.device, "the array");
  std::set<void*> streams;
  for (const BatchOperand& operand : operands) {
    if (operand.batch.first.device && streams.insert(operand.batch.first.stream).second)
      core::runtime().follow(*arrays.gpu, static_cast<CUstream_st*>(operand.batch.first.stream));
  }
  return arrays;
}

void add_method(const std::string& method, Report& report) {
  if (("+" + report.method + "+").find("+" + method + "+") == std::string::npos)
    report.method += (report.method.empty() ? "" : "+") + method;
}

/// Runs the route where it serves, and gives the members that need more.
std::map<Index, batched::Verdict> run_together(Driver& driver, const BatchRoutine& routine,
                                               const BatchOperands& operands) {
  const ConstBatch& a = operands.front().batch;
  const bool is_wanted = a.count > 1 && shape_of(a).size() > 0 && !driver.options().check && !routine.methods.empty();
  const auto arrays = is_wanted ? arrays_for(*routine.methods.front(), operands) : std::nullopt;
  std::map<Index, batched::Verdict> left;
  if (!arrays || !batched::suits(routine.methods, *arrays)) {
    for (Index k = 0; k < a.count; ++k) left[k] = {batched::Verdict::hard};
    return left;
  }
  driver.run(0, [&] {
    const batched::Outcome outcome = batched::run(routine.methods, *arrays);
    for (const char* method : outcome.methods) add_method(method, driver.report());
    for (const auto& [member, verdict] : outcome.findings) left[member] = verdict;
    if (!routine.test) return;
    for (const auto& [member, verdict] : batched::run({routine.test}, {{arrays->stacks.front()}, arrays->gpu}).findings)
      left[member] = verdict;
  });
  return left;
}

}  // namespace

BatchOperand square_input(const ConstBatch& a) {
  require(a.first.rows == a.first.cols, "the matrices are {}x{}, not square", a.first.rows, a.first.cols);
  return batch_input("A", a);
}

BatchOperand integers_of(const char* name, const ConstBatch& a, const std::int32_t* data, Index each, bool is_result) {
  if (!is_given(a)) return {name};
  return {name,
          {{data, Precision::f32, each, 1, 1, each, a.first.device, a.first.stream}, a.count, each},
          {each, 1},
          is_result};
}

ArrayView BatchMember::array(std::size_t place) const { return member_of(operands[place].batch, number); }

std::vector<std::int64_t> BatchMember::integers(std::size_t place) const {
  std::vector<std::int64_t> all;
  for (const float bits : matrix(place).entries<float>()) all.push_back(std::bit_cast<std::int32_t>(bits));
  return all;
}

void BatchMember::write(std::size_t place, const Matrix& result) const {
  if (is_given(operands[place].batch)) result.copy_to(array(place));
}

void BatchMember::write(std::size_t place, const std::vector<std::complex<double>>& column) const {
  const Precision precision = array(place).precision;
  const auto overflows = [&](std::complex<double> value) {
    return precision == Precision::f32 && std::abs(value) > std::numeric_limits<float>::max();
  };
  if (std::ranges::any_of(column, overflows)) throw Error(Error::Kind::numerical, "a value overflows f32");
  const Precision given = has_imaginary_parts(precision) ? Precision::c128 : Precision::f64;
  const ConstArrayView entries{column.data(), given, std::ssize(column), 1, given == Precision::f64 ? 2 : 1};
  write(place, Matrix::copy_of(runtime, entries, {precision}));
}

void BatchMember::write_integers(std::size_t place, const std::vector<std::int64_t>& column) const {
  const std::vector<std::int32_t> narrow(column.begin(), column.end());
  write(place, Matrix::copy_of(runtime, ConstArrayView{narrow.data(), Precision::f32, std::ssize(narrow), 1}));
}

Report run_batch(const Runtime& runtime, const BatchOperands& operands, const Options& options,
                 const BatchOptions& batch, const std::function<BatchRoutine(Precision)>& plan,
                 const std::function<Report(const BatchMember&)>& alone) {
  constexpr Index most_warnings = 10;
  Operands all(runtime);
  all.precision = working_precision(operands.front().batch.first.precision);
  for (const BatchOperand& operand : operands) all.add(member_of(operand.batch, 0));
  return call(all, [&] {
    validate_operands(operands);
    Driver driver(all, options);
    if (std::ranges::none_of(operands,
                             [](auto& own) { return own.is_result && own.batch.count * own.shape.size() > 0; }))
      return driver.finish();
    const BatchRoutine routine = plan(*all.precision);
    Report& report = driver.report();
    BatchLog log;
    Index warnings = 0;
    for (const auto& [member, verdict] : run_together(driver, routine, operands)) {
      const std::string place =
          operands.front().batch.count == 1 ? "" : fmt::format("matrix {} of the batch: ", member + 1);
      const auto warn = [&](const std::string& warning) {
        if (++warnings <= most_warnings) driver.warn(place + warning);
      };
      if (verdict.kind < batched::Verdict::hard) {
        warn(routine.warning.empty() ? batched::warning_for(verdict) : routine.warning);
      } else if (verdict.kind == batched::Verdict::failed && batch.tolerates_failures) {
        log.failures.push_back({member, verdict.pivot});
      } else
        try {
          ++log.alone;
          const Report own = alone({runtime, operands, member});
          add_costs(own, report);
          add_method(own.method, report);
          if (own.check && !(report.check && report.check->ratio >= own.check->ratio)) report.check = own.check;
          std::ranges::for_each(own.warnings, warn);
        } catch (const Error& error) {
          if (!batch.tolerates_failures ||
              (error.kind() != Error::Kind::numerical && error.kind() != Error::Kind::input))
            throw Error(error.kind(), place + error.what());
          log.failures.push_back({member, verdict.pivot});
        }
    }
    if (warnings > most_warnings) driver.warn(fmt::format("the batch has {} more warnings", warnings - most_warnings));
    if (batch.log != nullptr) *batch.log = std::move(log);
    return driver.finish();
  });
}

}  // namespace starla::detail
