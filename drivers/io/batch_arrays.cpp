#include "drivers/io/batch_arrays.hpp"

#include <fmt/format.h>

#include <bit>
#include <set>

#include "codelets/backend/gpu_driver.hpp"
#include "drivers/io/memory_array.hpp"
#include "tasks/job.hpp"

namespace starla::io {
namespace {

namespace batched = core::batched;

template <class... Values> [[noreturn]] void refuse_batch(fmt::format_string<Values...> message, Values&&... values) {
  throw Error(Error::Kind::input, fmt::format(message, std::forward<Values>(values)...));
}

/// The entries from the lowest address to the highest, as one column.
ConstArrayView extent_of(const ConstBatch& a) {
  ConstBatch extent{{a.first.data, a.first.precision, 1, 1}};
  for (const Index reach :
       {(a.first.rows - 1) * a.first.row_stride, (a.first.cols - 1) * a.first.col_stride, (a.count - 1) * a.stride}) {
    extent.stride += std::min<Index>(reach, 0);
    extent.first.rows += std::abs(reach);
  }
  return member_of(extent, 1);
}

bool overlaps_an_input(const ConstBatch& result, const BatchOperands& operands) {
  return std::ranges::any_of(operands, [&](const BatchOperand& input) {
    return !input.is_result && input.shape.size() > 0 && overlap(extent_of(input.batch), extent_of(result));
  });
}

/// A method converts between two precisions, but not from 16 bits, and not between real and complex numbers. The inputs
/// must agree, as they must for a single matrix.
std::optional<batched::Type> type_for(batched::Type declared, const BatchOperand& operand, Precision of_a) {
  if (declared == batched::Type::i32 || shape_of(operand.batch).size() == 0) return declared;
  const Precision own = operand.batch.first.precision;
  const bool is_complex = declared == batched::Type::c64 || declared == batched::Type::c128;
  if (own != working_precision(operand.is_result ? own : of_a) || has_imaginary_parts(own) != is_complex)
    return std::nullopt;
  return with_arithmetic_type(own, []<class T>(T) { return batched::type_of<T>; });
}

}  // namespace

ArrayView member_of(const ConstBatch& batch, Index k) {
  const ConstArrayView& a = batch.first;
  auto* const data = static_cast<std::byte*>(const_cast<void*>(a.data)) + k * batch.stride * bytes_of(a.precision);
  return {data, a.precision, a.rows, a.cols, a.row_stride, a.col_stride, a.device, a.stream};
}

BatchOperand square_input(const ConstBatch& a) {
  if (a.first.rows != a.first.cols) refuse_batch("the matrices are {}x{}, not square", a.first.rows, a.first.cols);
  return any_input(a);
}

BatchOperand integers_of(const char* name, const ConstBatch& a, const std::int32_t* data, Index each, bool is_result) {
  if (!is_given(a)) return {name};
  const ConstArrayView first{data, Precision::f32, each, 1, 1, each, a.first.device, a.first.stream};
  return {name, {first, a.count, each}, {each, 1}, is_result};
}

void require_usable(const BatchOperands& operands) {
  const Index count = operands.front().batch.count;
  if (count < 0 || count > std::numeric_limits<int>::max()) refuse_batch("a batch cannot hold {} matrices", count);
  for (const auto& [name, batch, shape, is_result] : operands) {
    if (!is_given(batch) && (is_result || shape.size() == 0)) continue;
    if (batch.count != count) refuse_batch("the batches hold {} and {} matrices", count, batch.count);
    if (shape_of(batch) != shape) {
      refuse_batch("the arrays for {} are {}x{}, and must be {}x{}", name, batch.first.rows, batch.first.cols,
                   shape.rows, shape.cols);
    }
    if (count == 0 || shape.size() == 0) continue;
    if (is_result && count > 1 && batch.stride == 0) refuse_batch("the arrays for {} all lie in one place", name);
    const Precision precision = batch.first.precision;
    is_result ? require_writable(member_of(batch, 0), shape, precision) : require_readable(batch.first, precision);
  }
}

std::optional<batched::Arrays> arrays_for(const batched::Method& method, const BatchOperands& operands) {
  const ConstBatch& a = operands.front().batch;
  batched::Arrays arrays;
  std::set<void*> streams;
  for (const BatchOperand& operand : operands) {
    const ConstArrayView& first = operand.batch.first;
    const batched::Layout layout{a.count, shape_of(operand.batch), first.row_stride, first.col_stride,
                                 operand.batch.stride};
    const auto type = type_for(method.parameters()[arrays.stacks.size()].type, operand, a.first.precision);
    if (!type) return std::nullopt;
    arrays.stacks.emplace_back(layout, const_cast<void*>(first.data), *type);
    if (layout.entries() == 0) continue;
    if (first.device != a.first.device || (operand.is_result && overlaps_an_input(operand.batch, operands)))
      return std::nullopt;
    streams.insert(first.stream);
  }
  if (!a.first.device) return arrays;
  arrays.gpu = core::job().gpu_with(*a.first.device, "the array");
  for (void* const stream : streams) core::job().follow(*arrays.gpu, static_cast<CUstream_st*>(stream));
  return arrays;
}

std::vector<std::int64_t> BatchMember::integers(std::size_t place) const {
  std::vector<std::int64_t> all;
  for (const float bits : matrix(place).entries<float>()) all.push_back(std::bit_cast<std::int32_t>(bits));
  return all;
}

void BatchMember::write(std::size_t place, const Matrix& result) const {
  if (is_given(operands[place].batch)) result.copy_to(array(place));
}

void BatchMember::write(std::size_t place, const std::vector<double>& column) const {
  const Precision precision = array(place).precision;
  const auto overflows = [](double value) {
    return std::isfinite(value) && std::abs(value) > std::numeric_limits<float>::max();
  };
  if (precision == Precision::f32 && std::ranges::any_of(column, overflows))
    throw Error(Error::Kind::numerical, "a value overflows f32");
  write(place, Matrix::copy_of(runtime, column.data(), std::ssize(column), 1, {precision}));
}

void BatchMember::write_sign(std::size_t place, std::complex<double> sign) const {
  const Precision precision = array(place).precision;
  if (!has_imaginary_parts(precision)) return write(place, std::vector{sign.real()});
  write(place, Matrix::copy_of(runtime, &sign, 1, 1, {precision}));
}

void BatchMember::write_integers(std::size_t place, const std::vector<std::int64_t>& column) const {
  const std::vector<std::int32_t> narrow(column.begin(), column.end());
  write(place, Matrix::copy_of(runtime, ConstArrayView{narrow.data(), Precision::f32, std::ssize(narrow), 1}));
}

DeterminantTable::DeterminantTable(const ConstBatch& a) : a_(a) {
  const Index numbers = 2 * std::max<Index>(a.count, 1);
  if (const std::optional<int> device = a.first.device) {
    void* const memory = core::gpu_driver::allocate(*device, numbers * bytes_of(Precision::c128));
    if (memory == nullptr) throw Error(Error::Kind::resources, "the GPU has no memory left for the determinants");
    memory_.reset(memory, std::bind_front(core::gpu_driver::release, *device));
  } else {
    memory_ = std::make_shared<std::complex<double>[]>(numbers);
  }
}

Batch DeterminantTable::signs() const {
  const bool is_complex = has_imaginary_parts(a_.first.precision);
  return {{memory_.get(), is_complex ? Precision::c128 : Precision::f64, 1, 1, 1, 1, a_.first.device},
          a_.count,
          is_complex ? 2 : 4};
}

Batch DeterminantTable::logarithms() const {
  return {{static_cast<double*>(memory_.get()) + 2, Precision::f64, 1, 1, 1, 1, a_.first.device}, a_.count, 4};
}

BatchDeterminants DeterminantTable::read(const Runtime& runtime, Report report) const {
  const auto column_of = [&](Batch all) {
    all.first.rows = all.count, all.first.row_stride = all.stride;
    return Matrix::borrow(runtime, all.first);
  };
  return {column_of(signs()).entries<std::complex<double>>(), column_of(logarithms()).entries<double>(),
          std::move(report)};
}

}  // namespace starla::io
