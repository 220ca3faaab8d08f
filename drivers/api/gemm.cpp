#include "starla/gemm.hpp"

#include "drivers/api/driver.hpp"
#include "graphs/base/hermitian.hpp"
#include "graphs/blas/gemm.hpp"
#include "graphs/blas/gemm_underflow.hpp"

namespace starla {
namespace {

using namespace detail;

struct Request : GemmOptions {
  bool is_herk = false;  ///< B is then A, and the result is Hermitian

  core::Op op_a() const { return adjoint_a ? core::Op::adjoint : core::Op::none; }
  core::Op op_b() const { return adjoint_b ? core::Op::adjoint : core::Op::none; }
};

Request request_for(const HerkOptions& herk) {
  return {{herk.adjoint_a, herk.alpha, herk.beta, !herk.adjoint_a}, true};
}
Request without_c(const Request& gemm) { return {{gemm.adjoint_a, gemm.alpha, 0, gemm.adjoint_b}, gemm.is_herk}; }

/// Throws unless A and B can be multiplied, and gives the shape of op(A)·op(B).
core::Shape product_shape(const Matrix& a, const Matrix& b, const Request& gemm) {
  const core::Shape left = shape_of(a).under(gemm.op_a()), right = shape_of(b).under(gemm.op_b());
  require(left.cols == right.rows, "A is {}x{} and B is {}x{}, but B needs as many {} as A has {}", a.rows(), a.cols(),
          b.rows(), b.cols(), gemm.adjoint_b ? "columns" : "rows", gemm.adjoint_a ? "rows" : "columns");
  require(a.precision() == b.precision(), "A is {} and B is {}, but they need the same precision",
          enum_name(a.precision()), enum_name(b.precision()));
  return {left.rows, right.cols};
}

core::Index tile_bytes(const Matrix& a) {
  const core::Index size = tile_size_for(a, core::product_tiling);
  return std::min(size, a.rows()) * std::min(size, a.cols()) * io::bytes_of(a.precision());
}

/// Whether a matrix that is stored by rows may stand for its transpose, with the opposite op.
bool may_transpose(const Matrix& a, const Matrix& b, const Request& gemm, const Options& options) {
  return !has_imaginary_parts(a.precision()) && !options.check &&
         !core::is_tall_skinny({gemm.op_a(), gemm.op_b()}, product_shape(a, b, gemm), b.rows());
}

/// The product goes to the tiles of C. If the delivery is transposed, they take op(B)ᵀ·op(A)ᵀ.
template <class T>
Report multiply_as(Driver& driver, const Matrix& a, const Matrix& b, const Matrix& c, const Delivery& delivery,
                   const Request& gemm) {
  const Options& options = driver.options();
  core::Product product{.alpha = scalar_for("alpha", gemm.alpha, a.precision()),
                        .beta = scalar_for("beta", gemm.beta, a.precision())};
  core::require_room({tile_bytes(a) + tile_bytes(b) + tile_bytes(c)});
  const Input first = take_in_place<T>(a, core::product_tiling, may_transpose(a, b, gemm, options));
  const Input second = &a == &b ? first : take_in_place<T>(b, core::product_tiling, may_transpose(a, b, gemm, options));
  const core::Op op_a = first.is_transposed ? opposite(gemm.op_a()) : gemm.op_a();
  const core::Op op_b = second.is_transposed ? opposite(gemm.op_b()) : gemm.op_b();
  std::tie(product.op_a, product.op_b) =
      delivery.is_transposed ? std::pair(opposite(op_b), opposite(op_a)) : std::pair(op_a, op_b);
  const bool reads_c = product.beta != 0;
  const core::Intake intake = reads_c && gemm.is_herk ? core::Intake::pairs : core::Intake::entries;
  const Input addend = reads_c || Internals::of(c).unread ? take_in(c, tile_size_for(c, core::product_tiling), intake)
                                                          : Input{tiles_of(c)};
  keep(c, addend);
  const core::Matrix<T>& left = (delivery.is_transposed ? second : first).as<T>();
  const core::Matrix<T>& right = (delivery.is_transposed ? first : second).as<T>();
  const core::Matrix<core::Arithmetic<T>>& result = addend.as<core::Arithmetic<T>>();

  const auto validate = [&] {
    const typename core::GemmCheck<T>::Norms norms{first.finite_norm(), second.finite_norm(),
                                                   reads_c ? addend.finite_norm() : 0};
    if (intake == core::Intake::pairs && !core::is_nearly_hermitian<core::Arithmetic<T>>(addend.validate()))
      throw std::invalid_argument(not_hermitian(name_of(c), c.precision(), addend.validate().gaps));
    if (const char* cause = core::cause_of_underflow<T>(product, norms, result.shape())) {
      throw core::NumericalError(
          fmt::format("{} underflows {}; scale the inputs, or use a wider precision", cause, enum_name(c.precision())));
    }
    return norms;
  };
  std::optional<core::GemmCheck<T>> check;
  if (options.check) {
    core::job().wait();
    check.emplace(product, left, right, result, validate(), options.seed);
  } else {
    driver.validate(validate, first.is_arriving || second.is_arriving);
  }

  driver.input(left).input(right).result(result, delivery);
  if (reads_c) driver.input(result);
  const core::Index inner = shape_of(b).under(gemm.op_b()).rows;
  const bool is_tall = core::is_tall_skinny(product, result.shape(), inner);
  driver.method(is_tall ? "tall-skinny" : "tiled");
  driver.run(core::volume(c.rows(), c.cols(), inner) / (gemm.is_herk ? 2 : 1), [&] {
    gemm.is_herk ? core::hermitian_product(product, left, result) : core::gemm(product, left, right, result);
  });
  if (!is_tall && driver.report().cuda_tasks == 1 && driver.report().math == Math::strict &&
      !Internals::of(a).given_tile)
    driver.vendor_method("gemm-cublas");
  return driver.finish([&] { return check->of(result); });
}

MatrixResult multiply(Driver& driver, const Matrix& a, const Matrix& b, Matrix c, const Destination& to,
                      const Request& gemm, bool is_transposed = false) {
  widen_16_bits(c);
  const Delivery delivery{.name = "product", .to = to, .is_transposed = is_transposed};
  Report report =
      io::with_type(a.precision(), [&]<class T>(T) { return multiply_as<T>(driver, a, b, c, delivery, gemm); });
  return {std::move(c), std::move(report)};
}

MatrixResult add_product(const Matrix& a, const Matrix& b, Matrix c, const ArrayView* result, const Request& gemm,
                         const Options& options) {
  const core::Shape shape = product_shape(a, b, gemm);
  require(shape_of(c) == shape, "the product is {}x{} and C is {}x{}, but they need the same shape", shape.rows,
          shape.cols, c.rows(), c.cols());
  const Precision precision = working_precision(a.precision());
  require(working_precision(c.precision()) == precision,
          "the product is {} and C is {}, but they need the same precision", enum_name(precision),
          enum_name(c.precision()));
  return drive(Operands(a, b, c, result), options, [&](Driver& driver, auto) {
    const Destination to(result, shape, {&a, &b, &c});
    return multiply(driver, a, b, std::move(c), to, gemm);
  });
}

/// The caller's own array as the tiles of the product, if it can serve.
template <class T>
std::optional<Matrix> product_in_place(const Driver& driver, const Matrix& a, const ArrayView& array) {
  const auto view = io::columns_in_place<T>(array);
  if (!view) return std::nullopt;
  const core::Index tile_size = core::product_tiling(view->shape(), sizeof(T), Internals::of(a).given_tile);
  return driver.adopt(core::Matrix<T>::borrowed(*view, tile_size));
}

MatrixResult new_product(const Matrix& a, const Matrix& b, const Request& gemm, const Options& options) {
  const core::Shape shape = product_shape(a, b, gemm);
  const ArrayView size_of_result{nullptr, working_precision(a.precision()), shape.rows, shape.cols};
  return drive(Operands(a, b, size_of_result), options, [&](Driver& driver, auto) {
    return multiply(driver, a, b, driver.zeros(shape, Internals::of(a).given_tile), {}, without_c(gemm));
  });
}

Report product_into(const Matrix& a, const Matrix& b, const ArrayView& result, const Request& gemm,
                    const Options& options) {
  const core::Shape shape = product_shape(a, b, gemm);
  return drive(Operands(a, b, result), options, [&]<class T>(Driver& driver, T) {
    const Destination to(&result, shape, {&a, &b});
    const Request alone = without_c(gemm);
    if (auto c = to.is_early() ? product_in_place<T>(driver, a, result) : std::nullopt)
      return multiply(driver, a, b, std::move(*c), {}, alone).report;
    const bool tries_transpose = to.is_early() && may_transpose(a, b, gemm, options);
    if (auto c = tries_transpose ? product_in_place<T>(driver, a, result.transposed()) : std::nullopt)
      return multiply(driver, a, b, std::move(*c), {}, alone, true).report;
    return multiply(driver, a, b, driver.zeros(shape, Internals::of(a).given_tile), to, alone).report;
  });
}

}  // namespace

MatrixResult gemm(const Matrix& a, const Matrix& b, Matrix c, const GemmOptions& gemm, const Options& options) {
  return add_product(a, b, std::move(c), nullptr, {gemm}, options);
}

Report gemm_into(const Matrix& a, const Matrix& b, Matrix c, const ArrayView& result, const GemmOptions& gemm,
                 const Options& options) {
  return add_product(a, b, std::move(c), &result, {gemm}, options).report;
}

MatrixResult gemm(const Matrix& a, const Matrix& b, const GemmOptions& gemm, const Options& options) {
  return new_product(a, b, {gemm}, options);
}

Report gemm_into(const Matrix& a, const Matrix& b, const ArrayView& result, const GemmOptions& gemm,
                 const Options& options) {
  return product_into(a, b, result, {gemm}, options);
}

MatrixResult herk(const Matrix& a, std::optional<Matrix> c, const HerkOptions& herk, const Options& options) {
  return c ? add_product(a, a, std::move(*c), nullptr, request_for(herk), options)
           : new_product(a, a, request_for(herk), options);
}

Report herk_into(const Matrix& a, std::optional<Matrix> c, const ArrayView& result, const HerkOptions& herk,
                 const Options& options) {
  return c ? add_product(a, a, std::move(*c), &result, request_for(herk), options).report
           : product_into(a, a, result, request_for(herk), options);
}

}  // namespace starla
