#include "starla/matrix.hpp"

#include <fmt/format.h>

#include <future>

#include "drivers/api/internals.hpp"
#include "drivers/io/memory_array.hpp"
#include "drivers/io/output.hpp"
#include "graphs/entrywise.hpp"
#include "tasks/room.hpp"

namespace starla {

using detail::Internals;

Matrix::Data::~Data() {
  const core::Runtime::Awake awake(*runtime);
  tiles = {};
}

Matrix::Data& Internals::of(const Matrix& matrix) {
  if (!matrix.data_) throw Error(Error::Kind::input, "this matrix has been moved from");
  return *matrix.data_;
}

std::unique_ptr<io::Source> detail::open(const Runtime& runtime, const std::string& input,
                                         const MatrixOptions& options) {
  // The workers sleep on while a file is parsed.
  auto opened = std::async(std::launch::deferred, io::open, input, options.seed);
  opened.wait();
  return call(Internals::of(runtime), [&] {
    std::unique_ptr<io::Source> source;
    core::runtime().guard([&] { source = opened.get(); });
    core::runtime().wait();
    if (options.notes != nullptr)
      options.notes->insert(options.notes->end(), source->notes.begin(), source->notes.end());
    return source;
  });
}

Precision detail::precision_for(const io::Source& source, const MatrixOptions& options) {
  const Precision precision = options.precision.value_or(source.precision);
  if (io::is_complex(precision) || !io::is_complex(source.precision)) return precision;
  throw Error(Error::Kind::input,
              fmt::format("{} is complex, so its precision cannot be {}", source.name, io::name_of(precision)));
}

Matrix Internals::zeros(const Owner& runtime, core::Shape shape, const MatrixOptions& options, core::Tiling tiling) {
  return call(runtime, [&] {
    io::AnyMatrix tiles = io::with_type(*options.precision, [&]<class T>(T) -> io::AnyMatrix {
      core::require_possible(shape, sizeof(T));
      return core::Matrix<T>(shape, tiling(shape, sizeof(T), options.tile));
    });
    return Matrix(std::make_unique<Matrix::Data>(runtime, std::move(tiles), "the result", options.tile));
  });
}

Matrix Internals::load(const Owner& runtime, const io::Source& source, const MatrixOptions& options,
                       core::Tiling tiling) {
  return call(runtime, [&] {
    Matrix matrix = zeros(runtime, source.shape, {precision_for(source, options), options.tile}, tiling);
    matrix.data_->name = source.name;
    source.fill(matrix.data_->tiles);
    core::runtime().wait();
    return matrix;
  });
}

Matrix::Matrix(std::unique_ptr<Data> data) : data_(std::move(data)) {}
Matrix::Matrix(Matrix&& other) noexcept = default;
Matrix& Matrix::operator=(Matrix&& other) noexcept = default;
Matrix::~Matrix() = default;

Matrix Matrix::load(const Runtime& runtime, const std::string& input, const MatrixOptions& options) {
  return Internals::load(Internals::of(runtime), *detail::open(runtime, input, options), options);
}

Matrix Matrix::copy_from(const Runtime& runtime, const void* entries, Precision type, std::int64_t rows,
                         std::int64_t cols, const MatrixOptions& options) {
  if (entries == nullptr && rows > 0 && cols > 0) throw Error(Error::Kind::input, "the entries are a null pointer");
  return Internals::load(Internals::of(runtime), *io::open_memory({entries, type, {rows, cols}}), options);
}

Matrix Matrix::clone() const {
  const Data& data = Internals::of(*this);
  return detail::call(data.runtime, [&] {
    const auto duplicate = []<class T>(const core::Matrix<T>& original) -> io::AnyMatrix {
      core::Matrix<T> twin(original.shape(), original.tile_size());
      core::copy(original, twin);
      core::runtime().wait();
      return twin;
    };
    return Matrix(std::make_unique<Data>(data.runtime, std::visit(duplicate, data.tiles), data.name, data.given_tile));
  });
}

std::int64_t Matrix::rows() const { return io::shape_of(Internals::of(*this).tiles).rows; }
std::int64_t Matrix::cols() const { return io::shape_of(Internals::of(*this).tiles).cols; }
Precision Matrix::precision() const { return io::precision_of(Internals::of(*this).tiles); }

void Matrix::copy_to(void* entries, Precision type) const {
  if (io::is_complex(precision()) && !io::is_complex(type)) {
    throw Error(Error::Kind::input, "the entries of a complex matrix need a complex type");
  }
  detail::call(data_->runtime, [&] { io::copy_to_memory(data_->tiles, {entries, type, {rows(), cols()}}); });
}

void Matrix::save(const std::string& path) const {
  detail::call(Internals::of(*this).runtime, [&] { io::save(data_->tiles, path); });
}

}  // namespace starla
