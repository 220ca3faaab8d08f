#include "starla/matrix.hpp"

#include <future>

#include "drivers/api/agreement.hpp"
#include "drivers/api/exchange.hpp"
#include "drivers/api/operands.hpp"
#include "drivers/io/output.hpp"
#include "graphs/base/entrywise.hpp"
#include "graphs/base/mirror.hpp"

namespace starla {

using namespace detail;

Matrix::Data::~Data() {
  if (unread) return;
  const core::Runtime::Awake awake(*runtime);
  tiles = {};
}

Matrix::Data& Internals::of(const Matrix& matrix) {
  require(matrix.data_ != nullptr, "this matrix has been moved from");
  return *matrix.data_;
}

std::unique_ptr<io::Source> detail::open(const Runtime& runtime, const std::string& input,
                                         const MatrixOptions& options) {
  // The workers sleep on while a file is parsed.
  auto opened = std::async(std::launch::deferred, io::open, input, options.seed);
  opened.wait();
  return call(Internals::of(runtime), [&] {
    std::unique_ptr<io::Source> source;
    core::job().guard([&] { source = opened.get(); });
    core::job().wait();
    const std::array<core::Index, 4> kind{source->shape.rows, source->shape.cols,
                                          static_cast<core::Index>(source->precision), source->sparse_entries ? 1 : 0};
    require_same(Internals::of(runtime), std::as_bytes(std::span(kind)), "the shape or type of " + input);
    if (options.notes != nullptr)
      options.notes->insert(options.notes->end(), source->notes.begin(), source->notes.end());
    return source;
  });
}

Precision detail::precision_for(const io::Source& source, const MatrixOptions& options) {
  const Precision precision = options.precision.value_or(source.precision);
  require(has_imaginary_parts(precision) || !has_imaginary_parts(source.precision),
          "{} is complex, so its precision cannot be {}", source.name, enum_name(precision));
  return precision;
}

Matrix Internals::zeros(const Owner& runtime, core::Shape shape, const MatrixOptions& options, core::Tiling tiling) {
  return call(runtime, [&] {
    io::AnyMatrix tiles = io::with_type(*options.precision, [&]<class T>(T) -> io::AnyMatrix {
      core::require_possible(shape, sizeof(T));
      return core::Matrix<T>(shape, tiling(shape, sizeof(T), options.tile));
    });
    return adopt(runtime, std::move(tiles), options.tile);
  });
}

Matrix Internals::adopt(const Owner& runtime, io::AnyMatrix tiles, std::optional<core::Index> given_tile) {
  Matrix matrix(std::make_unique<Matrix::Data>(runtime, std::move(tiles), "the result", given_tile));
  matrix.data_->location = OperandLocation::of_new_tiles();
  return matrix;
}

Matrix Internals::unread(const Owner& runtime, std::shared_ptr<const io::Source> source, const MatrixOptions& options) {
  const auto none = []<class T>(T) -> io::AnyMatrix { return core::Matrix<T>(); };
  Matrix matrix(std::make_unique<Matrix::Data>(runtime, io::with_type(precision_for(*source, options), none),
                                               source->name, options.tile));
  matrix.data_->unread = std::move(source);
  if (const ConstArrayView* array = matrix.data_->array()) matrix.data_->location = OperandLocation::of(*array);
  return matrix;
}

Matrix Internals::load(const Owner& runtime, const io::Source& source, const MatrixOptions& options,
                       core::Tiling tiling) {
  Operands operands(runtime);
  operands.needs.bytes = core::volume(source.shape.rows, source.shape.cols, io::bytes_of(source.precision));
  return call(operands, [&] {
    Matrix matrix = zeros(runtime, source.shape, {precision_for(source, options), options.tile}, tiling);
    matrix.data_->name = source.name;
    source.fill(matrix.data_->tiles);
    core::job().wait();
    return matrix;
  });
}

Matrix::Matrix(std::unique_ptr<Data> data) : data_(std::move(data)) {}
Matrix::Matrix(Matrix&& other) noexcept = default;
Matrix& Matrix::operator=(Matrix&& other) noexcept = default;
Matrix::~Matrix() = default;

Matrix Matrix::load(const Runtime& runtime, const std::string& input, const MatrixOptions& options) {
  return Internals::load(Internals::of(runtime), *open(runtime, input, options), options);
}

Matrix Matrix::borrow(const Runtime& runtime, const ConstArrayView& array, const MatrixOptions& options) try {
  std::unique_ptr<io::Source> source = io::open_memory(array);
  if (!options.name.empty()) source->name = options.name;
  Matrix matrix = Internals::unread(Internals::of(runtime), std::move(source), options);
  io::require_readable(array, matrix.precision());
  require_same(Internals::of(runtime), array, name_of(matrix));
  return matrix;
} catch (...) {
  rethrow_as_error();
}

Matrix Matrix::copy_of(const Runtime& runtime, const ConstArrayView& array, const MatrixOptions& options) {
  Matrix matrix = borrow(runtime, array, options);
  call(Operands(matrix), [&] { tiles_of(matrix); });
  return matrix;
}

Matrix Matrix::copy_from(const Runtime& runtime, const void* entries, Precision type, std::int64_t rows,
                         std::int64_t cols, const MatrixOptions& options) {
  return copy_of(runtime, io::by_columns(entries, type, {rows, cols}), options);
}

Matrix Matrix::clone() const {
  const Data& data = Internals::of(*this);
  return call(Operands(*this), [&] {
    const auto duplicate = []<class T>(const core::Matrix<T>& original) -> io::AnyMatrix {
      core::Matrix<T> copy(original.shape(), original.tile_size());
      core::copy(original, copy);
      core::job().wait();
      return copy;
    };
    Matrix copy = Internals::adopt(data.runtime, std::visit(duplicate, tiles_of(*this)), data.given_tile);
    copy.data_->name = data.name;
    return copy;
  });
}

static core::Shape stored_shape(const Matrix& matrix) {
  const auto& data = Internals::of(matrix);
  return data.unread ? data.unread->shape : io::shape_of(data.tiles);
}

std::int64_t Matrix::rows() const { return stored_shape(*this).rows; }
std::int64_t Matrix::cols() const { return stored_shape(*this).cols; }
Precision Matrix::precision() const { return io::precision_of(Internals::of(*this).tiles); }

void Matrix::copy_to(void* entries, Precision type) const { copy_to({entries, type, rows(), cols(), 1, rows()}); }

void Matrix::copy_to(const ArrayView& array) const {
  call(Operands(*this, array), [&] {
    io::require_writable(array, {rows(), cols()}, precision());
    io::copy_to_memory(tiles_of(*this), array);
  });
}

void Matrix::save(const std::string& path) const {
  call(Operands(*this), [&] {
    io::Outputs alone;
    alone.save(tiles_of(*this), path);
    alone.commit();
  });
}

Matrix hermitian_from(Uplo triangle, Matrix a) {
  require_square(a);
  call(Operands(a), [&] {
    widen_16_bits(a);
    io::with_arithmetic_type(a.precision(), [&]<class T>(T) {
      const core::Matrix<T>& tiles = tiles_of<T>(a);
      triangle == Uplo::lower ? core::fill_triangle(tiles, core::Part::hermitian) : core::mirror_upper_triangle(tiles);
    });
    core::job().wait();
  });
  return a;
}

}  // namespace starla
