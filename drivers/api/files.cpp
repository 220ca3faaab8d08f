#include "starla/files.hpp"

#include "drivers/api/internals.hpp"
#include "drivers/io/output.hpp"

namespace starla {

using detail::Internals;

struct MatrixSource::Data {
  Runtime runtime;
  std::shared_ptr<const io::Source> source;
};

MatrixSource::MatrixSource(const Runtime& runtime, const std::string& input, const MatrixOptions& options)
    : data_(std::make_shared<Data>(Data{runtime, detail::open(runtime, input, options)})) {}

bool MatrixSource::is_spelled(const std::string& input) {
  return input.starts_with("gen:") || io::names_a_tensor(input);
}

Precision MatrixSource::precision() const { return data_->source->precision; }

Matrix MatrixSource::matrix(const MatrixOptions& options) const {
  return Internals::unread(Internals::of(data_->runtime), data_->source, options);
}

void require_matrix_file(const Runtime& runtime, const std::string& path) {
  detail::call(Internals::of(runtime), [&] { io::require_writable(path); });
}

void save_text_file(const Runtime& runtime, std::optional<std::string_view> text, const std::string& path) {
  detail::call(Internals::of(runtime), [&] { io::save_text(text, path); });
}

}  // namespace starla
