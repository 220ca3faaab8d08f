#include "starla/gemm.hpp"

#include <fmt/format.h>

#include "drivers/api/job.hpp"
#include "graphs/gemm.hpp"
#include "graphs/gemm_check.hpp"
#include "graphs/survey.hpp"

namespace starla {
namespace {

using detail::Internals;

/// The shape of op(A)·B.
core::Shape product_shape(const Matrix& a, const Matrix& b, bool adjoint_a) {
  const auto [rows, inner] = core::Shape{a.rows(), a.cols()}.under(adjoint_a ? core::Op::adjoint : core::Op::none);
  if (inner != b.rows()) {
    throw Error(Error::Kind::input,
                fmt::format("A is {}x{} and B is {}x{}, but B needs as many rows as A has {}", a.rows(), a.cols(),
                            b.rows(), b.cols(), adjoint_a ? "rows" : "columns"));
  }
  if (a.precision() != b.precision()) {
    throw Error(Error::Kind::input, fmt::format("A is {} and B is {}, but they need the same precision",
                                                io::name_of(a.precision()), io::name_of(b.precision())));
  }
  return {rows, b.cols()};
}

template <class T> long double finite_norm(const Matrix& matrix) {
  const core::Findings entries = core::survey(detail::tiles_of<T>(matrix));
  detail::require_finite(entries, Internals::of(matrix).name, matrix.precision());
  return entries.squares.root();
}

template <class T>
Report compute(const Matrix& a, const Matrix& b, const Matrix& c, const GemmOptions& gemm, const Options& options) {
  using Sum = core::Arithmetic<T>;
  const core::Matrix<T>& left = detail::tiles_of<T>(a);
  const core::Matrix<T>& right = detail::tiles_of<T>(b);
  const core::Matrix<Sum>& result = detail::tiles_of<Sum>(c);
  std::vector<std::string> warnings;
  const core::Product product{.op_a = gemm.adjoint_a ? core::Op::adjoint : core::Op::none,
                              .alpha = detail::scalar_for("alpha", gemm.alpha, a.precision()),
                              .beta = detail::scalar_for("beta", gemm.beta, a.precision()),
                              .math = detail::math_for(options, a.precision(), warnings)};
  core::require_room({left.tile_bytes() + right.tile_bytes() + result.tile_bytes()});
  const long double norm_a = finite_norm<T>(a);
  const long double norm_b = &a == &b ? norm_a : finite_norm<T>(b);
  const long double norm_c = product.beta == 0 ? 0 : finite_norm<Sum>(c);
  std::optional<core::GemmCheck<T>> check;
  if (options.check)
    check.emplace(product, left, right, result, typename core::GemmCheck<T>::Norms{norm_a, norm_b, norm_c},
                  options.seed);

  detail::Operands operands;
  operands.input(left).input(right).output(result);
  if (product.beta != 0) operands.input(result);
  const double flops = core::arithmetic_cost<T>(core::volume(c.rows(), c.cols(), b.rows())).flops;
  Report report = operands.run(core::is_tall_skinny(product.op_a, result.shape(), b.rows()) ? "tall-skinny" : "tiled",
                               options, flops, [&] { core::gemm(product, left, right, result); });
  report.warnings.insert(report.warnings.end(), warnings.begin(), warnings.end());
  detail::require_no_overflow(core::survey(result), "product", c.precision());
  if (check) report.check = Check{check->of(result)};
  return report;
}

}  // namespace

MatrixResult gemm(const Matrix& a, const Matrix& b, Matrix c, const GemmOptions& gemm, const Options& options) {
  const auto [rows, cols] = product_shape(a, b, gemm.adjoint_a);
  if (c.rows() != rows || c.cols() != cols) {
    throw Error(Error::Kind::input, fmt::format("the product is {}x{} and C is {}x{}, but they need the same shape",
                                                rows, cols, c.rows(), c.cols()));
  }
  if (io::arithmetic_of(c.precision()) != io::arithmetic_of(a.precision())) {
    throw Error(Error::Kind::input,
                fmt::format("the product is {} and C is {}, but they need the same precision",
                            io::name_of(io::arithmetic_of(a.precision())), io::name_of(c.precision())));
  }
  Report report = detail::call(Internals::of(a).runtime, [&] {
    detail::widen_16_bits(c);
    return io::with_type(a.precision(), [&]<class T>(T) { return compute<T>(a, b, c, gemm, options); });
  });
  return {std::move(c), std::move(report)};
}

MatrixResult gemm(const Matrix& a, const Matrix& b, const GemmOptions& gemm, const Options& options) {
  const auto& data = Internals::of(a);
  Matrix c = Internals::zeros(data.runtime, product_shape(a, b, gemm.adjoint_a),
                              {io::arithmetic_of(a.precision()), data.given_tile});
  return starla::gemm(a, b, std::move(c), {gemm.adjoint_a, gemm.alpha, 0}, options);
}

}  // namespace starla
