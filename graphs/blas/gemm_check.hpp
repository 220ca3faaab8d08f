#pragma once

#include "codelets/backend/blas.hpp"
#include "graphs/base/vectors.hpp"

namespace starla::core {

/// Judges C := β·C + α·op(A)·B by its products with a few random vectors, in FP64.
template <class T> class GemmCheck {
 public:
  struct Norms {
    long double a, b, c;
  };
  /// The check must be made before C is overwritten.
  GemmCheck(const Product& product, const Matrix<T>& a, const Matrix<T>& b, const Matrix<Arithmetic<T>>& c, Norms norms,
            std::uint64_t seed);

  /// The error over n·ε·(|α|·‖A‖·‖B‖ + |β|·‖C‖), for the inner size n; tall products add up in short runs,
  /// so their n is 32. It can be asked once.
  double of(const Matrix<Arithmetic<T>>& c) const;

 private:
  double scale_, bound_;
  Vectors<Wide<T>> z_, expected_;
};

}  // namespace starla::core
