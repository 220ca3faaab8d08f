#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "starla/report.hpp"
#include "starla/runtime.hpp"

namespace starla {

/// The 16-bit types are for storage: sums and results are FP32.
enum class Precision { f64, f32, f16, bf16, c128, c64 };

struct MatrixOptions {
  std::optional<Precision> precision = {};  ///< by default the input's own, and FP64 for text, integers and generators
  std::optional<std::int64_t> tile = {};    ///< by default a size that suits the machine
  std::uint64_t seed = 0;                   ///< of a generator
  std::vector<std::string>* notes = nullptr;  ///< is told what the reader of a file skipped or assumed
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

  /// Writes .npy, .mtx, .mtx.gz, .csv, .tsv or .txt, by the extension. After a failure an older file is still whole.
  void save(const std::string& path) const;

 private:
  friend detail::Internals;
  struct Data;

  template <class T> static constexpr Precision precision_of() {
    if constexpr (std::is_same_v<T, double>)
      return Precision::f64;
    else if constexpr (std::is_same_v<T, float>)
      return Precision::f32;
    else if constexpr (std::is_same_v<T, std::complex<double>>)
      return Precision::c128;
    else {
      static_assert(std::is_same_v<T, std::complex<float>>, "entries are float, double or std::complex");
      return Precision::c64;
    }
  }

  explicit Matrix(std::unique_ptr<Data> data);
  static Matrix copy_from(const Runtime& runtime, const void* entries, Precision type, std::int64_t rows,
                          std::int64_t cols, const MatrixOptions& options);
  void copy_to(void* entries, Precision type) const;

  std::unique_ptr<Data> data_;
};

struct MatrixResult {
  Matrix matrix;
  Report report;
};

}  // namespace starla
