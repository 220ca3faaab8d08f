#include "starla/files.hpp"

#include "drivers/api/exchange.hpp"
#include "drivers/api/operands.hpp"
#include "drivers/io/hdf5.hpp"
#include "drivers/io/output.hpp"
#include "starla/names.hpp"

namespace starla {

using namespace detail;

struct MatrixSource::Data {
  Runtime runtime;
  std::shared_ptr<const io::Source> source;
};

MatrixSource::MatrixSource(const Runtime& runtime, const std::string& input, const MatrixOptions& options)
    : data_(std::make_shared<Data>(Data{runtime, open(runtime, input, options)})) {}

bool MatrixSource::is_spelled(const std::string& input) {
  return input.starts_with("gen:") || io::names_a_tensor(input) || io::DatasetName::of(input);
}

Precision MatrixSource::precision() const { return data_->source->precision; }

Matrix MatrixSource::matrix(const MatrixOptions& options) const {
  return Internals::unread(Internals::of(data_->runtime), data_->source, options);
}

std::vector<StoredArray> list_arrays(const Runtime& runtime, const std::string& input, const MatrixOptions& options) {
  if (io::lower_case(input).ends_with(".safetensors") && !io::names_a_tensor(input))
    return Checkpoint(runtime, input).tensors;
  if (const auto name = io::DatasetName::of(input); name && name->dataset.empty())
    return call(Internals::of(runtime), [&] { return io::list_datasets(name->file); });
  const std::unique_ptr<io::Source> source = open(runtime, input, options);
  return {{"", std::string(enum_name(source->precision)), {source->shape.rows, source->shape.cols}}};
}

Checkpoint::Checkpoint(const Runtime& runtime, const std::string& path) {
  const Internals::Owner& owner = Internals::of(runtime);
  io::TensorFile file = call(owner, [&] { return io::TensorFile(path); });
  tensors = std::move(file.tensors);
  matrix = [owner, open = file.open](const std::string& tensor, const MatrixOptions& options) {
    return Internals::unread(owner, call(owner, [&] { return open(tensor); }), options);
  };
}

struct FileGroup::Data {
  Internals::Owner runtime;
  io::Outputs outputs;
};

FileGroup::FileGroup(const Runtime& runtime) : data_(std::make_shared<Data>(Data{Internals::of(runtime)})) {}

void FileGroup::require_matrix_file(const std::string& path) {
  call(data_->runtime, [&] { data_->outputs.require(path, false); });
}

void FileGroup::require_text_file(const std::string& path) {
  call(data_->runtime, [&] { data_->outputs.require(path, true); });
}

void FileGroup::save(const Matrix& matrix, const std::string& path) {
  call(Operands(data_->runtime, matrix), [&] { data_->outputs.save(tiles_of(matrix), path); });
}

void FileGroup::save_text(std::string_view text, const std::string& path) {
  call(data_->runtime, [&] { data_->outputs.save_text(text, path); });
}

void FileGroup::commit() {
  call(data_->runtime, [&] { data_->outputs.commit(); });
}

}  // namespace starla
