#pragma once

#include <complex>

#include "starla/operator.hpp"

namespace starla {

struct GemmOptions {
  bool adjoint_a = false;
  std::complex<double> alpha = 1;  ///< real for real matrices, as is beta
  std::complex<double> beta = 1;   ///< with 0, C is not read
  bool adjoint_b = false;
};

/// β·C + α·op(A)·op(B) in the place of C. A and B have one precision, and may be the same matrix.
/// C has that precision too, or FP32 where theirs has 16 bits.
MatrixResult gemm(const Matrix& a, const Matrix& b, Matrix c, const GemmOptions& gemm = {},
                  const Options& options = {});
Report gemm_into(const Matrix& a, const Matrix& b, Matrix c, const ArrayView& result, const GemmOptions& gemm = {},
                 const Options& options = {});

/// α·op(A)·op(B).
MatrixResult gemm(const Matrix& a, const Matrix& b, const GemmOptions& gemm = {}, const Options& options = {});
Report gemm_into(const Matrix& a, const Matrix& b, const ArrayView& result, const GemmOptions& gemm = {},
                 const Options& options = {});

/// The same two for an operator, which is not formed. Their check needs its products with the adjoint too.
MatrixResult gemm(const Operator& a, const Matrix& b, Matrix c, const GemmOptions& gemm = {},
                  const Options& options = {});
MatrixResult gemm(const Operator& a, const Matrix& b, const GemmOptions& gemm = {}, const Options& options = {});

struct HerkOptions {
  bool adjoint_a = false;
  double alpha = 1, beta = 1;  ///< with β = 0, C is not read
};

/// β·C + α·op(A)·op(A)ᴴ, in half the flops of gemm(). C must be Hermitian, and both triangles of the result are set.
MatrixResult herk(const Matrix& a, std::optional<Matrix> c = {}, const HerkOptions& herk = {},
                  const Options& options = {});
Report herk_into(const Matrix& a, std::optional<Matrix> c, const ArrayView& result, const HerkOptions& herk = {},
                 const Options& options = {});

}  // namespace starla
