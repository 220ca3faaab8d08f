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
  std::optional<int> device = {};  ///< CUDA's number for the GPU on which `cuda` runs; by default the first in use
};

/// exp(−r²/(2·length²)) at the distance r, or with `nu` Matérn's function of that smoothness.
struct Covariance {
  double length = 1;
  std::optional<double> nu = {};     ///< from 0.1 to 100
  std::vector<double> lengths = {};  ///< one for each coordinate, in the place of `length`
  /// Makes it periodic: a difference d of coordinates counts as 2·sin(π·d/period).
  std::optional<double> period = {};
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

  static Operator identity(const Runtime& runtime, std::int64_t order, Precision precision = Precision::f64);
  /// The unitary discrete Fourier transform, in the complex precision that holds this one.
  static Operator fourier(const Runtime& runtime, std::int64_t order, Precision precision = Precision::c128);
  /// Row i of its product is row sources[i] of the vector, counted from 0.
  static Operator permutation(const Runtime& runtime, const std::vector<std::int64_t>& sources,
                              Precision precision = Precision::f64);
  /// These take one row or one column. A Toeplitz matrix has it for its first column, and its conjugate for its first
  /// row.
  static Operator diagonal(const Matrix& entries);
  static Operator toeplitz(const Matrix& column);
  /// U·Vᴴ.
  static Operator low_rank(Matrix u, Matrix v);
  /// The covariances among points, one to a row, or between two sets of them. Entries are computed on demand.
  static Operator kernel(const Matrix& points, const Covariance& covariance);
  static Operator kernel(const Matrix& row_points, const Matrix& column_points, const Covariance& covariance);

  std::int64_t rows() const;
  std::int64_t cols() const;
  Precision precision() const;
  /// For entries, whether ‖A − Aᴴ‖ ≤ 100ε‖A‖, and whether that holds at the scale of each row too.
  bool is_hermitian() const;
  /// Whether its structure proves that. False means that it is not known.
  bool is_positive_definite() const;

  /// Forms the matrix.
  Matrix dense() const;
  Matrix dense(std::optional<std::int64_t> tile) const;
  /// The same, with a report.
  MatrixResult form(std::optional<std::int64_t> tile = {}, const Options& options = {}) const;
  /// Of approximations that its products have made so far.
  std::vector<std::string> warnings() const;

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
