#include "drivers/cli/batch_run.hpp"

#include <fmt/format.h>

#include <numeric>

namespace starla::cli {
namespace {

Arguments without_inputs(Arguments arguments) {
  for (const Output& output : arguments.outputs) {
    if (!output.path.ends_with(".npy")) refuse(fmt::format("{}: the results of a batch need a .npy file", output.path));
  }
  arguments.inputs.clear();
  return arguments;
}

/// The extents to which both may broadcast.
NdArray::Extents widest(NdArray::Extents a, NdArray::Extents b) {
  if (a.size() < b.size()) std::swap(a, b);
  std::transform(b.rbegin(), b.rend(), a.rbegin(), a.rbegin(), [](auto x, auto y) { return y == 1 ? x : y; });
  return a;
}

template <class R> void conjugate_parts(const Batch& a) {
  auto* const parts = static_cast<R*>(a.first.data);
  for (std::int64_t k = 0; k < (a.stride == 0 ? 1 : a.count) * a.first.rows * a.first.cols; ++k) parts[2 * k + 1] *= -1;
}

}  // namespace

bool has_batch(const Arguments& arguments) {
  return std::ranges::any_of(arguments.inputs, NdArray::is_batch_file) ||
         std::ranges::any_of(arguments.lets,
                             [](const auto& binding) { return NdArray::is_batch_file(binding.second); });
}

void refuse_for_batch(bool is_given, const char* option) {
  if (is_given) refuse(fmt::format("{} is for a single matrix, and this is a batch", option));
}

BatchRun::BatchRun(const Arguments& arguments, const std::vector<std::string>& inputs)
    : arguments_(without_inputs(arguments)), run_(arguments_) {
  MatrixOptions reading = arguments.matrix;
  reading.notes = &notes_;
  for (const std::string& input : inputs) arrays_.push_back(NdArray::load(runtime(), input, reading));
  reading.precision = promoted_precision(arrays_.front().precision(), arrays_.back().precision());
  reading.notes = nullptr;
  leading_ = widest(arrays_.front().leading(), arrays_.back().leading());
  for (NdArray& array : arrays_) {
    if (array.precision() != reading.precision) array = NdArray::load(runtime(), inputs[inputs_.size()], reading);
    if (array.leading() != leading_ && !array.leading().empty()) array = array.broadcast(leading_);
    Batch& batch = inputs_.emplace_back(array.batch());
    if (array.leading().empty())
      batch = {batch.first, std::reduce(leading_.begin(), leading_.end(), std::int64_t{1}, std::multiplies()), 0};
  }
}

BatchOptions BatchRun::hermitian() {
  Batch& a = inputs_[0];
  if (arguments_.triangle == Uplo::upper) {
    a.first = a.first.transposed();
    if (a.first.precision == Precision::c64) conjugate_parts<float>(a);
    if (a.first.precision == Precision::c128) conjugate_parts<double>(a);
  }
  return {.reads_one_triangle = arguments_.triangle.has_value()};
}

Batch BatchRun::add_result(std::int64_t rows, std::int64_t cols, Precision precision, const std::string& path,
                           bool is_vector) {
  NdArray::Extents extents = leading_;
  extents.insert(extents.end(), {rows, cols});
  return results_.emplace_back(Result{{extents, precision}, path, is_vector}).array.batch();
}

Batch BatchRun::matrices(std::int64_t rows, std::int64_t cols, const std::string& path) {
  return add_result(rows, cols, inputs_[0].first.precision, path, false);
}

Batch BatchRun::solutions(const std::string& path) {
  return add_result(cols(), inputs_[1].first.cols, inputs_[0].first.precision, path, arrays_[1].extents().size() == 1);
}

Batch BatchRun::reals(std::int64_t size, const std::string& path) {
  const bool is_wide = promoted_precision(inputs_[0].first.precision, Precision::c64) == Precision::c128;
  return add_result(size, 1, is_wide ? Precision::f64 : Precision::f32, path, true);
}

void BatchRun::save_indices(const std::vector<std::int32_t>& indices, std::int64_t each, const std::string& path) {
  std::ranges::copy(indices, static_cast<double*>(add_result(each, 1, Precision::f64, path, true).first.data));
}

void BatchRun::finish(const Json& keys) {
  for (auto& [array, path, is_vector] : results_) {
    if (!run_.should_write(path)) continue;
    const NdArray::Extents extents(array.extents().begin(), array.extents().end() - (is_vector ? 1 : 0));
    run_.save_text(std::move(array).reshaped(extents).npy(), path);
  }
  for (const std::string& note : notes_) run_.warn(note);
  Json all = {
      {"shape", {rows(), cols()}}, {"batch_shape", leading_}, {"precision", enum_name(inputs_[0].first.precision)}};
  all.update(keys);
  run_.finish(all);
}

std::vector<double> values_of(const Batch& reals) {
  const auto all = [&](const auto* first) { return std::vector<double>(first, first + reals.count * reals.stride); };
  return reals.first.precision == Precision::f64 ? all(static_cast<double*>(reals.first.data))
                                                 : all(static_cast<float*>(reals.first.data));
}

}  // namespace starla::cli
