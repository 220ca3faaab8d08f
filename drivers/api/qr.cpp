#include "starla/qr.hpp"

#include "drivers/api/job.hpp"
#include "graphs/dense/checks.hpp"
#include "graphs/dense/scaled_qr.hpp"

namespace starla {
namespace {

using detail::Destination;
using detail::Internals;

template <class T>
QrDecomposition decompose_qr(const Matrix& given, bool wants_q, const Destination& to_q, const Destination& to_r,
                             const Options& options) {
  const long double norm = detail::prepare_operand(given, core::qr_tiling);
  const core::Matrix<T>& a = detail::tiles_of<T>(given);
  const core::QrPlan plan(a.shape(), core::Op::none, a.tile_size(), sizeof(T), wants_q);
  plan.require_room();
  const core::Index order = std::min(a.rows(), a.cols());
  const core::Matrix<T> q({a.rows(), wants_q ? order : 0}, a.tile_size());
  const core::Matrix<T> r({order, a.cols()}, a.tile_size());
  std::optional<core::QrCheck<T>> check;
  if (options.check) check.emplace(a, norm, options.seed);

  core::PendingNorms written_q;
  core::PendingNorms written_r;
  const auto sequel = [&] {
    written_r = to_r.start_or_norms(r);
    if (to_q.is_early()) written_q = to_q.start(q);
  };
  const double flops = core::arithmetic_cost<T>(plan.multiply_adds() * (wants_q ? 2 : 1)).flops;
  const char* method = "";
  Report report = detail::Operands()
                      .input(a)
                      .output(q)
                      .output(r)
                      .followed_by(sequel, to_q.is_early() && to_r.is_early())
                      .run("", options, flops, [&] {
                        const core::ScaledQr<T> qr(a, plan, core::ColumnNorms(a).get());
                        qr.write_r(r);
                        method = qr.method();
                        if (wants_q) qr.q().ungqr(q);
                        core::make_diagonal_real(q, r);
                      });
  report.method = method;
  detail::require_no_overflow(written_r.peek().entries, "factor R", given.precision());
  detail::note_strict(options, "QR", report);
  if (check) report.check = Check{wants_q ? check->of(q, r) : check->of(r)};
  to_q.finish(q);
  to_r.finish(r);
  const Internals::Owner& runtime = Internals::of(given).runtime;
  return {wants_q ? std::optional(Internals::adopt(runtime, q)) : std::nullopt, Internals::adopt(runtime, r),
          std::move(report)};
}

QrDecomposition run_qr(const Matrix& a, bool wants_q, const ArrayView* q, const ArrayView* r, const Options& options) {
  return detail::call(Internals::of(a).runtime, detail::Presence(a, q, options), [&] {
    const core::Index order = std::min(a.rows(), a.cols());
    const auto to_q = Destination::of(q, {a.rows(), order}, a.precision(), {&a});
    const auto to_r = Destination::of(r, {order, a.cols()}, a.precision(), {&a});
    return io::with_arithmetic_type(a.precision(),
                                    [&]<class T>(T) { return decompose_qr<T>(a, wants_q, to_q, to_r, options); });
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
