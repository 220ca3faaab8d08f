#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "starla/array.hpp"
#include "starla/report.hpp"
#include "starla/runtime.hpp"

namespace starla {

struct MatrixOptions {
  std::optional<Precision> precision = {};  ///< by default the input's own, and FP64 for text, integers and generators
  std::optional<std::int64_t> tile = {};    ///< by default a size that suits the machine
  std::uint64_t seed = 0;                   ///< of a generator
  std::vector<std::string>* notes = nullptr;  ///< is told what the reader of a file skipped or assumed
  std::string name = {};                      ///< of an array, for messages
};

/// A dense matrix in tiles. Algorithms work in place, so they take it by value: move it in, or clone it.
class Matrix {
 public:
  /// From a Matrix Market, .npy or table file, "FILE.safetensors:TENSOR", or a generator such as "gen:spd:1000".
  static Matrix load(const Runtime& runtime, const std::string& input, const MatrixOptions& options = {});

  /// From rows·cols entries by columns. T is float, double or a std::complex of them.
  template <class T>
  static Matrix copy_of(const Runtime& runtime, const T* entries, std::int64_t rows, std::int64_t cols,
                        const MatrixOptions& options = {}) {
    return copy_from(runtime, entries, precision_of<T>(), rows, cols, options);
  }

  /// From an array in your memory. The copy of one on a GPU stays there while it fits, and so do its results.
  static Matrix copy_of(const Runtime& runtime, const ConstArrayView& array, const MatrixOptions& options = {});
  /// The same, but the array is read only when a function uses the matrix, in one graph with that function's work. This
  /// is the fastest way in. The array must last, unchanged, as long as the matrix. Starla never writes to it.
  static Matrix borrow(const Runtime& runtime, const ConstArrayView& array, const MatrixOptions& options = {});

  Matrix(Matrix&& other) noexcept;
  Matrix& operator=(Matrix&& other) noexcept;
  ~Matrix();
  Matrix clone() const;

  std::int64_t rows() const;
  std::int64_t cols() const;
  Precision precision() const;

  /// The entries by columns, rounded to T, on every rank. A complex matrix needs a complex T.
  template <class T> std::vector<T> entries() const {
    std::vector<T> all(rows() * cols());
    copy_to(all.data(), precision_of<T>());
    return all;
  }

  /// The same into an array of this shape.
  void copy_to(const ArrayView& array) const;

  /// Writes .npy, .mtx, .mtx.gz, .csv, .tsv or .txt, by the extension. After a failure an older file is still whole.
  void save(const std::string& path) const;

 private:
  friend detail::Internals;
  struct Data;

  explicit Matrix(std::unique_ptr<Data> data);
  static Matrix copy_from(const Runtime& runtime, const void* entries, Precision type, std::int64_t rows,
                          std::int64_t cols, const MatrixOptions& options);
  void copy_to(void* entries, Precision type) const;

  std::unique_ptr<Data> data_;
};

/// Functions whose names end in `_into` write their result to an array instead, while they still compute. After an
/// Error its entries are undefined, unless it overlaps an input: such an array is written only once the result is
/// known.
struct MatrixResult {
  Matrix matrix;
  Report report;
};

enum class Uplo { lower, upper };

/// Vouches for one triangle of a square matrix: the other, whatever it holds, becomes its mirror image.
Matrix hermitian_from(Uplo triangle, Matrix a);

}  // namespace starla
