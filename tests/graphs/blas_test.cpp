#include "drivers/api/exchange.hpp"
#include "graphs/blas/herk.hpp"
#include "graphs/blas/triangular.hpp"
#include "tests/support/dense.hpp"
#include "tests/support/runtime.hpp"

namespace starla::test {
namespace {

constexpr Precision blas_precision = Precision::c128;

const auto& blas_tiles(const Matrix& a) { return detail::tiles_of<core::Complex<double>>(a); }

Dense triangle_of(const Dense& a, core::Triangle t) {
  const Dense part(a.rows, a.cols, [&](Index i, Index j) {
    if (i == j) return t.diag == core::Diag::unit ? 1 : a(i, j);
    return (i > j) == (t.uplo == core::Uplo::lower) ? a(i, j) : 0;
  });
  return t.op == core::Op::none ? part : adjoint(part);
}

TEST(TiledBlas, EverySideAndTriangleInAnyTwoTilings) {
  std::mt19937 random(5);
  const auto draw = [&](Index most) { return 1 + static_cast<Index>(random() % most); };
  for (int bits = 0; bits < 16; ++bits) {
    SCOPED_TRACE(bits);
    const core::Side side = (bits & 1) != 0 ? core::Side::left : core::Side::right;
    const core::Triangle t{(bits & 2) != 0 ? core::Uplo::lower : core::Uplo::upper,
                           (bits & 4) != 0 ? core::Op::none : core::Op::adjoint,
                           (bits & 8) != 0 ? core::Diag::unit : core::Diag::non_unit};
    const Index n = draw(150);
    const Dense noise = random_dense(n, n, blas_precision, random);
    const Dense a(n, n, [&](Index i, Index j) { return i == j ? Number(2, 1) : noise(i, j) / static_cast<double>(n); });
    const Dense tall = random_dense(n, draw(40), blas_precision, random);
    const Dense b = side == core::Side::left ? tall : adjoint(tall);
    const Dense product = side == core::Side::left ? triangle_of(a, t) * b : b * triangle_of(a, t);
    const Matrix stored = upload(a, blas_precision, 15 + draw(100));
    const Matrix x = upload(b, blas_precision, 15 + draw(100));
    inside([&] { core::trmm(side, t, blas_tiles(stored), blas_tiles(x)); });
    EXPECT_TRUE(within_rounding(norm(Dense(x) - product), norm(product), n, blas_precision));
    inside([&] { core::trsm(side, t, blas_tiles(stored), blas_tiles(x)); });
    EXPECT_TRUE(within_rounding(norm(Dense(x) - b), norm(b), n, blas_precision));

    const Dense factor = t.op == core::Op::none ? b : adjoint(b);
    const Matrix c = upload(Dense(factor.rows, factor.rows), blas_precision, 15 + draw(100));
    inside([&] { core::herk(t.uplo, t.op, 1, blas_tiles(x), blas_tiles(c)); });
    EXPECT_TRUE(within_rounding(norm(triangle_of(Dense(c) - factor * adjoint(factor), {t.uplo})), norm(b) * norm(b), n,
                                blas_precision));
  }
}

}  // namespace
}  // namespace starla::test
