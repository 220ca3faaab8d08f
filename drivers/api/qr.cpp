#include "starla/qr.hpp"

#include "drivers/api/driver.hpp"
#include "graphs/dense/checks.hpp"
#include "graphs/dense/scaled_qr.hpp"

namespace starla {
namespace {

using namespace detail;

QrDecomposition run_qr(const Matrix& given, bool wants_q, const ArrayView* q_array, const ArrayView* r_array,
                       const Options& options) {
  return drive(Operands(given, q_array, r_array), options, [&]<class T>(Driver& driver, T) -> QrDecomposition {
    const core::Index order = std::min(given.rows(), given.cols());
    const Destination to_q(q_array, {given.rows(), order}, {&given});
    const Destination to_r(r_array, {order, given.cols()}, {&given});
    const FiniteMatrix<T> a = driver.read<T>(given, core::qr_tiling);
    const core::QrPlan plan(a.shape(), core::Op::none, a.tile_size(), sizeof(T), wants_q);
    plan.require_room();
    const core::Matrix<T> q({a.rows(), wants_q ? order : 0}, a.tile_size());
    const core::Matrix<T> r({order, a.cols()}, a.tile_size());
    const auto check = driver.prepare_check<core::QrCheck<T>>(a, a.norm);

    driver.result(r, {"factor R", to_r}).result(q, {.to = to_q});
    driver.run(plan.multiply_adds() * (wants_q ? 2 : 1), [&] {
      const core::ScaledQr<T> qr(a, plan, core::ColumnNorms(a).get());
      qr.write_r(r);
      driver.method(qr.method());
      if (wants_q) qr.q().ungqr(q);
      core::make_diagonal_real(q, r);
    });
    return {wants_q ? std::optional(driver.adopt(q)) : std::nullopt, driver.adopt(r),
            driver.finish([&] { return wants_q ? check->of(q, r) : check->of(r); })};
  });
}

}  // namespace

QrDecomposition qr(Matrix a, bool wants_q, const Options& options) {
  return run_qr(a, wants_q, nullptr, nullptr, options);
}

Report qr_into(Matrix a, const ArrayView& q, const ArrayView& r, const Options& options) {
  return run_qr(a, true, &q, &r, options).report;
}

}  // namespace starla
