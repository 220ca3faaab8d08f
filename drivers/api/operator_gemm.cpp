#include "drivers/api/operator_internals.hpp"
#include "graphs/functions/product_check.hpp"
#include "starla/algebra.hpp"
#include "starla/gemm.hpp"

namespace starla {

using namespace detail;

MatrixResult gemm(const Operator& a, const Matrix& b, const GemmOptions& gemm, const Options& options) {
  if (gemm.adjoint_b)
    return starla::gemm(a, adjoint(Operator(b.clone())).dense(), {gemm.adjoint_a, gemm.alpha}, options);
  return call(Operands(a, b), [&] {
    const Operator left = gemm.alpha * (gemm.adjoint_a ? adjoint(a) : a);
    Options unchecked = options;
    unchecked.check = false;
    MatrixResult result = left.apply(b, unchecked);
    if (!options.check) return result;
    result.report.check = Check{call(left, [&]<class T>(const core::OperatorPtr<T>& typed) {
      return core::product_ratio(*typed, tiles_of<T>(b), tiles_of<T>(result.matrix), result.report.error_estimate,
                                 options.seed);
    })};
    return result;
  });
}

MatrixResult gemm(const Operator& a, const Matrix& b, Matrix c, const GemmOptions& gemm, const Options& options) {
  return call(Operands(a, b, c), [&] {
    MatrixResult result = starla::gemm(a, b, gemm, options);
    const Operator product(std::move(result.matrix));
    const bool is_read = gemm.beta != 0.0 || c.rows() != product.rows() || c.cols() != product.cols();
    result.matrix = (is_read ? product + gemm.beta * Operator(std::move(c)) : product).dense();
    return result;
  });
}

}  // namespace starla
