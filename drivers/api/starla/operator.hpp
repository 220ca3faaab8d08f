#pragma once

#include <functional>

#include "starla/matrix.hpp"

namespace starla {

/// One call of an operator of your own: it sets y to A·x, or to Aᴴ·x.
template <class T> struct Multiplication {
  const T* x;
  T* y;
  std::int64_t count;     ///< of vectors
  std::int64_t x_stride;  ///< entries from one vector to the next
  std::int64_t y_stride;
  bool adjoint;
  void* stream;  ///< for `cuda`, the cudaStream_t on which to queue the work
};

/// The products of an operator of your own. One of the functions is enough.
///
/// They run in tasks on the first rank, one call at a time, and must not call Starla. What they throw becomes an Error.
template <class T> struct Products {
  std::function<void(const Multiplication<T>&)> cpu = {};
  std::function<void(const Multiplication<T>&)> cuda = {};  ///< gets GPU pointers, and returns without waiting
  bool hermitian = false;
};

/// A matrix that is used only through its products with vectors. It never changes, and copies share it.
/// One with 16-bit entries is held in FP32.
class Operator {
 public:
  /// As Matrix::load, but a coordinate file, a grid and a graph stay sparse.
  static Operator load(const Runtime& runtime, const std::string& input, const MatrixOptions& options = {});

  explicit Operator(Matrix dense);

  /// From compressed rows, counted from 0: row i has the entries row_starts[i] to row_starts[i + 1] − 1, in any
  /// order. Those in one place are added up. T is float, double or a std::complex of them.
  template <class T>
  static Operator sparse(const Runtime& runtime, std::int64_t rows, std::int64_t cols, const std::int64_t* row_starts,
                         const std::int64_t* columns, const T* values, const MatrixOptions& options = {});

  template <class T>
  static Operator of(const Runtime& runtime, std::int64_t rows, std::int64_t cols, Products<T> products);

  std::int64_t rows() const;
  std::int64_t cols() const;
  Precision precision() const;
  /// For entries, whether ‖A − Aᴴ‖ ≤ 100ε‖A‖.
  bool is_hermitian() const;

  /// A·X and Aᴴ·X, for X of the same precision.
  MatrixResult apply(const Matrix& x, const Options& options = {}) const;
  MatrixResult apply_adjoint(const Matrix& x, const Options& options = {}) const;

 private:
  friend detail::Internals;
  struct Data;

  explicit Operator(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

  std::shared_ptr<const Data> data_;
};

}  // namespace starla
